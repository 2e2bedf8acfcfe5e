/* Taking blocks from a pool and giving them back, within its limit and its ancestors'. */
#include "pool.h"

#include "../os/os.h"
#include "mapping.h"

#define MAX_PURGE_BATCH 64
#define MAX_PURGES 1024

/* Charged before it is mapped, so that the limit holds under any number of threads (I5). Free
 * blocks make way, unless even that could not be enough. Each retry follows the unmapping of one.
 */
static bool charge(gsv_pool *pool, size_t size, bool may_evict)
{
    size_t limit = load_relaxed(&pool->limit);

    /* Small starts from before there was a limit are not in `held`. */
    if (limit != NO_LIMIT && is_default_pool(pool))
        limit = excess(limit, gsv_fronts_tally(&pool->fronts));
    while (!add_within(&pool->held, size, limit)) {
        /* Not gsv_pool_kept, which can miss blocks while slots are being filled and emptied. */
        size_t free = load_relaxed(&pool->cache.charged) + load_relaxed(&pool->stuck_size);
        size_t in_use = excess(load_relaxed(&pool->held), free);

        if (!may_evict || size > excess(limit, in_use) || !gsv_pool_make_way(pool))
            return add_within(&pool->held, size, limit);
    }
    return true;
}

/* The next three go from `pool` up to its ancestor `end`, which they leave out. */

static void uncharge_up_to(gsv_pool *pool, const gsv_pool *end, size_t size, size_t unmaps)
{
    for (; pool != end; pool = pool->options.parent) {
        __attribute__((unused)) size_t before = sub_relaxed(&pool->held, size);

        INVARIANT(I5, before >= size);
        if (unmaps)
            add_relaxed(&pool->unmaps, unmaps);
    }
}

static bool charge_up_to(gsv_pool *pool, const gsv_pool *end, size_t size)
{
    for (gsv_pool *at = pool; at != end; at = at->options.parent) {
        if (!charge(at, size, true)) {
            uncharge_up_to(pool, at, size, 0);
            return false;
        }
    }
    return true;
}

/* Notes that what was charged has been mapped. */
static void count_up_to(gsv_pool *pool, const gsv_pool *end, size_t maps)
{
    for (; pool != end; pool = pool->options.parent) {
        add_relaxed(&pool->maps, maps);
        raise_to(&pool->peak, load_relaxed(&pool->held));
    }
}

/* A recycled block is resident as far as its last user wrote, and a small arena that lives long
 * would pin all of that. The sign of such arenas is that the pool has to map more, so then it
 * purges some blocks on their way back: twice as many if the last batch had run out. A steady state
 * maps nothing, and so purges nothing. Racing updates only change how many. */
static void order_purges(gsv_pool *pool)
{
    size_t owed = load_relaxed(&pool->purges), batch = load_relaxed(&pool->purge_batch);

    if (!owed)
        batch = min_of(max_of(2 * batch, 1), MAX_PURGE_BATCH);
    store_relaxed(&pool->purge_batch, batch);
    store_relaxed(&pool->purges, min_of(max_of(owed + 1, batch), MAX_PURGES));
}

static void purge_if_owed(gsv_pool *pool, gsv_block *block)
{
    size_t owed = load_relaxed(&pool->purges);

    if (!owed || block->size != GSV_BLOCK_SIZE)
        return;
    store_relaxed(&pool->purges, owed - 1);
    gsv_pool_purge(pool, block + 1, block->size - sizeof *block);
}

void gsv_pool_purge(gsv_pool *pool, void *memory, size_t size)
{
    pool = pool->root;
    if (pool->options.source.acquire || pool->options.prefault)
        return;
    add_relaxed(&pool->os_calls, 1);
    gsv_os_purge(memory, size);
}

/* When the OS is out of room, free blocks may be what is using it. */
static bool trim_for_the_os(gsv_pool *pool)
{
    size_t released = gsv_pool_trim(pool, 0);

    return released + (pool != pool->default_pool ? gsv_pool_trim(pool->default_pool, 0) : 0) != 0;
}

gsv_block *gsv_pool_take_new(gsv_pool *pool, const gsv_spec *spec, gsv_failure *why)
{
    *why = GSV_POOL_LIMIT;
    if (!charge(pool, spec->size, !spec->ahead_of_need))
        return NULL;

    gsv_block *block = gsv_mapping_create(pool, spec);
    if (!block && !spec->ahead_of_need && trim_for_the_os(pool))
        block = gsv_mapping_create(pool, spec);
    *why = GSV_NO_MEMORY;
    if (!block) {
        uncharge_up_to(pool, NULL, spec->size, 0);
        return NULL;
    }
    count_up_to(pool, NULL, 1);
    if (block->kind != spec->kind) {
        gsv_pool_unmap(pool, block); /* it would have been in core dumps */
        return NULL;
    }
    if (spec->size == GSV_BLOCK_SIZE && !spec->ahead_of_need)
        order_purges(pool);
    return block;
}

