/* The single-threaded arena as the library's other parts see it. */
#ifndef GSV_ARENA_H
#define GSV_ARENA_H

#include "block.h"
#include "checked.h"

/* Allocates as gsv_alloc_aligned does, but only reports a failure: the caller may have another
 * way. */
void *gsv_arena_try(gsv_arena *arena, size_t size, size_t align, gsv_failure *why);

void *gsv_arena_try_resize(gsv_arena *arena, void *object, size_t old_size, size_t new_size,
                           size_t align, gsv_failure *why);

/* The same for gsv_resize. An object that moves also gets `align`, a power of two. */
static inline void *try_resize(gsv_arena *arena, void *object, size_t old_size, size_t new_size,
                               size_t align, gsv_failure *why)
{
    if (object && gsv_detail_resize_newest(arena, object, old_size, new_size))
        return object;
    return object ? gsv_arena_try_resize(arena, object, old_size, new_size, align, why)
                  : gsv_arena_try(arena, new_size, align, why);
}

static inline char *next_of(const gsv_arena *arena)
{
    return gsv_detail_next(&arena->range);
}

static inline size_t room_from(const gsv_arena *arena, const char *next)
{
    gsv_block *current = chain_current(arena->newest);

    return current ? (size_t)(block_end(current) - next) & ~arena->mask : 0;
}

static inline size_t room_left(const gsv_arena *arena)
{
    return room_from(arena, next_of(arena));
}

/* Moves the free pointer within the current block. A watched arena's range stays empty, so that
 * every allocation reaches the library. */
static inline void move_next(gsv_arena *arena, char *next)
{
    arena->range.left = arena->watched ? 0 : room_from(arena, next);
    arena->range.end = next + arena->range.left;
}

static inline char *first_object(const gsv_arena *arena, gsv_block *block)
{
    return (char *)block + first_offset(block, sizeof *block, arena->mask);
}

/* Records how far the current block was used, for the statistics and for scrubbing. */
static inline void seal_current(gsv_arena *arena)
{
    gsv_block *current = chain_current(arena->newest);

    if (current)
        current->fill = (size_t)(next_of(arena) - (char *)current);
}

static inline void release_spare(gsv_arena *arena)
{
    if (likely(!arena->spares[0]))
        return;
    gsv_block_release(&arena->rules, arena->spares[0], false);
    arena->spares[0] = NULL;
    arena->spare_size = 0;
}

static inline void clear_blocks(gsv_arena *arena)
{
    arena->range.left = 0;
    arena->range.end = nowhere(arena->mask);
    arena->newest = arena->spares[0] = arena->spares[1] = NULL;
    arena->spare_size = 0;
    arena->busy = 0;
    arena->shared = NULL;
}

/* Makes an empty arena of one whose `rules` and `mask` are set. */
static inline void start_arena(gsv_arena *arena)
{
    clear_blocks(arena);
    arena->range.rounding = ~arena->mask;
    arena->cleanups = NULL;
    arena->watched = GSV_CHECKED || arena->rules.red_zone;
    arena->careful = arena->watched || arena->rules.secret;
    arena->failure = GSV_OK;
    arena->peak = arena->os_calls = 0;
    arena->headroom = NULL;
    arena->checks = NULL;
    arena->floor = NULL;
}

/* Such an arena holds nothing and refuses every allocation. */
static inline void mark_destroyed(gsv_arena *arena)
{
    clear_blocks(arena);
    arena->rules.pool = NULL;
    arena->rules.starts_in_slot = false;
}

/* A lane's counterparts of gsv_block_obtain, and of giving up its pool. */
gsv_block *gsv_lane_obtain(gsv_arena *lane, gsv_need need, gsv_failure *why);
void gsv_lane_detach(gsv_arena *lane);

#endif
