/* The pool's policy: when to recycle, map, evict and unmap, and its limit. */
#include "pool.h"

#include "mapping.h"
#include "os.h"

static void uncharge(gsv_pool *pool, size_t size)
{
    if (pool->options.limit != NO_LIMIT)
        sub_relaxed(&pool->charged, size);
}

static void forget_block(gsv_pool *pool, size_t size)
{
    add_relaxed(&pool->unmaps, 1);
    sub_relaxed(&pool->held, size);
    uncharge(pool, size);
}

/* Blocks leave this list only all at once, so ABA is harmless. A retry means that another thread
 * pushed, or took the list. */
void gsv_pool_strand(gsv_pool *pool, gsv_block *block)
{
    add_relaxed(&pool->stuck_size, block->size);
    block->older = load_relaxed(&pool->stuck);
    echo_release(&pool->stuck);
    /* Release: pairs with the acquire in retry_stuck. */
    while (!atomic_compare_exchange_weak_explicit(&pool->stuck, &block->older, block,
                                                  memory_order_release, memory_order_relaxed)) {
    }
}

/* The first block to wait in the pool starts the clock. */
static void schedule_sweep(gsv_pool *pool)
{
    if (!load_relaxed(&pool->sweep_at) && pool->options.idle_ms != GSV_KEEP_IDLE)
        store_relaxed(&pool->sweep_at, gsv_os_milliseconds() + pool->options.idle_ms);
}

/* Returns the bytes given back. */
static size_t unmap(gsv_pool *pool, gsv_block *block)
{
    size_t size = block->size;

    if (!gsv_mapping_destroy(pool, block)) {
        gsv_pool_strand(pool, block);
        schedule_sweep(pool);
        return 0;
    }
    forget_block(pool, size);
    return size;
}

static size_t retry_stuck(gsv_pool *pool)
{
    size_t released = 0;

    if (!load_relaxed(&pool->stuck))
        return 0;
    /* Acquire: pairs with the release in gsv_pool_strand. */
    gsv_block *block = atomic_exchange_explicit(&pool->stuck, NULL, memory_order_acquire);
    echo_acquire(&pool->stuck);
    for (gsv_block *older; block; block = older) {
        older = block->older;
        sub_relaxed(&pool->stuck_size, block->size);
        released += unmap(pool, block);
    }
    return released;
}

/* Roughly the least recently used block, or NULL if there is none. */
static gsv_block *take_victim(gsv_pool *pool)
{
    gsv_block *block = gsv_cache_take_old(&pool->cache);

    if (block)
        return block;
    gsv_cache_turn_over(&pool->cache);
    /* If another thread turned it over too, the same blocks are recent again. */
    return gsv_cache_take_any(&pool->cache);
}

static bool evict_one(gsv_pool *pool)
{
    gsv_block *victim = take_victim(pool);

    if (victim)
        unmap(pool, victim);
    return victim != NULL;
}

size_t gsv_pool_trim(gsv_pool *pool, size_t keep)
{
    pool = pool ? pool : &gsv_the_default_pool;
    size_t released = retry_stuck(pool);
    gsv_block *victim;

    /* Counted down, so that threads that keep refilling the cache cannot hold this one here. */
    for (size_t kept = gsv_cache_kept(&pool->cache); kept > keep && (victim = take_victim(pool));) {
        kept = excess(kept, victim->size);
        released += unmap(pool, victim);
    }
    return released;
}

static void unmap_old(gsv_pool *pool)
{
    for (gsv_block *block; (block = gsv_cache_take_old(&pool->cache));)
        unmap(pool, block);
}

void gsv_pool_sweep_if_due(gsv_pool *pool)
{
    while (pool->options.parent)
        pool = pool->options.parent;
    uint64_t due = load_relaxed(&pool->sweep_at);
    uint64_t now = due ? gsv_os_milliseconds() : 0;

    /* The CAS elects one sweeper. If that one stalls, the next period elects another. */
    if (!due || now < due || !cas_relaxed(&pool->sweep_at, &due, now + pool->options.idle_ms))
        return;
    retry_stuck(pool);
    unmap_old(pool);
    gsv_cache_turn_over(&pool->cache);
    /* A whole period late: nothing has been reset or destroyed for that long, so the rest is idle
     * too. */
    if (now - due >= pool->options.idle_ms)
        unmap_old(pool);

    store_relaxed(&pool->sweep_at, 0);
    /* A block that returns to a prepaid slot does not start the clock, so those count already. */
    if (gsv_cache_kept(&pool->cache) || load_relaxed(&pool->cache.charged) > GSV_BLOCK_SIZE ||
        load_relaxed(&pool->stuck))
        schedule_sweep(pool);
}

