/* The child of a fork can use, roll and destroy an inherited arena, and the parent is undisturbed.
 */
#include "fixture.h"

#include <stdlib.h>

#include <urcu/urcu-bp.h>

__attribute__((noreturn)) static void use_and_exit(gsv_rolling *rolling, struct history *history)
{
    for (int round = 0; round < 2; round++) {
        fill(gsv_rolling_enter(rolling));
        gsv_rolling_leave(rolling);
        REQUIRE(gsv_rolling_reset(rolling) == 0);
    }
    size_t recycled = history->recycled;
    REQUIRE(gsv_rolling_swap(rolling, NULL, NULL) == 0);
    REQUIRE(gsv_rolling_destroy(rolling) == 0);
    REQUIRE(history->recycled >= recycled + 2);
    exit(0);
}

static void fork_and_use(gsv_rolling *rolling, struct history *history)
{
    pid_t child = start_process();

    if (child == 0)
        use_and_exit(rolling, history);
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
static void a_host_keeps_its_own_fork_handlers(UNUSED void **state)
{
    pid_t host = start_process();

    if (host == 0) {
        struct history history = {0};
        pthread_atfork(host_before_fork, host_after_fork_in_parent, host_after_fork_in_child);
        gsv_rolling *rolling = create_numbered(
            &history, (gsv_rolling_options){.arena.limit = MIB, .flavor = &urcu_bp_flavor});
        REQUIRE(gsv_rolling_swap(rolling, NULL, NULL) == 0);
        fork_and_use(rolling, &history);
        use_and_exit(rolling, &history);
    }
    require_success(host);
}

static void the_child_does_not_wait_for_the_parents_readers(UNUSED void **state)
{
    struct history history = {0};
    gsv_rolling *rolling = create_numbered(&history, (gsv_rolling_options){.arena.limit = MIB});
    stalled_reader reader;

    stall_reader(&reader, rolling);
    fork_and_use(rolling, &history);
    resume_reader(&reader);
    gsv_rolling_destroy(rolling);
}

/* A grace period is waiting for the forking thread, whose section goes on in both processes. */
static void check_fork_inside_a_section(bool deferred)
{
    struct history history = {0};
    gsv_rolling *rolling = create_numbered(&history, (gsv_rolling_options){.arena.limit = MIB});
    gsv_shared *generation = gsv_rolling_enter(rolling);
    pthread_t waiter = {0};

    gsv_rolling_enter(rolling);
    fill(generation);
    if (deferred)
        REQUIRE(gsv_rolling_swap(rolling, NULL, NULL) == 0);
    else
        waiter = start_thread(reset_arena, rolling);
    await_a_held_up_waiter(&history);

    pid_t child = start_process();
    gsv_rolling_leave(rolling);
    sleep_ms(50);
    REQUIRE(history.recycled == 0 && number_of(generation) == 1 && gsv_rolling_wait(rolling));
    gsv_rolling_leave(rolling);
    if (child == 0)
        use_and_exit(rolling, &history);
    require_success(child);

    AWAIT(history.recycled == 1);
    if (!deferred)
        join_thread(waiter);
    gsv_rolling_destroy(rolling);
}

static void fork_inside_a_section_during_a_reset(UNUSED void **state)
{
    check_fork_inside_a_section(false);
}

static void fork_inside_a_section_during_a_release(UNUSED void **state)
{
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

static void the_child_takes_over_from_a_builder(UNUSED void **state)
{
    struct history history = {0};
    gsv_rolling *rolling = gsv_rolling_create_with(&(gsv_rolling_options){
        .arena.limit = 128 * KIB, .build = build_slowly, .context = &history});

    hold_next_build = true;
    pthread_t builder = start_thread(reset_arena, rolling);
    AWAIT(build_is_held);
    fork_and_use(rolling, &history);
    assert_int_equal(gsv_rolling_swap(rolling, NULL, NULL), EBUSY);
    build_is_held = false;
    join_thread(builder);
    gsv_rolling_destroy(rolling);
}

struct load {
    struct history history;
    gsv_rolling *rolling;
    atomic_size_t running;
    atomic_bool stop;
};

enum { LOADERS = 3 };

static void roll_or_fork(void *context, size_t index)
{
    struct load *load = context;

    current_number(load->rolling);
    load->running++;
    if (index == LOADERS) {
        AWAIT(load->running > LOADERS);
        for (int round = 0; round < (test_long() ? 1000 : 20); round++)
            fork_and_use(load->rolling, &load->history);
        load->stop = true;
    }
    while (!load->stop) {
        gsv_shared *generation = gsv_rolling_enter(load->rolling);
        fill(generation);
        REQUIRE(number_of(generation) != 0);
        gsv_rolling_leave(load->rolling);
        int error =
            index ? gsv_rolling_swap(load->rolling, NULL, NULL) : gsv_rolling_reset(load->rolling);
        if (error)
            sleep_ms(1);
    }
}

static void fork_under_load(UNUSED void **state)
{
    struct load load = {0};

    load.rolling = create_numbered(&load.history, (gsv_rolling_options){.arena.limit = MIB});
    run_threads(LOADERS + 1, roll_or_fork, &load);
    gsv_rolling_destroy(load.rolling);
    assert_int_equal(load.history.recycled, load.history.built);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_keeps_its_own_fork_handlers),
        cmocka_unit_test(the_child_does_not_wait_for_the_parents_readers),
        cmocka_unit_test(fork_inside_a_section_during_a_reset),
        cmocka_unit_test(fork_inside_a_section_during_a_release),
        cmocka_unit_test(the_child_takes_over_from_a_builder),
        cmocka_unit_test(fork_under_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
