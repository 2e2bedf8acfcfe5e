#include "supplier.h"

static gsv_block *take_spare(gsv_single *arena, size_t size)
{
    gsv_block **link = &arena->spares;

    while (*link && (*link)->size < size)
        link = &(*link)->older;

    gsv_block *block = *link;
    if (block)
        *link = block->older;
    return block;
}

gsv_block *gsv_supply_by_plan(gsv_single *arena, size_t least, bool as_current, gsv_failure *why)
{
    gsv_need need = {.size = least,
                     .grown = arena->grown,
                     .has_current = current_of(arena) != nullptr,
                     .as_current = as_current,
                     .to_be_freed = arena->frees_large && least > LARGE && !as_current};
    gsv_block *spare = need.to_be_freed ? nullptr : take_spare(arena, least);

    if (spare)
        return spare;
    if (lender_of(arena))
        return gsv_lane_take_piece(arena, &need, why);
    gsv_spec spec = gsv_plan_block(&arena->owner, &need);

    *why = WANTS_OWN_BLOCK;
    if (!spec.size)
        return nullptr;
    drop_spare(arena); /* it was too small, and would only stand in the way */
    return gsv_block_acquire(&arena->owner, &spec, least, why);
}
