/* References, resets, cleanups and children. */
#include "common.h"

#include <errno.h>

static gsv_arena lane, parent, *first_child;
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
    cleanup = gsv_shared_add_cleanup(shared, count_run, nullptr);
}

static void prepare_second_reference(void)
{
    prepare_cleanup();
    gsv_shared_ref(shared);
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

static void prepare_three_references(void)
{
    prepare_second_reference();
    gsv_shared_ref(shared);
}

static void prepare_lane(void)
{
    prepare_cleanup();
    gsv_arena_attach(&lane, shared);
}

static void use_and_detach(void)
{
    take_from(&lane, 64);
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
    shared = nullptr;
}

static void reset_once_lane_is_gone(void)
{
    int error = gsv_shared_reset(shared);

    REQUIRE(error ? error == EBUSY && runs == 0 : runs == 1);
    use_direct();
}

/* By the reset if it succeeded, and otherwise now. */
static void verify_cleanup_runs_once(void)
{
    REQUIRE(gsv_shared_total_size(shared) == gsv_pool_stats(pool).used);
    objects_remove_all();
    gsv_shared_unref(shared);
    verify_freed_once();
}

/* Two threads have had ranges, and the first to ask gets one's id. */
static void prepare_after_reset(void)
{
    thread_abandon();
    use_range();
    thread_exit();
    objects_remove_all();
    REQUIRE(gsv_shared_reset(shared) == 0);
}

static void range_then_direct(void)
{
    use_range();
    take_direct(KIB);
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

/* Its node may then serve any thread's next cleanup, which must still run in its turn. */
static void remove_and_add(void)
{
    gsv_shared_cleanup_remove(shared, gsv_shared_add_cleanup(shared, count_run, nullptr));
    add_two_cleanups();
}

static void verify_cleanups_ran(void)
{
    REQUIRE(pending[0] == 2 && gsv_shared_reset(shared) == 0);
    REQUIRE(pending[0] == 0 && pending[1] == 0 && pending[2] == 0 && runs == 0);
}

static void cancel(void)
{
    cancelled[thread_number()] = gsv_cleanup_cancel(cleanup);
}

static void verify_cancelled_once(void)
{
    REQUIRE(cancelled[1] != cancelled[2]);
    verify_cleanups_ran();
}

/* Whichever thread is last destroys both children. */
static void use_child_and_unref(void)
{
    gsv_arena *child = gsv_shared_child(shared, nullptr);

    REQUIRE(child);
    object_remove(take_from(child, 64));
    gsv_shared_unref(shared);
}

static void use_and_destroy(gsv_arena *child)
{
    REQUIRE(child);
    object_remove(take_from(child, 64));
    object_remove(take_from(child, 2 * KIB)); /* from a block, which its parent counts */
    gsv_arena_destroy(child);
}

static void child_of_shared(void)
{
    use_and_destroy(gsv_shared_child(shared, nullptr));
}

static void prepare_children(void)
{
    REQUIRE(gsv_arena_init(&parent, nullptr) == 0);
    first_child = gsv_arena_child(&parent, nullptr);
}

static void finish_own_child(void)
{
    use_and_destroy(first_child);
}

/* The new child may be in the node of one that another thread has just destroyed. */
static void go_on_in_parent(void)
{
    use_and_destroy(gsv_arena_child(&parent, nullptr));
    object_remove(take_from(&parent, 2 * BLOCK - KIB));
}

static void verify_children_gone(void)
{
    REQUIRE(gsv_arena_total_size(&parent) == 3 * BLOCK);
    REQUIRE(gsv_arena_used(&parent) - (2 * BLOCK - KIB) < 3 * KIB); /* two nodes at most */
    gsv_arena_destroy(&parent);
}

// clang-format off
const struct row lifetime_rows[] = {
    {"refs/last", {use_and_unref, use_and_unref, ref_again}, .arena = ARENA(0),
     .prepare = prepare_three_references, .verify = verify_freed_once},
    {"refs/lanes", {use_and_detach, attach_and_unref}, .arena = ARENA(0), .prepare = prepare_lane,
     .verify = verify_freed_once},
    {"reset/lane-leaves", {use_and_detach, reset_once_lane_is_gone}, .arena = ARENA(0),
     .prepare = prepare_lane, .verify = verify_cleanup_runs_once},
    {"reset/old-ranges", {range_then_direct, range_then_direct}, .arena = ARENA(0),
     .prepare = prepare_after_reset},

    {"cleanup/add", {add_two_cleanups, add_two_cleanups, add_two_cleanups}, .arena = ARENA(0),
     .verify = verify_cleanups_ran},
    {"cleanup/cancel", {add_two_cleanups, cancel, cancel}, .arena = ARENA(0),
     .prepare = prepare_cleanup, .verify = verify_cancelled_once},
    {"cleanup/remove", {remove_and_add, remove_and_add}, .arena = ARENA(0),
     .verify = verify_cleanups_ran},

    {"child/of-single", {finish_own_child, go_on_in_parent}, .prepare = prepare_children,
     .verify = verify_children_gone},
    {"child/of-shared", {child_of_shared, child_of_shared}, .arena = ARENA(0),
     .has_overhead = true},
    {"child/last-unref", {use_child_and_unref, use_child_and_unref}, .arena = ARENA(0),
     .prepare = prepare_second_reference, .verify = verify_freed_once},
    {},
};
