/* Memory for a shared arena's own record. It is apart from the arena's blocks, so that a reset can
 * give all of those back, and it is not from malloc, so that creation is lock-free. Like a
 * gsv_arena, it counts in no total and against no limit. */
#ifndef GSV_RECORD_H
#define GSV_RECORD_H

#include "pool.h"

constexpr size_t RECORD_SIZE = SMALL_UNIT - CACHE_LINE;

/* `pool` has no parent, and is the same in each call for one record. `row` is the calling thread's,
 * or 0. */

/* RECORD_SIZE bytes on a cache line's boundary, or NULL. Both are async-signal-safe. */
void *gsv_record_create(gsv_pool *pool);
void gsv_record_discard(gsv_pool *pool, void *record);

/* One that was given, or NULL. */
static inline void *reuse_record(gsv_pool *pool, size_t row)
{
    return take_from_front(&pool->fronts, row, FRONT_RECORD);
}

static ALWAYS_INLINE void give_record(gsv_pool *pool, size_t row, void *record)
{
    if (unlikely(!put_in_front(&pool->fronts, row, FRONT_RECORD, record)))
        gsv_record_discard(pool, record);
}

/* Where one thread creates arenas and another ends them, records would pile up with the second. So
 * a usual block that is on its way back to another thread carries its arena's record along. */

static inline bool can_carry_record(const gsv_block *block, size_t row)
{
    return is_anothers(block, row) && is_usual(block->size, block->kind);
}

static inline void load_record(gsv_block *block, void *record)
{
    block->older = record;
    block->carries_record = true;
}

/* NULL if it carries none. */
static inline void *unload_record(gsv_block *block)
{
    if (likely(!block->carries_record))
        return nullptr;
    block->carries_record = false;
    return block->older;
}

/* From the core on which its arena ended. */
static inline void prefetch_record(const char *record)
{
    for (size_t offset = 0; offset < RECORD_SIZE; offset += CACHE_LINE)
        __builtin_prefetch(record + offset, 1);
}

#endif
