/* Where an arena's blocks come from: its pool, or the shared arena that it is a lane of. Nothing
 * else in this folder asks which. */
#ifndef GSV_SUPPLIER_H
#define GSV_SUPPLIER_H

#include "../pool/mapping.h"
#include "single.h"

gsv_block *gsv_lane_take_piece(gsv_single *lane, const gsv_need *need, gsv_failure *why);

/* Hands a lane's memory to its shared arena, and returns that. The caller drops the reference. */
gsv_shared *gsv_lane_detach(gsv_single *lane);

/* The shared arena of a lane, or else NULL. */
static inline gsv_shared *lender_of(const gsv_single *arena)
{
    return unlikely(arena->owner.type == LANE) ? CONTAINER_OF(arena->owner.above, gsv_shared, owner)
                                               : nullptr;
}

/* supply_ordinary, when the usual block will not do. */
gsv_block *gsv_supply_by_plan(gsv_single *arena, size_t least, bool as_current, gsv_failure *why);

/* An ordinary block of at least `least` bytes, charged; which may be the current one, made longer.
 * Or NULL, and a reason that may be WANTS_OWN_BLOCK. */
static ALWAYS_INLINE gsv_block *supply_ordinary(gsv_single *arena, size_t least, bool as_current,
                                                gsv_failure *why)
{
    gsv_owner *owner = &arena->owner;
    gsv_block *block = load_relaxed(&owner->total)
                           ? nullptr
                           : take_usual_block(owner, own_row(owner->rules.pool), least);

    if (unlikely(!block))
        return gsv_supply_by_plan(arena, least, as_current, why);
    store_relaxed(&owner->total, GSV_BLOCK_SIZE);
    return block;
}

/* Own blocks are always the pool's. A shared arena has to hear of its lanes', since it frees them
 * in the end: announcing one cannot fail if it is given a `token` from prepare_to_announce. */

static inline gsv_block *supply_own(gsv_single *arena, gsv_contents contents, gsv_failure *why)
{
    gsv_block *block = gsv_block_for_object(&arena->owner, contents, why);

    if (block && arena->owner.rules.mode & WATCHED && !lender_of(arena))
        gsv_mapping_anchor(block);
    return block;
}

static inline bool prepare_to_announce(gsv_single *arena, gsv_entry **token)
{
    gsv_shared *shared = lender_of(arena);

    return !shared || (*token = gsv_shared_spare_entry(shared, &(gsv_failure){}));
}

static inline bool announce_own(gsv_single *arena, gsv_entry *token, const gsv_entry *entry,
                                gsv_failure *why)
{
    gsv_shared *shared = lender_of(arena);

    return !shared || gsv_shared_enter(shared, token, entry->object, entry->block, true, why);
}

static inline void retract_own(gsv_single *arena, const gsv_entry *entry)
{
    if (lender_of(arena))
        gsv_shared_strike(lender_of(arena), entry->object);
}

#endif
