/* The block module under both arenas: the header, the chain, the growth rule and the arena's
 * limit. The invariants that the code cites are in docs/design.md. */
#ifndef GSV_BLOCK_H
#define GSV_BLOCK_H

#include "base.h"

#include <gsvheap/arena.h>

typedef gsv_detail_rules gsv_rules;

/* The start of every block. A header describes the whole chain as of the moment when its block
 * joined, so one pointer to the newest block is an arena's entire state (I1). */
typedef struct gsv_block {
    alignas(max_align_t) struct gsv_block *older;
    struct gsv_block *current; /* the newest ordinary block: this one, unless it is oversize */
    size_t size;
    size_t total;  /* of this block and all older ones */
    size_t grown;  /* the same, of the ordinary ones: what boosted growth doubles */
    size_t fill;   /* how far it has been used; set when it stops being current */
    uint32_t lead; /* how far into its mapping it starts, if `padded` */
    bool padded;   /* its mapping is a huge page longer, to align it */
    bool secret;   /* kept out of core dumps */
    bool fresh;    /* just mapped, not recycled */
    bool borrowed; /* the caller's buffer or a piece of a shared arena: never given to a pool */
} gsv_block;

_Static_assert(sizeof(gsv_block) == CACHE_LINE, "the header is one cache line");

/* What a block is wanted for. */
typedef struct gsv_need {
    size_t size;     /* the least that serves, headers included */
    bool as_current; /* however large, because most of it may be given back */
    bool reentrant;  /* perhaps in a signal handler: use no thread-local state */
} gsv_need;

/* A block that serves `need` and is linked to follow `newest`, or NULL and the reason. Changes
 * nothing in the chain. Lock-free, unless the rules ask for a small start. */
gsv_block *gsv_block_obtain(const gsv_rules *rules, gsv_block *newest, gsv_need need,
                            gsv_failure *why);

/* Scrubs a block up to its `fill` and gives it back. */
void gsv_block_release(const gsv_rules *rules, gsv_block *block, bool reentrant);

void gsv_block_scrub(const gsv_rules *rules, char *from, const char *to);

/* Makes freed memory unreadable: wipes a secret, and hides it from a sanitizer. */
static inline void scrub(const gsv_rules *rules, char *from, const char *to)
{
    if (unlikely(rules->secret || rules->red_zone))
        gsv_block_scrub(rules, from, to);
}

bool gsv_block_chain_owns(const gsv_block *newest, const void *pointer);

static inline size_t chain_total(const gsv_block *newest)
{
    return newest ? newest->total : 0;
}

static inline size_t chain_grown(const gsv_block *newest)
{
    return newest ? newest->grown : 0;
}

static inline gsv_block *chain_current(const gsv_block *newest)
{
    return newest ? newest->current : NULL;
}

static inline bool is_ordinary(const gsv_block *block)
{
    return block->current == block;
}

/* An oversize block counts in the total, but neither displaces the current block nor enlarges the
 * next. */
static inline void link_block(gsv_block *block, gsv_block *newest, bool ordinary)
{
    block->older = newest;
    block->current = ordinary ? block : chain_current(newest);
    block->total = chain_total(newest) + block->size;
    block->grown = chain_grown(newest) + (ordinary ? block->size : 0);
    block->fill = sizeof *block;
}

static inline char *block_end(gsv_block *block)
{
    return (char *)block + block->size;
}

/* The offset of the first object in a block with `header` bytes before it. */
static inline size_t first_offset(const gsv_block *block, size_t header, size_t mask)
{
    return min_size(round_up((uintptr_t)block + header, mask) - (uintptr_t)block, block->size);
}

/* The size of a block that surely holds `size` bytes at an alignment, wherever it is mapped. */
static inline size_t block_need(size_t header, size_t size, size_t mask)
{
    return header + (mask & ~(alignof(max_align_t) - 1)) + size;
}

/* What an object takes from its block. */
static inline size_t footprint(const gsv_rules *rules, size_t size, size_t mask)
{
    return round_up(size + rules->red_zone, mask);
}

#endif
