/* Makes blocks from the OS, a pool's source or malloc, and unmakes them. */
#ifndef GSV_MAPPING_H
#define GSV_MAPPING_H

#include "pool.h"

/* Returns NULL if the memory is refused. The block's body is hidden from sanitizers. */
gsv_block *gsv_mapping_create(gsv_pool *pool, size_t size, bool secret);

/* Returns false, with the block as it was, if the memory is not taken back. */
bool gsv_mapping_destroy(gsv_pool *pool, gsv_block *block);

/* Has the sanitizers forget a block, as gsv_mapping_destroy does. */
void gsv_mapping_abandon(gsv_block *block);

/* Makes a block resident. */
void gsv_mapping_touch(gsv_block *block);

#endif
