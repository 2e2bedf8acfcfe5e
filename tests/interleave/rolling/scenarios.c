/* Sections against each way to roll, the queue of releases, flushing, and fork. */
#include "models.h"

const char *const concurrency_kit_start = nullptr, *const concurrency_kit_end = nullptr;

static gsv_rolling *rolling, *other;
static gsv_shared *retired[2];
static size_t builds; /* plain, as are the next two, so that only the library orders them */
static bool flushed[2];
static int refusal;

static int build(gsv_shared *generation, void **root, void *context)
{
    (void)generation, (void)context;
    builds++;
    *root = &builds;
    return refusal;
}

static int build_other(gsv_shared *generation, void **root, void *context)
{
    (void)generation, (void)root, (void)context;
    return 0;
}

static void create(gsv_rolling_options options)
{
    options.build = build;
    REQUIRE((rolling = gsv_rolling_create_with(&options)));
}

static void prepare(void)
{
    create((gsv_rolling_options){});
}

static void prepare_cleanups(void)
{
    generations_have_cleanups = true;
    prepare();
    REQUIRE((other = gsv_rolling_create_with(&(gsv_rolling_options){.build = build_other})));
}

static void prepare_hosted(void)
{
    create((gsv_rolling_options){.flavor = &host_flavor});
}

static void verify_destroy(void)
{
    REQUIRE(gsv_rolling_destroy(rolling) == 0 && gsv_rolling_destroy(other) == 0);
    REQUIRE(generations_alive == 0);
}

static void verify_all_recycled(void)
{
    REQUIRE(generations_alive == (size_t)!!rolling + !!other);
    verify_destroy();
}

/* The load between the two reads lets other threads run inside the section. */
static void use(const gsv_shared *generation)
{
    REQUIRE(gsv_rolling_root(generation) == &builds && load_relaxed(&generations_alive));
    REQUIRE(gsv_rolling_root(generation) == &builds);
}

static void read_once(void)
{
    use(gsv_rolling_enter(rolling));
    gsv_rolling_leave(rolling);
}

/* The second section has no fence, unless a grace period has begun. Then the thread is idle. */
static void read_twice(void)
{
    read_once();
    read_once();
    thread_abandon();
}

static void read_nested(void)
{
    gsv_shared *outer = gsv_rolling_enter(rolling);

    read_once();
    use(outer);
    gsv_rolling_leave(rolling);
}

static void exit_inside_and_return(void)
{
    use(gsv_rolling_enter(rolling));
    thread_exit();
    read_once();
}

static void reset(void)
{
    REQUIRE(gsv_rolling_reset(rolling) == refusal);
}

static void prepare_refusal(void)
{
    prepare();
    refusal = EIO;
}

static void swap_if_full(void)
{
    gsv_shared *seen = gsv_rolling_enter(rolling), *old;
    int error = gsv_rolling_swap_with(rolling, seen, 1, nullptr, &old);

    REQUIRE(error ? !old && (error == EALREADY || error == EBUSY) : old == seen);
    gsv_rolling_leave(rolling);
    if (old) {
        REQUIRE(gsv_rolling_wait(rolling) == 0);
        gsv_shared_unref(old);
    }
}

static void verify_one_build_a_swap(void)
{
    REQUIRE(builds > 1 && gsv_rolling_stats(rolling).swaps == builds - 1);
    verify_all_recycled();
}

static atomic_uint finished;

/* The third thread is the helper, or call_rcu's, until the other two have finished. */
static void serve(void)
{
    for (bool last = false;; last = add_relaxed(&finished, 0) == 2) {
        if (run_a_created_thread() || run_a_callback())
            continue;
        if (last)
            return;
        thread_yield();
    }
}

static void finish(void)
{
    atomic_fetch_add(&finished, 1);
}

static void read_and_finish(void)
{
    read_twice();
    finish();
}

static void swap_twice_in(gsv_rolling *arena)
{
    for (int round = 0; round < 2; round++)
        REQUIRE(gsv_rolling_swap(arena, nullptr, nullptr) == 0 && !cleanups_run_here);
}

static void swap_twice(void)
{
    swap_twice_in(rolling);
    finish();
}

static void swap_other_twice(void)
{
    swap_twice_in(other);
    finish();
}

static void destroy(void)
{
    REQUIRE(gsv_rolling_destroy(rolling) == 0);
    rolling = nullptr;
}

static void swap_and_destroy(void)
{
    swap_twice_in(rolling);
    destroy();
    finish();
}

