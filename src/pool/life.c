/* Making, filling, reading and ending pools. */
#include "adopt.h"
#include "guard.h"
#include "list.h"
#include "mapping.h"
#include "settings.h"

#include <stdlib.h>

constexpr size_t DEFAULT_KEEP = 64 << 20;
constexpr size_t DEFAULT_IDLE_MS = 1000;

/* A pool that is told to keep everything keeps this much. */
constexpr size_t MAX_KEEP = (size_t)64 << 30;

/* One node for each 64 KiB that may be kept, and some more for smaller blocks. */
#define NODES_FOR(keep) ((keep) / GSV_BLOCK_SIZE + 256)

static gsv_runs runs;
static gsv_accounts accounts;
static gsv_guard guard;
static gsv_front fronts[ROWS];
static gsv_cache_tables default_tables;
static gsv_cache_node default_nodes[NODES_FOR(DEFAULT_KEEP)];

/* Constant-initialised, so that it needs no set-up. */
gsv_pool gsv_the_default_pool = {
    .cache = {.keep = DEFAULT_KEEP,
              .tables = &default_tables,
              .nodes = default_nodes,
              .node_count = NODES_FOR(DEFAULT_KEEP)},
    .default_pool = &gsv_the_default_pool,
    .thread_ids = gsv_thread_ids,
    .root = &gsv_the_default_pool,
    .runs = &runs,
    .accounts = &accounts,
    .settings = &gsv_settings,
    .guard = &guard,
    .name = "default",
    .fronts = {.of = fronts},
    .limit = NO_LIMIT,
    .options = {.idle_ms = DEFAULT_IDLE_MS},
};

gsv_pool *gsv_pool_default(void)
{
    return &gsv_the_default_pool;
}

static size_t rounded_keep(size_t keep)
{
    return min_of(keep, MAX_KEEP) & -SMALL_UNIT;
}

/* For an empty cache. */
static void set_keep(gsv_cache *cache, size_t keep, gsv_cache_node *nodes)
{
    cache->keep = keep;
    cache->nodes = nodes;
    cache->node_count = NODES_FOR(keep);
    cache->free_nodes = (gsv_stack){};
    store_relaxed(&cache->nodes_used, 0);
}

bool gsv_default_pool_set_keep(size_t keep)
{
    gsv_cache *cache = &gsv_the_default_pool.cache;

    keep = rounded_keep(keep);
    gsv_cache_node *nodes =
        keep > DEFAULT_KEEP ? calloc(NODES_FOR(keep), sizeof *nodes) : default_nodes;
    if (!nodes)
        return false;
    gsv_cache_turn_over(cache);
    gsv_pool_drain(&gsv_the_default_pool);
    if (cache->nodes != default_nodes)
        free(cache->nodes);
    set_keep(cache, keep, nodes);
    return true;
}

const char *gsv_pool_options_error(const gsv_pool_options *options)
{
    if (!options)
        return nullptr;
    if (any_set(options->reserved))
        return FROM_A_LATER_VERSION;
    if (!options->source.acquire != !options->source.release)
        return "a source needs both acquire and release";
    if (options->parent && (options->keep || options->idle_ms || options->prefault ||
                            options->no_huge_pages || options->source.acquire))
        return "a pool with a parent takes only a limit: set the rest on the parent";
    return nullptr;
}

gsv_pool *gsv_pool_create(const gsv_pool_options *options)
{
    if (gsv_pool_options_error(options))
        return fail_with(GSV_INVALID);

    gsv_pool_options chosen = options ? *options : (gsv_pool_options){};
    size_t keep = chosen.keep || chosen.parent ? rounded_keep(chosen.keep) : DEFAULT_KEEP;
    /* So long a period never ends, and no deadline overflows. */
    chosen.idle_ms = chosen.idle_ms ? min_of(chosen.idle_ms, MAX_REQUEST) : DEFAULT_IDLE_MS;

    size_t arrays =
        keep ? sizeof fronts + sizeof default_tables + NODES_FOR(keep) * sizeof(gsv_cache_node) : 0;
    void *allocation = calloc(1, CACHE_LINE + sizeof(gsv_pool) + arrays);
    if (!allocation)
        return fail_with(GSV_NO_MEMORY);

    gsv_pool *pool = (gsv_pool *)(void *)align_up((char *)allocation + 1, CACHE_LINE - 1);
    const gsv_pool *above = OR_DEFAULT(chosen.parent);

    gsv_watch_start_block(pool, sizeof *pool + arrays);
    *pool = (gsv_pool){
        .default_pool = above->default_pool,
        .thread_ids = above->thread_ids,
        .settings = above->settings,
        .root = chosen.parent ? above->root : pool,
        .runs = &runs,
        .accounts = above->accounts,
        .parent_id = above->id,
        .limit = chosen.limit ? chosen.limit : NO_LIMIT,
        .options = chosen,
        .allocation = allocation,
        .holders = 1,
    };
    if (keep) {
        pool->fronts.of = (gsv_front *)(void *)(pool + 1);
        pool->cache.tables = (gsv_cache_tables *)(void *)(pool->fronts.of + ROWS);
        set_keep(&pool->cache, keep, (gsv_cache_node *)(void *)(pool->cache.tables + 1));
    }
    if (chosen.parent)
        pool_ref(chosen.parent);
    gsv_copy_name(pool->name, chosen.name ? chosen.name : "");
    gsv_pool_list(pool);
    return pool;
}

