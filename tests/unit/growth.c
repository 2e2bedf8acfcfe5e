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

TEST(blocks_grow_by_the_chosen_rule, ON_ALL)
{
    static const struct {
        gsv_options options;
        size_t kib[10]; /* of each block in turn */
    } cases[] = {
        {{}, {64, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384}},
        {{.max_size = 300 * KIB}, {64, 64, 128, 256, 256, 256}},
        {{.growth = GSV_LINEAR, .min_size = 1}, {64, 64, 64, 64}},
        {{.growth = GSV_LINEAR, .min_size = 64 * KIB + 1}, {128, 128, 128, 128}},
        {{.min_size = MIB}, {1024, 1024, 2048}},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        subject *arena = open_arena(cases[i].options);

        filled(arena, 1, 0);
        assert_int_equal(subject_total(arena), cases[i].kib[0] * KIB);
        for (size_t block = 1; block < COUNT_OF(cases[i].kib) && cases[i].kib[block]; block++)
            assert_int_equal(grow(arena), cases[i].kib[block] * KIB);
    }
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
        assert_int_equal(gsv_pool_stats(nullptr).used, 0);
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

TEST(padding_before_a_blocks_first_object_is_no_part_of_a_cycle, ON_SINGLE)
{
    subject *arena = OPEN(.align = 4 * KIB);

    skip_if_watched();
    for (int cycle = 0; cycle < 4; cycle++) {
        subject_reset(arena);
        for (int i = 0; i < 30; i++)
            filled(arena, 4 * KIB, 0);
    }
    assert_int_equal(subject_total(arena), 128 * KIB);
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
        gsv_pool_trim(nullptr, 0); /* or a sweep would give back what only the last size needed */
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

static void refuse_above_64_kib(unsigned kind, [[maybe_unused]] void *memory, size_t size)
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

/* The model checks that the figures add up and agree with one another. */
TEST(statistics_are_exact, ON_ALL)
{
    skip_if_watched();
    subject *arena = OPEN(.align = 8, .growth = GSV_LINEAR);
    size_t used = 0;

    for (size_t size = 1; size < 1500; size++) {
        filled(arena, size, 0);
        used += (size + 7) / 8 * 8;
        assert_int_equal(own_stats(arena).used, used);
    }
    gsv_stats full = subject_stats(arena);
    assert_int_equal(full.blocks, full.held / (64 * KIB));
    assert_int_equal(full.os_calls, full.blocks);
    assert_int_equal(full.cycle_peak, full.held);

    subject_reset(arena);
    grow(arena);
    gsv_stats again = subject_stats(arena);
    assert_int_equal(again.blocks, 1);
    assert_int_equal(again.cycle_peak, 64 * KIB);
    assert_int_equal(again.peak, full.held);
    assert_int_equal(again.os_calls, full.os_calls);
}
