/* The single-threaded arena as the library's other parts see it. */
#ifndef GSV_ARENA_H
#define GSV_ARENA_H

#include "block.h"

/* Allocates as gsv_alloc_aligned does, but only reports a failure: the caller may have another
 * way. */
void *gsv_arena_try(gsv_arena *arena, size_t size, size_t align, gsv_failure *why);

/* The same for gsv_resize. An object that moves also gets `align`, a power of two. */
void *gsv_arena_try_resize(gsv_arena *arena, void *object, size_t old_size, size_t new_size,
                           size_t align, gsv_failure *why);

/* Makes an empty arena of one whose `rules` and `mask` are set. */
void gsv_arena_start(gsv_arena *arena);

/* Moves the free pointer within the current block. A watched arena's range stays empty, so that
 * every allocation reaches the library. */
static inline void move_next(gsv_arena *arena, char *next)
{
    gsv_block *current = chain_current(arena->newest);

    arena->range.next = next;
    arena->range.end = current && !arena->watched ? block_end(current) : next;
}

static inline size_t room_left(const gsv_arena *arena)
{
    gsv_block *current = chain_current(arena->newest);

    return current ? (size_t)(block_end(current) - arena->range.next) : 0;
}

/* Such an arena holds nothing and refuses every allocation. */
static inline void mark_destroyed(gsv_arena *arena)
{
    arena->range = (gsv_detail_range){NULL, NULL};
    arena->newest = arena->spares[0] = arena->spares[1] = NULL;
    arena->spare_size = 0;
    arena->busy = 0;
    arena->rules.pool = NULL;
    arena->rules.starts_in_slot = false;
    arena->shared = NULL;
}

/* A lane's counterparts of gsv_block_obtain, and of giving up its pool. */
gsv_block *gsv_lane_obtain(gsv_arena *lane, gsv_need need, gsv_failure *why);
void gsv_lane_detach(gsv_arena *lane);

#endif
