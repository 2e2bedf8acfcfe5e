/* Nothing is recycled under a reader, and no wait deadlocks or is cancelled half done. */
#include "fixture.h"

#include <urcu/urcu-bp.h>

static void *release_arena(void *rolling)
{
    REQUIRE(gsv_rolling_swap(rolling, NULL, NULL) == 0);
    return NULL;
}

static void *swap_wait_and_unref(void *rolling)
{
    gsv_shared *retired;

    REQUIRE(gsv_rolling_swap(rolling, NULL, &retired) == 0);
    REQUIRE(gsv_rolling_wait(rolling) == 0);
    gsv_shared_unref(retired);
    return NULL;
}

static void *destroy_arena(void *rolling)
{
    REQUIRE(gsv_rolling_destroy(rolling) == 0);
    return NULL;
}

/* The reader stays until a grace period is seen to be waiting for it, so a skipped one fails this
 * however the threads are scheduled. */
static void check_that_it_waits(void *(*retire)(void *rolling))
{
    struct history history = {0};
    gsv_rolling *rolling = create_numbered(&history, (gsv_rolling_options){0});

    gsv_rolling_enter(rolling);
    current_number(rolling); /* an inner leave must not end the outer section */
    pthread_t thread = start_thread(retire, rolling);
    await_a_held_up_waiter(&history);
    REQUIRE(history.recycled == 0);
    gsv_rolling_leave(rolling);

    AWAIT(history.recycled == 1);
    join_thread(thread);
    if (retire != destroy_arena)
        gsv_rolling_destroy(rolling);
}

static void reset_waits_for_a_reader(UNUSED void **state)
{
    check_that_it_waits(reset_arena);
}

static void wait_waits_for_a_reader(UNUSED void **state)
{
    check_that_it_waits(swap_wait_and_unref);
}

static void release_waits_for_a_reader(UNUSED void **state)
{
    check_that_it_waits(release_arena);
}

static void destroy_waits_for_a_reader(UNUSED void **state)
{
    check_that_it_waits(destroy_arena);
}

static void require_deadlock_refused(void *rolling)
{
    REQUIRE(gsv_rolling_wait(rolling) == EDEADLK);
    REQUIRE(gsv_rolling_reset(rolling) == EDEADLK);
    REQUIRE(gsv_rolling_destroy(rolling) == EDEADLK);
}

static void waiting_inside_a_section_is_refused(UNUSED void **state)
{
    gsv_rolling *rolling = gsv_rolling_create(NULL), *other = gsv_rolling_create(NULL);

    gsv_rolling_enter(rolling);
    require_deadlock_refused(rolling);
    require_deadlock_refused(other);
    gsv_rolling_leave(rolling);

    urcu_bp_read_lock();
    require_deadlock_refused(rolling);
    urcu_bp_read_unlock();

    assert_int_equal(gsv_rolling_stats(rolling).swaps, 0);
    assert_int_equal(gsv_rolling_destroy(rolling), 0);
    assert_int_equal(gsv_rolling_destroy(other), 0);
}

static int build_that_calls_back(gsv_shared *generation, void **root, void *context)
{
    gsv_rolling *rolling = *(gsv_rolling **)context;

    if (rolling) {
        require_deadlock_refused(rolling);
        REQUIRE(gsv_rolling_swap(rolling, NULL, NULL) == EBUSY);
        REQUIRE(gsv_rolling_enter(rolling) != generation);
        gsv_rolling_leave(rolling);
        *root = gsv_shared_add_cleanup(generation, require_deadlock_refused, rolling);
    }
    return 0;
}

static void waiting_inside_a_callback_is_refused(UNUSED void **state)
{
    gsv_rolling *rolling = NULL;

    rolling = gsv_rolling_create_with(
        &(gsv_rolling_options){.build = build_that_calls_back, .context = &rolling});
    assert_int_equal(gsv_rolling_reset(rolling), 0);
    assert_int_equal(gsv_rolling_swap(rolling, NULL, NULL), 0);
    AWAIT(gsv_rolling_stats(rolling).generations == 1);

    assert_true(gsv_cleanup_cancel(gsv_rolling_root(gsv_rolling_enter(rolling))));
    gsv_rolling_leave(rolling);
    gsv_rolling_destroy(rolling);
}

