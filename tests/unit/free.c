/* gsv_free, and the `recycle` option. */
#include "fake_os.h"
#include "unit.h"

#include <gsvheap/hooks.h>

TEST(the_newest_objects_can_be_freed_in_turn, ON_ARENAS)
{
    gsv_arena *arena = &OPEN(0)->arena;

    gsv_free(arena, nullptr, 8);
    assert_non_null(gsv_alloc(arena, 8));
    size_t used = gsv_arena_used(arena);
    char *older = gsv_alloc(arena, 100), *newer = gsv_alloc(arena, 1);
    gsv_free(arena, newer, 1);
    gsv_free(arena, older, 100);
    assert_int_equal(gsv_arena_used(arena), used);
}

TEST(freeing_the_tail_of_an_object_leaves_later_ones_aligned, ON_ARENAS)
{
    gsv_arena *arena = &OPEN(0)->arena;

    skip_if_watched();
    gsv_free(arena, (char *)gsv_alloc(arena, 100) + 37, 63);
    assert_aligned(gsv_alloc(arena, 1), 16);
}

TEST(freeing_never_moves_the_free_pointer_back_past_a_mark, ON_ARENAS)
{
    subject *it = OPEN(0);
    char *older = filled(it, 100, 1);
    gsv_mark mark = gsv_arena_mark(&it->arena);

    gsv_free(&it->arena, older, 100);
    assert_true(filled(it, 100, 2) > older);
    gsv_arena_rewind(&it->arena, mark);
}

TEST(a_large_object_is_given_back_wherever_it_is, ON_ARENAS)
{
    subject *it = OPEN(0);
    char *alive[4] = {};

    for (size_t i = 0; i < 2000; i++) {
        gsv_free(&it->arena, alive[i % 4], (i % 4 + 1) * 40 * KIB);
        alive[i % 4] = filled(it, (i % 4 + 1) * 40 * KIB, 0);
        filled(it, 16, 0);
        assert_at_most(subject_total(it), MIB);
    }
}

static size_t any_size(uint64_t *random, size_t magnitudes)
{
    return 1 + random_below(random, (size_t)16 << random_below(random, magnitudes));
}

struct object {
    char *start;
    size_t size;
};

/* Replaces objects at random, and returns the most bytes that were alive at once. */
static size_t churn(subject *it, struct object *objects, size_t count, size_t steps, size_t sizes)
{
    uint64_t random = test_seed() + steps;
    size_t alive = 0, most = 0;

    for (size_t i = 0; i < count; i++)
        alive += objects[i].size;
    for (size_t step = 0; step < steps; step++) {
        size_t i = random_below(&random, count), size = any_size(&random, sizes);
        REQUIRE(all_bytes_are(objects[i].start, objects[i].size, (unsigned char)i));
        gsv_free(&it->arena, objects[i].start, objects[i].size);
        alive += size - objects[i].size;
        objects[i] = (struct object){filled(it, size, (unsigned char)i), size};
        most = alive > most ? alive : most;
    }
    return most;
}

TEST(a_recycling_arena_levels_off_near_what_is_alive, ON_ARENAS)
{
    skip_if_watched();
    for (size_t sizes = 4; sizes <= 14; sizes += 5) {
        struct object objects[1000] = {};
        subject *it = OPEN(.recycle = true);
        size_t most = churn(it, objects, COUNT_OF(objects), 100000, sizes);

        assert_at_most(gsv_arena_stats(&it->arena).peak, 2 * most + 64 * KIB);
        for (size_t i = 0; i < COUNT_OF(objects); i++)
            gsv_free(&it->arena, objects[i].start, objects[i].size);
        assert_at_most(gsv_arena_used(&it->arena), KIB);
    }
}

TEST(memory_that_one_size_has_left_serves_another, ON_ARENAS)
{
    subject *it = OPEN(.recycle = true);
    static char *objects[MIB / 64];

    for (size_t size = 64; size <= 30 * KIB; size += size / 4) {
        for (size_t i = 0; i < MIB / size; i++)
            objects[i] = filled(it, size, 0);
        for (size_t i = 0; i < MIB / size; i++)
            gsv_free(&it->arena, objects[i], size);
    }
    assert_at_most(gsv_arena_total_size(&it->arena), 2 * MIB);
}

TEST(scopes_and_marks_lose_nothing_of_a_recycling_arena, ON_ARENAS)
{
    for (int scoped = 0; scoped < 2; scoped++) {
        struct object outer[50] = {};
        subject *it = OPEN(.recycle = true);
        for (size_t request = 0; request < 5000; request++) {
            struct object inner[20] = {};
            if (scoped) {
                GSV_SCOPE(&it->arena);
                churn(it, inner, COUNT_OF(inner), 40, 6);
                gsv_free(&it->arena, outer[0].start, outer[0].size);
            } else {
                gsv_mark mark = gsv_arena_mark(&it->arena);
                churn(it, inner, COUNT_OF(inner), 40, 6);
                gsv_free(&it->arena, outer[0].start, outer[0].size);
                gsv_arena_rewind(&it->arena, mark);
            }
            outer[0] = (struct object){};
            churn(it, outer, COUNT_OF(outer), 10 + request % 50, 6);
        }
        assert_at_most(gsv_arena_stats(&it->arena).peak, 128 * KIB);
    }
}

