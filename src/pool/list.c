#include "list.h"

#include "accounts.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t LISTED_POOLS = 4 * ACCOUNTS;

/* A listing is 0, or a pool's address with a count of readers above it, and the top bit set until
 * the pool is destroyed. That bit also keeps a leak checker from following it. The orderings are
 * sequentially consistent: none of this is frequent. */
constexpr uintptr_t READER = (uintptr_t)1 << 56;
constexpr uintptr_t LIVE = (uintptr_t)1 << 63;

static _Atomic uintptr_t gsv_pool_listings[LISTED_POOLS]; /* [0] is the default pool's id */

static gsv_pool *pool_in(uintptr_t listing)
{
    return (gsv_pool *)(listing % READER);
}

static void free_pool(gsv_pool *pool)
{
    void *allocation = pool->allocation;

    gsv_watch_end_block(pool);
    free(allocation);
}

/* ABA is harmless: whichever pool is there has no use any more. */
static void free_if_unread(_Atomic uintptr_t *listing)
{
    uintptr_t seen = *listing;

    if (seen && seen < READER && atomic_compare_exchange_strong(listing, &seen, 0)) {
        echo_acquire(listing);
        free_pool(pool_in(seen));
    }
}

void gsv_pool_list(gsv_pool *pool)
{
    /* An address with a tag in its top byte leaves no room for the count. */
    for (pool->id = 1; pool->id < LISTED_POOLS && (uintptr_t)pool < READER; pool->id++) {
        uintptr_t none = 0;

        pool->listing = &gsv_pool_listings[pool->id];
        free_if_unread(pool->listing);
        if (*pool->listing)
            continue;
        echo_release(pool->listing);
        if (atomic_compare_exchange_strong(pool->listing, &none, (uintptr_t)pool | LIVE))
            return;
    }
    pool->listing = nullptr;
}

void gsv_pool_unlist(gsv_pool *pool)
{
    _Atomic uintptr_t *listing = pool->listing;

    if (!listing) {
        free_pool(pool);
        return;
    }
    echo_release(listing);
    *listing -= LIVE;
    free_if_unread(listing);
}

void gsv_pools_close_fronts(void)
{
    gsv_pool_drain(&gsv_the_default_pool);
    for (size_t id = 1; id < LISTED_POOLS; id++)
        if (gsv_pool_listings[id] & LIVE)
            gsv_pool_empty_fronts(pool_in(gsv_pool_listings[id]), DESERTED_FRONTS);
}

/* A retry means that another thread changed the listing; if to the same again, that will do. */
static gsv_pool *start_reading(_Atomic uintptr_t *listing)
{
    for (uintptr_t seen = *listing; seen & LIVE && (seen + READER) & LIVE;) {
        if (atomic_compare_exchange_weak(listing, &seen, seen + READER)) {
            echo_acquire(listing);
            return pool_in(seen);
        }
    }
    return nullptr;
}

bool gsv_report_next_pool(size_t *cursor, gsv_pool_report *row)
{
    gsv_pool *pool = *cursor ? nullptr : &gsv_the_default_pool;

    while (!pool && *cursor < LISTED_POOLS && !(pool = start_reading(&gsv_pool_listings[*cursor])))
        ++*cursor;
    if (!pool)
        return false;
    size_t id = (*cursor)++, limit = load_relaxed(&pool->limit);

    *row = (gsv_pool_report){.id = id,
                             .parent = pool->options.parent ? pool->parent_id : id,
                             .limit = limit == NO_LIMIT ? 0 : limit,
                             .stats = gsv_pool_stats(pool)};
    memcpy(row->name, pool->name, sizeof row->name);
    if (id) {
        echo_release(&gsv_pool_listings[id]);
        gsv_pool_listings[id] -= READER;
    }
    return true;
}
