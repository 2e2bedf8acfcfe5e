/* Blocks: the rules of growth, reset, and an OS that refuses. */
#include "fake_os.h"
#include "unit.h"

TEST(init_takes_no_memory, ONCE)
{
    size_t calls = fake_os_calls(FAKE_ANY);
    subject *arena = OPEN(0);

    subject_reset(arena);
    assert_int_equal(subject_total(arena), 0);
    assert_false(subject_owns(arena, arena));
    assert_int_equal(fake_os_calls(FAKE_ANY), calls);
}

TEST(the_first_block_is_min_size_rounded_up_and_comes_from_the_os, ON_ALL)
{
    static const size_t cases[][2] = {
        {0, 64 * KIB}, {1, 64 * KIB}, {64 * KIB, 64 * KIB}, {64 * KIB + 1, 128 * KIB}, {MIB, MIB},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        close_arena();
        gsv_pool_trim(NULL, 0);
        size_t maps = fake_os_calls(FAKE_MAP);
        subject *arena = OPEN(.min_size = cases[i][0]);
        filled(arena, 1, 0);
        assert_int_equal(subject_total(arena), cases[i][1]);
        assert_int_equal(gsv_pool_stats(NULL).held, cases[i][1]);
        assert_true(fake_os_calls(FAKE_MAP) > maps || watched());
    }
}

TEST(linear_growth_adds_min_size, ON_ALL)
{
    subject *arena = OPEN(.growth = GSV_LINEAR, .min_size = 100 * KIB);
    for (int i = 0; i < 20; i++)
        assert_int_equal(grow(arena), 128 * KIB);
}

TEST(boosted_growth_doubles_the_total, ON_ALL)
{
    subject *arena = OPEN(0);
    filled(arena, 1, 0);
    for (size_t total = 64 * KIB; total <= 16 * MIB; total *= 2)
        assert_int_equal(grow(arena), total);
}

TEST(fault_a_large_request_displaces_the_block, ON_ALL)
{
    subject *arena = OPEN(0);
    char *before = filled(arena, 10, 1);
    filled(arena, MIB, 2);
    char *after = filled(arena, 10, 3);

    assert_in_range(after - before, 10, 64);
    assert_in_range(subject_total(arena), 64 * KIB + MIB, 64 * KIB + MIB + MIB / 8);
    assert_int_equal(grow(arena), 64 * KIB);
}

TEST(fault_the_fit_check_forgets_header_or_padding, ON_ALL)
{
    static const size_t aligns[] = {1, 16, 256, 4096};

    for (size_t i = 0; i < 2 * COUNT_OF(aligns); i++) {
        size_t align = aligns[i / 2];
        subject *arena = OPEN(.align = i % 2 ? align : 1, .growth = GSV_LINEAR);
        for (size_t size = 64 * KIB - align - 200; size <= 64 * KIB + 8; size++) {
            filled(arena, 1, 0);
            size_t blocks = subject_stats(arena).blocks;
            char *object =
                i % 2 ? subject_alloc(arena, size) : CALL(arena, alloc_aligned, size, align);
            assert_aligned(object, align);
            object[0] = object[size - 1] = 1;
            assert_true(subject_owns(arena, object) && subject_owns(arena, object + size - 1));
            assert_at_most(subject_stats(arena).blocks, blocks + 1);
            subject_reset(arena);
        }
    }
}

TEST(max_size_caps_the_ordinary_blocks, ON_ALL)
{
    subject *arena = OPEN(.max_size = 300 * KIB);

    while (subject_total(arena) < MIB)
        assert_at_most(grow(arena), 256 * KIB);
    assert_int_equal(grow(arena), 256 * KIB);
    filled(arena, MIB, 0);
}

TEST(a_reset_keeps_nothing_and_the_next_cycle_starts_small, ON_ALL)
{
    subject *arena = OPEN(0);

    subject_reset(arena);
    for (int cycle = 0; cycle < 3; cycle++) {
        assert_int_equal(grow(arena), 64 * KIB);
        /* Two cycles alike are taken for a habit. */
        assert_int_equal(grow(arena), cycle < 2 ? 64 * KIB : MIB);
        while (subject_stats(arena).used < 900 * KIB)
            filled(arena, 1000, 0);
        subject_reset(arena);
        assert_int_equal(subject_total(arena), 0);
        assert_int_equal(subject_stats(arena).used, 0);
        assert_int_equal(gsv_pool_stats(NULL).used, 0);
    }
}

TEST(a_reset_keeps_a_first_block_of_min_size, ON_ALL)
{
    skip_if_watched();
    subject *arena = OPEN(.min_size = 128 * KIB);

    for (int cycle = 0; cycle < 3; cycle++) {
        filled(arena, cycle ? 100 : 8 * MIB, 0);
        char *small = filled(arena, 100, 0);
        grow(arena);
        subject_reset(arena);
        assert_int_equal(subject_total(arena), 128 * KIB);
        assert_true(arena->shared ? gsv_shared_owns(arena->shared, small)
                                  : subject_owns(arena, small));
    }
}

TEST(cycles_of_large_objects_come_to_one_block_but_a_spike_is_not_remembered, ON_OWNERS)
{
    subject *arena = OPEN(0);

    for (int cycle = 0; cycle < 6; cycle++) {
        for (int i = 0; i < (cycle == 3 ? 200 : 6); i++)
            filled(arena, 100 * KIB, 0);
        if (cycle == 2)
            assert_int_equal(subject_stats(arena).blocks, 1);
        if (cycle > 3)
            assert_at_most(subject_total(arena), MIB);
        subject_reset(arena);
    }
}

