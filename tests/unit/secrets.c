/* Secret arenas wipe what they free. The model checks each way of freeing, and memory.c that
 * secrets stay out of core dumps. */
#include "fake_os.h"
#include "unit.h"

#include <valgrind/memcheck.h>

#define SECRET 0xa5

/* Looks, as the memory's next owner might, at bytes that the arena has not handed out. */
__attribute__((no_sanitize("address"))) static void assert_wiped(const void *memory, size_t size)
{
    const volatile unsigned char *bytes = memory;
    size_t run = 0;

    VALGRIND_DISABLE_ERROR_REPORTING;
    for (size_t i = 0; i < size && run < 8; i++)
        run = bytes[i] == SECRET ? run + 1 : 0;
    VALGRIND_ENABLE_ERROR_REPORTING;
    assert_true(run < 8);
}

TEST(shrinking_wipes_what_a_rewind_left_in_the_padding, ON_ARENAS)
{
    subject *it = OPEN(.secret = true, .align = 64);
    char *object = filled(it, 65, SECRET);
    gsv_mark mark = gsv_arena_mark(&it->arena);

    memset(gsv_resize(&it->arena, object, 65, 128), SECRET, 128);
    gsv_arena_rewind(&it->arena, mark);
    gsv_resize(&it->arena, object, 65, 1);
    assert_wiped(subject_alloc(it, 64), 64);
}

TEST(a_string_too_long_for_the_block_leaves_no_copy, ON_ALL)
{
    static char secret[100 * KIB];
    subject *arena = OPEN(.secret = true);
    char *start = filled(arena, 1, 0);

    memset(secret, SECRET, sizeof secret - 1);
    assert_non_null(CALL(arena, printf, "%s", secret));
    subject_reset(arena);
    assert_wiped(start, 32 * KIB);
}

TEST(memory_that_cannot_be_kept_out_of_dumps_is_refused, ON_ALL)
{
    subject *arena = OPEN(.secret = true);
    fake_os_fail(FAKE_ADVISE, 0, FAKE_FOR_GOOD);
    assert_refused(subject_alloc(arena, 4 * MIB), ENOMEM);
}

TEST(a_rewind_wipes_what_followed_a_shrink, ON_ARENAS)
{
    subject *arena = OPEN(.secret = true);
    gsv_space space = gsv_reserve(&arena->arena, 2048);
    gsv_mark mark = gsv_arena_mark(&arena->arena);

    assert_non_null(gsv_commit(&arena->arena, space, 10));
    char *key = filled(arena, 32, SECRET);
    gsv_arena_rewind(&arena->arena, mark);
    assert_wiped(key, 32);
}
