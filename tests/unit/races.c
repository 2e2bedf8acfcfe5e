/* Threads that meet in the slow paths. The fake OS holds them where a race is decided; the
 * interleave and freeze suites stop them at every other step. */
#include "fake_os.h"
#include "unit.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#define RACERS 16

static pthread_barrier_t meeting;
static _Thread_local unsigned meet_at; /* the kind of OS call in which this thread waits, once */

/* Meets the others, and then again so that they can act in between. */
static void meet_in_the_os(unsigned kind, __attribute__((unused)) void *memory, size_t size)
{
    if (kind != meet_at || size < 64 * KIB)
        return;
    meet_at = 0;
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
}

static void race(unsigned threads, void (*work)(void *, size_t), subject *arena)
{
    pthread_barrier_init(&meeting, NULL, threads);
    fake_os_observe(meet_in_the_os);
    run_threads(threads, work, arena);
    fake_os_observe(NULL);
    pthread_barrier_destroy(&meeting);
}

/* Every block comes from here, where racers can be made to meet. */
static void *acquire(__attribute__((unused)) void *context, size_t size)
{
    return gsv_os_map(size, false);
}

static int release(__attribute__((unused)) void *context, void *block, size_t size)
{
    return !gsv_os_unmap(block, size);
}

static gsv_pool *racing_pool;

/* An arena with `total` bytes of blocks and no room for 2 KiB. */
static subject *open_full(gsv_options options, size_t total)
{
    options.pool = racing_pool = OPEN_POOL(.source = {acquire, release, NULL});
    subject *arena = open_arena(options);
    while (subject_total(arena) < total)
        assert_non_null(gsv_shared_alloc_direct(arena->shared, 512));
    /* The creator's range is available too, but not to the racers. */
    while (subject_stats(arena).available - subject_stats(arena).slack >= 2 * KIB)
        assert_non_null(gsv_shared_alloc_direct(arena->shared, 512));
    return arena;
}

static void install(void *context, size_t index)
{
    const subject *arena = context;

    meet_at = FAKE_MAP;
    char *object = gsv_shared_alloc_direct(arena->shared, 2 * KIB);
    REQUIRE(object && meet_at == 0);
    memset(object, (int)index, 2 * KIB);
    pthread_barrier_wait(&meeting);
    REQUIRE(all_bytes_are(object, 2 * KIB, (unsigned char)index));
}

TEST(fault_losers_of_the_install_race_keep_blocks, ON_DIRECT)
{
    subject *arena = open_full((gsv_options){0}, 512 * KIB);

    race(RACERS, install, arena);
    gsv_pool_statistics pool = gsv_pool_stats(racing_pool);
    assert_in_range(subject_total(arena), MIB, MIB + 64 * KIB);
    assert_int_equal(pool.used, subject_total(arena));
    assert_int_equal(pool.peak, MIB + (RACERS - 1) * 64 * KIB);
    assert_int_equal(grow(arena), MIB);
}

TEST(racers_for_the_last_block_within_the_limit_are_all_served, ON_DIRECT)
{
    subject *arena = open_full((gsv_options){.limit = 128 * KIB}, 64 * KIB);

    race(RACERS, install, arena);
    assert_int_equal(subject_total(arena), 128 * KIB);
    assert_int_equal(subject_failure(arena), GSV_OK);
}

static void *acquire_slowly(void *context, size_t size)
{
    usleep(200);
    return acquire(context, size);
}

static atomic_size_t bytes_served, served_at_first_refusal;

static void fill_up(void *context, size_t index)
{
    subject *arena = context, own;
    uint64_t random = test_seed() + index;
    size_t size, none = 0;

    subject_join(&own, arena->kind, arena->shared);
    while (subject_alloc(&own, size = 16 + 16 * random_below(&random, 64)))
        atomic_fetch_add_explicit(&bytes_served, size, memory_order_relaxed);
    atomic_compare_exchange_strong(&served_at_first_refusal, &none, bytes_served);
    subject_close(&own);
}

TEST(threads_are_served_90_percent_of_a_tenants_limit_before_any_refusal, ON_WAYS_IN)
{
    skip_if_watched();
    for (size_t round = 0; round < 6; round++) {
        gsv_source source =
            round % 2 ? (gsv_source){acquire_slowly, release, NULL} : (gsv_source){0};
        gsv_pool_options options = {.parent = OPEN_POOL(.source = source), .limit = 64 * MIB};
        gsv_pool *tenant = gsv_pool_create(&options);
        size_t threads = (size_t[]){2, 8, 64}[round / 2];

        bytes_served = served_at_first_refusal = 0;
        run_threads(threads, fill_up, OPEN(.pool = tenant));
        gsv_pool_destroy(tenant);
        print_message("%zu threads: %.1f%%\n", threads,
                      (double)served_at_first_refusal / (0.64 * MIB));
        assert_at_least(served_at_first_refusal, 64 * MIB / 10 * 9);
    }
}

static void stall_or_carry_on(void *context, size_t index)
{
    subject *arena = context, own;

    if (index == 0) {
        meet_at = FAKE_MAP;
        gsv_shared_alloc_direct(arena->shared, 2 * KIB);
        return;
    }
    pthread_barrier_wait(&meeting);
    subject_join(&own, arena->kind, arena->shared);
    char *first = filled(&own, 1000, 7);
    for (int i = 0; i < 900; i++)
        filled(&own, 1000, 8);
    REQUIRE(subject_total(&own) > 900 * KIB && all_bytes_are(first, 1000, 7));
    subject_close(&own);
    pthread_barrier_wait(&meeting);
}

