/* The list of pools, which a report may read while they are created and destroyed. Lock-free. */
#ifndef GSV_LIST_H
#define GSV_LIST_H

#include "pool.h"

/* Gives a complete pool its id. If the list is full, reports go without it. */
void gsv_pool_list(gsv_pool *pool);

/* Frees the pool's own memory; or if a report is reading it, leaves that to a later gsv_pool_list.
 */
void gsv_pool_unlist(gsv_pool *pool);

/* gsv_pool_drain, for the default pool and each one that is listed. */
void gsv_pools_drain(void);

#endif