/* Charged before it is mapped, so that the limit holds under any number of threads (I5). Kept
 * blocks make way, unless even that could not be enough. */
static bool charge(gsv_pool *pool, gsv_order order)
{
    size_t size = order.size, limit = pool->options.limit;

    if (limit == NO_LIMIT)
        return true;
    while (!add_within(&pool->charged, size, limit)) {
        /* Not gsv_cache_kept, which can miss blocks while slots are being filled and emptied. */
        size_t in_use = excess(load_relaxed(&pool->charged), load_relaxed(&pool->cache.charged));

        if (!retry_stuck(pool) &&
            (order.ahead_of_need || size > limit - in_use || !evict_one(pool)))
            return add_within(&pool->charged, size, limit);
    }
    return true;
}

/* When the OS is out of room, the cache may be what is using it. */
static gsv_block *map(gsv_pool *pool, gsv_order order)
{
    gsv_block *block = gsv_mapping_create(pool, order.size, order.secret);

    if (!block && !order.ahead_of_need && order.size <= gsv_cache_kept(&pool->cache) &&
        gsv_pool_trim(pool, 0))
        block = gsv_mapping_create(pool, order.size, order.secret);
    return block;
}

gsv_block *gsv_pool_take_new(gsv_pool *pool, gsv_order order, gsv_failure *why)
{
    *why = GSV_POOL_LIMIT;
    if (!charge(pool, order))
        return NULL;

    *why = GSV_NO_MEMORY;
    order.or_larger = false;
    gsv_pool *parent = pool->options.parent;
    gsv_block *block = parent ? gsv_pool_take(parent, order, why) : map(pool, order);
    if (!block) {
        uncharge(pool, order.size);
        return NULL;
    }
    add_relaxed(&pool->maps, 1);
    raise_to(&pool->peak, add_relaxed(&pool->held, order.size) + order.size);
    if (order.secret && !block->secret) {
        unmap(pool, block); /* it would have been in core dumps */
        return NULL;
    }
    return block;
}

/* The default pool does not count blocks from malloc: every thread's small arenas would meet on
 * its counters. */
static bool is_uncounted(const gsv_pool *pool, size_t size)
{
    return size < GSV_BLOCK_SIZE && pool == &gsv_the_default_pool;
}

gsv_block *gsv_pool_take(gsv_pool *pool, gsv_order order, gsv_failure *why)
{
    gsv_block *block = NULL;

    if (is_uncounted(pool, order.size)) {
        *why = GSV_NO_MEMORY;
        return gsv_mapping_create(pool, order.size, false);
    }
    if (!order.reentrant && fits_slot(order.size, order.secret))
        block = take_from_own_slot(&pool->cache);
    if (!block && order.size >= GSV_BLOCK_SIZE) {
        bool loose = order.or_larger && pool->options.limit == NO_LIMIT;
        size_t most = loose ? order.size + order.size / 2 : order.size;

        block = gsv_cache_take(&pool->cache, order.size, most, order.secret);
    }
    return block ? block : gsv_pool_take_new(pool, order, why);
}

/* The block just freed is the likeliest to be wanted next, so older ones make room for it. Each
 * retry follows an eviction by this thread. */
static bool keep(gsv_pool *pool, gsv_block *block)
{
    gsv_cache *cache = &pool->cache;

    if (block->size < GSV_BLOCK_SIZE || block->size > cache->shelf_count * GSV_BLOCK_SIZE)
        return false;
    while (!gsv_cache_put(cache, block)) {
        size_t prepaid = excess(load_relaxed(&cache->charged), gsv_cache_kept(cache));

        if (block->size > cache->keep - prepaid || !evict_one(pool))
            return false;
    }
    return true;
}

void gsv_pool_give(gsv_pool *pool, gsv_block *block, bool reentrant)
{
    size_t size = block->size;

    if (pool->options.parent) {
        gsv_pool_give(pool->options.parent, block, reentrant);
        forget_block(pool, size);
    } else if (is_uncounted(pool, size)) {
        gsv_mapping_destroy(pool, block);
    } else if (!reentrant && gsv_cache_put_in_slot(&pool->cache, block)) {
        /* A single block is not worth reading the clock for at every reset. */
        if (load_relaxed(&pool->cache.charged) > GSV_BLOCK_SIZE)
            schedule_sweep(pool);
    } else if (keep(pool, block)) {
        schedule_sweep(pool);
    } else {
        unmap(pool, block);
    }
}