/* What munmap refused outlives its pool: the default pool counts it and tries again. */
static void hand_on_stuck_blocks(gsv_pool *pool)
{
    gsv_pool *heir = pool->default_pool;

    for (gsv_block *block = load_relaxed(&pool->stuck), *older; block; block = older) {
        older = block->older;
        if (block->origin == FROM_SOURCE) {
            gsv_mapping_unwatch(block);
            continue;
        }
        add_relaxed(&heir->maps, 1);
        add_relaxed(&heir->held, block->size);
        gsv_pool_add_stuck(heir, block);
    }
}

void gsv_pool_destroy(gsv_pool *pool)
{
    while (pool && !is_default_pool(pool)) {
        echo_release(&pool->holders);
        /* Release and acquire pair with each other here: the last holder sees all the others'
         * work before it frees the pool. */
        if (atomic_fetch_sub_explicit(&pool->holders, 1, memory_order_acq_rel) != 1)
            return;
        echo_acquire(&pool->holders);

        gsv_pool *parent = pool->options.parent;
        if (!parent)
            gsv_pool_drain(pool);
        hand_on_stuck_blocks(pool);
        gsv_pool_unlist(pool);
        pool = parent;
    }
}

int gsv_pool_set_limit(gsv_pool *pool, size_t limit)
{
    pool = OR_DEFAULT(pool);
    size_t used = gsv_pool_stats(pool).used;

    if (limit && limit < used)
        return EINVAL;
    store_relaxed(&pool->limit, limit ? limit : NO_LIMIT);
    if (limit) {
        gsv_pool_empty_fronts(pool, ALL_FRONTS); /* fewer may be open now */
        gsv_pool_trim(pool, limit - used);
    }
    return 0;
}

int gsv_pool_prefault(gsv_pool *pool, size_t block_size, size_t count)
{
    pool = OR_DEFAULT(pool);
    size_t room = min_of(pool->cache.keep, load_relaxed(&pool->limit));
    size_t size = round_up(min_of(max_of(block_size, 1), MAX_REQUEST), GSV_BLOCK_SIZE - 1);
    gsv_spec spec = {
        .size = size, .kind = size >= HUGE_PAGE ? MAPPED_ALONE : 0, .ahead_of_need = true};

    if (max_of(count, 1) > room / size || block_class(size) >= CLASSES)
        return EINVAL;
    store_relaxed(&pool->purges, 0);
    for (size_t i = 0; i < count; i++) {
        gsv_failure why;
        gsv_block *block = gsv_pool_take_new(pool, &spec, &why);

        if (!block)
            return ENOMEM;
        gsv_mapping_touch(block);
        gsv_pool_put_away(pool, block); /* it has no home, so any thread finds it */
    }
    return 0;
}

gsv_pool_statistics gsv_pool_stats(const gsv_pool *pool)
{
    pool = OR_DEFAULT(pool);
    gsv_pool_statistics stats = {
        .held = load_relaxed(&pool->held) + gsv_pool_tally(pool),
        .unmaps = load_relaxed(&pool->unmaps),
        .os_calls = load_relaxed(&pool->os_calls),
    };

    /* Read at different moments, so each is clamped to agree with the ones before it. */
    stats.stuck = min_of(load_relaxed(&pool->stuck_size), stats.held);
    stats.kept = min_of(gsv_pool_kept(pool), stats.held - stats.stuck);
    stats.used = stats.held - stats.stuck - stats.kept;
    stats.peak = max_of(load_relaxed(&pool->peak), stats.held);
    stats.maps = max_of(load_relaxed(&pool->maps), stats.unmaps);
    stats.blocks = stats.maps - stats.unmaps;
    return stats;
}
