/* Nothing is recycled under a reader, and no wait deadlocks or is cancelled half done. */
#include "fixture.h"

#include <urcu/urcu-bp.h>

static void *release_arena(void *rolling)
{
    REQUIRE(gsv_rolling_swap(rolling, nullptr, nullptr) == 0);
    return nullptr;
}

static void *swap_wait_and_unref(void *rolling)
{
    gsv_shared *retired;

    REQUIRE(gsv_rolling_swap(rolling, nullptr, &retired) == 0);
    REQUIRE(gsv_rolling_wait(rolling) == 0);
    gsv_shared_unref(retired);
    return nullptr;
}

static void *destroy_arena([[maybe_unused]] void *rolling)
{
    close_rolling();
    return nullptr;
}

/* The reader stays until a grace period is seen to be waiting for it, so a skipped one fails this
 * however the threads are scheduled. */
TEST(each_way_to_retire_waits_for_a_reader, ONCE)
{
    void *(*const ways[])(void *) = {reset_arena, swap_wait_and_unref, release_arena,
                                     destroy_arena};

    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        gsv_rolling *rolling = OPEN_ROLLING(0);

        gsv_rolling_enter(rolling);
        current_number(rolling); /* an inner leave must not end the outer section */
        pthread_t thread = start_thread(ways[i], rolling);
        await_a_held_up_waiter();
        REQUIRE(history.recycled == 0);
        gsv_rolling_leave(rolling);
        join_thread(thread);
        AWAIT(ways[i] == destroy_arena || history.recycled == 1);
    }
}

static void require_deadlock_refused(void *rolling)
{
    REQUIRE(gsv_rolling_wait(rolling) == EDEADLK);
    REQUIRE(gsv_rolling_reset(rolling) == EDEADLK);
    REQUIRE(gsv_rolling_destroy(rolling) == EDEADLK);
}

TEST(waiting_inside_a_section_is_refused, ONCE)
{
    gsv_rolling *rolling = OPEN_ROLLING(0), *other = gsv_rolling_create(nullptr);

    gsv_rolling_enter(rolling);
    require_deadlock_refused(rolling);
    require_deadlock_refused(other);
    gsv_rolling_leave(rolling);

    urcu_bp_read_lock();
    require_deadlock_refused(rolling);
    urcu_bp_read_unlock();

    assert_int_equal(gsv_rolling_stats(rolling).swaps, 0);
    assert_int_equal(gsv_rolling_destroy(other), 0);
}

static int build_that_calls_back(gsv_shared *generation, void **root, void *context)
{
    gsv_rolling *rolling = *(gsv_rolling **)context;

    if (rolling) {
        require_deadlock_refused(rolling);
        REQUIRE(gsv_rolling_swap(rolling, nullptr, nullptr) == EBUSY);
        REQUIRE(gsv_rolling_enter(rolling) != generation);
        gsv_rolling_leave(rolling);
        *root = gsv_shared_add_cleanup(generation, require_deadlock_refused, rolling);
    }
    return 0;
}

TEST(waiting_inside_a_callback_is_refused, ONCE)
{
    static gsv_rolling *rolling;

    rolling = OPEN_ROLLING(.build = build_that_calls_back, .context = &rolling);
    assert_int_equal(gsv_rolling_reset(rolling), 0);
    assert_int_equal(gsv_rolling_swap(rolling, nullptr, nullptr), 0);
    AWAIT(gsv_rolling_stats(rolling).generations == 1);

    assert_true(gsv_cleanup_cancel(gsv_rolling_root(gsv_rolling_enter(rolling))));
    gsv_rolling_leave(rolling);
}

TEST(a_cancelled_waiter_finishes_first, ONCE)
{
    gsv_rolling *rolling = OPEN_ROLLING(0);
    stalled_reader reader;

    stall_reader(&reader, rolling);
    pthread_t waiter = start_thread(reset_arena, rolling);
    await_a_held_up_waiter();
    pthread_cancel(waiter);
    sleep_ms(30);
    resume_reader(&reader);

    assert_ptr_equal(join_thread(waiter), PTHREAD_CANCELED);
    assert_int_equal(history.recycled, 1);
    assert_int_equal(gsv_rolling_reset(rolling), 0);
}

static int build_with_cancellation_point([[maybe_unused]] gsv_shared *generation,
                                         [[maybe_unused]] void **root,
                                         [[maybe_unused]] void *context)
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
    return nullptr;
}

TEST(a_cancelled_builder_or_reader_holds_up_nobody, ONCE)
{
    gsv_rolling *rolling = OPEN_ROLLING(.build = build_with_cancellation_point);

    assert_ptr_equal(join_thread(start_thread(swap_and_die_inside, rolling)), PTHREAD_CANCELED);
    assert_int_equal(gsv_rolling_stats(rolling).swaps, 1);
    assert_int_equal(gsv_rolling_reset(rolling), 0);
}

TEST(a_swap_recycles_only_what_no_reader_can_reach, ONCE)
{
    gsv_rolling *rolling = gsv_rolling_create(nullptr);

    gsv_rolling_enter(rolling);
    for (size_t swaps = 1; swaps < 20; swaps++) {
        assert_int_equal(gsv_rolling_swap(rolling, nullptr, nullptr), 0);
        assert_int_equal(gsv_rolling_stats(rolling).generations, swaps + 1);
    }
    gsv_rolling_leave(rolling);
    AWAIT(gsv_rolling_stats(rolling).generations == 1);
    gsv_rolling_destroy(rolling);
}

static void swap_often(void *rolling, [[maybe_unused]] size_t index)
{
    while (gsv_rolling_stats(rolling).swaps < 50)
        gsv_rolling_swap(rolling, nullptr, nullptr);
}

/* They give way to the helper when so many releases are pending, but not for good. */
TEST(swaps_go_on_behind_a_stalled_reader, ONCE)
{
    gsv_rolling *rolling = OPEN_ROLLING(0);
    stalled_reader reader;

    stall_reader(&reader, rolling);
    run_threads(3, swap_often, rolling);
    assert_int_equal(history.recycled, 0);
    resume_reader(&reader);
}

static thread_local bool is_swapping;

static void require_another_thread([[maybe_unused]] void *data)
{
    REQUIRE(!is_swapping);
}

/* The caller of a swap may hold a lock that a cleanup takes. */
TEST(a_swap_runs_no_cleanup, ONCE)
{
    gsv_rolling *rolling = gsv_rolling_create(nullptr); /* whose generations have no cleanup */

    is_swapping = true;
    for (int round = 0; round < 200; round++) {
        gsv_shared *generation = gsv_rolling_enter(rolling);
        if (round % 3 == 0)
            assert_non_null(gsv_shared_add_cleanup(generation, require_another_thread, nullptr));
        gsv_rolling_leave(rolling);
        assert_int_equal(gsv_rolling_swap(rolling, nullptr, nullptr), 0);
    }
    is_swapping = false;
    gsv_rolling_destroy(rolling);
}
