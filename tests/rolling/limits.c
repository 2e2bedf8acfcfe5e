/* Most of a limit can be used, by bytes that were asked for, and memory is bounded without one. */
#include "fixture.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LIMIT (64 * MIB)

struct filling {
    gsv_rolling *rolling;
    size_t size;
    atomic_size_t served, at_first_refusal;
};

/* Only what has been served before any thread is refused counts. */
static void fill_until_refused(void *context, [[maybe_unused]] size_t index)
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
    gsv_rolling *rolling =
        OPEN_ROLLING(.arena.limit = LIMIT, .generation_limit = LIMIT / generations);
    gsv_shared *retired[4] = {};
    size_t served = 0;

    for (size_t i = 0; i < generations; i++) {
        if (i)
            assert_int_equal(gsv_rolling_swap(rolling, nullptr, &retired[i]), 0);
        served += fill_generation(rolling, threads, size);
    }
    print_message("%zu generations, %2zu threads, %7zu bytes each: %zu%%\n", generations, threads,
                  size, served * 100 / LIMIT);
    assert_in_range(served, LIMIT / 100 * percent, LIMIT);
    assert_in_range(gsv_rolling_stats(rolling).peak, served, LIMIT);
    for (size_t i = 0; i < generations; i++)
        gsv_rolling_release(rolling, retired[i]);
}

TEST(threads_get_nine_tenths, ONCE)
{
    static const size_t threads[] = {1, 2, 8, 64};

    for (size_t i = 0; i < COUNT_OF(threads); i++)
        for (size_t generations = 2; generations <= 4; generations += 2)
            check_use(generations, threads[i], KIB, 90);
}

TEST(large_buffers_get_most_of_it, ONCE)
{
    for (size_t size = 32 * KIB; size <= MIB; size *= 2) {
        check_use(2, 1, size, 85);
        check_use(2, 1, size - size / 4, 85);
    }
}

TEST(one_generation_may_have_nearly_all, ONCE)
{
    gsv_rolling *rolling = OPEN_ROLLING(.arena.limit = LIMIT, .generation_limit = LIMIT - 64 * KIB);

    for (int round = 0; round < 2; round++) {
        assert_in_range(fill_generation(rolling, 8, KIB), LIMIT / 10 * 9, LIMIT);
        assert_int_equal(gsv_rolling_reset(rolling), 0);
    }
}

static void write_and_roll(void *rolling, [[maybe_unused]] size_t index)
{
    while (gsv_rolling_stats(rolling).swaps < (test_long() ? 40000 : 2000))
        for (int i = 0; i < 1000; i++) {
            gsv_shared *generation = gsv_rolling_enter(rolling);
            void *object = gsv_shared_alloc(generation, KIB);
            REQUIRE(object && memset(object, 1, KIB));
            gsv_rolling_swap_with(rolling, generation, MIB, nullptr, nullptr);
            gsv_rolling_leave(rolling);
        }
}

/* Replaces the C library's, as a kernel that ignores it would. */
static bool yields_are_ignored;

int sched_yield(void)
{
    return yields_are_ignored ? 0 : (int)syscall(SYS_sched_yield);
}

/* With more threads than processors, most are preempted inside their sections. */
TEST(busy_threads_need_no_limit, ONCE)
{
#ifdef __SANITIZE_ADDRESS__
    skip(); /* its malloc would supply the blocks that this weighs */
#endif
    gsv_rolling *rolling = gsv_rolling_create(nullptr);

    yields_are_ignored = true;
    run_threads(32, write_and_roll, rolling);
    yields_are_ignored = false;
    print_message("held at most %zu MiB\n", gsv_rolling_stats(rolling).peak / MIB);
    assert_in_range(gsv_rolling_stats(rolling).peak, MIB, 256 * MIB);
    gsv_rolling_destroy(rolling);
}
