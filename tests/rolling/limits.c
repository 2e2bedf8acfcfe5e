/* Most of a limit can be used, by bytes that were asked for. */
#include "fixture.h"

#define LIMIT (64 * MIB)

struct filling {
    gsv_rolling *rolling;
    size_t size;
    atomic_size_t served, at_first_refusal;
};

/* Only what has been served before any thread is refused counts. */
static void fill_until_refused(void *context, UNUSED size_t index)
{
    struct filling *filling = context;
    gsv_shared *generation = gsv_rolling_enter(filling->rolling);
    size_t none = 0;

    while (gsv_shared_alloc(generation, filling->size))
        filling->served += filling->size;
    atomic_compare_exchange_strong(&filling->at_first_refusal, &none, filling->served);
    gsv_rolling_leave(filling->rolling);
}

static size_t fill_generation(gsv_rolling *rolling, size_t threads, size_t size)
{
    struct filling filling = {.rolling = rolling, .size = size};

    run_threads(threads, fill_until_refused, &filling);
    return filling.at_first_refusal;
}

/* Nothing is released until the end, so the generations fill the limit together. */
static void check_use(size_t generations, size_t threads, size_t size, size_t percent)
{
    gsv_rolling *rolling = gsv_rolling_create_with(
        &(gsv_rolling_options){.arena.limit = LIMIT, .generation_limit = LIMIT / generations});
    gsv_shared *retired[4] = {0};
    size_t served = 0;

    for (size_t i = 0; i < generations; i++) {
        if (i)
            assert_int_equal(gsv_rolling_swap(rolling, NULL, &retired[i]), 0);
        served += fill_generation(rolling, threads, size);
    }
    print_message("%zu generations, %2zu threads, %7zu bytes each: %zu%%\n", generations, threads,
                  size, served * 100 / LIMIT);
    assert_in_range(served, LIMIT / 100 * percent, LIMIT);
    assert_in_range(gsv_rolling_stats(rolling).peak, served, LIMIT);
    for (size_t i = 0; i < generations; i++)
        gsv_rolling_release(rolling, retired[i]);
    gsv_rolling_destroy(rolling);
}

static void threads_get_nine_tenths(UNUSED void **state)
{
    static const size_t threads[] = {1, 2, 8, 64};

    for (size_t i = 0; i < COUNT_OF(threads); i++)
        for (size_t generations = 2; generations <= 4; generations += 2)
            check_use(generations, threads[i], KIB, 90);
}

static void large_buffers_get_most_of_it(UNUSED void **state)
{
    for (size_t size = 32 * KIB; size <= MIB; size *= 2) {
        check_use(2, 1, size, 85);
        check_use(2, 1, size - size / 4, 85);
    }
}

static void one_generation_may_have_nearly_all(UNUSED void **state)
{
    gsv_rolling *rolling = gsv_rolling_create_with(
        &(gsv_rolling_options){.arena.limit = LIMIT, .generation_limit = LIMIT - 64 * KIB});

    for (int round = 0; round < 2; round++) {
        assert_in_range(fill_generation(rolling, 8, KIB), LIMIT / 10 * 9, LIMIT);
        assert_int_equal(gsv_rolling_reset(rolling), 0);
    }
    gsv_rolling_destroy(rolling);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_get_nine_tenths),
        cmocka_unit_test(large_buffers_get_most_of_it),
        cmocka_unit_test(one_generation_may_have_nearly_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
