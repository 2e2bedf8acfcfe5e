/* Lanes, and the ranges that threads reserve in a shared arena. */
#include "unit.h"

TEST(a_reset_lane_uses_its_memory_again, ON_LANE)
{
    subject *lane = OPEN(0);
    size_t total = 0;

    for (int cycle = 0; cycle < 50; cycle++) {
        for (size_t size = 1; size < 400 * KIB; size += 1 + size / 8)
            assert_non_null(subject_alloc(lane, size));
        gsv_arena_reset(&lane->arena);
        assert_int_equal(gsv_arena_stats(&lane->arena).used, 0);
        if (cycle == 1)
            total = subject_total(lane);
    }
    assert_int_equal(subject_total(lane), total);
}

TEST(fault_a_threads_range_outlives_its_arena, ON_SHARED)
{
    subject *arena = OPEN(0);

    for (int cycle = 0; cycle < 20; cycle++) {
        gsv_shared *before = arena->shared;
        for (int i = 0; i < cycle * 150; i++)
            filled(arena, 64, 0);
        if (cycle % 2)
            subject_reset(arena);
        else
            arena = OPEN(0);
        if (cycle == 0 && !watched())
            assert_ptr_equal(arena->shared, before);

        char *object = filled(arena, 16, 7);
        assert_true(subject_owns(arena, object));
        for (int i = 0; i < 4000; i++)
            memset(gsv_shared_alloc_direct(arena->shared, 64), 8, 64);
        assert_filled(object, 16, 7);
    }
}

/* The threads are all alive at once, so that none inherits another's range. */
static void take_16_bytes(void *shared, [[maybe_unused]] size_t index)
{
    REQUIRE(gsv_shared_alloc(shared, 16));
    wait_for_others();
}

TEST(fault_per_thread_ranges_strand_memory, ON_SHARED)
{
    gsv_shared *shared = OPEN(0)->shared;

    run_threads(64, take_16_bytes, shared);
    assert_int_equal(gsv_shared_total_size(shared), 64 * KIB);
    assert_at_most(gsv_shared_stats(shared).slack, 64 * (16 / 2 + 256) + 32 * KIB);
}

/* The waste bound. `allocated` is the most that was allocated in this cycle or the last. The second
 * check does not take the arena's word for its slack: the rest of what it wastes is headers, the
 * ends of blocks and the records of threads. */
static void assert_waste_is_bounded(gsv_shared *shared, size_t allocated, size_t threads)
{
    gsv_stats stats = gsv_shared_stats(shared);

    assert_true(adds_up(stats));
    assert_at_most(stats.slack, allocated / 2 + 256 * threads + 32 * KIB);
    assert_at_most(stats.wasted, allocated + 512 * threads + 32 * KIB);
}

typedef enum size_pattern { TINY, RISING, TINY_THEN_LARGE, ANY_MAGNITUDE } size_pattern;

static size_t size_in(size_pattern pattern, size_t step, uint64_t *random)
{
    switch (pattern) {
    case TINY:
        return 1;
    case RISING:
        return step * step % 20000 + 1;
    case TINY_THEN_LARGE:
        return step % 2 ? (size_t)100 << step / 2 % 8 : 1;
    default:
        return 1 + random_below(random, (size_t)1 << random_below(random, 15));
    }
}

TEST(waste_is_bounded_after_every_request_of_any_pattern, ON_SHARED)
{
    uint64_t random = test_seed();

    skip_if_watched();
    for (size_pattern pattern = TINY; pattern <= ANY_MAGNITUDE; pattern++) {
        subject *arena = OPEN(.align = 1);
        size_t last_cycle = 0;
        for (size_t cycle = 0; cycle < 6; cycle++) {
            size_t allocated = 0;
            for (size_t step = 0; step < (cycle % 3 ? 10 : 3000); step++) {
                size_t size = size_in(pattern, step, &random);
                assert_non_null(subject_alloc(arena, size));
                assert_non_null(gsv_shared_alloc_direct(arena->shared, 1));
                allocated += size + 1;
                assert_waste_is_bounded(arena->shared,
                                        allocated > last_cycle ? allocated : last_cycle, 1);
            }
            assert_int_equal(subject_stats(arena).used, allocated);
            last_cycle = allocated;
            subject_reset(arena);
        }
    }
}

/* What an adversary could only guess. */
static size_t room_in_range(gsv_shared *shared)
{
    const gsv_detail_range *own =
        &gsv_detail_near_range((void *)shared, gsv_detail_thread_id())->range;

    return (size_t)(own->end - own->next);
}

