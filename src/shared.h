/* The shared arena's insides. shared.c has the lock-free core, ranges.c the threads' ranges,
 * lane.c the lanes, and shared_life.c creation, references, reset and statistics. */
#ifndef GSV_SHARED_H
#define GSV_SHARED_H

#include "block.h"
#include "thread.h"
#include "watch.h"

#include <gsvheap/shared.h>

/* No thread's range, and no ordinary block of a lane, is larger. */
#define MAX_RANGE ((size_t)64 * 1024)

/* The free pointer has a cache line to itself, so that adding to it disturbs no reader. */
typedef struct gsv_shared_block {
    gsv_block header;
    _Atomic size_t cursor; /* an offset, which only grows and may pass the end (I2) */
    char rest_of_line[CACHE_LINE - sizeof(size_t)];
} gsv_shared_block;

#define RANGE_PAGES (MAX_THREADS / GSV_DETAIL_INLINE_THREADS)

/* One lane, in `holders`. Each lane also counts as a reference. */
#define ONE_LANE ((uint64_t)1 << 32)

/* It lives in its first block, right after the header. */
struct gsv_shared {
    gsv_detail_shared head;
    _Atomic(gsv_detail_range **) more_ranges[RANGE_PAGES - 1]; /* for the higher thread indices */
    gsv_rules rules;
    size_t peak; /* of earlier cycles */
    /* The last cycle's use lets this many threads or lanes each begin with a larger range. */
    size_t head_starts;
    size_t head_start;
    _Atomic(gsv_block *) newest;
    _Atomic unsigned char failure;

    char apart[CACHE_LINE]; /* what follows is written often; what precedes is read often */
    _Atomic uint64_t holders;
    _Atomic size_t joined; /* threads and lanes, in this cycle */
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
gsv_span gsv_shared_reserve(gsv_shared *shared, size_t least, size_t most, gsv_failure *why);

/* One object, without a range. Only reports a failure. */
void *gsv_shared_try_direct(gsv_shared *shared, size_t size, size_t align, gsv_failure *why);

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

/* Counts in a thread or a lane. Returns its head start, in bytes. */
static inline size_t join(gsv_shared *shared)
{
    return add_relaxed(&shared->joined, 1) < shared->head_starts ? shared->head_start : 0;
}

static inline gsv_shared_block *as_shared(gsv_block *block)
{
    return (gsv_shared_block *)block;
}

static inline gsv_block *newest_block(const gsv_shared *shared)
{
    /* Acquire: pairs with the release in publish, so the headers of the whole chain are ready. */
    gsv_block *newest = atomic_load_explicit(&shared->newest, memory_order_acquire);

    echo_acquire(&shared->newest);
    return newest;
}

/* Drops `count` from `holders`, and frees the arena if nothing is left. */
void gsv_shared_drop(gsv_shared *shared, uint64_t count);

#endif
