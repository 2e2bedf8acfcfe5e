/* Each of the rolling arena's acquire and release pairs, as the only thing that orders two threads'
 * accesses. The arena's source is built into this program under ThreadSanitizer, which reports a
 * race if one of them is too weak. */
#include "support.h"

#include <gsvheap/cleanup.h>
#include <gsvheap/rolling.h>

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static gsv_rolling *rolling;
static gsv_shared *retired;
static int builds, build_result, cleanups;
static atomic_bool done;

static int build(gsv_shared *generation, void **root, void *context)
{
    (void)generation, (void)context;
    builds++;
    *root = &builds;
    return build_result;
}

static void count_cleanup(void *counter)
{
    ++*(int *)counter;
}

static void *run_step(void *step)
{
    (*(void (**)(void))step)();
    /* Relaxed, so that waiting for it orders nothing. */
    atomic_store_explicit(&done, true, memory_order_relaxed);
    return NULL;
}

/* `first` runs on another thread, and then `second` on this one. */
static void one_after_the_other(void (*first)(void), void (*second)(void))
{
    pthread_t thread;

    atomic_store(&done, false);
    REQUIRE(pthread_create(&thread, NULL, run_step, (void *)&first) == 0);
    while (!atomic_load_explicit(&done, memory_order_relaxed))
        sched_yield();
    second();
    pthread_join(thread, NULL);
}

static void swap(void)
{
    gsv_shared *old;

    REQUIRE(gsv_rolling_swap(rolling, NULL, &old) == build_result);
    if (old)
        retired = old;
}

static void read_root(void)
{
    REQUIRE(*(int *)gsv_rolling_root(gsv_rolling_enter(rolling)) == 2);
    gsv_rolling_leave(rolling);
}

static void drop_retired(void)
{
    gsv_shared_unref(retired);
}

static void destroy(void)
{
    REQUIRE(gsv_rolling_destroy(rolling) == 0);
}

static void destroy_follows_deferred_releases(void)
{
    REQUIRE((rolling = gsv_rolling_create(NULL)));
    swap();
    REQUIRE(gsv_shared_add_cleanup(retired, count_cleanup, &cleanups));
    /* Kept, because recycling the last generation would order things too. */
    gsv_shared *current = gsv_shared_ref(gsv_rolling_enter(rolling));
    gsv_rolling_leave(rolling);

    gsv_rolling_release(rolling, retired);
    destroy();
    REQUIRE(cleanups == 1);
    gsv_shared_unref(current);
}

int main(void)
{
    REQUIRE((rolling = gsv_rolling_create_with(&(gsv_rolling_options){.build = build})));
    one_after_the_other(swap, read_root);

    /* A failed build publishes nothing, so only the claim orders the next builder after it. */
    build_result = EIO;
    one_after_the_other(swap, swap);
    build_result = 0;

    one_after_the_other(drop_retired, destroy);
    destroy_follows_deferred_releases();
}
