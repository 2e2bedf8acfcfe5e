/* Usage: race wait|release|skip
 * Recycles a generation that another thread has read. Only the grace period orders the two, so
 * ThreadSanitizer must report `skip`, and neither of the others. */
#include "fixture.h"

#include <string.h>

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
    return NULL;
}

int main(int argc, char **argv)
{
    struct history history = {0};
    gsv_rolling *rolling = create_numbered(&history, (gsv_rolling_options){0});
    pthread_t reader = start_thread(read_root, rolling);
    gsv_shared *retired;

    REQUIRE(argc == 2 && gsv_rolling_reset(rolling) == 0);
    atomic_store_explicit(&stage, 1, memory_order_relaxed);
    await_stage(2);

    REQUIRE(gsv_rolling_swap(rolling, NULL, &retired) == 0);
    if (strcmp(argv[1], "wait") == 0)
        REQUIRE(gsv_rolling_wait(rolling) == 0);
    if (strcmp(argv[1], "release") == 0)
        gsv_rolling_release(rolling, retired);
    else
        gsv_shared_unref(retired);
    AWAIT(history.recycled == 2);

    atomic_store_explicit(&stage, 3, memory_order_relaxed);
    join_thread(reader);
    return gsv_rolling_destroy(rolling);
}
