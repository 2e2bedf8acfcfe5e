/* Resize, and reserve then commit. */
#include "fake_os.h"
#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

TEST(the_newest_object_grows_in_place, ON_ARENAS | ON_SHARED)
{
    skip_if_watched();
    subject *arena = OPEN(0);
    char *object = filled(arena, 10, 7);

    assert_ptr_equal(CALL(arena, resize, object, 10, 100), object);
    assert_filled(object, 10, 7);
    assert_ptr_equal(filled(arena, 1, 0), object + 112);
}

TEST(an_older_object_moves_and_keeps_its_contents, ON_ALL)
{
    subject *arena = OPEN(.align = 32);
    char *object = filled(arena, 100, 7);
    char *newer = filled(arena, 100, 8);
    char *moved = CALL(arena, resize, object, 100, 5000);

    assert_aligned(moved, 32);
    assert_filled(moved, 100, 7);
    memset(moved, 9, 5000);
    assert_filled(newer, 100, 8);
}

TEST(shrinking_never_moves, ON_ALL)
{
    subject *arena = OPEN(0);
    char *older = filled(arena, 100, 7);
    char *large = filled(arena, MIB, 8);
    char *newest = filled(arena, 100, 9);

    assert_ptr_equal(CALL(arena, resize, older, 100, 100), older);
    assert_ptr_equal(CALL(arena, resize, older, 100, 10), older);
    assert_ptr_equal(CALL(arena, resize, large, MIB, 10), large);
    assert_ptr_equal(CALL(arena, resize, newest, 100, 0), newest);
    filled(arena, 200, 0);
    assert_filled(older, 10, 7);
    assert_filled(large, 10, 8);
}

TEST(shrinking_the_newest_object_gives_the_rest_back, ON_ARENAS)
{
    skip_if_watched();
    subject *arena = OPEN(0);
    char *object = filled(arena, 1000, 7);

    assert_ptr_equal(gsv_resize(&arena->arena, object, 1000, 10), object);
    assert_ptr_equal(filled(arena, 1, 0), object + 16);
}

TEST(resizing_null_or_an_empty_object_allocates, ON_ALL)
{
    subject *arena = OPEN(.align = 1);
    char *from_null = memset(CALL(arena, resize, NULL, 0, 50), 7, 50);
    char *from_empty = memset(CALL(arena, resize, subject_alloc(arena, 0), 0, 50), 8, 50);

    filled(arena, 50, 9);
    assert_filled(from_null, 50, 7);
    assert_filled(from_empty, 50, 8);
}

TEST(a_failed_resize_leaves_the_object, ON_ALL)
{
    subject *arena = OPEN(.limit = MIB);
    char *object = filled(arena, 100, 7);

    assert_refused(CALL(arena, resize, object, 100, 2 * MIB), ENOMEM);
    for (size_t less = 0; less < 200; less++)
        assert_refused(CALL(arena, resize, object, 100, SIZE_MAX - less), ENOMEM);
    filled(arena, 100, 8);
    assert_filled(object, 100, 7);
}

TEST(room_to_grow_is_not_taken_at_the_cost_of_a_refusal, ON_ALL)
{
    subject *arena = OPEN(.limit = MIB);
    char *object = CALL(arena, resize, filled(arena, 400 * KIB, 7), 400 * KIB, 500 * KIB);

    assert_non_null(object);
    assert_filled(object, 400 * KIB, 7);
    assert_int_equal(subject_failure(arena), GSV_OK);
}