static void a_cancelled_waiter_finishes_first(UNUSED void **state)
{
    struct history history = {0};
    gsv_rolling *rolling = create_numbered(&history, (gsv_rolling_options){0});
    stalled_reader reader;

    stall_reader(&reader, rolling);
    pthread_t waiter = start_thread(reset_arena, rolling);
    await_a_held_up_waiter(&history);
    pthread_cancel(waiter);
    sleep_ms(30);
    resume_reader(&reader);

    assert_ptr_equal(join_thread(waiter), PTHREAD_CANCELED);
    assert_int_equal(history.recycled, 1);
    assert_int_equal(gsv_rolling_reset(rolling), 0);
    gsv_rolling_destroy(rolling);
}

static int build_with_cancellation_point(UNUSED gsv_shared *generation, UNUSED void **root,
                                         UNUSED void *context)
{
    pthread_testcancel();
    return 0;
}

static void *swap_and_die_inside(void *rolling)
{
    pthread_cancel(pthread_self());
    gsv_rolling_enter(rolling);
    release_arena(rolling);
    pthread_testcancel();
    return NULL;
}

static void a_cancelled_builder_or_reader_holds_up_nobody(UNUSED void **state)
{
    gsv_rolling *rolling =
        gsv_rolling_create_with(&(gsv_rolling_options){.build = build_with_cancellation_point});

    assert_ptr_equal(join_thread(start_thread(swap_and_die_inside, rolling)), PTHREAD_CANCELED);
    assert_int_equal(gsv_rolling_stats(rolling).swaps, 1);
    assert_int_equal(gsv_rolling_reset(rolling), 0);
    gsv_rolling_destroy(rolling);
}

static void a_swap_recycles_only_what_no_reader_can_reach(UNUSED void **state)
{
    gsv_rolling *rolling = gsv_rolling_create(NULL);

    gsv_rolling_enter(rolling);
    for (size_t swaps = 1; swaps < 20; swaps++) {
        assert_int_equal(gsv_rolling_swap(rolling, NULL, NULL), 0);
        assert_int_equal(gsv_rolling_stats(rolling).generations, swaps + 1);
    }
    gsv_rolling_leave(rolling);
    AWAIT(gsv_rolling_stats(rolling).generations == 1);
    gsv_rolling_destroy(rolling);
}

static void swap_often(void *rolling, UNUSED size_t index)
{
    while (gsv_rolling_stats(rolling).swaps < 50)
        gsv_rolling_swap(rolling, NULL, NULL);
}

/* They give way to the helper when so many releases are pending, but not for good. */
static void swaps_go_on_behind_a_stalled_reader(UNUSED void **state)
{
    struct history history = {0};
    gsv_rolling *rolling = create_numbered(&history, (gsv_rolling_options){0});
    stalled_reader reader;

    stall_reader(&reader, rolling);
    run_threads(3, swap_often, rolling);
    assert_int_equal(history.recycled, 0);
    resume_reader(&reader);
    gsv_rolling_destroy(rolling);
}

static _Thread_local bool is_swapping;

static void require_another_thread(UNUSED void *data)
{
    REQUIRE(!is_swapping);
}

/* The caller of a swap may hold a lock that a cleanup takes. */
static void a_swap_runs_no_cleanup(UNUSED void **state)
{
    gsv_rolling *rolling = gsv_rolling_create(NULL);

    is_swapping = true;
    for (int round = 0; round < 200; round++) {
        gsv_shared *generation = gsv_rolling_enter(rolling);
        if (round % 3 == 0)
            assert_non_null(gsv_shared_add_cleanup(generation, require_another_thread, NULL));
        gsv_rolling_leave(rolling);
        assert_int_equal(gsv_rolling_swap(rolling, NULL, NULL), 0);
    }
    is_swapping = false;
    gsv_rolling_destroy(rolling);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reset_waits_for_a_reader),
        cmocka_unit_test(wait_waits_for_a_reader),
        cmocka_unit_test(release_waits_for_a_reader),
        cmocka_unit_test(destroy_waits_for_a_reader),
        cmocka_unit_test(a_swap_recycles_only_what_no_reader_can_reach),
        cmocka_unit_test(swaps_go_on_behind_a_stalled_reader),
        cmocka_unit_test(a_swap_runs_no_cleanup),
        cmocka_unit_test(waiting_inside_a_section_is_refused),
        cmocka_unit_test(waiting_inside_a_callback_is_refused),
        cmocka_unit_test(a_cancelled_waiter_finishes_first),
        cmocka_unit_test(a_cancelled_builder_or_reader_holds_up_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
