/* Where a pool with no parent puts a free block, and where it looks for one. */
#ifndef GSV_REUSE_H
#define GSV_REUSE_H

#include "pool.h"

/* A free block of up to `most` bytes, or NULL. `home` is the caller's row of slots, or 0. */
gsv_block *gsv_pool_reuse(gsv_pool *pool, const gsv_spec *spec, size_t most, size_t home);

/* For when a usual block had to be mapped. */
void gsv_pool_order_purges(gsv_pool *pool);

#endif
