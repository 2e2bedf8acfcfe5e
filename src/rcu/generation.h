/* A generation: a shared arena, and the record of it that lives in its own memory. */
#ifndef GSV_GENERATION_H
#define GSV_GENERATION_H

#include "grace.h"

#include <gsvheap/pool.h>
#include <gsvheap/rolling.h>

/* Every reader loads the root, so no object shares its cache line. */
typedef struct gsv_generation {
    alignas(CACHE_LINE) void *root;
    _Atomic(gsv_shared *) previous;
    void *argument;
    gsv_shared *shared;
    unsigned made_in; /* which process */
    /* Once released: */
    struct gsv_generation *next;
    struct gsv_releases *owner;
    uint64_t epoch;
    unsigned process;
} gsv_generation;

static inline gsv_generation *gsv_generation_of(const gsv_shared *shared)
{
    return ((const gsv_detail_shared *)(const void *)shared)->generation;
}

/* Makes and fills the successor of `previous`, or the first generation. Returns 0 or an errno. */
int gsv_generation_build(const gsv_rolling_options *options, gsv_shared *previous, void *argument,
                         gsv_shared **built);

/* Whether dropping the caller's reference will run no cleanup. */
bool gsv_generation_has_no_cleanups(const gsv_generation *generation);

/* All but `swaps`. */
gsv_rolling_statistics gsv_generation_stats(const gsv_generation *current);

#endif
