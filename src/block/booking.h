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

/* Counts an EMBEDDED block, which is all that its arena holds. Returns false if a limit refuses. */
static ALWAYS_INLINE bool adopt_start(const gsv_rules *rules, gsv_block *block)
{
    if (likely(only_tallies(rules->pool)))
        tally(rules->pool, block);
    else if (!gsv_pool_adopt(rules->pool, block))
        return false;
    book(rules->pool, block, rules->account, true, true);
    raise_to(&account_of(rules)->largest_cycle, block->size);
    return true;
}

/* As gsv_pool_give, but with no call for most EMBEDDED blocks. */
static ALWAYS_INLINE void give_start(const gsv_rules *rules, gsv_block *block)
{
    gsv_pool *pool = rules->pool;

    if (block->origin != EMBEDDED || !block->tallied || !is_default_pool(pool)) {
        gsv_pool_give(pool, block);
        return;
    }
    add_to_tally(&pool->fronts, -block->size);
    unbook(pool, block, true);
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
