/* A pool's free blocks: lock-free, bounded, and sorted by size and by age. It only holds blocks;
 * the pool maps and unmaps them.
 *
 * In front is a slot for one 64 KiB block per thread, which is all that most arenas ever use.
 * Behind are shelves, one stack for each size. They come in two ages, and `age` turning over makes
 * every recent block an old one at once. */
#ifndef GSV_CACHE_H
#define GSV_CACHE_H

#include "block.h"
#include "thread.h"
#include "watch.h"

#include <ck_stack.h>

/* A thread that pops reads a node that another may own by then, so nodes live as long as the
 * cache, apart from the blocks that they name (I7). */
typedef struct gsv_node {
    ck_stack_entry_t entry;
    gsv_block *block;
} gsv_node;

typedef struct gsv_stack {
    alignas(16) ck_stack_t top; /* popped by a double-width CAS */
} gsv_stack;

typedef struct gsv_shelf {
    gsv_stack stacks[2][2]; /* by age, then by whether the blocks are secret */
} gsv_shelf;

/* Only its thread fills a slot; any thread may empty it. */
typedef struct gsv_slot {
    alignas(CACHE_LINE) _Atomic(gsv_block *) block;
    /* Its thread took the block and left its share of `charged` standing, so that putting one
     * back needs no read-modify-write. */
    _Atomic bool prepaid;
} gsv_slot;

typedef struct gsv_cache {
    size_t keep;
    gsv_slot *slots;
    size_t slot_count;
    gsv_shelf *shelves; /* [n] has blocks of n + 1 times 64 KiB */
    size_t shelf_count;
    gsv_node *nodes;
    size_t node_count;
    _Atomic size_t shelves_used;
    _Atomic unsigned age;

    alignas(CACHE_LINE) gsv_stack free_nodes;
    _Atomic size_t nodes_used;
    _Atomic size_t charged; /* blocks held, and prepaid slots: never more than `keep` (I6) */
} gsv_cache;

/* Sizes the arrays for `keep`. Returns how many zeroed bytes gsv_cache_place needs for them. */
size_t gsv_cache_plan(gsv_cache *cache, size_t keep);
void gsv_cache_place(gsv_cache *cache, char *arrays);

/* A block of `size` to `most` bytes, or NULL. */
gsv_block *gsv_cache_take(gsv_cache *cache, size_t size, size_t most, bool secret);

/* Returns false if there is no room for it. */
bool gsv_cache_put(gsv_cache *cache, gsv_block *block);

/* Returns false if the calling thread's slot cannot take it. Not for signal handlers. */
bool gsv_cache_put_in_slot(gsv_cache *cache, gsv_block *block);

/* A block that has not been used since the last turnover, or NULL. */
gsv_block *gsv_cache_take_old(gsv_cache *cache);

/* An old block, or else a recent one that is not in a slot, or NULL. */
gsv_block *gsv_cache_take_any(gsv_cache *cache);

/* Makes every block old, those in the slots too. */
void gsv_cache_turn_over(gsv_cache *cache);

size_t gsv_cache_kept(const gsv_cache *cache);

/* The calling thread's slot, or NULL if it has no index yet. Not for signal handlers. */
static inline gsv_slot *own_slot(const gsv_cache *cache)
{
    size_t index = gsv_detail_thread_index() - 1;

    return index < cache->slot_count ? &cache->slots[index] : NULL;
}

static inline gsv_block *empty_slot(gsv_slot *slot)
{
    if (!load_relaxed(&slot->block))
        return NULL;
    /* Acquire: pairs with the release in fill_slot. */
    gsv_block *block = atomic_exchange_explicit(&slot->block, NULL, memory_order_acquire);
    echo_acquire(slot);
    return block;
}

static inline void fill_slot(gsv_slot *slot, gsv_block *block)
{
    store_relaxed(&slot->prepaid, false);
    echo_release(slot);
    /* Release: pairs with the acquire in empty_slot. */
    atomic_store_explicit(&slot->block, block, memory_order_release);
}

/* The two ends of a warm cycle, which together cost one read-modify-write. */

static inline gsv_block *take_from_own_slot(gsv_cache *cache)
{
    gsv_slot *slot = own_slot(cache);
    gsv_block *block = slot ? empty_slot(slot) : NULL;

    if (likely(block)) {
        store_relaxed(&slot->prepaid, true);
        block->fresh = false;
    }
    return block;
}

static inline bool fits_slot(size_t size, bool secret)
{
    return size == GSV_BLOCK_SIZE && !secret;
}

static inline bool put_in_prepaid_slot(gsv_cache *cache, gsv_block *block)
{
    gsv_slot *slot = own_slot(cache);

    if (unlikely(!slot || !fits_slot(block->size, block->secret) || !load_relaxed(&slot->prepaid)))
        return false;
    fill_slot(slot, block);
    return true;
}

#endif