static gsv_block *take_from_root(gsv_pool *pool, const gsv_spec *spec, size_t most,
                                 gsv_failure *why)
{
    gsv_block *block = NULL;

    if (spec->from_malloc && only_tallies(pool)) {
        *why = GSV_NO_MEMORY;
        thread_id();
        if ((block = gsv_mapping_create(pool, spec)))
            tally(pool, own_row(pool), block);
        return block;
    }

    /* Unlike a front, a row of slots may be shared by several threads. */
    size_t home = 0;
    if (!spec->from_malloc && !spec->guarded && !takes_from_malloc(pool)) {
        home = spec->reentrant ? 0 : thread_id() / sizeof(size_t) % ROWS;
        if (home && spec->size == GSV_BLOCK_SIZE && !spec->kind)
            block = take_front_block(pool, own_row(pool));
        if (!block)
            block = gsv_cache_take(&pool->cache, home, spec->size, most, spec->kind);
        if (!block && spec->huge_if_filled && spec->size >= HUGE_PAGE)
            block = gsv_cache_take(&pool->cache, home, spec->size, most, spec->kind | MAPPED_ALONE);
    }
    if (block)
        block->fresh = false;
    else if (!(block = gsv_pool_take_new(pool, spec, why)))
        return NULL;
    block->home = (unsigned char)home;
    return block;
}

gsv_block *gsv_pool_take(gsv_pool *pool, const gsv_spec *spec, gsv_failure *why)
{
    gsv_pool *root = pool->root;

    if (likely(pool == root))
        return take_from_root(pool, spec, max_of(spec->size, spec->most), why);
    *why = GSV_POOL_LIMIT;
    if (!charge_up_to(pool, root, spec->size))
        return NULL;

    gsv_block *block = take_from_root(root, spec, spec->size, why);
    if (block)
        count_up_to(pool, root, 1);
    else
        uncharge_up_to(pool, root, spec->size, 0);
    return block;
}

bool gsv_pool_adopt(gsv_pool *pool, gsv_block *block)
{
    gsv_pool *root = pool->root, *end = only_tallies(root) ? root : NULL;

    if (!charge_up_to(pool, end, block->size))
        return false;
    count_up_to(pool, end, 1);
    if (end)
        tally(root, own_row(root), block);
    return true;
}

gsv_block *gsv_pool_remap(gsv_pool *pool, gsv_block *block, size_t size)
{
    gsv_pool *root = pool->root;
    size_t more = excess(size, block->size), less = excess(block->size, size);

    if (!charge_up_to(pool, NULL, more))
        return NULL;
    gsv_block *moved = gsv_mapping_resize(root, block, size);
    uncharge_up_to(pool, NULL, moved ? less : more, 0);
    count_up_to(pool, NULL, 0);
    return moved;
}

/* A request can be refused while another thread is emptying the fronts, so under a limit they get
 * only a small part of it. Nothing checks a cycle that starts in one, and gsv_configure can close
 * only those of listed pools. */
static bool may_open_front(const gsv_pool *pool, size_t row)
{
    return row * GSV_BLOCK_SIZE <= load_relaxed(&pool->limit) / 16 && !pool->settings->guard &&
           !pool->settings->malloc_only && (pool->listing || is_default_pool(pool));
}

/* The block just freed is the likeliest to be wanted next, so older ones make room for it. Each
 * retry follows an eviction by this thread. */
static bool keep(gsv_pool *pool, gsv_block *block)
{
    gsv_cache *cache = &pool->cache;

    if (!is_mapped(block) || block->guarded || block->size > cache->keep ||
        block_class(block->size) >= CLASSES)
        return false;
    purge_if_owed(pool, block);
    /* A hint: a race can only make a sweep early, or late by one period. */
    if (!has_blocks_to_spare(pool))
        store_relaxed(&pool->sweep_at, gsv_os_milliseconds() + pool->options.idle_ms);
    size_t row = own_row(pool);
    if (fits_front(block, row) && may_open_front(pool, row)) {
        gsv_fronts_open(&pool->fronts, row, cache);
        if (put_in_front(&pool->fronts, row, FRONT_BLOCK, block))
            return true;
    }
    while (!gsv_cache_put(cache, block))
        if (!gsv_pool_evict(pool))
            return gsv_cache_put(cache, block); /* the loans have been taken back */
    return true;
}

void gsv_pool_give(gsv_pool *pool, gsv_block *block)
{
    gsv_pool *root = pool->root;
    size_t size = block->size;

    if (block->tallied) {
        add_to_tally(&root->fronts, own_row(root), -size);
        gsv_mapping_destroy(root, block);
    } else if (!give_front_block(root, own_row(root), block) && !keep(root, block)) {
        gsv_pool_unmap(root, block);
    }
    uncharge_up_to(pool, root, size, 1);
}
