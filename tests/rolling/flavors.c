/* A host that brings its own liburcu flavour. */
#include "fixture.h"

#include <urcu/urcu-bp.h>

/* liburcu's headers declare only the first flavour that a file includes. */
extern const struct rcu_flavor_struct urcu_memb_flavor, urcu_qsbr_flavor;

static const struct rcu_flavor_struct *flavor;

static void *registered_reset(void *rolling)
{
    flavor->register_thread();
    reset_arena(rolling);
    flavor->unregister_thread();
    return nullptr;
}

/* The host's own sections, which are not gsv_rolling_enter's, hold up recycling too. */
static void check_grace_periods(gsv_rolling *rolling)
{
    flavor->read_lock();
    pthread_t waiter = start_thread(registered_reset, rolling);
    AWAIT(current_number(rolling) == 2);
    AWAIT(gsv_rolling_swap(rolling, nullptr, nullptr) == 0);
    sleep_ms(50);
    REQUIRE(history.recycled == 0);
    flavor->read_unlock();

    flavor->thread_offline();
    AWAIT(history.recycled == 2);
    join_thread(waiter);
    flavor->thread_online();
}

static void check_waits(gsv_rolling *rolling)
{
    gsv_rolling_enter(rolling);
    assert_int_equal(gsv_rolling_wait(rolling), EDEADLK);
    gsv_rolling_leave(rolling);
    assert_int_equal(gsv_rolling_reset(rolling), 0);

    if (flavor == &urcu_qsbr_flavor) {
        assert_true(flavor->read_ongoing());
        flavor->thread_offline();
        assert_int_equal(gsv_rolling_wait(rolling), 0);
        assert_false(flavor->read_ongoing());
        flavor->thread_online();
    } else {
        flavor->read_lock();
        assert_int_equal(gsv_rolling_wait(rolling), EDEADLK);
        flavor->read_unlock();
    }
}

static struct destroyer {
    struct rcu_head head;
    atomic_bool released, done;
} destroyer;

static void destroy_in_callback([[maybe_unused]] struct rcu_head *head)
{
    AWAIT(destroyer.released);
    close_rolling();
    destroyer.done = true;
}

/* The release is queued behind the callback that destroys its arena. */
static void check_destroy_in_a_callback(gsv_rolling *rolling)
{
    destroyer.released = destroyer.done = false;
    flavor->update_call_rcu(&destroyer.head, destroy_in_callback);
    assert_int_equal(gsv_rolling_swap(rolling, nullptr, nullptr), 0);
    destroyer.released = true;
    flavor->thread_offline();
    AWAIT(destroyer.done);
    flavor->thread_online();
}

static void check_flavor(const struct rcu_flavor_struct *chosen)
{
    flavor = chosen;
    flavor->register_thread();
    gsv_rolling *rolling = OPEN_ROLLING(.flavor = flavor);
    check_grace_periods(rolling);
    check_waits(rolling);
    assert_int_equal(gsv_rolling_swap(rolling, nullptr, nullptr), 0);

    rolling = OPEN_ROLLING(.flavor = flavor);
#ifndef __SANITIZE_THREAD__ /* which reports rcu_barrier's own memory */
    for (int round = 0; round < 3; round++)
        assert_int_equal(gsv_rolling_swap(rolling, nullptr, nullptr), 0);
    flavor->barrier();
    assert_int_equal(history.recycled, history.built - 1);
#endif
    check_destroy_in_a_callback(rolling);
    flavor->unregister_thread();
}

TEST(each_flavour_works, ONCE)
{
    check_flavor(&urcu_memb_flavor);
    check_flavor(&urcu_qsbr_flavor);
    check_flavor(&urcu_bp_flavor);
}
