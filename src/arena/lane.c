/* Lanes: single-threaded arenas whose ordinary blocks are pieces of a shared arena. */
#include "../shared/refill.h"
#include "checked.h"

static gsv_shared *shared_of(const gsv_single *lane)
{
    return CONTAINER_OF(lane->owner.next, gsv_shared, owner);
}

void gsv_arena_attach(gsv_arena *lane, gsv_shared *shared)
{
    gsv_single *single = single_of(lane);

    add_relaxed(&shared->holders, ONE_LANE + 1);
    start_blank(single, LANE, &shared->owner.rules);
    single->owner.next = &shared->owner;
    single->owner.ancestors = 1;
    /* Its pieces are small, and never a pool's first block; its children inherit the rest. */
    single->owner.rules.small_steps = single->owner.rules.unusual = true;
    single->user = start_user(shared, add_relaxed(&shared->users, 1));
    set_alignment(single, shared->mask);
}

static gsv_block *make_block(gsv_single *lane, gsv_span span)
{
    char *start = align_up(span.start, DEFAULT_MASK);
    gsv_block *block = (gsv_block *)(void *)start;

    reveal(&lane->owner.rules, block, sizeof *block);
    *block = (gsv_block){.size = span.size - (size_t)(start - span.start), .origin = BORROWED};
    return block;
}

/* A piece counts in the lane's total alone: the shared arena has counted the block around it. */
static gsv_block *take_piece(gsv_single *lane, const gsv_need *need, gsv_failure *why)
{
    gsv_shared *shared = shared_of(lane);
    size_t mask = shared->mask, taken = load_relaxed(&lane->owner.total);
    size_t least = round_up(need->size + (DEFAULT_MASK & ~mask), mask);
    size_t extra = extra_for(shared, &lane->user, taken);
    size_t most = min_size(least + max_size(extra, need->as_current ? least : 0),
                           own_room(&lane->owner) & ~mask);

    *why = need->size > LARGE && !need->as_current ? GSV_OK : GSV_ARENA_LIMIT;
    if (*why == GSV_OK || most < least || !add_total(&lane->owner, most))
        return NULL;

    /* A reservation insists on its room to spare first, as it gives most of its piece back. */
    gsv_request want = {.least = need->as_current ? most : least,
                        .most = most,
                        .user = &lane->user,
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
    else if ((block = span.start ? make_block(lane, span) : NULL))
        added = block->size;
    if (added < most)
        sub_relaxed(&lane->owner.total, most - added);
    return block;
}

static bool prepare(gsv_single *lane, gsv_entry **token)
{
    return (*token = gsv_shared_spare_entry(shared_of(lane), &(gsv_failure){0})) != NULL;
}

static bool announce(gsv_single *lane, gsv_entry *token, const gsv_entry *entry, gsv_failure *why)
{
    return gsv_shared_enter(shared_of(lane), token, entry->object, entry->block, true, why);
}

static void withdraw(gsv_single *lane, const gsv_entry *entry)
{
    gsv_shared_strike(shared_of(lane), entry->object);
}

const gsv_supplier gsv_lane_supplier = {take_piece, prepare, announce, withdraw};

gsv_shared *gsv_lane_detach(gsv_single *lane)
{
    gsv_shared *shared = shared_of(lane);
    gsv_block *current = current_of(lane);
    size_t unused = load_relaxed(&lane->owner.total) - gsv_arena_used(public_of(lane));
    size_t left = room_left(lane);

    forget_marks(lane);
    /* A lane that strands nothing need not count against the next one's allowance. */
    if (!current || gsv_shared_unclaim(shared, next_of(lane) + left, left)) {
        uint32_t users = sub_relaxed(&shared->users, 1);

        if (users > load_relaxed(&shared->most_users))
            store_relaxed(&shared->most_users, users); /* a hint, so a race does no harm */
        unused -= left;
    }
    sub_relaxed(&shared->owner.used, unused);
    return shared;
}
