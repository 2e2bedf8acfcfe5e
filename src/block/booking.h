/* What an owner tells the accounts and the guard of the blocks that it takes. */
#ifndef GSV_BOOKING_H
#define GSV_BOOKING_H

#include "../pool/accounts.h"
#include "../pool/guard.h"
#include "owner.h"

static inline gsv_account *account_of(const gsv_rules *rules)
{
    return &(rules->pool ? rules->pool : &gsv_the_default_pool)->accounts->of[rules->account];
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

/* For an EMBEDDED block, which is all that its arena holds. */
static inline void book_start(gsv_owner *owner, gsv_block *block)
{
    book(owner->rules.pool, block, owner->rules.account, true, true);
    raise_to(&account_of(&owner->rules)->largest_cycle, block->size);
}

/* A cycle's first block is guarded by a draw, and the later ones go by that. */
static inline bool is_to_be_guarded(gsv_owner *owner)
{
    if (likely(!gsv_settings.guard))
        return false;
    /* Acquire: pairs with the release by which a shared arena publishes a block. */
    const gsv_block *newest = atomic_load_explicit(&owner->newest, memory_order_acquire);

    tell_tsan_acquire(owner);
    return newest && newest->origin < EMBEDDED ? newest->guarded : gsv_guard_draw(true);
}

#endif
