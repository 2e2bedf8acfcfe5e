/* Freeing all of a single-threaded arena's objects. Inline, because for a small request this and
 * the first allocation are most of the cost. */
#ifndef GSV_RESET_H
#define GSV_RESET_H

#include "checked.h"

/* For a block that has left the chain. */
static inline void make_spare(gsv_single *arena, gsv_block *block)
{
    scrub_block(&arena->owner.rules, block);
    block->fill = sizeof *block;
    block->older = arena->spares;
    arena->spares = block;
}

/* Returns the oldest block, if that stays: because it is part of something else, or unless
 * `for_good` because a reset keeps it. A lane's other pieces cannot be given back either, and
 * become spares. */
static ALWAYS_INLINE gsv_block *free_objects(gsv_single *arena, bool for_good)
{
    gsv_owner *owner = &arena->owner;
    size_t released = 0;

    IF_CHECKED(gsv_check_enter(arena));
    IF_CHECKED(gsv_check_forget_marks(arena));
    while (unlikely(arena->entries))
        gsv_entry_drop(arena, arena->entries);
    drop_spare(arena);

    gsv_block *block = current_of(arena);
    if (likely(block))
        note_fill(arena, block);
    for (gsv_block *older; block && unlikely(older = block->older); block = older) {
        if (is_borrowed(block)) {
            make_spare(arena, block);
        } else {
            released += block->size;
            gsv_block_release(owner, block, false);
        }
    }
    if (block && (for_good ? is_enclosed(block) : decide_to_keep(&owner->rules, block))) {
        scrub_block(&owner->rules, block);
    } else if (block) {
        released += block->size;
        release_block(owner, block, false);
        block = nullptr;
    }
    if (!owner_above(owner))
        add_alone(&owner->total, -released);
    else if (released)
        gsv_owner_uncharge(owner, released);
    tick_pool(owner->rules.pool);
    IF_CHECKED(gsv_check_leave(arena));
    return block;
}

/* The part of a reset that follows the cleanups. */
static ALWAYS_INLINE void next_cycle(gsv_single *arena)
{
    size_t used = bytes_bumped(arena), peak = load_relaxed(&arena->owner.total);
    gsv_block *first = free_objects(arena, false);

    end_cycle(&arena->owner, used, peak);
    store_relaxed(&arena->owner.newest, first);
    arena->grown = first && !is_enclosed(first) ? first->size : 0;
    if (first)
        open_range(arena, first);
    else
        arena->head.range.next = arena->head.range.end = nowhere(mask_of(arena));
    arena->head.floor = nullptr;
    arena->head.depth = 0;
    arena->head.slow_depth = least_slow_depth(arena);
    if (unlikely(arena->head.bins))
        arena->head.bins = NO_BINS;
}

/* The same of a destroy; but not of a lane's, whose objects live on. */
static ALWAYS_INLINE void free_blocks(gsv_single *arena)
{
    gsv_block *first = free_objects(arena, true);

    if (first && first->origin == EMBEDDED)
        disown_start(&arena->owner, first);
    else if (first && first->origin == BUFFER)
        reveal(&arena->owner.rules, first, first->size);
}

#endif
