/* A block: the unit in which arenas get memory and give it back. */
#ifndef GSV_BLOCK_H
#define GSV_BLOCK_H

#include "../os/runs.h"

/* Where a block's memory is from, and so where it goes in the end. */
enum gsv_origin : unsigned char {
    FROM_RUN,
    FROM_OS, /* a mapping of its own */
    FROM_SOURCE,
    FROM_MALLOC,
    ADOPTED,  /* its arena has it from malloc, and a pool only counts it */
    EMBEDDED, /* the same, but in one piece with the arena */
    PIECE,    /* part of another arena's block; this and the next are unknown to any pool */
    BUFFER,   /* the caller's */
};

/* A free block is used again only where the same kind is wanted. */
enum gsv_kind {
    SECRET_BLOCK = 1, /* kept out of core dumps */
    MAPPED_ALONE = 2, /* a mapping of its own, which can grow; with huge pages if it holds one */
    BLOCK_KINDS = 4,
};

typedef struct gsv_block {
    alignas(max_align_t) struct gsv_block *older; /* in its arena's chain */
    size_t size;                                  /* this header included */
    size_t fill;        /* how far it is used; not kept up while current, or in a shared chain */
    uint16_t run;       /* if FROM_RUN */
    unsigned char home; /* the row of the thread that took it, if it may return there; or 0 */
    enum gsv_origin origin;
    unsigned char kind;
    bool fresh;              /* not recycled by a pool */
    bool tallied;            /* see adopt.h */
    bool guarded : 1;        /* FROM_OS, and never used again: see guard.h */
    bool anchored : 1;       /* see gsv_mapping_anchor */
    bool carries_record : 1; /* free, and `older` points to one: see record.h */
} gsv_block;

static_assert(sizeof(gsv_block) == 32, "the flags are packed");

/* The one size and kind that fronts and queues hold. */
static inline bool is_usual(size_t size, unsigned kind)
{
    return likely(size == GSV_BLOCK_SIZE) && likely(!kind);
}

/* From the OS or a source, and so fit for a pool to keep. */
static inline bool is_mapped(const gsv_block *block)
{
    return block->origin <= FROM_SOURCE;
}

/* Part of some other memory, and freed only with that. */
static inline bool is_enclosed(const gsv_block *block)
{
    return block->origin >= EMBEDDED;
}

static inline bool is_borrowed(const gsv_block *block)
{
    return block->origin >= PIECE;
}

static inline char *block_end(gsv_block *block)
{
    return (char *)block + block->size;
}

static inline bool block_holds(const gsv_block *block, const void *pointer)
{
    return (uintptr_t)pointer - (uintptr_t)block < block->size;
}

/* Whether all but the header is known to be zero. */
static inline bool is_zeroed(const gsv_block *block)
{
    return block->fresh && (block->origin == FROM_OS ||
                            (block->origin == FROM_RUN && block->size > MAX_IN_SMALL_UNITS));
}

/* Blocks' size classes start at 1 KiB. */
constexpr unsigned BLOCK_CLASS_SHIFT = 10;

static inline size_t block_class(size_t size)
{
    return class_of(size, BLOCK_CLASS_SHIFT);
}

static inline size_t round_to_class(size_t size)
{
    return class_size(block_class(size), BLOCK_CLASS_SHIFT);
}

#endif