TEST(fault_block_visible_before_it_is_ready, ON_WAYS_IN)
{
    subject *arena = open_full((gsv_options){.limit = MIB}, 64 * KIB);

    race(2, stall_or_carry_on, arena);
    assert_int_equal(subject_failure(arena), GSV_OK);
}

/* Each thread marks the blocks that it has as its own, while the others recycle and unmap. */
static void recycle(void *pool, size_t index)
{
    uint64_t random = test_seed() + index;

    for (int round = 0; round < (test_long() ? 100000 : 2000); round++) {
        gsv_arena arena;
        uint64_t *marks[3], mark = random_next(&random);
        gsv_arena_init(&arena, &(gsv_options){.pool = pool});
        for (size_t i = 0; i < COUNT_OF(marks); i++) {
            REQUIRE(marks[i] = gsv_alloc(&arena, 40 * KIB + random_below(&random, 100 * KIB)));
            *marks[i] = mark;
        }
        if (round % 16 == 0)
            gsv_pool_trim(pool, 0);
        fake_os_advance(10);
        REQUIRE(pool_adds_up(gsv_pool_stats(pool)));
        for (size_t i = 0; i < COUNT_OF(marks); i++)
            REQUIRE(*marks[i] == mark);
        gsv_arena_destroy(&arena);
    }
}

TEST(fault_aba_or_a_stale_read_in_the_block_cache, ONCE)
{
    gsv_pool *pool = OPEN_POOL(.keep = MIB);

    run_threads(6, recycle, pool);
    run_threads(6, recycle, NULL);
    assert_int_equal(gsv_pool_stats(pool).used, 0);
    assert_at_most(gsv_pool_stats(pool).kept, MIB);
}

/* The race, if there were one, is for ThreadSanitizer to find. */
static void take_zero_bytes(__attribute__((unused)) void *context,
                            __attribute__((unused)) size_t index)
{
    for (arena_kind kind = SINGLE; kind <= DIRECT; kind++) {
        subject arena;
        REQUIRE(subject_open(&arena, kind, NULL));
        pthread_barrier_wait(&meeting);
        REQUIRE(is_aligned(subject_alloc(&arena, 0), 16));
        REQUIRE(subject_owns(&arena, filled(&arena, 1, 0)));
        subject_close(&arena);
    }
}

TEST(fault_zero_bytes_writes_to_a_shared_sentinel, ONCE)
{
    race(2, take_zero_bytes, NULL);
}

static atomic_int working;
static gsv_pool *monitored_pool;

/* Thread 0 monitors while the others fill the arena. */
static void fill_or_monitor(void *context, size_t index)
{
    subject *arena = context, own;
    uint64_t random = test_seed() + index;

    while (index == 0 && working > 0) {
        gsv_pool_statistics pool = gsv_pool_stats(monitored_pool);
        REQUIRE(adds_up(subject_stats(arena)) && pool_adds_up(pool));
        REQUIRE(subject_total(arena) <= 4 * MIB);
        REQUIRE(!gsv_shared_owns(arena->shared, &pool));
        sched_yield();
    }
    if (index == 0)
        return;
    subject_join(&own, LANE + index % 3, arena->shared);
    for (int refusals = 0; refusals < 50;)
        refusals += !subject_alloc(&own, random_below(&random, refusals % 2 ? 100 * KIB : 200));
    subject_close(&own);
    working--;
}

TEST(limits_and_statistics_hold_under_threads, ON_SHARED)
{
    for (int round = 0; round < 20; round++) {
        bool of_pool = round % 2;
        monitored_pool = OPEN_POOL(.limit = of_pool ? 4 * MIB : 0);
        subject *arena = OPEN(.pool = monitored_pool, .limit = of_pool ? 0 : 4 * MIB);
        working = 8;
        run_threads(9, fill_or_monitor, arena);
        assert_int_equal(subject_failure(arena), of_pool ? GSV_POOL_LIMIT : GSV_ARENA_LIMIT);
        assert_int_equal(gsv_pool_stats(monitored_pool).used, subject_total(arena));
        assert_at_most(of_pool ? gsv_pool_stats(monitored_pool).peak : subject_stats(arena).peak,
                       4 * MIB);
    }
}

#define CLEANUPS_EACH 2000

static gsv_cleanup *handles[4][CLEANUPS_EACH];
static atomic_int endings[4][CLEANUPS_EACH];

static void end(void *counter)
{
    ++*(atomic_int *)counter;
}

static void register_then_cancel(void *context, size_t index)
{
    gsv_shared *shared = ((subject *)context)->shared;

    for (size_t i = 0; i < CLEANUPS_EACH; i++)
        REQUIRE(handles[index][i] = gsv_shared_add_cleanup(shared, end, &endings[index][i]));
    pthread_barrier_wait(&meeting);
    for (size_t i = 0; i < CLEANUPS_EACH; i++)
        endings[0][i] += gsv_cleanup_cancel(handles[0][i]);
}

TEST(each_cleanup_runs_or_is_cancelled_exactly_once, ON_SHARED)
{
    race(4, register_then_cancel, OPEN(0));
    close_arena();
    for (size_t i = 0; i < 4 * CLEANUPS_EACH; i++)
        assert_int_equal(endings[i % 4][i / 4], 1);
}
