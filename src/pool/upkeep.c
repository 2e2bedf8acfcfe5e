/* Giving a pool's free blocks back: on request, for room, and when they have been idle. */
#include "../os/os.h"
#include "mapping.h"
#include "record.h"

/* Blocks leave this list only all at once, so ABA is harmless. A retry means that another thread
 * pushed, or took the list. */
void gsv_pool_add_stuck(gsv_pool *pool, gsv_block *block)
{
    add_relaxed(&pool->stuck_size, block->size);
    block->older = load_relaxed(&pool->stuck);
    echo_release(&pool->stuck);
    /* Release: pairs with the acquire in retry_stuck. */
    while (!atomic_compare_exchange_weak_explicit(&pool->stuck, &block->older, block,
                                                  memory_order_release, memory_order_relaxed)) {
    }
}

size_t gsv_pool_unmap(gsv_pool *pool, gsv_block *block)
{
    size_t size = block->size;
    void *record = unload_record(block);

    if (record)
        gsv_record_discard(pool, record);
    if (!gsv_mapping_destroy(pool, block)) {
        gsv_pool_add_stuck(pool, block);
        return 0;
    }
    add_relaxed(&pool->unmaps, 1);
    sub_relaxed(&pool->held, size);
    return size;
}

static size_t retry_stuck(gsv_pool *pool)
{
    size_t released = 0;

    if (!load_relaxed(&pool->stuck))
        return 0;
    /* Acquire: pairs with the release in gsv_pool_add_stuck. */
    gsv_block *block = atomic_exchange_explicit(&pool->stuck, nullptr, memory_order_acquire);
    echo_acquire(&pool->stuck);
    for (gsv_block *older; block; block = older) {
        older = block->older;
        sub_relaxed(&pool->stuck_size, block->size);
        released += gsv_pool_unmap(pool, block);
    }
    return released;
}

size_t gsv_pool_empty_fronts(gsv_pool *pool, enum gsv_which_fronts which)
{
    gsv_link *items[FRONT_PLACES] = {}, *next;
    size_t released = 0;

    gsv_fronts_empty(&pool->fronts, &pool->cache, which, items);
    for (gsv_link *block = items[FRONT_BLOCK]; block; block = next) {
        next = block->next;
        released += gsv_pool_unmap(pool, (gsv_block *)(void *)block);
    }
    for (gsv_link *record = items[FRONT_RECORD]; record; record = next) {
        next = record->next;
        gsv_record_discard(pool, record);
    }
    return released;
}

bool gsv_pool_evict(gsv_pool *pool)
{
    gsv_block *victim = gsv_cache_take_any(&pool->cache);

    if (victim)
        gsv_pool_unmap(pool, victim);
    return victim || gsv_pool_empty_fronts(pool, ALL_FRONTS);
}

bool gsv_pool_make_way(gsv_pool *pool)
{
    return retry_stuck(pool) || gsv_pool_evict(pool);
}

size_t gsv_pool_kept(const gsv_pool *pool)
{
    size_t lent = gsv_cache_lent(&pool->cache) + gsv_fronts_lent(&pool->fronts);

    return excess(load_relaxed(&pool->cache.charged), lent);
}

size_t gsv_pool_trim(gsv_pool *pool, size_t keep)
{
    pool = OR_DEFAULT(pool);
    size_t released = retry_stuck(pool), kept = gsv_pool_kept(pool);
    gsv_block *victim;

    /* Counted down, so that threads that keep refilling the cache cannot hold this one here. */
    while (kept > keep && (victim = gsv_cache_take_any(&pool->cache))) {
        kept = excess(kept, victim->size);
        released += gsv_pool_unmap(pool, victim);
    }
    if (kept > keep || !keep)
        released += gsv_pool_empty_fronts(pool, ALL_FRONTS);
    if (!keep) {
        store_relaxed(&pool->purges, 0);
        store_relaxed(&pool->purge_batch, 0);
    }
    gsv_runs_trim(pool->runs);
    return released;
}

void gsv_pool_drain(gsv_pool *pool)
{
    gsv_pool_empty_fronts(pool, DESERTED_FRONTS);
    gsv_pool_trim(pool, 0);
}

static void unmap_old(gsv_pool *pool)
{
    for (gsv_block *block; (block = gsv_cache_take_old(&pool->cache));)
        gsv_pool_unmap(pool, block);
}

void gsv_pool_sweep_if_due(gsv_pool *pool)
{
    uint64_t due = load_relaxed(&pool->sweep_at), now = gsv_os_milliseconds();
    size_t period = pool->options.idle_ms;

    /* The CAS elects one sweeper. If that one stalls, the next period elects another. */
    if (likely(now < due) || !cas_relaxed(&pool->sweep_at, &due, now + period))
        return;
    /* A whole period late: nothing has been reset or destroyed for that long, so all is idle. */
    bool all = now - due >= period;

    retry_stuck(pool);
    gsv_pool_empty_fronts(pool, all ? ALL_FRONTS : IDLE_FRONTS);
    unmap_old(pool);
    gsv_cache_turn_over(&pool->cache);
    if (all)
        unmap_old(pool);
    gsv_runs_trim(pool->runs);
}
