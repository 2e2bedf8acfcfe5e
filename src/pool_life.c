/* Making, filling, reading and ending pools. */
#include "mapping.h"
#include "options.h"
#include "pool.h"

#include <stdlib.h>

#define DEFAULT_KEEP ((size_t)64 << 20)
#define DEFAULT_BLOCKS (DEFAULT_KEEP / GSV_BLOCK_SIZE)
#define DEFAULT_IDLE_MS 1000

static gsv_slot default_slots[GSV_DETAIL_INLINE_THREADS];
static gsv_shelf default_shelves[DEFAULT_BLOCKS];
static gsv_node default_nodes[DEFAULT_BLOCKS];

/* Constant-initialised, so that it needs no set-up. */
gsv_pool gsv_the_default_pool = {
    .cache = {.keep = DEFAULT_KEEP,
              .slots = default_slots,
              .slot_count = GSV_DETAIL_INLINE_THREADS,
              .shelves = default_shelves,
              .shelf_count = DEFAULT_BLOCKS,
              .nodes = default_nodes,
              .node_count = DEFAULT_BLOCKS},
    .options = {.keep = DEFAULT_KEEP, .limit = NO_LIMIT, .idle_ms = DEFAULT_IDLE_MS},
};

gsv_pool *gsv_pool_default(void)
{
    return &gsv_the_default_pool;
}

gsv_pool *gsv_pool_create(const gsv_pool_options *options)
{
    if (gsv_pool_options_error(options))
        return fail_with(GSV_INVALID);

    gsv_pool plan = {.options = options ? *options : (gsv_pool_options){0}, .holders = 1};
    gsv_pool_options *chosen = &plan.options;
    if (!chosen->keep)
        chosen->keep = chosen->parent ? GSV_KEEP_NOTHING : DEFAULT_KEEP;
    if (!chosen->limit)
        chosen->limit = NO_LIMIT;
    if (!chosen->idle_ms)
        chosen->idle_ms = DEFAULT_IDLE_MS;
    if (chosen->idle_ms > MAX_REQUEST)
        chosen->idle_ms = GSV_KEEP_IDLE; /* a deadline would overflow */

    size_t arrays = gsv_cache_plan(&plan.cache, min_size(chosen->keep, chosen->limit));
    plan.allocation = calloc(1, CACHE_LINE + sizeof plan + arrays);
    if (!plan.allocation)
        return fail_with(GSV_NO_MEMORY);

    gsv_pool *pool = (gsv_pool *)(void *)align_up(plan.allocation, CACHE_LINE - 1);
    *pool = plan;
    gsv_cache_place(&pool->cache, (char *)(pool + 1));
    if (chosen->parent)
        hold_pool(chosen->parent);
    return pool;
}

/* What munmap refused outlives its pool: the default pool counts it and tries again. */
static void bequeath_stuck(gsv_pool *pool)
{
    gsv_pool *heir = &gsv_the_default_pool;

    for (gsv_block *block = load_relaxed(&pool->stuck), *older; block; block = older) {
        older = block->older;
        if (pool->options.source.release) {
            gsv_mapping_abandon(block);
            continue;
        }
        add_relaxed(&heir->maps, 1);
        raise_to(&heir->peak, add_relaxed(&heir->held, block->size) + block->size);
        gsv_pool_strand(heir, block);
    }
}

void gsv_pool_destroy(gsv_pool *pool)
{
    while (pool && pool != &gsv_the_default_pool) {
        echo_release(&pool->holders);
        /* Release and acquire pair with each other here: the last holder sees all the others'
         * work before it frees the pool. */
        if (atomic_fetch_sub_explicit(&pool->holders, 1, memory_order_acq_rel) != 1)
            return;
        echo_acquire(&pool->holders);

        gsv_pool *parent = pool->options.parent;
        gsv_pool_trim(pool, 0);
        bequeath_stuck(pool);
        free(pool->allocation);
        pool = parent;
    }
}

int gsv_pool_prefault(gsv_pool *pool, size_t block_size, size_t count)
{
    pool = pool ? pool : &gsv_the_default_pool;
    gsv_cache *cache = &pool->cache;
    if (block_size > cache->shelf_count * GSV_BLOCK_SIZE)
        return EINVAL;
    gsv_order order = {.size = round_up(max_size(block_size, 1), GSV_BLOCK_SIZE - 1),
                       .ahead_of_need = true};
    if (count > cache->keep / order.size)
        return EINVAL;

    for (size_t i = 0; i < count; i++) {
        gsv_failure why;
        gsv_block *block = gsv_pool_take_new(pool, order, &why);

        if (!block)
            return ENOMEM;
        gsv_mapping_touch(block);
        gsv_pool_give(pool, block, true); /* to the shelves, where any thread finds it */
    }
    return 0;
}

gsv_pool_statistics gsv_pool_stats(const gsv_pool *pool)
{
    pool = pool ? pool : &gsv_the_default_pool;
    gsv_pool_statistics stats = {
        .held = load_relaxed(&pool->held),
        .unmaps = load_relaxed(&pool->unmaps),
        .os_calls = load_relaxed(&pool->os_calls),
    };

    /* Read at different moments, so each is clamped to agree with the ones before it. */
    stats.stuck = min_size(load_relaxed(&pool->stuck_size), stats.held);
    stats.kept = min_size(gsv_cache_kept(&pool->cache), stats.held - stats.stuck);
    stats.used = stats.held - stats.stuck - stats.kept;
    stats.peak = max_size(load_relaxed(&pool->peak), stats.held);
    stats.maps = max_size(load_relaxed(&pool->maps), stats.unmaps);
    stats.blocks = stats.maps - stats.unmaps;
    return stats;
}
