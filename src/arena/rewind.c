/* Marks and rewinds that have more to do than note or move the free pointer. */
#include "reset.h"

#include "recycle.h"

uint64_t gsv_detail_mark(gsv_arena *arena)
{
    gsv_single *single = single_of(arena);

    gsv_recycle_set_depth(single, single->head.depth);
    return IF_CHECKED(gsv_check_new_mark(single));
}

/* Makes the block before the current one current again, and returns the one that it leaves. */
static gsv_block *step_back(gsv_single *arena)
{
    gsv_block *block = current_of(arena), *older = block->older;
    char *next = older ? (char *)older + older->fill : nowhere(mask_of(arena));

    note_fill(arena, block);
    arena->grown = excess(arena->grown, block->size);
    store_relaxed(&arena->owner.newest, older);
    if (older)
        add_used(&arena->owner, -(size_t)(next - first_object(arena, older)));
    move_next(arena, next);
    return block;
}

/* The oldest block that a rewind frees stays as a spare, so that crossing a block's edge again and
 * again costs nothing; but not one that was stretched for a large request. */
static void free_blocks_since(gsv_single *arena, const char *position)
{
    size_t smallest = smallest_block(&arena->owner.rules);

    for (gsv_block *block; (block = current_of(arena)) && !has_position(block, position);) {
        /* The first block stays in use, so that the next mark and rewind can be inline. */
        if (!block->older && (block->size <= smallest || is_enclosed(block)))
            break;
        step_back(arena);
        drop_spare(arena);
        if (is_borrowed(block) || block->size <= max_of(smallest, 2 * arena->grown))
            make_spare(arena, block);
        else
            discharge_block(&arena->owner, block);
    }
}

void gsv_single_rewind(gsv_single *arena, char *next, size_t depth, bool for_good)
{
    size_t total = load_relaxed(&arena->owner.total);

    IF_CHECKED(gsv_check_enter(arena));
    while (arena->entries && arena->entries->depth >= depth)
        gsv_entry_drop(arena, arena->entries);
    if (level_of(arena))
        gsv_recycle_rewind(arena, next, depth, for_good);

    free_blocks_since(arena, next);
    gsv_block *current = current_of(arena);
    /* A mark made in an empty arena has no position, and could not be rewound to inline. */
    bool has_place = current && has_position(current, next);
    if (current) {
        next = has_place ? next : first_object(arena, current);
        scrub(&arena->owner.rules, next, next_of(arena));
        move_next(arena, next);
    }
    arena->head.slow_depth = max_of(least_slow_depth(arena), depth - has_place);
    if (load_relaxed(&arena->owner.total) != total)
        tick_pool(arena->owner.rules.pool);
    IF_CHECKED(gsv_check_leave(arena));
}