TEST(a_destroyed_arena_holds_nothing_and_may_be_destroyed_again, ON_ARENAS)
{
    subject *it = OPEN(0);
    char *object = filled(it, 200 * KIB, 0);

    filled(it, 10, 0);
    gsv_arena_destroy(&it->arena);
    gsv_arena_destroy(&it->arena);
    gsv_arena_reset(&it->arena);
    assert_int_equal(gsv_arena_total_size(&it->arena), 0);
    assert_false(gsv_arena_owns(&it->arena, object));
    assert_int_equal(gsv_pool_stats(NULL).used, subject_total(it));
    assert_refused(gsv_alloc(&it->arena, 1), EINVAL);
}

static void serve_request(subject *arena, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += 400)
        assert_non_null(subject_alloc(arena, 400));
    assert_non_null(subject_alloc(arena, bytes / 2));
}

TEST(a_warm_cycle_does_not_call_the_os, ON_ALL)
{
    for (size_t bytes = KIB; bytes <= 16 * MIB; bytes *= 4) {
        size_t calls = 0;
        close_arena();
        gsv_pool_trim(NULL, 0); /* or a sweep would give back what only the last size needed */
        for (int cycle = 0; cycle < 8; cycle++) {
            if (cycle == 3)
                calls = fake_os_calls(FAKE_ANY);
            subject *arena = OPEN(0);
            serve_request(arena, bytes);
            subject_reset(arena);
            serve_request(arena, bytes);
            fake_os_advance(400);
        }
        assert_int_equal(fake_os_calls(FAKE_ANY), calls);
    }
}

TEST(a_refusal_by_the_os_leaves_the_arena_intact, ON_ALL)
{
    subject *arena = OPEN(0);
    char *kept = filled(arena, 1000, 7);

    skip_if_watched();
    fake_os_fail(FAKE_MAP, 0, FAKE_FOR_GOOD);
    assert_refused(subject_alloc(arena, 4 * MIB), ENOMEM);
    assert_at_least(exhaust(arena, 1000), 50);
    assert_int_equal(subject_failure(arena), GSV_NO_MEMORY);
    fake_os_heal();
    filled(arena, MIB, 8);
    filled(arena, 1000, 8);
    assert_filled(kept, 1000, 7);
}

TEST(more_than_the_machine_can_map_is_refused, ON_ALL)
{
    subject *arena = OPEN(0);
    assert_refused(subject_alloc(arena, (size_t)1 << 55), ENOMEM);
    assert_int_equal(subject_failure(arena), GSV_NO_MEMORY);
    filled(arena, 1, 0);
}

TEST(creation_reports_a_refusal_by_the_os, ONCE)
{
    skip_if_watched();
    fake_os_fail(FAKE_MAP, 0, FAKE_FOR_GOOD);
    assert_refused(gsv_shared_create(NULL), ENOMEM);
}

static void refuse_above_64_kib(unsigned kind, __attribute__((unused)) void *memory, size_t size)
{
    fake_os_fail(FAKE_MAP, 0, kind == FAKE_MAP && size > 64 * KIB);
}

TEST(a_refused_boosted_block_gives_way_to_a_smaller_one, ON_ALL)
{
    skip_if_watched();
    subject *arena = OPEN(0);
    while (subject_total(arena) < 8 * MIB)
        grow(arena);

    fake_os_observe(refuse_above_64_kib);
    errno = 0;
    assert_in_range(grow(arena), 64 * KIB, MIB);
    assert_int_equal(subject_failure(arena), GSV_OK);
    assert_int_equal(errno, 0);
}

TEST(refused_advice_about_huge_pages_is_no_failure, ON_ALL)
{
    subject *arena = OPEN(0);
    fake_os_fail(FAKE_ADVISE, 0, FAKE_FOR_GOOD);
    assert_filled(filled(arena, 4 * MIB, 7), 4 * MIB, 7);
}

TEST(statistics_follow_the_arena, ON_ALL)
{
    subject *arena = OPEN(.align = 8, .growth = GSV_LINEAR);
    size_t used = 0;

    for (size_t size = 1; size < 1500; size++) {
        filled(arena, size, 0);
        used += (size + 7) / 8 * 8;
        gsv_stats stats = has_arena(arena) ? gsv_arena_stats(&arena->arena) : subject_stats(arena);
        assert_true(adds_up(stats));
        assert_in_range(stats.used, used, watched() ? used + size * 64 : used);
    }
    gsv_stats full = subject_stats(arena);
    assert_int_equal(full.held, subject_total(arena));
    assert_int_equal(full.blocks, full.held / (64 * KIB));
    assert_true(full.os_calls == full.blocks || watched());

    assert_int_equal(full.cycle_peak, full.held);
    size_t quick =
        has_arena(arena) ? gsv_arena_used(&arena->arena) : gsv_shared_used(arena->shared);
    assert_in_range(quick, used,
                    (has_arena(arena) ? used : used + 64 * KIB) + (watched() ? 96000 : 0));

    subject_reset(arena);
    grow(arena);
    gsv_stats again = subject_stats(arena);
    assert_int_equal(again.blocks, 1);
    assert_int_equal(again.cycle_peak, 64 * KIB);
    assert_int_equal(again.peak, full.held);
    assert_int_equal(again.os_calls, full.os_calls);
}
