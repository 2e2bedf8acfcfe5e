/* A generation: a shared arena, and the record of it that lives in its own memory. */
#ifndef GSV_GENERATION_H
#define GSV_GENERATION_H

#include "grace.h"

#include <gsvheap/pool.h>
#include <gsvheap/rolling.h>

/* What one rolling arena's generations hold together. It lasts as long as any of them, which may be
 * longer than the arena. */
typedef struct gsv_ledger {
    gsv_pool *pool; /* enforces the limit, and draws on the user's pool */
    atomic_size_t generations;
    unsigned process;
} gsv_ledger;

/* Every reader loads the root, so no object shares its cache line. */
typedef struct gsv_generation {
    alignas(CACHE_LINE) void *root;
    _Atomic(gsv_shared *) previous;
    void *argument;
    gsv_shared *shared;
    gsv_ledger *ledger;
    gsv_cleanup *leave_ledger;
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

/* Whether dropping the caller's reference will run none of the program's cleanups. */
bool gsv_generation_has_no_cleanups(const gsv_generation *generation);

/* All but `swaps`. */
gsv_rolling_statistics gsv_generation_stats(const gsv_generation *current);

#endif
