/* Blocks that an arena has from malloc, and that its pool only counts.
 *
 * Every thread would meet on the default pool's counters. So unless that pool has a limit, each
 * thread keeps a tally instead: the bytes that it adopted, less those that it disowned. */
#ifndef GSV_ADOPT_H
#define GSV_ADOPT_H

#include "../os/heap.h"
#include "accounts.h"

/* The part of adopt_block that uses the pools' counters. */
bool gsv_pool_adopt(gsv_pool *pool, const gsv_block *block);

/* The sum of the tallies, if this is the default pool; or 0. */
size_t gsv_pool_tally(const gsv_pool *pool);

static ALWAYS_INLINE void add_to_tally(gsv_pool *pool, size_t row, size_t change)
{
    _Atomic size_t *tally = &pool->accounts->parts[row].tally;

    (void)(likely(row) ? add_alone(tally, change) : add_relaxed(tally, change));
}

/* Returns false if a limit refuses. `row` is the calling thread's, or 0. */
static ALWAYS_INLINE bool adopt_block(gsv_pool *pool, size_t row, gsv_block *block)
{
    gsv_pool *root = pool->root;
    bool tallied = likely(is_default_pool(root)) && likely(load_relaxed(&root->limit) == NO_LIMIT);

    block->tallied = tallied;
    if (unlikely(!tallied || pool != root) && !gsv_pool_adopt(pool, block))
        return false;
    if (tallied)
        add_to_tally(pool, row, block->size);
    return true;
}

static ALWAYS_INLINE void disown_block(gsv_pool *pool, size_t row, const gsv_block *block)
{
    bool tallied = block->tallied;

    if (likely(tallied))
        add_to_tally(pool, row, -block->size);
    if (unlikely(!tallied || pool != pool->root))
        gsv_pool_uncharge(pool, tallied ? pool->root : nullptr, block->size, 1);
}

/* A block for a spec that is `from_malloc`. Returns NULL, and leaves that to gsv_pool_take, if it
 * is refused or would need more than counting. */
static inline gsv_block *adopt_new_block(gsv_pool *pool, size_t row, const gsv_spec *spec)
{
    bool is_plain = !spec->guarded && !tool_is_watching() && !pool->root->options.prefault;
    gsv_block *block = likely(is_plain) ? heap_alloc(spec->size) : nullptr;

    if (unlikely(!block))
        return nullptr;
    *block = (gsv_block){.size = spec->size, .origin = ADOPTED};
    if (likely(adopt_block(pool, row, block)))
        return block;
    heap_free(block);
    return nullptr;
}

#endif
