/* Lanes: single-threaded arenas whose ordinary blocks are pieces of a shared arena. */
#include "../shared/refill.h"
#include "checked.h"
#include "life.h"
#include "supplier.h"

static gsv_user *user_of(gsv_single *lane)
{
    return &CONTAINER_OF(lane, gsv_lane, arena)->user;
}

void gsv_arena_attach(gsv_arena *lane, gsv_shared *shared)
{
    gsv_single *single = as_single(lane);

    add_relaxed(&shared->holders, ONE_LANE + 1);
    single->owner.rules = shared->owner.rules;
    single->owner.rules.small_steps = true; /* its pieces are; so a limit of its own may be too */
    init_head(single, shared->mask);
    init_rest(single, LANE, nullptr);
    single->owner.above = &shared->owner;
    single->owner.ancestors = 1;
    /* One for its pieces, so that its own blocks do not make it count as another arena. */
    store_relaxed(&single->owner.blocks, 1);
    *user_of(single) = new_user(shared, add_relaxed(&shared->users, 1));
}

/* A piece counts in the lane's total alone: the shared arena has counted the block around it. */
gsv_block *gsv_lane_take_piece(gsv_single *lane, const gsv_need *need, gsv_failure *why)
{
    gsv_shared *shared = lender_of(lane);
    size_t mask = shared->mask, taken = load_relaxed(&lane->owner.total);
    size_t least = round_up(need->size + (DEFAULT_MASK & ~mask), mask);
    size_t extra = extra_for(shared, user_of(lane), taken);
    size_t most =
        min_of(least + max_of(extra, need->as_current ? least : 0), own_room(&lane->owner) & ~mask);

    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): a private value
    *why = need->size > LARGE && !need->as_current ? WANTS_OWN_BLOCK : GSV_ARENA_LIMIT;
    if (*why == WANTS_OWN_BLOCK || most < least || !add_total(&lane->owner, most))
        return nullptr;

    /* A reservation insists on its room to spare first, as it gives most of its piece back. */
    gsv_request want = {.least = need->as_current ? most : least,
                        .most = most,
                        .user = user_of(lane),
                        .taken = taken};
    gsv_span span = gsv_shared_claim(shared, &want, why);
    if (!span.start && want.least > least) {
        want.least = least;
        span = gsv_shared_claim(shared, &want, why);
    }

    gsv_block *block = current_of(lane);
    size_t added = span.size;
    if (block && span.start == block_end(block))
        block->size += span.size; /* nobody claimed in between */
    else if ((block = span.start
                          ? make_piece(&lane->owner.rules, span.start, span.size, DEFAULT_MASK)
                          : nullptr))
        added = block->size;
    if (added < most)
        sub_relaxed(&lane->owner.total, most - added);
    return block;
}

gsv_shared *gsv_lane_detach(gsv_single *lane)
{
    gsv_shared *shared = lender_of(lane);
    gsv_block *current = current_of(lane);
    size_t unused = load_relaxed(&lane->owner.total) - gsv_arena_used(public_of(lane));
    size_t left = room_left(lane);

    IF_CHECKED(gsv_check_forget_marks(lane));
    /* A lane that strands nothing need not count against the next one's allowance. */
    if (!current || gsv_shared_unclaim(shared, next_of(lane) + left, left)) {
        uint32_t users = sub_relaxed(&shared->users, 1);

        if (users > load_relaxed(&shared->most_users))
            store_relaxed(&shared->most_users, users); /* a hint, so a race does no harm */
        unused -= left;
    }
    sub_relaxed(&shared->owner.used, unused);
    if (lane->entries)
        add_relaxed(&shared->owner.blocks, load_relaxed(&lane->owner.blocks) - 1);
    return shared;
}
