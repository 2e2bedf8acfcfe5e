/* The shared arena's insides. shared.c has the lock-free core, stripes.c the layout of its blocks,
 * ranges.c the threads' ranges, lane.c the lanes, and shared_life.c creation, references, reset and
 * statistics. */
#ifndef GSV_SHARED_H
#define GSV_SHARED_H

#include "block.h"
#include "thread.h"
#include "watch.h"

#include <gsvheap/shared.h>

/* No thread's range, and no block that a lane takes for small objects, is larger. */
#define MAX_RANGE ((size_t)64 * 1024)

#define MAX_STRIPES 8
#define MIN_STRIPE (GSV_BLOCK_SIZE / 2)

/* A free pointer, on a cache line of its own. */
typedef struct gsv_stripe {
    _Atomic size_t cursor; /* an offset in the stripe, which only grows and may pass its end (I2) */
    char rest_of_line[CACHE_LINE - sizeof(size_t)];
} gsv_stripe;

/* A block that several threads will use is cut into equal stripes. Each thread begins in that of
 * its CPU, so it gets the memory that its core had in the last cycle, meets no other thread on the
 * free pointer, and faults in pages of its own. The block is full only when every stripe is. */
typedef struct gsv_shared_block {
    gsv_block header;
    size_t start; /* the offset of the first stripe */
    size_t stripe_size;
    size_t stripe_count; /* a power of two */
    _Atomic size_t open; /* a stripe that lately had room, for callers with none of their own */
    char rest_of_line[CACHE_LINE - 4 * sizeof(size_t)];
    gsv_stripe stripes[];
} gsv_shared_block;

#define SHARED_HEADER(stripes) (sizeof(gsv_shared_block) + (stripes) * sizeof(gsv_stripe))

#define NO_STRIPE SIZE_MAX

static inline size_t most_stripes(size_t block_size)
{
    return min_size(block_size / MIN_STRIPE, MAX_STRIPES);
}

#define RANGE_PAGES (MAX_THREADS / GSV_DETAIL_INLINE_THREADS)

/* One lane, in `holders`. Each lane also counts as a reference. */
#define ONE_LANE ((uint64_t)1 << 32)

/* It lives in its first block. */
struct gsv_shared {
    gsv_detail_shared head;
    _Atomic(gsv_detail_range **) more_ranges[RANGE_PAGES - 1]; /* for the higher thread indices */
    size_t mask;                                               /* the alignment, less one */
    gsv_rules rules;
    gsv_block *first;
    size_t peak;       /* of earlier cycles */
    uint64_t regulars; /* `joined` at the end of the last cycle */
    size_t head_start; /* what each of that many may leave unused, thanks to that cycle */
    _Atomic(gsv_block *) newest;
    _Atomic unsigned char failure;
    bool plain; /* no tool has to be told of allocations, or of the atomics behind them */

    char apart[CACHE_LINE]; /* what follows is written often; what precedes is read often */
    _Atomic uint64_t holders;
    _Atomic uint64_t joined; /* see stripes.c */
    _Atomic size_t wasted; /* passed by a cursor and not handed out, outside the threads' ranges */
    _Atomic size_t os_calls;
    _Atomic(gsv_cleanup *) cleanups;
    struct gsv_headroom *headroom;
};

typedef struct gsv_span {
    char *start; /* NULL on failure */
    size_t size;
} gsv_span;

/* Between `least` and `most` bytes, both multiples of the arena's alignment. The source of all its
 * memory. Lock-free and async-signal-safe. */
gsv_span gsv_shared_reserve(gsv_shared *shared, size_t stripe, size_t least, size_t most,
                            gsv_failure *why);

/* One object, without a range. Only reports a failure. */
void *gsv_shared_try_direct(gsv_shared *shared, size_t stripe, size_t size, size_t align,
                            gsv_failure *why);

/* One object, from the calling thread's range if that is worth it. Only reports a failure. */
void *gsv_shared_try(gsv_shared *shared, size_t size, size_t align, gsv_failure *why);

/* Grows the calling thread's newest object, if its range has the room. */
bool gsv_ranges_extend(gsv_shared *shared, const char *end, size_t more);

typedef struct gsv_range_totals {
    size_t bookkeeping;
    size_t abandoned;
    size_t unused;
} gsv_range_totals;

gsv_range_totals gsv_ranges_total(const gsv_shared *shared);

/* Forgets every thread's range, for a reset. */
void gsv_ranges_clear(gsv_shared *shared);

/* What a thread or a lane starts a cycle with. */
typedef struct gsv_seat {
    size_t stripe;
    size_t head_start;
} gsv_seat;

/* Counts in the calling thread, or a lane of its. */
gsv_seat gsv_shared_join(gsv_shared *shared);

/* Ends a cycle in which `used` bytes were allocated, and plans the next one's seats. */
void gsv_shared_reseat(gsv_shared *shared, size_t used);

/* Lays out an unpublished block after `header` bytes, for requests of at least `least`. */
void gsv_stripes_cut(const gsv_shared *shared, gsv_shared_block *block, size_t header,
                     size_t least);

/* Scrubs what was handed out from a block. */
void gsv_stripes_scrub(const gsv_rules *rules, gsv_shared_block *block);

static inline gsv_shared_block *as_shared(gsv_block *block)
{
    return (gsv_shared_block *)block;
}

static inline char *stripe_start(gsv_shared_block *block, size_t stripe)
{
    return (char *)block + block->start + stripe * block->stripe_size;
}

static inline size_t stripe_fill(const gsv_shared_block *block, size_t stripe)
{
    return min_size(load_relaxed(&block->stripes[stripe].cursor), block->stripe_size);
}

static inline gsv_block *load_newest(const gsv_shared *shared)
{
    /* Acquire: pairs with the release in publish, so the headers of the whole chain are ready. */
    return atomic_load_explicit(&shared->newest, memory_order_acquire);
}

static inline gsv_block *newest_block(const gsv_shared *shared)
{
    gsv_block *newest = load_newest(shared);

    echo_acquire(&shared->newest);
    return newest;
}

/* Drops `count` from `holders`, and frees the arena if nothing is left. */
void gsv_shared_drop(gsv_shared *shared, uint64_t count);

#endif
