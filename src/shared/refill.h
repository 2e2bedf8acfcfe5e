/* The refill rule. A contended fetch-add costs dozens of allocations, so each thread and each lane
 * reserves more than it needs, and bumps through that inline. This file says how much more (I8),
 * and when a busy one had better have a block aside. Any answer would be correct; a good one is
 * fast and strands little. */
#ifndef GSV_REFILL_H
#define GSV_REFILL_H

#include "shared.h"

/* Each user's allowance is half that of the one before, so together they stay under twice this. */
constexpr size_t FIRST_ALLOWANCE = 16 * 1024;
constexpr size_t LEAST_ALLOWANCE = 64;

/* Users that each took this much in the last cycle get blocks aside, of up to MAX_FIRST at first.
 * Each then meets the memory that its core had the last time, and no other on a free pointer. */
constexpr size_t BUSY_SHARE = 16 * 1024;
constexpr size_t MAX_FIRST = 256 * 1024;

/* Under a limit, all ranges together strand about this part of it. */
constexpr size_t PARTS_OF_LIMIT = 32;

/* The most that each of so many users may hold unused. */
static inline size_t share_of_limit(const gsv_shared *shared, size_t users)
{
    return gsv_tightest_limit(&shared->owner) / PARTS_OF_LIMIT / users;
}

/* The state of the user that came `rank`th in this cycle, from 0. */
static inline gsv_user new_user(const gsv_shared *shared, size_t rank)
{
    size_t allowance = max_of(FIRST_ALLOWANCE >> min_of(rank, 16), LEAST_ALLOWANCE);
    size_t share = rank < shared->last_users ? shared->last_share : 0, first = 0;

    if (share >= BUSY_SHARE && shared->last_users > 1)
        first = shared->owner.rules.keeps_first ? share - share / 8
                                                : power_ceiling(min_of(share, MAX_FIRST));
    /* A block aside may be half empty. */
    if (first && !shared->owner.rules.keeps_first &&
        2 * share * shared->last_users > keep_of(&shared->owner))
        first = 0;
    if (first && max_of(first, GSV_BLOCK_SIZE) > share_of_limit(shared, shared->last_users))
        first = 0;
    return (gsv_user){nullptr, (uint32_t)(allowance + share / 3), (uint32_t)first};
}

/* Notes what the next cycle's users may start with. */
static inline void learn_shares(gsv_shared *shared, uint32_t users, size_t used)
{
    shared->last_users = users;
    shared->last_share = (uint32_t)min_of(users > 1 ? used / users : used, INT32_MAX);
}

static inline size_t within_limit(const gsv_shared *shared, size_t size)
{
    /* First, as `users` is on a line that every refill writes. */
    if (likely(gsv_tightest_limit(&shared->owner) == NO_LIMIT))
        return size;
    size_t others = load_relaxed(&shared->users) - 1U;

    return others ? min_of(size, share_of_limit(shared, others)) : size;
}

/* Blocks aside stay warm in their user's cache from cycle to cycle, but only while the pool can
 * keep them all, and a limit afford their unused ends. Each is twice the last, because a thread has
 * one slot for each size. */
static inline void take_aside(const gsv_shared *shared, gsv_user *user, gsv_shared_block *block)
{
    size_t next = min_of(2 * block->header.size, INT32_MAX);
    bool goes_on = user->aside_size && within_limit(shared, next) == next &&
                   load_relaxed(&shared->owner.total) < keep_of(&shared->owner);

    user->block = block;
    user->aside_size = goes_on ? (uint32_t)next : 0;
}

/* How much a user that has taken `taken` bytes may reserve beyond its next object. */
static inline size_t extra_for(const gsv_shared *shared, const gsv_user *user, size_t taken)
{
    return within_limit(shared, min_of(max_of(user->allowance, taken / 3), MAX_RANGE)) &
           ~shared->mask;
}

/* The size of the piece of the current block that a user should have as its block aside, or 0. A
 * busy user gets one in a block of min_size; and in a large new arena, where threads that shared
 * huge pages would wait for each other's faults. */
static inline size_t piece_for(const gsv_shared *shared, const gsv_user *user, size_t taken)
{
    if (user->aside_size)
        return shared->owner.rules.keeps_first ? user->aside_size : 0;
    if (likely(taken < 2 * HUGE_PAGE) || load_relaxed(&shared->users) < 2 ||
        shared->owner.rules.keeps_first)
        return 0;
    return within_limit(shared, min_of(taken / 4, 4 * HUGE_PAGE));
}

#endif
