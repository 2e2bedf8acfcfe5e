/* The `recycle` option: freed objects wait in bins, one for each size class, to be used again.
 * Every allocation takes a whole class's size, so that no object needs a header. */
#ifndef GSV_RECYCLE_H
#define GSV_RECYCLE_H

#include "../os/sort.h"
#include "single.h"

#include <string.h>

constexpr size_t SMALL_BINS = 72; /* up to 32 KiB; a larger object usually has a block of its own */
constexpr size_t BINS = 88;       /* up to 128 KiB, for merged chunks and what is cut from them */

/* Up to here, classes are multiples of GSV_DETAIL_BIN_STEP. */
constexpr size_t EVEN_CLASSES = 256;

static_assert(GSV_DETAIL_BIN_STEP == 1 << OBJECT_CLASS_SHIFT, "they are the same classes");

typedef struct gsv_chunk {
    gsv_link link;
    size_t size; /* not kept up in a bin */
} gsv_chunk;

/* The free memory that may be used at one depth of marks. Memory from before a mark is not, since a
 * rewind would not know to free it. */
typedef struct gsv_level {
    gsv_detail_bins head; /* its `given` is all that has entered the bins and the stock */
    gsv_link *bins[BINS];
    size_t taken; /* all that has left them */
    size_t
        quick; /* the largest size for the quick paths; 0 if the options or a mark rule them out */
    bool exists;  /* false in gsv_no_level, whose address differs between copies of the library */
    size_t depth; /* the greatest that it serves */
    char *floor;  /* where the mark that began it was made; NULL at depth 0 */
    size_t first_depth;
    size_t repeated;   /* the depth of a mark that has been rewound to twice */
    size_t outer_free; /* in the levels outside it */
    size_t merged;     /* what `given` was after the last merge */
    char *stock;       /* a free chunk that is being cut up */
    size_t stock_size;
    gsv_link *deferred; /* chunks from before the mark, freed since */
    struct gsv_level *outer;
} gsv_level;

/* Whether an object is small, or there is a free chunk that holds it, if need be after a merge. */
bool gsv_recycle_fits(gsv_single *arena, size_t size);

char *gsv_recycle_take(gsv_single *arena, size_t size, size_t mask, gsv_failure *why);
void gsv_recycle_give(gsv_single *arena, char *object, size_t size);

/* Returns false if the object has to move. */
bool gsv_recycle_resize(gsv_single *arena, char *object, size_t old_size, size_t new_size);

/* Tells the innermost level that the arena is, or is about to be, at this depth. */
void gsv_recycle_set_depth(gsv_single *arena, size_t depth);

/* Before the memory since the mark is freed. */
void gsv_recycle_rewind(gsv_single *arena, const char *position, size_t depth, bool for_good);

/* The innermost level, or NULL. */
static inline gsv_level *level_of(const gsv_single *arena)
{
    gsv_level *level = (gsv_level *)arena->head.bins;

    return level && level->exists ? level : nullptr;
}

static inline size_t free_in(const gsv_level *level)
{
    return level->head.given - level->taken;
}

static inline size_t bytes_in_bins(const gsv_single *arena)
{
    const gsv_level *level = level_of(arena);

    return level ? free_in(level) + level->outer_free : 0;
}

/* A size class's number, and its size. */
typedef struct gsv_class {
    size_t bin, size;
} gsv_class;

/* How often the classes' width has doubled at a size, by (size - 1) / EVEN_CLASSES. */
extern INTERNAL const unsigned char gsv_doublings[LARGE / EVEN_CLASSES];

/* What class_of and class_size give, up to LARGE: some processors are slow to find a top bit. */
static ALWAYS_INLINE gsv_class quick_class(size_t size)
{
    size_t doublings = gsv_doublings[(size - 1) / EVEN_CLASSES];
    size_t steps = (size - 1) / GSV_DETAIL_BIN_STEP >> doublings;

    return (gsv_class){steps + 8 * doublings, (steps + 1) * GSV_DETAIL_BIN_STEP << doublings};
}

/* The rest do the usual case for an arena that recycles, and else return NULL or false. */

static inline gsv_level *quick_level(const gsv_single *arena, size_t size)
{
    gsv_level *level = (gsv_level *)arena->head.bins;

    return level && likely(size - 1 < level->quick) ? level : nullptr;
}

/* For an object that is sure to be neither from before a mark nor in a block of its own. */
static inline gsv_level *quick_level_of(const gsv_single *arena, const void *object, size_t size)
{
    gsv_level *level = quick_level(arena, size);

    return level && likely(object && !level->floor) &&
                   (likely(!arena->head.index) || (uintptr_t)object % GSV_DETAIL_OWN_ALIGN)
               ? level
               : nullptr;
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
    gsv_level *level = quick_level(arena, size);

    if (!level || unlikely((align - 1) & (align | ~DEFAULT_MASK)))
        return nullptr;
    gsv_class class = quick_class(size);
    gsv_link *chunk = level->bins[class.bin];
    if (unlikely(!chunk))
        return class.size <= level->stock_size ? cut_stock(level, class.size) : nullptr;
    level->bins[class.bin] = chunk->next;
    level->taken += class.size;
    return chunk;
}

static ALWAYS_INLINE bool recycle_quickly(gsv_single *arena, void *object, size_t size)
{
    gsv_level *level = quick_level_of(arena, object, size);

    if (level)
        gsv_detail_put_in_bin(&level->head, quick_class(size).bin, quick_class(size).size, object);
    return level;
}

static ALWAYS_INLINE void *resize_quickly(gsv_single *arena, void *object, size_t old_size,
                                          size_t new_size)
{
    if (!quick_level_of(arena, object, old_size) || !quick_level(arena, new_size))
        return nullptr;
    if (quick_class(new_size).bin == quick_class(old_size).bin)
        return object;
    /* Under a mark, a rewind may bring the object back. */
    void *moved =
        new_size > old_size && !arena->head.depth ? reuse_quickly(arena, new_size, 1) : nullptr;
    if (moved) {
        memcpy(moved, object, old_size);
        recycle_quickly(arena, object, old_size);
    }
    return moved;
}

#endif
