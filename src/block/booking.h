/* What an owner tells the accounts and the guard of the blocks that it takes. */
#ifndef GSV_BOOKING_H
#define GSV_BOOKING_H

#include "../pool/accounts.h"
#include "../pool/guard.h"
#include "owner.h"

static inline gsv_account *account_of(const gsv_rules *rules)
{
    return &OR_DEFAULT(rules->pool)->accounts->of[rules->account];
}

static inline void count_refusal(const gsv_rules *rules, gsv_failure why)
{
    add_relaxed(&account_of(rules)->refusals[why], 1);
}

/* Notes that the total is about to be `more` than it is, as are those above. */
static inline void note_total(const gsv_owner *owner, size_t more)
{
    for (; owner; owner = owner_above(owner))
        raise_to(&account_of(&owner->rules)->largest_cycle, load_relaxed(&owner->total) + more);
}

/* Most EMBEDDED blocks are unnamed and the default pool's, and are counted in a front alone. */
static ALWAYS_INLINE bool count_start_quickly(const gsv_rules *rules, size_t bytes, size_t arenas)
{
    gsv_front *front = likely(!rules->account) ? own_front(&rules->pool->fronts) : NULL;

    if (unlikely(!front))
        return false;
    store_relaxed(&front->tally, load_relaxed(&front->tally) + bytes);
    post_to_part(rules->pool, front, bytes, arenas);
    return true;
}

/* Counts an EMBEDDED block, which is all that its arena holds. Returns false if a limit refuses. */
static ALWAYS_INLINE bool adopt_start(const gsv_rules *rules, gsv_block *block)
{
    gsv_pool *pool = rules->pool;

    if (likely(load_relaxed(&pool->limit) == NO_LIMIT &&
               count_start_quickly(rules, block->size, 1)))
        block->tallied = block->booked = block->first = true;
    else if (gsv_pool_adopt(pool, block))
        book(pool, block, rules->account, true, true);
    else
        return false;
    raise_to(&pool->accounts->of[rules->account].largest_cycle, block->size);
    return true;
}

/* As gsv_pool_give, for a first block that a reset kept. */
static ALWAYS_INLINE void give_start(const gsv_rules *rules, gsv_block *block)
{
    if (block->origin != EMBEDDED || !block->tallied ||
        !count_start_quickly(rules, -block->size, SIZE_MAX))
        gsv_pool_give(rules->pool, block);
}

/* A cycle's first block is guarded by a draw, and the later ones go by that. */
static inline bool is_to_be_guarded(gsv_owner *owner)
{
    size_t odds = settings_of(owner->rules.pool)->guard;

    if (likely(!odds))
        return false;
    /* Acquire: pairs with the release by which a shared arena publishes a block. */
    const gsv_block *newest = atomic_load_explicit(&owner->newest, memory_order_acquire);

    tell_tsan_acquire(owner);
    return newest && newest->origin < EMBEDDED ? newest->guarded : gsv_guard_draw(odds, true);
}

#endif