TEST(waste_is_bounded_when_requests_just_miss_the_range, ON_SHARED)
{
    skip_if_watched();
    for (size_t left = 1; left < 32 * KIB; left *= 2) {
        gsv_shared *shared = OPEN(.align = 1)->shared;
        size_t allocated = 0;
        while (allocated < 8 * MIB) {
            size_t room = room_in_range(shared);
            size_t size = room > left ? room - left : room + 1 + allocated % 3 * left;
            assert_at_most(room, 64 * KIB);
            assert_non_null(gsv_shared_alloc(shared, size));
            assert_non_null(gsv_shared_alloc_direct(shared, 1)); /* so that ranges do not adjoin */
            allocated += size + 1;
            assert_waste_is_bounded(shared, allocated, 1);
        }
    }
}

TEST(waste_is_bounded_when_many_threads_visit_a_busy_arena, ON_SHARED)
{
    skip_if_watched();
    subject *arena = OPEN(0);

    for (size_t busy = 0; busy <= 4 * MIB; busy = busy * 8 + 8 * KIB) {
        for (size_t done = 0; done < busy; done += 64)
            assert_non_null(subject_alloc(arena, 64));
        run_threads(100, take_16_bytes, arena->shared);
        assert_waste_is_bounded(arena->shared, busy + 1600, 101);
        subject_reset(arena);
        run_threads(100, take_16_bytes, arena->shared);
        assert_waste_is_bounded(arena->shared, busy + 1600, 101);
        subject_reset(arena);
    }
}

/* Each thread starts the next, and lives on until that has ended. */
static void take_two_in_turn(void *shared, [[maybe_unused]] size_t index)
{
    static int started;
    char *first = gsv_shared_alloc(shared, 16);

    REQUIRE(gsv_shared_alloc_direct(shared, 16) && gsv_shared_alloc(shared, 16) == first + 16);
    if (++started % 80)
        run_threads(1, take_two_in_turn, shared);
}

TEST(every_thread_gets_a_range_in_every_cycle, ON_SHARED)
{
    subject *arena = OPEN(0);

    skip_if_watched();
    for (int cycle = 0; cycle < 2; cycle++) {
        run_threads(1, take_two_in_turn, arena->shared);
        subject_reset(arena);
    }
}

static void take_a_share(void *shared, [[maybe_unused]] size_t index)
{
    for (int i = 0; i < 200; i++)
        REQUIRE(gsv_shared_alloc(shared, 64));
    wait_for_others();
}

TEST(shares_do_not_count_what_was_only_reserved, ON_SHARED)
{
    subject *arena = OPEN(0);

    for (int cycle = 0; cycle < 4; cycle++) {
        run_threads(64, take_a_share, arena->shared);
        assert_waste_is_bounded(arena->shared, 64 * 200 * 64, 65);
        subject_reset(arena);
    }
    run_threads(64, take_16_bytes, arena->shared);
    assert_at_most(gsv_shared_stats(arena->shared).slack, 64 * 200 * 64 / 3 + 65 * 256 + 32 * KIB);
}

TEST(threads_that_come_and_go_share_one_range, ON_SHARED)
{
    gsv_shared *shared = OPEN(0)->shared;

    for (int i = 0; i < 500; i++)
        run_threads(1, take_16_bytes, shared);
    assert_int_equal(gsv_shared_total_size(shared), 64 * KIB);
    assert_at_most(gsv_shared_stats(shared).slack, 500 * 16 / 2 + 256 + 32 * KIB);
}

TEST(under_a_limit_the_room_stays_in_one_piece, ON_SHARED)
{
    for (int of_pool = 0; of_pool < 2; of_pool++) {
        subject *arena = of_pool ? OPEN(.min_size = MIB, .pool = OPEN_POOL(.limit = MIB))
                                 : OPEN(.min_size = MIB, .limit = MIB);

        run_threads(2, take_16_bytes, arena->shared);
        subject_reset(arena);
        filled(arena, 600 * KIB, 0);
    }
}

TEST(a_lane_reuses_its_block_for_requests_that_creep_upwards, ON_LANE)
{
    subject *lane = OPEN(0);

    for (size_t size = 100000; size < 132000; size += 16) {
        assert_non_null(gsv_alloc(&lane->arena, size));
        gsv_arena_reset(&lane->arena);
    }
    assert_at_most(gsv_shared_total_size(lane->shared), 2 * MIB);
}

TEST(a_lane_packs_objects_of_a_large_alignment, ON_LANE)
{
    subject *lane = OPEN(.align = 8 * KIB);

    for (int i = 0; i < 100; i++)
        filled(lane, 1, 0);
    assert_at_most(gsv_arena_total_size(&lane->arena), (size_t)125 * 8 * KIB);
}
