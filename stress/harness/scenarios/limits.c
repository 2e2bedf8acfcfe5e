/* Threads fill a common arena, and arenas of their own, until a limit refuses: the arena's, that of
 * the tenant's pool, or that of the pool behind it. A monitor reads statistics, trims, and
 * lowers and restores the first two limits. */
#include "batch.h"

#include <errno.h>
#include <stdlib.h>

enum { MOST_OWN_BATCHES = 32, MONITOR_PAUSE_US = 200 };

static struct {
    pthread_mutex_t lock; /* of `current` */
    gsv_shared *current;
    gsv_pool *tenant;
    size_t tenant_limit;
    pthread_t monitor;
    atomic_size_t cleanups_due; /* relaxed; pairs with nothing, as it is read after the joins */
} common = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void adjust(struct run *run)
{
    gsv_options *arena = &run->settings.arena;

    if (!arena->limit)
        arena->limit = 4 * (arena->min_size + GSV_BLOCK_SIZE) + setup_room(arena);
    common.tenant_limit = arena->limit + arena->limit / 2;
    run->settings.pool.limit = 8 * arena->limit;
    run->own_source = true;
}

static gsv_shared *hold_current(void)
{
    pthread_mutex_lock(&common.lock);
    gsv_shared *shared = gsv_shared_ref(common.current);
    pthread_mutex_unlock(&common.lock);
    return shared;
}

static void replace_current(const struct run *run, const gsv_shared *full)
{
    gsv_shared *unwanted = shared_open(run);

    pthread_mutex_lock(&common.lock);
    if (common.current == full) {
        gsv_shared *fresh = unwanted;
        unwanted = common.current;
        common.current = fresh;
    }
    pthread_mutex_unlock(&common.lock);
    gsv_shared_unref(unwanted);
}

static void change_limits(const struct run *run, gsv_shared *shared, bool lower)
{
    int arena_error = gsv_shared_set_limit(shared, run->settings.arena.limit >> lower);
    int pool_error = gsv_pool_set_limit(common.tenant, common.tenant_limit >> lower);

    REQUIRE((!arena_error || (lower && arena_error == EINVAL)) &&
                (!pool_error || (lower && pool_error == EINVAL)),
            "a good limit was refused");
}

static void *monitor(void *context)
{
    const struct run *run = context;

    for (size_t look = 0; run->working; look++) {
        gsv_shared *shared = hold_current();
        audit_stats(gsv_shared_stats(shared), 0, run->settings.arena.limit);
        audit_pool(common.tenant, common.tenant_limit);
        audit_pool(run->settings.arena.pool, run->settings.pool.limit);
        if (look % 4 < 2)
            change_limits(run, shared, look % 4 == 0);
        gsv_shared_unref(shared);
        if (look % 16 == 0)
            gsv_pool_trim(run->settings.arena.pool, 0);
        sleep_us(MONITOR_PAUSE_US);
    }
    return nullptr;
}

static void start(struct run *run)
{
    gsv_pool_options tenant = {.parent = run->settings.arena.pool, .limit = common.tenant_limit};

    common.tenant = needed(gsv_pool_create(&tenant));
    common.current = shared_open(run);
    succeed(pthread_create(&common.monitor, nullptr, monitor, run), "start a thread");
}

static void settle(void *data)
{
    (void)data;
    atomic_fetch_sub_explicit(&common.cleanups_due, 1, memory_order_relaxed);
}

static void fill_common(struct worker *worker, struct batch *batch)
{
    gsv_shared *shared = hold_current();

    batch_fill_shared(worker, batch, shared, worker->run->objects);
    if (gsv_shared_add_cleanup(shared, settle, nullptr))
        atomic_fetch_add_explicit(&common.cleanups_due, 1, memory_order_relaxed);
    else
        audit_refusal(worker, gsv_shared_failure(shared));
    batch_retire(worker, batch);
    audit_stats(gsv_shared_stats(shared), 0, worker->run->settings.arena.limit);

    bool full = gsv_shared_failure(shared) != GSV_OK;
    gsv_shared_unref(shared); /* first, or the pool could be full of arenas awaiting replacement */
    if (full)
        replace_current(worker->run, shared);
}

static void fill_own(struct worker *worker, struct batch *batch)
{
    gsv_options options = worker->run->settings.arena;
    gsv_arena arena;

    options.pool = common.tenant;
    gsv_arena_init(&arena, &options);
    for (size_t i = 0; i < MOST_OWN_BATCHES && gsv_arena_failure(&arena) == GSV_OK; i++)
        batch_fill(worker, batch, &arena, worker->run->objects);
    audit_arena(worker, &arena, batch_retire(worker, batch));
    gsv_arena_destroy(&arena);
}

static void work(struct worker *worker)
{
    struct batch *batch = batch_new(worker->run->objects * MOST_OWN_BATCHES);

    while (next_cycle(worker)) {
        if (one_in(worker, 16))
            fill_own(worker, batch);
        else
            fill_common(worker, batch);
    }
    free(batch);
}

static void finish(struct run *run)
{
    (void)run;
    pthread_join(common.monitor, nullptr);
    gsv_shared_unref(common.current);
    gsv_pool_destroy(common.tenant);
    REQUIRE(common.cleanups_due == 0, "a shared arena's cleanups did not each run once");
}

const struct scenario limits_scenario = {
    .name = "limits",
    .summary = "arenas and pools driven into their limits, which a monitor thread changes",
    .batch_objects = 256,
    .batch_bytes = 64 * KIB,
    .adjust = adjust,
    .start = start,
    .work = work,
    .finish = finish,
};
