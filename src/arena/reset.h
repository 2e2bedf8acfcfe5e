/* Freeing all of a single-threaded arena's objects. Inline, because for a small request this and
 * the first allocation are most of the cost. */
#ifndef GSV_RESET_H
#define GSV_RESET_H

#include "checked.h"

/* Takes a block that has left the chain. Borrowed memory cannot be given back, so it becomes a
 * spare. Returns how much was given back. */
static inline size_t retire(gsv_single *arena, gsv_block *block, bool as_spare)
{
    size_t size = block->size;

    if (likely(!as_spare && block->origin != BORROWED)) {
        release_block(&arena->owner.rules, block);
        return size;
    }
    scrub(&arena->owner.rules, (char *)(block + 1), (char *)block + block->fill);
    block->fill = sizeof *block;
    block->older = arena->spares;
    arena->spares = block;
    return 0;
}

/* A pool's block is a spare only alone. Returns how much was given back. */
static inline size_t release_spare(gsv_single *arena)
{
    gsv_block *spare = arena->spares;

    if (likely(!spare) || spare->origin == BORROWED)
        return 0;
    arena->spares = NULL;
    return retire(arena, spare, false);
}

/* Leaves the arena with the first block, if a reset keeps that. Returns the total as it was. */
static ALWAYS_INLINE size_t free_objects(gsv_single *arena)
{
    gsv_owner *owner = &arena->owner;
    size_t total = load_relaxed(&owner->total), released;
    gsv_block *block = current_of(arena);

    check_enter(arena);
    forget_marks(arena);
    while (unlikely(arena->entries))
        gsv_entry_drop(arena, arena->entries);
    released = release_spare(arena);
    if (block)
        block->fill = (size_t)(next_of(arena) - (char *)block);
    while (block && (block->older || !is_kept(&owner->rules, block))) {
        gsv_block *older = block->older;

        released += retire(arena, block, false);
        block = older;
    }
    if (unlikely(owner_above(owner)) && released)
        gsv_owner_uncharge(owner, released);
    else
        store_relaxed(&owner->total, load_relaxed(&owner->total) - released);
    if (block)
        scrub(&owner->rules, (char *)(block + 1), (char *)block + block->fill);
    store_relaxed(&owner->newest, block);
    /* A child comes and goes too often to be worth a look at the clock. */
    if (owner->type < CHILD_ARENA || released)
        tick_pool(owner->rules.pool);
    check_leave(arena);
    return total;
}

/* Frees all objects, if all that takes is to give back the usual block. */
static ALWAYS_INLINE bool free_quickly(gsv_single *arena)
{
    return !GSV_CHECKED && !arena->entries && give_usual_block(&arena->owner, current_of(arena));
}

/* After the objects have been freed. */
static ALWAYS_INLINE void start_over(gsv_single *arena, gsv_block *first)
{
    move_next(arena, first ? first_object(arena, first) : nowhere(mask_of(arena)));
    arena->head.floor = NULL;
    arena->head.depth = 0;
    arena->head.slow_depth = least_slow_depth(arena);
    arena->grown = first && first->origin < EMBEDDED ? first->size : 0;
    arena->level = NULL;
    memset(arena->withdrawn, 0, sizeof arena->withdrawn);
}

/* Not for a lane, whose objects live on. */
static ALWAYS_INLINE void free_blocks(gsv_single *arena)
{
    gsv_owner *owner = &arena->owner;

    free_objects(arena);
    gsv_block *first = current_of(arena);
    if (first && first->origin == BORROWED) {
        reveal(&owner->rules, first, first->size);
    } else if (first) {
        if (owner_above(owner))
            gsv_owner_uncharge(owner, first->size);
        give_start(&owner->rules, first);
    }
    drop_pool(owner->rules.pool);
}

#endif
