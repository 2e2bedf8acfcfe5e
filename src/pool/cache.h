/* A pool's free blocks: lock-free, bounded, and sorted by size and by age. It only holds blocks;
 * the pool maps and unmaps them.
 *
 * Each thread has a slot for one block of each power of two. A block returns to the slot of the
 * thread that took it, whose core's cache is likeliest to hold it still. The other blocks are on
 * stacks, one for each size class. The stacks come in two ages, and turning `age` over makes every
 * recent block an old one at once.
 *
 * A thread whose arenas end on other threads gets many usual blocks back. It has a queue of slots
 * for those: filled and emptied in turn, they seldom put both threads on one cache line. Other
 * threads take from it only if the stacks have none. */
#ifndef GSV_CACHE_H
#define GSV_CACHE_H

#include "../os/atomic.h"
#include "block.h"

constexpr size_t ROWS = 256;        /* threads beyond this many share slots, and have no front */
constexpr size_t SLOTS_IN_ROW = 16; /* for 1 KiB to 32 MiB */
constexpr size_t QUEUES = 64;       /* rows beyond this many share them */
constexpr size_t SLOTS_IN_QUEUE = 32;
constexpr size_t CLASSES = 144; /* up to 1 GiB */

/* Apart from the block that it names, which may be unmapped under a stalled pop (I7). */
typedef struct gsv_cache_node {
    ck_stack_entry_t entry;
    gsv_block *block;
} gsv_cache_node;

/* Each is 0, a block, or LENT: empty, but with its share of `charged` left standing, so that a
 * warm cycle writes to nothing that threads share. */
typedef struct gsv_slot_row {
    alignas(CACHE_LINE) _Atomic uintptr_t slots[SLOTS_IN_ROW];
} gsv_slot_row;

typedef struct gsv_slot_queue {
    /* Only hints of which slot is next: any would be correct. */
    alignas(CACHE_LINE) _Atomic size_t next_to_fill;
    alignas(CACHE_LINE) _Atomic size_t next_to_empty;
    alignas(CACHE_LINE) _Atomic uintptr_t slots[SLOTS_IN_QUEUE];
} gsv_slot_queue;

typedef struct gsv_cache_tables {
    gsv_slot_row rows[ROWS];
    gsv_slot_queue queues[QUEUES];
    gsv_stack stacks[CLASSES][2][BLOCK_KINDS]; /* by class, age and kind */
} gsv_cache_tables;

typedef struct gsv_cache {
    size_t keep; /* if 0, there are no tables or nodes */
    gsv_cache_tables *tables;
    gsv_cache_node *nodes;
    size_t node_count;
    _Atomic size_t rows_used;
    _Atomic size_t queues_used;
    _Atomic size_t classes_used;
    _Atomic unsigned age;

    alignas(CACHE_LINE) gsv_stack free_nodes;
    _Atomic size_t nodes_used;
    _Atomic size_t charged; /* blocks held and lent: never more than `keep` (I6) */
} gsv_cache;

/* A block of `size` to `most` bytes, or NULL. `row` is the caller's, or 0 for none. */
gsv_block *gsv_cache_take(gsv_cache *cache, size_t row, size_t size, size_t most, unsigned kind);

/* Returns false if there is no room for it. */
bool gsv_cache_put(gsv_cache *cache, gsv_block *block);

/* The same for a usual block that is another thread's. Its queue takes a share of `most` bytes,
 * which are divided among the queues that have been used so far. */
bool gsv_cache_enqueue(gsv_cache *cache, gsv_block *block, size_t most);

/* A block that has not been used since the last turnover, or NULL. */
gsv_block *gsv_cache_take_old(gsv_cache *cache);

/* Any block, an old one by preference, or NULL. */
gsv_block *gsv_cache_take_any(gsv_cache *cache);

/* Makes every block old, and takes back the slots' loans. */
void gsv_cache_turn_over(gsv_cache *cache);

/* How much of `charged` is for blocks that the slots have lent. */
size_t gsv_cache_lent(const gsv_cache *cache);

static inline bool charge_cache(gsv_cache *cache, size_t size)
{
    return add_within(&cache->charged, size, cache->keep);
}

static inline void uncharge_cache(gsv_cache *cache, size_t size)
{
    [[maybe_unused]] size_t before = sub_relaxed(&cache->charged, size);

    INVARIANT(I6, size <= before && before <= cache->keep);
}

#endif
