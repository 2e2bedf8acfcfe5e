#include "reuse.h"

#include "../os/os.h"
#include "record.h"

constexpr size_t MAX_PURGE_BATCH = 64;
constexpr size_t MAX_PURGES = 1024;

/* A recycled block is resident as far as its last user wrote, and a small arena that lives long
 * would pin all of that. The sign of such arenas is that the pool has to map more, so then it
 * purges some blocks on their way back: twice as many if the last batch had run out. A steady state
 * maps nothing, and so purges nothing. Racing updates only change how many. */
void gsv_pool_order_purges(gsv_pool *pool)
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

/* A request can be refused while another thread is emptying the fronts, so under a limit they get
 * only a small part of it. Nothing checks a cycle that starts in one, and gsv_configure can close
 * only those of listed pools. */
static bool open_and_put(gsv_pool *pool, size_t row, enum gsv_front_place place, void *item)
{
    if (row * GSV_BLOCK_SIZE > load_relaxed(&pool->limit) / 16 || pool->settings->guard ||
        pool->settings->malloc_only || !(pool->listing || is_default_pool(pool)))
        return false;
    gsv_fronts_open(&pool->fronts, row, place, &pool->cache);
    return put_in_front(&pool->fronts, row, place, item);
}

/* Takes over the record that a block carries, if it does, for this thread's next shared arena. */
static void unload(gsv_pool *pool, size_t row, gsv_block *block)
{
    void *record = unload_record(block);

    if (!record)
        return;
    prefetch_record(record);
    if (!open_and_put(pool, row, FRONT_RECORD, record))
        gsv_record_discard(pool, record);
}

gsv_block *gsv_pool_reuse(gsv_pool *pool, const gsv_spec *spec, size_t most, size_t home)
{
    size_t row = home ? own_row(pool) : 0;
    gsv_block *block = is_usual(spec->size, spec->kind) ? take_front_block(pool, row) : nullptr;

    if (!block)
        block = gsv_cache_take(&pool->cache, home, spec->size, most, spec->kind);
    if (!block && spec->huge_if_filled && spec->size >= HUGE_PAGE)
        block = gsv_cache_take(&pool->cache, home, spec->size, most, spec->kind | MAPPED_ALONE);
    if (!block)
        return nullptr;
    block->fresh = false;
    unload(pool, row, block);
    return block;
}

/* The queues' loans take up room in the cache, so they get a small part of it. Only a queue takes a
 * block with a record: many would pin the records' runs. */
static bool keep_usual(gsv_pool *pool, gsv_block *block)
{
    size_t row = own_row(pool);

    if (!is_anothers(block, row))
        return block->home && open_and_put(pool, row, FRONT_BLOCK, block);
    if (gsv_cache_enqueue(&pool->cache, block, pool->cache.keep / 8))
        return true;
    unload(pool, row, block);
    return false;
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
    if (!has_blocks_to_spare(pool) && load_relaxed(&cache->charged) + block->size > GSV_BLOCK_SIZE)
        store_relaxed(&pool->sweep_at, gsv_os_milliseconds() + pool->options.idle_ms);
    if (is_usual(block->size, block->kind) && keep_usual(pool, block))
        return true;
    while (!gsv_cache_put(cache, block))
        if (!gsv_pool_evict(pool))
            return gsv_cache_put(cache, block); /* the loans have been taken back */
    return true;
}

void gsv_pool_put_away(gsv_pool *pool, gsv_block *block)
{
    if (!keep(pool, block))
        gsv_pool_unmap(pool, block);
}
