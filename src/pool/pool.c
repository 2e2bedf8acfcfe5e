/* Taking blocks from a pool and giving them back, within its limit and its ancestors'. */
#include "pool.h"

#include "adopt.h"
#include "mapping.h"
#include "reuse.h"

/* Charged before it is mapped, so that the limit holds under any number of threads (I5). Free
 * blocks make way, unless even that could not be enough. Each retry follows the unmapping of one.
 */
static bool charge(gsv_pool *pool, size_t size, bool may_evict)
{
    size_t limit = load_relaxed(&pool->limit);

    /* Small starts from before there was a limit are not in `held`. */
    if (limit != NO_LIMIT)
        limit = excess(limit, gsv_pool_tally(pool));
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

void gsv_pool_uncharge(gsv_pool *pool, const gsv_pool *end, size_t size, size_t unmaps)
{
    for (; pool != end; pool = pool->options.parent) {
        [[maybe_unused]] size_t before = sub_relaxed(&pool->held, size);

        INVARIANT(I5, before >= size);
        if (unmaps)
            add_relaxed(&pool->unmaps, unmaps);
    }
}

static bool charge_up_to(gsv_pool *pool, const gsv_pool *end, size_t size)
{
    for (gsv_pool *at = pool; at != end; at = at->options.parent) {
        if (!charge(at, size, true)) {
            gsv_pool_uncharge(pool, at, size, 0);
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
        return nullptr;

    gsv_block *block = gsv_mapping_create(pool, spec);
    if (!block && !spec->ahead_of_need && trim_for_the_os(pool))
        block = gsv_mapping_create(pool, spec);
    *why = GSV_NO_MEMORY;
    if (!block) {
        gsv_pool_uncharge(pool, nullptr, spec->size, 0);
        return nullptr;
    }
    count_up_to(pool, nullptr, 1);
    if (block->kind != spec->kind) {
        gsv_pool_unmap(pool, block); /* it would have been in core dumps */
        return nullptr;
    }
    if (spec->size == GSV_BLOCK_SIZE && !spec->ahead_of_need)
        gsv_pool_order_purges(pool);
    return block;
}

static gsv_block *take_from_root(gsv_pool *pool, const gsv_spec *spec, size_t most,
                                 gsv_failure *why)
{
    gsv_block *block = nullptr;
    size_t home = 0;

    if (!spec->from_malloc && !spec->guarded && !takes_from_malloc(pool)) {
        /* Unlike a front, a row of slots may be shared by several threads. */
        home = spec->reentrant ? 0 : thread_id() / sizeof(size_t) % ROWS;
        block = gsv_pool_reuse(pool, spec, most, home);
    }
    if (!block && !(block = gsv_pool_take_new(pool, spec, why)))
        return nullptr;
    block->home = (unsigned char)home;
    return block;
}

/* A tenant is charged beforehand, so it can have no larger block than it asks for. */
gsv_block *gsv_pool_take(gsv_pool *pool, const gsv_spec *spec, gsv_failure *why)
{
    gsv_pool *root = pool->root;
    size_t most = pool == root ? max_of(spec->size, spec->most) : spec->size;

    *why = GSV_POOL_LIMIT;
    if (!charge_up_to(pool, root, spec->size))
        return nullptr;

    gsv_block *block = take_from_root(root, spec, most, why);
    if (block)
        count_up_to(pool, root, 1);
    else
        gsv_pool_uncharge(pool, root, spec->size, 0);
    return block;
}

bool gsv_pool_adopt(gsv_pool *pool, const gsv_block *block)
{
    gsv_pool *end = block->tallied ? pool->root : nullptr;

    if (!charge_up_to(pool, end, block->size))
        return false;
    count_up_to(pool, end, 1);
    return true;
}

size_t gsv_pool_tally(const gsv_pool *pool)
{
    const gsv_part *parts = pool->accounts->parts;
    size_t sum = 0;

    if (!is_default_pool(pool))
        return 0;
    for (size_t i = 0; i < ROWS; i++)
        sum += load_relaxed(&parts[i].tally);
    return at_least_zero(sum);
}

gsv_block *gsv_pool_remap(gsv_pool *pool, gsv_block *block, size_t size)
{
    gsv_pool *root = pool->root;
    size_t more = excess(size, block->size), less = excess(block->size, size);

    if (!charge_up_to(pool, nullptr, more))
        return nullptr;
    gsv_block *moved = gsv_mapping_resize(root, block, size);
    gsv_pool_uncharge(pool, nullptr, moved ? less : more, 0);
    count_up_to(pool, nullptr, 0);
    return moved;
}