/* Blocks that end at a page that cannot be read. */
static void *acquire_guarded(__attribute__((unused)) void *context, size_t size)
{
    size_t page = (size_t)getpagesize();
    char *block = mmap(NULL, size + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(block != MAP_FAILED && mprotect(block, size, PROT_READ | PROT_WRITE) == 0);
    return block;
}

static int release_guarded(__attribute__((unused)) void *context, void *block, size_t size)
{
    return munmap(block, size + (size_t)getpagesize());
}

TEST(fault_growing_copies_the_new_length, ON_ALL)
{
    gsv_pool *pool = OPEN_POOL(.source = {acquire_guarded, release_guarded, NULL});
    subject *arena = OPEN(.pool = pool);
    char *last = filled(arena, 16, 7);

    for (char *next; next = filled(arena, 16, 7), subject_total(arena) == 64 * KIB;)
        last = next;
    assert_filled(CALL(arena, resize, last, 16, 4096), 16, 7);
}

/* Grows `count` objects in turn, with other allocations in between if `disturbed`. */
static void assert_appending_is_linear(subject *arena, size_t count, bool disturbed)
{
    const size_t step = 512, end = 8 * MIB / count;
    char *objects[2] = {NULL, NULL};
    size_t copied = 0;

    for (size_t size = 0; size < end; size += step) {
        for (size_t i = 0; i < count; i++) {
            size_t remaps = fake_os_calls(FAKE_REMAP);
            char *grown = CALL(arena, resize, objects[i], size, size + step);
            assert_non_null(grown);
            /* A remap moves pages without copying them, and there are few. */
            copied += fake_os_calls(FAKE_REMAP) > remaps ? 64 * KIB
                      : grown == objects[i]              ? 0
                                                         : size;
            objects[i] = grown;
            memset(grown + size, 7, step);
        }
        if (disturbed)
            filled(arena, 24, 8);
        assert_at_most(copied, 4 * count * size + MIB);
        assert_at_most(subject_total(arena), 12 * count * size + 2 * MIB);
    }
    for (size_t i = 0; i < count; i++)
        assert_filled(objects[i], end, 7);
}

TEST(fault_appending_turns_quadratic, ON_ARENAS | ON_SHARED)
{
    for (gsv_growth growth = GSV_BOOST; growth <= GSV_LINEAR; growth++) {
        assert_appending_is_linear(OPEN(.growth = growth), 1, false);
        assert_appending_is_linear(OPEN(.growth = growth), 1, true);
        assert_appending_is_linear(OPEN(.growth = growth), 2, true);
    }
}

TEST(what_an_object_gains_after_a_mark_is_lost_in_the_rewind, ON_ARENAS)
{
    subject *it = OPEN(0);
    char *object = filled(it, 100, 7);
    size_t used = gsv_arena_stats(&it->arena).used;
    gsv_mark mark = gsv_arena_mark(&it->arena);

    memset(gsv_resize(&it->arena, object, 100, 500), 7, 500);
    gsv_arena_rewind(&it->arena, mark);
    assert_int_equal(gsv_arena_stats(&it->arena).used, used);
    filled(it, 500, 8);
    assert_filled(object, 100, 7);
}

TEST(reserve_and_commit_keep_only_what_was_read, ON_ARENAS)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);

    for (size_t size = 100; size < 2 * MIB; size *= 5) {
        gsv_arena *arena = &OPEN(0)->arena;
        gsv_space space = gsv_reserve(arena, size);
        assert_at_least(space.size, size);
        assert_int_equal(write(ends[1], "hello", 5), 5);
        char *message = gsv_commit(arena, space, (size_t)read(ends[0], space.data, space.size));
        assert_ptr_equal(message, space.data);
        assert_in_range((char *)gsv_alloc_zero(arena, 1, 32) - message, 16, watched() ? 64 : 16);
        assert_memory_equal(message, "hello", 5);
    }
    close(ends[0]);
    close(ends[1]);
}

TEST(many_large_reservations_hold_little, ON_ARENAS)
{
    subject *it = OPEN(0);
    for (int i = 0; i < 1000; i++)
        assert_non_null(gsv_commit(&it->arena, gsv_reserve(&it->arena, 256 * KIB), 100));
    assert_at_most(subject_total(it), 2 * MIB);
}

TEST(committing_after_another_allocation_disturbs_neither, ON_ARENAS)
{
    subject *it = OPEN(0);
    gsv_space space = gsv_reserve(&it->arena, 1000);
    char *between = filled(it, 100, 8);

    memset(space.data, 7, space.size);
    assert_ptr_equal(gsv_commit(&it->arena, space, 10), space.data);
    filled(it, 2000, 9);
    assert_filled(space.data, 10, 7);
    assert_filled(between, 100, 8);
}

TEST(a_bad_commit_is_invalid_and_leaves_the_space, ON_ARENAS)
{
    gsv_arena *arena = &OPEN(.limit = MIB)->arena;
    gsv_space refused = gsv_reserve(arena, 2 * MIB);
    gsv_space space = gsv_reserve(arena, 100);

    assert_true(!refused.data && refused.size == 0);
    assert_refused(gsv_reserve(arena, SIZE_MAX).data, ENOMEM);
    errno = ENOMEM;
    assert_null(gsv_commit(arena, refused, 0));
    assert_int_equal(errno, ENOMEM);
    assert_refused(gsv_commit(arena, space, (size_t)-1), EINVAL);
    assert_refused(gsv_commit(arena, space, 101), EINVAL);
    assert_ptr_equal(gsv_commit(arena, space, 0), space.data);
    assert_int_equal(gsv_arena_failure(arena), GSV_ARENA_LIMIT);
}
