/* The list of pools, which a report may read while they are created and destroyed. Lock-free. */
#ifndef GSV_LIST_H
#define GSV_LIST_H

#include "pool.h"

/* Gives a complete pool its id. If the list is full, reports go without it. */
void gsv_pool_list(gsv_pool *pool);

/* Frees the pool's own memory; or if a report is reading it, leaves that to a later gsv_pool_list.
 */
void gsv_pool_unlist(gsv_pool *pool);

/* Drains the default pool, and closes the listed pools' fronts. It may overlap with nothing. */
void gsv_pools_close_fronts(void);

#endif
