/* Many threads allocating, reading and rolling at once. */
#include "fixture.h"

#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define THREADS 16
#define LIMIT MIB

struct traffic {
    struct history history;
    gsv_rolling *rolling;
    size_t rounds;
    pthread_barrier_t together;
    atomic_size_t winners;
};

static void run(struct traffic *traffic, void (*work)(void *traffic, size_t index))
{
    gsv_rolling_options options = {.arena.limit = LIMIT, .generation_limit = LIMIT / 8};

    traffic->rolling = create_numbered(&traffic->history, options);
    pthread_barrier_init(&traffic->together, NULL, THREADS);
    run_threads(THREADS, work, traffic);
    pthread_barrier_destroy(&traffic->together);

    gsv_rolling_statistics stats = gsv_rolling_stats(traffic->rolling);
    assert_int_equal(stats.swaps, traffic->winners);
    assert_int_equal(traffic->history.built, stats.swaps + 1);
    assert_in_range(stats.peak, 1, LIMIT);
    gsv_rolling_destroy(traffic->rolling);
    assert_int_equal(traffic->history.recycled, traffic->history.built);
    assert_int_equal(gsv_pool_stats(NULL).used, 0);
}

static void notice_full_together(void *context, UNUSED size_t index)
{
    struct traffic *traffic = context;

    for (size_t round = 1; round <= traffic->rounds; round++) {
        gsv_shared *generation = gsv_rolling_enter(traffic->rolling), *retired;
        REQUIRE(number_of(generation) == round);
        fill(generation);
        pthread_barrier_wait(&traffic->together);
        int error = gsv_rolling_swap(traffic->rolling, generation, &retired);
        REQUIRE(error == 0 || error == EALREADY || error == EBUSY);
        gsv_rolling_leave(traffic->rolling);
        pthread_barrier_wait(&traffic->together);
        if (retired) {
            traffic->winners++;
            REQUIRE(gsv_rolling_wait(traffic->rolling) == 0);
            gsv_shared_unref(retired);
        }
        pthread_barrier_wait(&traffic->together);
    }
}

static void threads_that_notice_full_roll_once(UNUSED void **state)
{
    struct traffic traffic = {.rounds = test_long() ? 5000 : 100};

    run(&traffic, notice_full_together);
    assert_int_equal(traffic.winners, traffic.rounds);
}

/* Returns false if the generation is full. */
static bool write_and_verify(gsv_shared *generation, uint64_t *random)
{
    size_t number = number_of(generation), size = 1 + random_below(random, 4 * KIB);
    unsigned char byte = (unsigned char)random_next(random);
    void *object = gsv_shared_alloc(generation, size);

    if (!object)
        return false;
    memset(object, byte, size);
    if (random_below(random, 64) == 0)
        sched_yield();
    REQUIRE(all_bytes_are(object, size, byte));
    REQUIRE(number && number_of(generation) == number);
    return true;
}

static void count_outcome(struct traffic *traffic, int error)
{
    REQUIRE(error == 0 || error == EALREADY || error == EBUSY || error == ENOMEM);
    /* Relaxed, so as to give ThreadSanitizer no ordering that the library does not. */
    atomic_fetch_add_explicit(&traffic->winners, error == 0, memory_order_relaxed);
    if (error)
        sleep_ms(1);
}

static void use_every_way_to_roll(void *context, size_t index)
{
    struct traffic *traffic = context;
    gsv_rolling *rolling = traffic->rolling;
    uint64_t random = test_seed() * THREADS + index;

    while (atomic_load_explicit(&traffic->winners, memory_order_relaxed) < traffic->rounds) {
        gsv_shared *generation = gsv_rolling_enter(rolling), *scanned = NULL;
        bool full = !write_and_verify(generation, &random);
        int error = full ? gsv_rolling_swap(rolling, generation, NULL) : 0;

        if (random_below(&random, 50) == 0)
            scanned = gsv_shared_ref(generation);
        gsv_rolling_leave(rolling);
        if (full)
            count_outcome(traffic, error);
        if (random_below(&random, 100) == 0)
            count_outcome(traffic, gsv_rolling_reset(rolling));
        if (scanned) {
            write_and_verify(scanned, &random);
            gsv_shared_unref(scanned);
            gsv_rolling_statistics stats = gsv_rolling_stats(rolling);
            REQUIRE(stats.held == stats.current + stats.retired && stats.held <= LIMIT);
        }
    }
}

static void nothing_is_recycled_early_under_traffic(UNUSED void **state)
{
    run(&(struct traffic){.rounds = test_long() ? 20000 : 400}, use_every_way_to_roll);
}

static void write_and_roll(void *rolling, UNUSED size_t index)
{
    while (gsv_rolling_stats(rolling).swaps < (test_long() ? 40000 : 2000))
        for (int i = 0; i < 1000; i++) {
            gsv_shared *generation = gsv_rolling_enter(rolling);
            void *object = gsv_shared_alloc(generation, KIB);
            REQUIRE(object && memset(object, 1, KIB));
            gsv_rolling_swap_with(rolling, generation, MIB, NULL, NULL);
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
__attribute__((unused)) static void busy_threads_need_no_limit(UNUSED void **state)
{
    gsv_rolling *rolling = gsv_rolling_create(NULL);

    yields_are_ignored = true;
    run_threads(32, write_and_roll, rolling);
    yields_are_ignored = false;
    print_message("held at most %zu MiB\n", gsv_rolling_stats(rolling).peak / MIB);
    assert_in_range(gsv_rolling_stats(rolling).peak, MIB, 256 * MIB);
    gsv_rolling_destroy(rolling);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_notice_full_roll_once),
        cmocka_unit_test(nothing_is_recycled_early_under_traffic),
#ifndef __SANITIZE_ADDRESS__ /* whose malloc would supply the blocks that this weighs */
        cmocka_unit_test(busy_threads_need_no_limit),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