static atomic_bool released;

static void destroy_when_released(struct rcu_head *head)
{
    (void)head;
    while (!atomic_load(&released))
        thread_yield();
    destroy();
}

static void swap_behind_a_destroy(void)
{
    static struct rcu_head head;

    host_flavor.update_call_rcu(&head, destroy_when_released);
    swap_twice_in(rolling);
    atomic_store(&released, true);
    finish();
}

static void prepare_two_retired(void)
{
    create((gsv_rolling_options){.visible_until_released = true});
    for (size_t i = 0; i < 2; i++)
        REQUIRE(gsv_rolling_swap(rolling, nullptr, &retired[i]) == 0);
}

/* The swap recycles whatever it can. */
static void flush(void)
{
    flushed[thread_number()] = true;
    gsv_rolling_release(rolling, retired[thread_number()]);
    int error = gsv_rolling_swap(rolling, nullptr, nullptr);
    REQUIRE(error == 0 || error == EBUSY);
}

static void look_for_both(void)
{
    bool found[2] = {false, false};

    for (gsv_shared *each = gsv_rolling_enter(rolling); each; each = gsv_rolling_previous(each)) {
        REQUIRE(gsv_rolling_root(each) == &builds);
        for (size_t i = 0; i < 2; i++)
            found[i] |= each == retired[i];
    }
    gsv_rolling_leave(rolling);
    REQUIRE((found[0] || flushed[0]) && (found[1] || flushed[1]));
}

static void verify_hidden(void)
{
    REQUIRE(!gsv_rolling_previous(gsv_rolling_enter(rolling)));
    gsv_rolling_leave(rolling);
    verify_destroy();
}

static pthread_mutex_t host_lock;

static void lock_inside_a_section(void)
{
    gsv_shared *generation = gsv_rolling_enter(rolling);

    pthread_mutex_lock(&host_lock);
    use(generation);
    pthread_mutex_unlock(&host_lock);
    gsv_rolling_leave(rolling);
}

/* The host's own handler takes its lock, before or after the library's. */
static void fork_with_host_lock(bool before)
{
    if (before)
        pthread_mutex_lock(&host_lock);
    prepare_fork();
    if (!before)
        pthread_mutex_lock(&host_lock);
    REQUIRE(!init_lock_is_held());
    pthread_mutex_unlock(&host_lock);
    after_fork();
}

static void fork_host_first(void)
{
    fork_with_host_lock(true);
}

static void fork_host_last(void)
{
    fork_with_host_lock(false);
}

// clang-format off
static const struct scenario scenarios[] = {
    {"reset/reader", prepare, {read_twice, reset}, verify_all_recycled},
    {"reset/two", prepare, {read_twice, reset, reset}, verify_all_recycled},
    {"reset/nested", prepare, {read_nested, reset}, verify_all_recycled},
    {"reset/exits", prepare, {exit_inside_and_return, read_once, reset}, verify_all_recycled},
    {"reset/refused", prepare_refusal, {reset, reset}, verify_all_recycled},
    {"swap/race", prepare, {swap_if_full, swap_if_full}, verify_one_build_a_swap},
    {"release/reader", prepare, {read_and_finish, swap_twice, serve}, verify_all_recycled},
    {"release/cleanups", prepare_cleanups, {swap_twice, swap_other_twice, serve},
     verify_all_recycled},
    {"release/destroy", prepare_cleanups, {swap_and_destroy, swap_other_twice, serve},
     verify_all_recycled},
    {"hosted/reader", prepare_hosted, {read_and_finish, swap_twice, serve}, verify_all_recycled},
    {"hosted/destroy", prepare_hosted, {swap_and_destroy, finish, serve}, verify_all_recycled},
    {"hosted/destroy-in-callback", prepare_hosted, {swap_behind_a_destroy, finish, serve},
     verify_all_recycled},
    {"flush/two", prepare_two_retired, {flush, flush, look_for_both}, verify_hidden},
    {"fork/host-first", prepare, {fork_host_first, lock_inside_a_section, reset},
     verify_all_recycled},
    {"fork/host-last", prepare, {fork_host_last, lock_inside_a_section, reset},
     verify_all_recycled},
};
// clang-format on

bool select_scenario(size_t index, struct scenario *scenario)
{
    if (index < COUNT_OF(scenarios))
        *scenario = scenarios[index];
    return index < COUNT_OF(scenarios);
}
