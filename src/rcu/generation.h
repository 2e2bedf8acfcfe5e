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
    alignas(CACHE_LINE) gsv_deferred release;
    gsv_ledger *ledger;
    void *root;
} gsv_generation;

static inline gsv_generation *gsv_generation_of(const gsv_shared *shared)
{
    return ((const gsv_detail_shared *)(const void *)shared)->generation;
}

/* The options of each generation's arena, but for its pool. */
gsv_options gsv_generation_options(const gsv_rolling_options *options);

/* Makes and fills the successor of `previous`, or the first generation. Returns 0 or an errno. */
int gsv_generation_build(const gsv_rolling_options *options, const gsv_shared *previous,
                         gsv_shared **built);

#endif
