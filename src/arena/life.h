/* Setting up a single-threaded arena of any type, and what its destroy leaves of it. Inline,
 * because a server may make an arena for each request. */
#ifndef GSV_LIFE_H
#define GSV_LIFE_H

#include "single.h"

/* These two make an empty arena of one that has its rules. `options` are those that the rules took,
 * or NULL. */

static ALWAYS_INLINE void init_head(gsv_single *arena, size_t mask)
{
    arena->head = (gsv_detail_arena){.range = {nowhere(mask), nowhere(mask), ~mask}};
    if (unlikely(least_slow_depth(arena))) {
        arena->head.slow_depth = GSV_DETAIL_ALWAYS;
        arena->head.bins = arena->owner.rules.mode & RECYCLE ? NO_BINS : nullptr;
    }
}

static ALWAYS_INLINE void init_rest(gsv_single *arena, enum gsv_owner_type type,
                                    const gsv_options *options)
{
    init_owner(&arena->owner, type, options);
    clear_small(&arena->grown, sizeof *arena - offsetof(gsv_single, grown));
}

/* Such an arena holds nothing, and refuses every allocation. */
static ALWAYS_INLINE void mark_destroyed(gsv_single *arena)
{
    arena->head.range.next = arena->head.range.end = nowhere(mask_of(arena));
    arena->head.slow_depth = GSV_DETAIL_ALWAYS;
    arena->head.index = nullptr;
    arena->head.bins = nullptr;
    CLEAR_FIELDS(&arena->owner, gsv_owner, newest, limit);
    arena->owner.rules.pool = nullptr;
    clear_small(&arena->owner.earlier_peak,
                sizeof *arena - offsetof(gsv_single, owner.earlier_peak));
}

/* Makes the caller's memory an empty arena's first block, and leaves the range alone. */
static inline void add_first_block(gsv_single *arena, gsv_block *block, size_t size,
                                   enum gsv_origin origin)
{
    *block = (gsv_block){.size = size, .origin = origin};
    hide(&arena->owner.rules, block + 1, size - sizeof *block);
    store_relaxed(&arena->owner.total, size);
    store_relaxed(&arena->owner.newest, block);
}

/* The same, and allocates from it. It holds something at the arena's alignment. */
static inline void begin_in(gsv_single *arena, gsv_block *block, size_t size,
                            enum gsv_origin origin)
{
    add_first_block(arena, block, size, origin);
    open_range(arena, block);
}

void gsv_single_begin_in_buffer(gsv_single *arena, const gsv_options *options);

/* Where a start is, if it follows its arena. */
static inline gsv_block *block_after(gsv_single *arena)
{
    return (gsv_block *)(void *)((char *)arena + round_up(sizeof *arena, DEFAULT_MASK));
}

#endif
