/* The pool as the block module sees it. Taking and giving are lock-free, and async-signal-safe
 * when `reentrant`, for blocks of 64 KiB and more. */
#ifndef GSV_POOL_H
#define GSV_POOL_H

#include "cache.h"

#include <gsvheap/pool.h>

struct gsv_pool {
    gsv_cache cache;

    alignas(CACHE_LINE) gsv_pool_options options; /* with the defaults filled in */
    _Atomic uint64_t sweep_at;                    /* when to look for idle blocks; 0 for never */
    void *allocation;                             /* from calloc */

    alignas(CACHE_LINE) _Atomic size_t holders; /* its creator, its arenas and its children */

    alignas(CACHE_LINE) _Atomic size_t charged; /* `held` and what is being mapped, if limited */
    _Atomic size_t held;
    _Atomic size_t peak;
    _Atomic size_t maps;
    _Atomic size_t unmaps;
    _Atomic size_t os_calls;
    _Atomic(gsv_block *) stuck; /* free blocks that could not be unmapped */
    _Atomic size_t stuck_size;
};

extern INTERNAL gsv_pool gsv_the_default_pool;

typedef struct gsv_order {
    size_t size; /* a multiple of 64 KiB, or less than that for a block from malloc */
    bool or_larger;
    bool secret;
    bool reentrant;
    bool ahead_of_need; /* for the cache itself, so no kept block makes way for it */
} gsv_order;

/* A block with its size and origin set, or NULL and the reason. */
gsv_block *gsv_pool_take(gsv_pool *pool, gsv_order order, gsv_failure *why);
void gsv_pool_give(gsv_pool *pool, gsv_block *block, bool reentrant);

/* A new block, bypassing the cache. */
gsv_block *gsv_pool_take_new(gsv_pool *pool, gsv_order order, gsv_failure *why);

void gsv_pool_sweep_if_due(gsv_pool *pool);

/* Gives back idle blocks when it is time to. With no thread of its own, the pool relies on its
 * arenas to call this whenever they are reset or destroyed. */
static inline void tick_pool(gsv_pool *pool)
{
    if (load_relaxed(&pool->sweep_at) || pool->options.parent)
        gsv_pool_sweep_if_due(pool);
}

static inline bool is_limited(const gsv_pool *pool)
{
    while (pool && pool->options.limit == NO_LIMIT)
        pool = pool->options.parent;
    return pool != NULL;
}

static inline void hold_pool(gsv_pool *pool)
{
    if (pool != &gsv_the_default_pool)
        add_relaxed(&pool->holders, 1);
}

static inline void drop_pool(gsv_pool *pool)
{
    if (pool != &gsv_the_default_pool)
        gsv_pool_destroy(pool);
}

/* An arena's first block, linked, if this thread has one at hand that serves; or else NULL. A
 * shortcut past gsv_block_obtain for arenas that live for one request. */
static inline gsv_block *take_first_block(const gsv_rules *rules)
{
    gsv_block *block = rules->starts_in_slot ? take_from_own_slot(&rules->pool->cache) : NULL;

    if (likely(block))
        link_block(block, NULL, true);
    return block;
}

/* The way back: gsv_block_release, with the same shortcut. */
static inline void release_block(const gsv_rules *rules, gsv_block *block)
{
    if (unlikely(rules->red_zone || !put_in_prepaid_slot(&rules->pool->cache, block)))
        gsv_block_release(rules, block, false);
}

/* Pushes a block that could not be unmapped. */
void gsv_pool_strand(gsv_pool *pool, gsv_block *block);

#endif
