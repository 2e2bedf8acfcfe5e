/* Races with more threads than the interleave and freeze suites have. */
#include "fake_os.h"
#include "unit.h"

#include <stdatomic.h>
#include <unistd.h>

#define RACERS 16

static thread_local bool is_racing;

/* No racer gets its block before all have found the arena full. */
static void *acquire_together(void *context, size_t size)
{
    if (is_racing)
        wait_for_others();
    is_racing = false;
    return fake_os_source.acquire(context, size);
}

static void install(void *shared, size_t index)
{
    is_racing = true;
    char *object = gsv_shared_alloc_direct(shared, 2 * KIB);
    REQUIRE(object && !is_racing);
    memset(object, (int)index, 2 * KIB);
    wait_for_others();
    REQUIRE(all_bytes_are(object, 2 * KIB, (unsigned char)index));
}

TEST(fault_losers_of_the_install_race_keep_blocks, ON_DIRECT)
{
    gsv_pool *pool = OPEN_POOL(.source = {acquire_together, fake_os_source.release, nullptr});
    subject *arena = OPEN(.pool = pool);

    while (subject_total(arena) < 512 * KIB)
        filled(arena, 512, 0);
    /* The creator's range is available too, but not to the racers. */
    while (subject_stats(arena).available - subject_stats(arena).slack >= 2 * KIB)
        filled(arena, 512, 0);

    run_threads(RACERS, install, arena->shared);
    assert_in_range(subject_total(arena), MIB, MIB + 64 * KIB);
    assert_int_equal(gsv_pool_stats(pool).used, subject_total(arena));
    assert_int_equal(gsv_pool_stats(pool).peak, MIB + (RACERS - 1) * 64 * KIB);
    assert_int_equal(grow(arena), MIB);
}

static void *acquire_slowly(void *context, size_t size)
{
    usleep(200);
    return fake_os_source.acquire(context, size);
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
        gsv_source source = round % 2
                                ? (gsv_source){acquire_slowly, fake_os_source.release, nullptr}
                                : (gsv_source){};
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

/* The race, if there were one, is for ThreadSanitizer to find. */
static void take_zero_bytes([[maybe_unused]] void *context, [[maybe_unused]] size_t index)
{
    for (arena_kind kind = SINGLE; kind <= DIRECT; kind++) {
        subject arena;
        REQUIRE(subject_open(&arena, kind, nullptr));
        wait_for_others();
        REQUIRE(is_aligned(subject_alloc(&arena, 0), 16));
        REQUIRE(subject_owns(&arena, filled(&arena, 1, 0)));
        subject_close(&arena);
    }
}

TEST(fault_zero_bytes_writes_to_a_shared_sentinel, ONCE)
{
    run_threads(2, take_zero_bytes, nullptr);
}
