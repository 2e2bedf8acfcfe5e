/* References, resets and cleanups. */
#include "common.h"

#include <errno.h>

static gsv_arena lane;
static gsv_cleanup *cleanup;
static unsigned runs;
static bool cancelled[THREADS];

static void count_run(void *data)
{
    (void)data;
    objects_remove_all(); /* a callback may use every thread's objects */
    runs++;
}

static void prepare_cleanup(void)
{
    prepare_empty_arena();
    cleanup = gsv_shared_add_cleanup(shared, count_run, NULL);
}

static void prepare_three_references(void)
{
    prepare_cleanup();
    gsv_shared_ref(gsv_shared_ref(shared));
}

static void use_and_unref(void)
{
    use_direct();
    gsv_shared_unref(shared);
}

static void ref_again(void)
{
    gsv_shared_unref(gsv_shared_ref(shared));
    use_and_unref();
}

static void prepare_lane(void)
{
    prepare_cleanup();
    gsv_arena_attach(&lane, shared);
}

static void use_and_detach(void)
{
    take_from_lane(&lane, 64);
    gsv_arena_destroy(&lane);
}

static void attach_and_unref(void)
{
    use_lane();
    gsv_shared_unref(shared);
}

static void verify_freed_once(void)
{
    REQUIRE(runs == 1 && objects_total_size() == 0);
    verify_pool();
}

static void reset_once_lane_is_gone(void)
{
    int error = gsv_shared_reset(shared);

    REQUIRE(error ? error == EBUSY && runs == 0 : runs == 1);
    use_direct();
}

static void verify_arena_after_cleanups(void)
{
    objects_remove_all();
    verify_arena();
    REQUIRE(runs == 1);
}

static void prepare_at_same_address(void)
{
    prepare_old_ranges();
    const gsv_shared *old = shared;
    gsv_shared_unref(shared);
    prepare_empty_arena();
    REQUIRE(shared == old);
}

static void range_then_direct(void)
{
    use_range();
    take_direct(KIB);
}

#define LAST_CYCLE (32 * KIB)

/* One thread used the last cycle, so only one may now begin with a large range. */
static void prepare_head_start(void)
{
    prepare_empty_arena();
    REQUIRE(gsv_shared_alloc(shared, 16) && gsv_shared_alloc(shared, LAST_CYCLE - 16));
    REQUIRE(gsv_shared_reset(shared) == 0);
}

static void verify_waste_bound(void)
{
    REQUIRE(gsv_shared_stats(shared).slack <= LAST_CYCLE / 2 + (size_t)256 * THREADS);
    verify_exact_use();
}

/* Each thread's callbacks count down, so each runs once and the newer runs first. */
static unsigned pending[THREADS];

static void run_older(void *count)
{
    REQUIRE((*(unsigned *)count)-- == 1);
}

static void run_newer(void *count)
{
    REQUIRE((*(unsigned *)count)-- == 2);
}

static void add_two_cleanups(void)
{
    unsigned *count = &pending[thread_number()];

    *count = 2;
    REQUIRE(gsv_shared_add_cleanup(shared, run_older, count));
    REQUIRE(gsv_shared_add_cleanup(shared, run_newer, count));
}

static void verify_cleanups_ran(void)
{
    REQUIRE(pending[0] == 2 && gsv_shared_reset(shared) == 0);
    REQUIRE(pending[0] == 0 && pending[1] == 0 && pending[2] == 0);
    verify_arena();
}

static void cancel(void)
{
    cancelled[thread_number()] = gsv_cleanup_cancel(cleanup);
}

static void verify_cancelled_once(void)
{
    REQUIRE(cancelled[1] != cancelled[2]);
    verify_cleanups_ran();
    REQUIRE(runs == 0);
}

static void prepare_two_references(void)
{
    prepare_cleanup();
    gsv_shared_ref(shared);
}

/* Whichever thread is last destroys both children. */
static void use_child_and_unref(void)
{
    gsv_arena *child = gsv_shared_child(shared, NULL);

    REQUIRE(child);
    object_remove(take_from_lane(child, 64));
    gsv_shared_unref(shared);
}

// clang-format off
const struct scenario lifetime_scenarios[] = {
    {"refs/last", prepare_three_references, {use_and_unref, use_and_unref, ref_again},
     verify_freed_once},
    {"refs/lanes", prepare_lane, {use_and_detach, attach_and_unref}, verify_freed_once},
    {"reset/lane-leaves", prepare_lane, {use_and_detach, reset_once_lane_is_gone},
     verify_arena_after_cleanups},
    {"reset/old-ranges", prepare_after_reset, {range_then_direct, range_then_direct},
     verify_exact_use},
    {"reset/same-address", prepare_at_same_address, {range_then_direct, range_then_direct},
     verify_exact_use},
    {"reset/head-start", prepare_head_start, {use_range, use_range, use_range}, verify_waste_bound},
    {"cleanup/add", prepare_empty_arena, {add_two_cleanups, add_two_cleanups, add_two_cleanups},
     verify_cleanups_ran},
    {"cleanup/cancel", prepare_cleanup, {add_two_cleanups, cancel, cancel}, verify_cancelled_once},
    {"cleanup/children", prepare_two_references, {use_child_and_unref, use_child_and_unref},
     verify_freed_once},
    {0},
};
