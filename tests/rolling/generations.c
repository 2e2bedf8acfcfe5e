/* Options, roots, swaps, limits and lifetimes. */
#include "fixture.h"

TEST(bad_options_are_explained, ONCE)
{
    static const struct {
        gsv_rolling_options options;
        const char *cause;
    } cases[] = {
        {{.arena.align = 3}, "align"},
        {{.reserved[3] = 1}, "reserved"},
        {{.arena.reserved[0] = 1}, "reserved"},
        {{.arena.limit = 64 * KIB}, "half of limit"},
        {{.arena = {.limit = MIB, .min_size = MIB}}, "half of limit"},
        {{.generation_limit = KIB}, "smaller than the first block"},
        {{.arena.limit = MIB, .generation_limit = MIB}, "cannot roll"},
        {{.arena.limit = MIB, .generation_limit = MIB - KIB}, "cannot roll"},
        {{.arena.limit = MIB, .generation_limit = SIZE_MAX}, "cannot roll"},
    };

    assert_null(gsv_rolling_options_error(nullptr));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *error = gsv_rolling_options_error(&cases[i].options);
        assert_non_null(error);
        assert_non_null(strstr(error, cases[i].cause));
        assert_refused(gsv_rolling_create_with(&cases[i].options), EINVAL);
    }
}

TEST(without_a_callback_a_generation_gets_the_options_and_no_root, ONCE)
{
    gsv_rolling *rolling = gsv_rolling_create(&(gsv_options){.min_size = 256 * KIB, .align = 512});

    for (int round = 0; round < 2; round++) {
        gsv_shared *generation = gsv_rolling_enter(rolling);
        assert_aligned(gsv_shared_alloc(generation, 1), 512);
        assert_int_equal(gsv_shared_total_size(generation), 256 * KIB);
        assert_null(gsv_rolling_root(generation));
        gsv_rolling_leave(rolling);
        assert_int_equal(gsv_rolling_reset(rolling), 0);
    }
    gsv_rolling_destroy(rolling);
}

TEST(a_plain_shared_arena_has_no_root, ON_SHARED)
{
    assert_null(gsv_rolling_root(OPEN(0)->shared));
}

TEST(a_swap_replaces_the_expected_generation_once, ONCE)
{
    gsv_rolling *rolling = OPEN_ROLLING(0);
    gsv_shared *outer = gsv_rolling_enter(rolling), *retired, *stale = outer;

    assert_int_equal(gsv_rolling_swap(rolling, outer, &retired), 0);
    assert_ptr_equal(retired, outer);
    assert_int_equal(gsv_rolling_swap(rolling, outer, &stale), EALREADY);
    assert_null(stale);
    assert_int_equal(history.built, 2);
    assert_int_equal(current_number(rolling), 2); /* in an inner section */
    assert_int_equal(number_of(outer), 1);
    gsv_rolling_leave(rolling);

    assert_int_equal(gsv_rolling_wait(rolling), 0);
    assert_int_equal(history.recycled, 0);
    gsv_shared_unref(retired);
    assert_int_equal(history.recycled, 1);
}

TEST(a_failed_build_changes_nothing, ONCE)
{
    gsv_rolling *rolling = OPEN_ROLLING(0);

    history.refusal = ENOSPC;
    assert_int_equal(gsv_rolling_swap(rolling, nullptr, nullptr), ENOSPC);
    assert_int_equal(gsv_rolling_reset(rolling), ENOSPC);
    assert_int_equal(current_number(rolling), 1);
    assert_int_equal(history.recycled, 2);
    gsv_rolling_statistics stats = gsv_rolling_stats(rolling);
    assert_int_equal(stats.retired + stats.swaps, 0);
    assert_int_equal(stats.generations, 1);

    assert_refused(gsv_rolling_create_with(&(gsv_rolling_options){.build = build_numbered}),
                   ENOSPC);

    history.refusal = 0;
    assert_int_equal(gsv_rolling_reset(rolling), 0);
}

TEST(the_users_pool_limits_it_too, ONCE)
{
    gsv_pool *pool = OPEN_POOL(.limit = 64 * KIB);
    gsv_rolling *rolling = OPEN_ROLLING(.arena.pool = pool);

    assert_refused(gsv_rolling_create(&(gsv_options){.pool = pool}), ENOMEM);
    assert_int_equal(gsv_rolling_reset(rolling), ENOMEM);
    assert_int_equal(current_number(rolling), 1);
}

TEST(a_full_generation_can_always_roll, ONCE)
{
    static const size_t cases[][3] = {
        /* limit, generation_limit, what one generation reaches */
        {128 * KIB, 0, 64 * KIB},
        {3 * MIB, 0, 1536 * KIB},
        {MIB, 960 * KIB, 960 * KIB},
        {0, 256 * KIB, 256 * KIB},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        gsv_rolling *rolling =
            OPEN_ROLLING(.arena.limit = cases[i][0], .generation_limit = cases[i][1]);

        for (int round = 0; round < 3; round++) {
            gsv_shared *generation = gsv_rolling_enter(rolling);
            fill(generation);
            assert_int_equal(gsv_shared_failure(generation), GSV_ARENA_LIMIT);
            assert_int_equal(gsv_shared_total_size(generation), cases[i][2]);
            gsv_rolling_leave(rolling);
            assert_int_equal(gsv_rolling_reset(rolling), 0);
        }
    }
}

TEST(a_stalled_reader_cannot_exhaust_memory, ONCE)
{
    gsv_rolling *rolling = OPEN_ROLLING(.arena.limit = MIB, .generation_limit = 256 * KIB);
    stalled_reader reader;
    int error;

    stall_reader(&reader, rolling);
    do {
        gsv_shared *generation = gsv_rolling_enter(rolling);
        fill(generation);
        error = gsv_rolling_swap(rolling, generation, nullptr);
        gsv_rolling_leave(rolling);
    } while (!error && history.built < 10);
    assert_int_equal(error, ENOMEM);

    gsv_rolling_statistics stats = gsv_rolling_stats(rolling);
    assert_int_equal(stats.held, MIB);
    assert_int_equal(stats.peak, MIB);
    assert_int_equal(stats.current, 256 * KIB);
    assert_int_equal(stats.retired, 768 * KIB);
    assert_int_equal(stats.generations, 4);
    assert_int_equal(stats.swaps, 3);

    resume_reader(&reader);
    AWAIT(gsv_rolling_stats(rolling).retired == 0);
    assert_int_equal(gsv_rolling_reset(rolling), 0);
}

TEST(a_reference_outlives_resets_and_the_arena, ONCE)
{
    gsv_pool *pool = gsv_pool_create(nullptr);
    gsv_rolling *rolling = gsv_rolling_create_with(
        &(gsv_rolling_options){.arena.pool = pool, .build = build_numbered});
    gsv_shared *scanned = gsv_shared_ref(gsv_rolling_enter(rolling));

    gsv_rolling_leave(rolling);
    gsv_pool_destroy(pool);
    for (int round = 0; round < 3; round++)
        assert_int_equal(gsv_rolling_reset(rolling), 0);
    assert_int_equal(gsv_rolling_stats(rolling).retired, 64 * KIB);
    gsv_rolling_destroy(rolling);

    assert_int_equal(history.recycled, 3);
    assert_int_equal(number_of(scanned), 1);
    assert_non_null(gsv_shared_alloc(scanned, MIB));
    gsv_shared_unref(scanned);
    assert_int_equal(history.recycled, 4);
}
