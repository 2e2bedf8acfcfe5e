/* What an owner tells the accounts and the guard of the blocks that it takes. */
#ifndef GSV_BOOKING_H
#define GSV_BOOKING_H

#include "../pool/adopt.h"
#include "../pool/guard.h"
#include "owner.h"

static_assert(ACCOUNTS <= 1 << ACCOUNT_BITS, "the rules can name any");

static inline gsv_account *account_of(const gsv_rules *rules)
{
    return &rules->pool->accounts->of[rules->account];
}

static inline void count_refusal(const gsv_rules *rules, gsv_failure why)
{
    add_relaxed(&OR_DEFAULT(rules->pool)->accounts->of[rules->account].refusals[why], 1);
}

/* Counts a block that the owner takes (1) or gives back (-1). Returns whether that is its only one:
 * an arena counts in its account while it has any. */
static ALWAYS_INLINE bool count_block(gsv_owner *owner, int sign)
{
    return ADD_TO(owner, blocks, (uint32_t)sign) == (sign < 0);
}

/* The same, and tells the account. `row` is the calling thread's, or 0. */
static ALWAYS_INLINE void book(gsv_owner *owner, size_t row, size_t size, int sign)
{
    gsv_accounts *accounts = owner->rules.pool->accounts;

    if (likely(row) && likely(owner->rules.account == UNNAMED))
        post_to_part(accounts, row, sign, size, count_block(owner, sign));
    else
        gsv_account_add(account_of(&owner->rules), (size_t)sign * size,
                        count_block(owner, sign) ? (size_t)sign : 0);
}

/* Notes that the total is about to be `more` than it is, as are those above. */
static ALWAYS_INLINE void note_total(const gsv_owner *owner, size_t more)
{
    do
        raise_to(&account_of(&owner->rules)->largest_cycle, load_relaxed(&owner->total) + more);
    while ((owner = owner_above(owner)));
}

/* Counts an EMBEDDED block, which is all of the total. Returns false if a pool's limit refuses. */
static ALWAYS_INLINE bool adopt_start(gsv_owner *owner, gsv_block *block)
{
    gsv_pool *pool = owner->rules.pool;
    size_t row = claim_row(pool), size = block->size;

    if (unlikely(!adopt_block(pool, row, block)))
        return false;
    note_total(owner, 0);
    book(owner, row, size, 1);
    return true;
}

/* The reverse, before its arena is freed. */
static ALWAYS_INLINE void disown_start(gsv_owner *owner, gsv_block *block)
{
    gsv_pool *pool = owner->rules.pool;
    size_t row = own_row(pool);

    book(owner, row, block->size, -1);
    disown_block(pool, row, block);
}

/* A cycle's first block is guarded by a draw, and the later ones go by that. */
static inline bool draw_guard(gsv_owner *owner)
{
    size_t odds = owner->rules.pool->settings->guard;

    if (likely(!odds))
        return false;
    /* Acquire: pairs with the release by which a shared arena publishes a block. */
    const gsv_block *newest = atomic_load_explicit(&owner->newest, memory_order_acquire);

    tell_tsan_acquire(owner);
    return newest && !is_enclosed(newest) ? newest->guarded : gsv_guard_draw(odds, true);
}

#endif
