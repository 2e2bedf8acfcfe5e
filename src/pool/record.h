/* Memory for a shared arena's own record. It is apart from the arena's blocks, so that a reset can
 * give all of those back, and it is not from malloc, so that creation is lock-free (unless
 * all blocks are). Like a gsv_arena, it counts in no total and against no limit. */
#ifndef GSV_RECORD_H
#define GSV_RECORD_H

#include "pool.h"

#define RECORD_SIZE (SMALL_UNIT - CACHE_LINE)

/* `pool` has no parent, and is the same in each call for one record. */
void *gsv_record_create(gsv_pool *pool);
void gsv_record_discard(gsv_pool *pool, void *record);

/* RECORD_SIZE bytes on a cache line's boundary, or NULL. */
static inline void *take_record(gsv_pool *pool)
{
    void *record = take_from_front(&pool->fronts, own_row(pool), FRONT_RECORD);

    return likely(record) ? record : gsv_record_create(pool);
}

static inline void give_record(gsv_pool *pool, void *record)
{
    if (unlikely(!put_in_front(&pool->fronts, own_row(pool), FRONT_RECORD, record)))
        gsv_record_discard(pool, record);
}

#endif
