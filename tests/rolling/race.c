/* Recycles a generation that another thread has read. Only the grace period orders the two, so
 * ThreadSanitizer must report the test that skips it, and only that. */
#include "fixture.h"

enum way { WAIT, RELEASE, SKIP };

static atomic_int stage; /* relaxed, so that it orders nothing */

static void await_stage(int wanted)
{
    AWAIT(atomic_load_explicit(&stage, memory_order_relaxed) == wanted);
}

static void *read_root(void *rolling)
{
    await_stage(1);
    REQUIRE(current_number(rolling) == 2);
    atomic_store_explicit(&stage, 2, memory_order_relaxed);
    await_stage(3);
    return nullptr;
}

static void recycle_what_was_read(enum way way)
{
    gsv_rolling *rolling = OPEN_ROLLING(0);
    pthread_t reader = start_thread(read_root, rolling);
    gsv_shared *retired;

    REQUIRE(gsv_rolling_reset(rolling) == 0);
    atomic_store_explicit(&stage, 1, memory_order_relaxed);
    await_stage(2);

    REQUIRE(gsv_rolling_swap(rolling, nullptr, &retired) == 0);
    if (way == WAIT)
        REQUIRE(gsv_rolling_wait(rolling) == 0);
    if (way == RELEASE)
        gsv_rolling_release(rolling, retired);
    else
        gsv_shared_unref(retired);
    AWAIT(history.recycled == 2);

    atomic_store_explicit(&stage, 3, memory_order_relaxed);
    join_thread(reader);
}

TEST(ordered, ONCE)
{
    recycle_what_was_read(WAIT);
    recycle_what_was_read(RELEASE);
}

TEST(skipped, ONCE)
{
    recycle_what_was_read(SKIP);
}
