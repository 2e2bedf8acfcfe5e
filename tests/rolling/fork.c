/* The child of a fork can use, roll and destroy an inherited arena, and the parent is undisturbed.
 */
#include "fixture.h"

#include <urcu/urcu-bp.h>

__attribute__((noreturn)) static void use_and_exit(gsv_rolling *rolling)
{
    for (int round = 0; round < 2; round++) {
        fill(gsv_rolling_enter(rolling));
        gsv_rolling_leave(rolling);
        REQUIRE(gsv_rolling_reset(rolling) == 0);
    }
    size_t recycled = history.recycled;
    REQUIRE(gsv_rolling_swap(rolling, nullptr, nullptr) == 0);
    REQUIRE(gsv_rolling_destroy(rolling) == 0);
    REQUIRE(history.recycled >= recycled + 2);
    exit(0);
}

static void fork_and_use(gsv_rolling *rolling)
{
    pid_t child = start_process();

    if (child == 0)
        use_and_exit(rolling);
    require_success(child);
}

static void host_before_fork(void)
{
    urcu_bp_call_rcu_before_fork();
    urcu_bp_before_fork();
}

static void host_after_fork_in_parent(void)
{
    urcu_bp_after_fork_parent();
    urcu_bp_call_rcu_after_fork_parent();
}

static void host_after_fork_in_child(void)
{
    urcu_bp_after_fork_child();
    urcu_bp_call_rcu_after_fork_child();
}

/* Runs first, and in a process of its own, because fork handlers cannot be removed. */
TEST(a_host_keeps_its_own_fork_handlers, ONCE)
{
    pid_t host = start_process();

    if (host == 0) {
        pthread_atfork(host_before_fork, host_after_fork_in_parent, host_after_fork_in_child);
        gsv_rolling *rolling = OPEN_ROLLING(.arena.limit = MIB, .flavor = &urcu_bp_flavor);
        REQUIRE(gsv_rolling_swap(rolling, nullptr, nullptr) == 0);
        fork_and_use(rolling);
        use_and_exit(rolling);
    }
    require_success(host);
}

TEST(the_child_does_not_wait_for_the_parents_readers, ONCE)
{
    gsv_rolling *rolling = OPEN_ROLLING(.arena.limit = MIB);
    stalled_reader reader;

    stall_reader(&reader, rolling);
    fork_and_use(rolling);
    resume_reader(&reader);
}

/* A grace period is waiting for the forking thread, whose section goes on in both processes. */
static void check_fork_inside_a_section(bool deferred)
{
    gsv_rolling *rolling = OPEN_ROLLING(.arena.limit = MIB);
    gsv_shared *generation = gsv_rolling_enter(rolling);
    pthread_t waiter = {};

    gsv_rolling_enter(rolling);
    fill(generation);
    if (deferred)
        REQUIRE(gsv_rolling_swap(rolling, nullptr, nullptr) == 0);
    else
        waiter = start_thread(reset_arena, rolling);
    await_a_held_up_waiter();

    pid_t child = start_process();
    gsv_rolling_leave(rolling);
    sleep_ms(50);
    REQUIRE(history.recycled == 0 && number_of(generation) == 1 && gsv_rolling_wait(rolling));
    gsv_rolling_leave(rolling);
    if (child == 0)
        use_and_exit(rolling);
    require_success(child);

    AWAIT(history.recycled == 1);
    if (!deferred)
        join_thread(waiter);
}

TEST(fork_inside_a_section_during_a_reset_or_a_release, ONCE)
{
    check_fork_inside_a_section(false);
    check_fork_inside_a_section(true);
}

static atomic_bool hold_next_build, build_is_held;

static int build_slowly(gsv_shared *generation, void **root, void *context)
{
    if (atomic_exchange(&hold_next_build, false)) {
        build_is_held = true;
        AWAIT(!build_is_held);
    }
    return build_numbered(generation, root, context);
}

TEST(the_child_takes_over_from_a_builder, ONCE)
{
    gsv_rolling *rolling = OPEN_ROLLING(.arena.limit = 128 * KIB, .build = build_slowly);

    hold_next_build = true;
    pthread_t builder = start_thread(reset_arena, rolling);
    AWAIT(build_is_held);
    fork_and_use(rolling);
    assert_int_equal(gsv_rolling_swap(rolling, nullptr, nullptr), EBUSY);
    build_is_held = false;
    join_thread(builder);
}

enum { LOADERS = 3 };

static atomic_bool stop;

static void roll_or_fork(void *rolling, size_t index)
{
    current_number(rolling);
    wait_for_others();
    if (index == LOADERS) {
        for (int round = 0; round < (test_long() ? 1000 : 20); round++)
            fork_and_use(rolling);
        stop = true;
    }
    while (!stop) {
        gsv_shared *generation = gsv_rolling_enter(rolling);
        fill(generation);
        REQUIRE(number_of(generation) != 0);
        gsv_rolling_leave(rolling);
        int error =
            index ? gsv_rolling_swap(rolling, nullptr, nullptr) : gsv_rolling_reset(rolling);
        if (error)
            sleep_ms(1);
    }
}

TEST(fork_under_load, ONCE)
{
    run_threads(LOADERS + 1, roll_or_fork, OPEN_ROLLING(.arena.limit = MIB));
}