TEST(a_small_object_from_before_a_mark_is_used_again_only_after_it, ON_ARENAS)
{
    gsv_arena *arena = &OPEN(.recycle = true)->arena;
    char *outer = gsv_alloc(arena, 48);
    gsv_mark mark = gsv_arena_mark(arena);

    assert_non_null(gsv_alloc(arena, 48));
    gsv_free(arena, outer, 48);
    assert_ptr_not_equal(gsv_alloc(arena, 48), outer);
    gsv_arena_unmark(arena, mark);
    assert_ptr_equal(gsv_alloc(arena, 48), outer);
}

TEST(a_large_object_that_has_shrunk_still_takes_its_block_with_it, ON_ARENAS)
{
    gsv_arena *arena = &OPEN(.recycle = true)->arena;

    assert_non_null(gsv_alloc(arena, 48));
    char *object = gsv_resize(arena, gsv_alloc(arena, MIB), MIB, 48);
    assert_at_least(gsv_arena_total_size(arena), MIB);
    gsv_free(arena, object, 48);
    assert_at_most(gsv_arena_total_size(arena), 64 * KIB);
}

TEST(lists_that_grow_in_turn_stay_within_twice_their_data, ON_ARENAS)
{
    constexpr int LISTS = 20000;
    static uint64_t *lists[LISTS];

    skip_if_watched();
    gsv_arena *arena = &OPEN(.recycle = true)->arena;
    memset(lists, 0, sizeof lists);
    for (size_t length = 0; length < 200; length++) {
        for (size_t i = 0; i < LISTS; i++) {
            REQUIRE(lists[i] = gsv_resize(arena, lists[i], 8 * length, 8 * length + 8));
            lists[i][length] = i + length;
        }
        if (length >= 3)
            assert_at_most(gsv_arena_total_size(arena), 2 * (LISTS * (8 * length + 8)) + 64 * KIB);
    }
    for (size_t i = 0; i < LISTS; i++)
        REQUIRE(lists[i][0] == i && lists[i][199] == i + 199);
    print_message("%.2f times\n", (double)gsv_arena_total_size(arena) / (LISTS * 1600.0));
}

TEST(a_committed_reservation_can_be_freed, ON_ARENAS)
{
    gsv_arena *arena = &OPEN(.recycle = true)->arena;

    for (size_t i = 0; i < 3000; i++) {
        gsv_space space = gsv_reserve(arena, (size_t)KIB << i % 10);
        assert_ptr_equal(gsv_commit(arena, space, 100), space.data);
        gsv_free(arena, space.data, 100);
    }
    assert_at_most(gsv_arena_total_size(arena), 128 * KIB);
}

TEST(a_hooked_object_that_grew_in_a_scope_overlaps_nothing_afterwards, ON_ARENAS)
{
    for (int recycle = 0; recycle < 2; recycle++) {
        subject *it = OPEN(.recycle = recycle);
        char *first = memset(gsv_hook_malloc_with(&it->arena, 100), 1, 100);
        {
            GSV_SCOPE(&it->arena);
            assert_filled(gsv_hook_realloc(first, 1000), 100, 1);
        }
        char *second = filled(it, 1000, 2);
        first = gsv_hook_realloc(first, 400);
        assert_filled(first, 100, 1);
        memset(first, 1, 400);
        assert_filled(second, 1000, 2);
    }
}

TEST(marks_that_are_ended_cost_a_recycling_arena_nothing, ON_ARENAS)
{
    gsv_arena *arena = &OPEN(.recycle = true, .secret = true)->arena;

    for (int i = 0; i < 20000; i++) {
        gsv_mark mark = gsv_arena_mark(arena);
        assert_non_null(gsv_alloc(arena, 50));
        gsv_arena_rewind(arena, mark);
        assert_non_null(gsv_alloc(arena, 50));
        gsv_arena_unmark(arena, mark);
        gsv_free(arena, gsv_resize(arena, gsv_alloc(arena, 100), 100, 300), 300);
    }
    assert_at_most(gsv_arena_total_size(arena), 64 * KIB);
}

TEST(an_empty_object_is_not_taken_for_the_one_at_its_address, ON_ARENAS)
{
    skip_if_watched();
    gsv_arena *arena = &OPEN(0)->arena;
    char *grown = gsv_alloc(arena, 96);

    assert_non_null(gsv_alloc(arena, 1));
    char *freed = gsv_alloc(arena, 64), *empty = gsv_alloc(arena, 0);
    gsv_free(arena, freed, 64);
    grown = memset(gsv_resize(arena, grown, 96, 100), 7, 100);
    assert_ptr_equal(grown, empty);
    gsv_free(arena, empty, 0);
    memset(gsv_resize(arena, empty, 0, 50), 8, 50);
    assert_filled(grown, 100, 7);
}
