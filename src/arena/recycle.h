/* The `recycle` option: freed objects wait in bins, one for each size class, to be used again.
 * Every allocation takes a whole class's size, so that no object needs a header. */
#ifndef GSV_RECYCLE_H
#define GSV_RECYCLE_H

#include "../os/sort.h"
#include "single.h"

#include <string.h>

#define SMALL_BINS 72 /* up to 32 KiB; a larger object usually has a block of its own */
#define BINS 88       /* up to 128 KiB, for merged chunks and what is cut from them */

/* Own blocks' objects have this alignment, so that only one object in 64 has to be looked for in
 * the index. */
#define OWN_OBJECT_MASK (SMALL_UNIT - 1)

typedef struct gsv_chunk {
    gsv_link link;
    size_t size; /* not kept up in a bin */
} gsv_chunk;

/* The free memory that may be used at one depth of marks. Memory from before a mark is not, since a
 * rewind would not know to free it. */
typedef struct gsv_level {
    size_t depth; /* the greatest that it serves */
    size_t usual; /* the largest size for the quick paths; 0 if the options rule them out */
    size_t given; /* all that has entered its bins and its stock */
    size_t taken; /* all that has left them */
    char *floor;  /* where the mark that began it was made; NULL at depth 0 */
    size_t first_depth;
    size_t repeated;   /* the depth of a mark that has been rewound to twice */
    size_t outer_free; /* in the levels outside it */
    size_t merged;     /* what `given` was after the last merge */
    char *stock;       /* a free chunk that is being cut up */
    size_t stock_size;
    gsv_link *deferred; /* chunks from before the mark, freed since */
    struct gsv_level *outer;
    gsv_link *bins[BINS];
} gsv_level;

/* Whether an object is small, or there is a free chunk that holds it. */
bool gsv_recycle_fits(gsv_single *arena, size_t size);

char *gsv_recycle_take(gsv_single *arena, size_t size, size_t mask, gsv_failure *why);
void gsv_recycle_give(gsv_single *arena, char *object, size_t size);

/* Returns false if the object has to move. */
bool gsv_recycle_resize(gsv_single *arena, char *object, size_t old_size, size_t new_size);

/* Before the memory since the mark is freed. */
void gsv_recycle_rewind(gsv_single *arena, const char *position, size_t depth, bool for_good);

/* The innermost level, or NULL. */
static inline gsv_level *level_of(const gsv_single *arena)
{
    return (uintptr_t)arena->head.level > (uintptr_t)NO_LEVEL ? arena->head.level : NULL;
}

static inline size_t free_in(const gsv_level *level)
{
    return level->given - level->taken;
}

static inline size_t bytes_in_bins(const gsv_single *arena)
{
    const gsv_level *level = level_of(arena);

    return level ? free_in(level) + level->outer_free : 0;
}

/* What class_of and class_size give, in less time: by (size - 1) / 16, and by class. */
extern INTERNAL const unsigned char gsv_bin_by_size[LARGE >> OBJECT_CLASS_SHIFT];
extern INTERNAL const unsigned short gsv_bin_sizes[SMALL_BINS];

static inline size_t bin_for(size_t size)
{
    return gsv_bin_by_size[(size - 1) >> OBJECT_CLASS_SHIFT];
}

/* The rest do the usual case for an arena that recycles, and else return NULL or false. */

static inline bool is_usual(const gsv_single *arena, size_t size)
{
    const gsv_level *level = level_of(arena);

    return !GSV_CHECKED && level && likely(size - 1 < level->usual) &&
           likely(level->depth == arena->head.depth);
}

/* Whether an object is sure to be neither from before a mark nor in a block of its own. */
static inline bool is_usual_object(const gsv_single *arena, const void *object, size_t size)
{
    return is_usual(arena, size) && likely(object) && likely(!level_of(arena)->floor) &&
           (likely(!arena->head.index) || (uintptr_t)object & OWN_OBJECT_MASK);
}

static inline char *cut_stock(gsv_level *level, size_t size)
{
    level->taken += size;
    level->stock_size -= size;
    level->stock += size;
    return level->stock - size;
}

static ALWAYS_INLINE void *reuse_quickly(gsv_single *arena, size_t size, size_t align)
{
    gsv_level *level = level_of(arena);

    if (!is_usual(arena, size) || unlikely((align - 1) & (align | ~DEFAULT_MASK)))
        return NULL;
    size_t class = bin_for(size), taken = gsv_bin_sizes[class];
    gsv_link *chunk = level->bins[class];
    if (unlikely(!chunk))
        return taken <= level->stock_size ? cut_stock(level, taken) : NULL;
    level->bins[class] = chunk->next;
    level->taken += taken;
    return chunk;
}

static ALWAYS_INLINE bool recycle_quickly(gsv_single *arena, void *object, size_t size)
{
    gsv_level *level = level_of(arena);
    gsv_link *chunk = object;

    if (!is_usual_object(arena, object, size))
        return false;
    size_t class = bin_for(size);
    chunk->next = level->bins[class];
    level->bins[class] = chunk;
    level->given += gsv_bin_sizes[class];
    return true;
}

static ALWAYS_INLINE void *resize_quickly(gsv_single *arena, void *object, size_t old_size,
                                          size_t new_size)
{
    if (!is_usual_object(arena, object, old_size) || !is_usual(arena, new_size))
        return NULL;
    if (bin_for(new_size) == bin_for(old_size))
        return object;
    /* Under a mark, a rewind may bring the object back. */
    void *moved =
        new_size > old_size && !arena->head.depth ? reuse_quickly(arena, new_size, 1) : NULL;
    if (moved) {
        memcpy(moved, object, old_size);
        recycle_quickly(arena, object, old_size);
    }
    return moved;
}

#endif
