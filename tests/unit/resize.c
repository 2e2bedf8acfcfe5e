/* Resize, and reserve then commit. */
#include "fake_os.h"
#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

TEST(the_newest_object_grows_and_shrinks_in_place, ON_ARENAS | ON_SHARED)
{
    skip_if_watched();
    subject *arena = OPEN(0);
    char *object = filled(arena, 10, 7);

    assert_ptr_equal(CALL(arena, resize, object, 10, 100), object);
    assert_ptr_equal(filled(arena, 1000, 0), object + 112);
    if (has_arena(arena)) {
        assert_non_null(gsv_resize(&arena->arena, object + 112, 1000, 10));
        assert_ptr_equal(filled(arena, 1, 0), object + 128);
    }
}

TEST(the_newest_object_moves_when_its_block_is_full, ON_ARENAS | ON_SHARED)
{
    subject *arena = OPEN(0);

    filled(arena, 30 * KIB, 0);
    filled(arena, 30 * KIB, 0);
    char *grown = CALL(arena, resize, filled(arena, 100, 7), 100, 20 * KIB);
    assert_true(subject_owns(arena, grown + 20 * KIB - 1));
    assert_filled(grown, 100, 7);
}

/* Blocks that end at a page that cannot be read. */
static void *acquire_guarded([[maybe_unused]] void *context, size_t size)
{
    size_t page = (size_t)getpagesize();
    char *block = mmap(nullptr, size + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(block != MAP_FAILED && mprotect(block, size, PROT_READ | PROT_WRITE) == 0);
    return block;
}

static int release_guarded([[maybe_unused]] void *context, void *block, size_t size)
{
    return munmap(block, size + (size_t)getpagesize());
}

TEST(fault_growing_copies_the_new_length, ON_ALL)
{
    gsv_pool *pool = OPEN_POOL(.source = {acquire_guarded, release_guarded, nullptr});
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
    char *objects[2] = {nullptr, nullptr};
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

TEST(a_commit_keeps_only_what_was_used, ON_ARENAS)
{
    for (size_t size = 100; size < 2 * MIB; size *= 5) {
        subject *it = OPEN(0);
        char *message = gsv_commit(&it->arena, gsv_reserve(&it->arena, size), 5);

        assert_in_range(filled(it, 32, 0) - message, 16, watched() ? 64 : 16);
    }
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
    errno = ENOMEM;
    assert_null(gsv_commit(arena, refused, 0));
    assert_int_equal(errno, ENOMEM);
    assert_refused(gsv_commit(arena, space, (size_t)-1), EINVAL);
    assert_refused(gsv_commit(arena, space, 101), EINVAL);
    assert_ptr_equal(gsv_commit(arena, space, 0), space.data);
    assert_int_equal(gsv_arena_failure(arena), GSV_ARENA_LIMIT);
}
