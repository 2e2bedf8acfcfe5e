/* A block's memory: from a run, a mapping of its own, a source or malloc, and back. */
#ifndef GSV_MAPPING_H
#define GSV_MAPPING_H

#include "pool.h"

/* Whether a pool with no parent leaves its blocks to malloc, where tools can follow them. */
static inline bool takes_from_malloc(const gsv_pool *pool)
{
    return unlikely(pool->settings->malloc_only) && !pool->options.source.acquire;
}

/* NULL on failure. The block's kind falls short of the spec's if it could not be made secret. */
gsv_block *gsv_mapping_create(gsv_pool *pool, const gsv_spec *spec);

/* Of a block that is FROM_OS. NULL on failure. */
gsv_block *gsv_mapping_resize(gsv_pool *pool, gsv_block *block, size_t size);

/* Returns false, and leaves the block as it was, if the OS or the source refuses. */
bool gsv_mapping_destroy(gsv_pool *pool, gsv_block *block);

/* Has the tools forget a block, before it is given back or left for good. */
void gsv_mapping_unwatch(gsv_block *block);

/* Tells Memcheck that a new block will be known by the address after its header. */
void gsv_mapping_anchor(gsv_block *block);

/* Makes a free block resident. */
void gsv_mapping_touch(gsv_block *block);

#endif
