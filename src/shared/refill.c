/* The refill rule. A contended fetch-add costs dozens of allocations, so each thread and each lane
 * reserves more than it needs, and bumps through that inline. This file says how much more (I8).
 * Any answer would be correct; a good one is fast and strands little. */
#include "shared.h"

/* Each user's allowance is half that of the one before, so together they stay under twice this. */
#define FIRST_ALLOWANCE ((size_t)16 * 1024)
#define LEAST_ALLOWANCE 64

/* Users that each took this much in the last cycle get blocks aside, of up to MAX_SHARE at first.
 */
#define BUSY_SHARE ((size_t)16 * 1024)
#define MAX_SHARE ((size_t)256 * 1024)

/* Under a limit, all ranges together strand about this part of it. */
#define PARTS_OF_LIMIT 32

gsv_user gsv_refill_start(const gsv_shared *shared, size_t rank)
{
    const gsv_rules *rules = &shared->owner.rules;
    size_t allowance = max_size(FIRST_ALLOWANCE >> min_size(rank, 16), LEAST_ALLOWANCE);
    size_t share = rank < shared->last_users ? shared->last_share : 0;
    bool aside = share >= BUSY_SHARE && shared->last_users > 1 && !rules->keeps_first;

    return (gsv_user){
        .allowance = (uint32_t)max_size(allowance, share / 2),
        .first_block = aside ? (uint32_t)power_ceiling(share) : 0,
    };
}

size_t gsv_refill_extra(const gsv_shared *shared, const gsv_user *user, size_t taken)
{
    size_t extra = min_size(max_size(user->allowance, taken / 3), MAX_RANGE);
    size_t limit = gsv_tightest_limit(&shared->owner);

    if (limit != NO_LIMIT) {
        size_t others = load_relaxed(&shared->users) - 1;

        extra = others ? min_size(extra, limit / PARTS_OF_LIMIT / others) : extra;
    }
    return extra & ~shared->mask;
}

void gsv_refill_learn(gsv_shared *shared, size_t users, size_t used)
{
    shared->last_users = (uint32_t)min_size(users, UINT32_MAX);
    shared->last_share = (uint32_t)min_size(users > 1 ? used / users : used, MAX_SHARE);
}
