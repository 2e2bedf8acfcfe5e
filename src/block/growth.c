#include "growth.h"

/* Under a limit, a block takes at most this part of the room, so that little can lie unused. */
constexpr size_t STEPS_TO_LIMIT = 32;

/* How many children under one limit to allow for. */
constexpr size_t MANY_ARENAS = 4096;

/* How many threads that find a block full at once to allow for. */
constexpr size_t MANY_RACERS = 128;

/* From this many large requests in a cycle on, they share ordinary blocks. */
constexpr size_t MANY_LARGE = 8;

/* A block holds this many of the request that it was stretched for. */
constexpr size_t STRETCH = 4;

static bool is_limited(size_t room)
{
    return room <= MAX_REQUEST;
}

size_t gsv_tightest_limit(const gsv_owner *owner)
{
    size_t limit = load_relaxed(&owner->limit);

    for (const gsv_pool *at = owner->rules.pool; at; at = at->options.parent)
        limit = min_of(limit, load_relaxed(&at->limit));
    return limit;
}

static size_t largest_block(const gsv_rules *rules, size_t room)
{
    size_t size = power_floor(room / STEPS_TO_LIMIT);

    if (rules->max_class)
        size = min_of(size, class_size(rules->max_class, BLOCK_CLASS_SHIFT));
    return rules->linear ? smallest_block(rules) : max_of(size, smallest_block(rules));
}

static size_t whole_blocks(size_t size)
{
    return round_to_class(round_up(max_of(size, 1), GSV_BLOCK_SIZE - 1));
}

/* Doubling is too coarse for an arena that is meant to level off. */
static size_t boosted(const gsv_rules *rules, size_t grown)
{
    return whole_blocks(rules->mode & RECYCLE ? power_floor(grown / 4) : grown);
}

/* The size of the next block below 64 KiB, or 0 if it is time for whole ones. */
static size_t small_step(const gsv_rules *rules, const gsv_need *need, size_t room)
{
    size_t first = sizeof(gsv_block) + start_size(rules), size;

    if (rules->small_start && !need->has_current && need->size <= first)
        return first;
    /* A call to malloc costs more than a block from the pool. */
    size =
        max_of(rules->small_start ? 2 * max_of(need->grown, first) : need->grown + 1, need->size);
    size = max_of(power_ceiling(size), SMALL_UNIT);
    /* Many arenas that are all doubling would leave much of a limit unused. */
    if (size > room / MANY_ARENAS || rules->mode & RECYCLE) {
        size = max_of(need->grown / 4, 2 * STRETCH * need->size);
        size = round_to_class(max_of(min_of(size, room / STEPS_TO_LIMIT), need->size));
    }
    return size < GSV_BLOCK_SIZE ? size : 0;
}

/* Near a limit, the end of a block that holds only a few objects is too much to abandon. */
static bool packs_badly(const gsv_owner *owner, const gsv_need *need, size_t room)
{
    size_t alone = round_up(need->size, pool_granule(owner->rules.pool) - 1);

    return need->has_current && need->size > LARGE / 2 &&
           need->size > room / STEPS_TO_LIMIT / (STRETCH * STRETCH) &&
           alone - need->size <= need->size / 8;
}

/* A block for the rest of a cycle like the smaller of the last two, so that a single spike changes
 * nothing; or 0 if the pool could not keep that. A power of two is the quicker to get. */
static size_t rest_of_cycle(const gsv_owner *owner)
{
    size_t class = min_of(owner->history[0], owner->history[1]), keep = keep_of(owner);
    size_t cycle = class ? class_size(class, BLOCK_CLASS_SHIFT) : 0;
    size_t rest = excess(cycle, load_relaxed(&owner->total));

    if (!rest || cycle > keep - keep / 8)
        return 0;
    return power_ceiling(cycle) <= keep / 2 ? power_ceiling(rest) : round_to_class(rest);
}

/* The size of an ordinary block for large requests to share, or 0. */
static size_t size_for_large(gsv_owner *owner, const gsv_need *need, size_t rest)
{
    unsigned earlier = load_relaxed(&owner->large_requests);

    store_relaxed(&owner->large_requests, (unsigned char)min_of(earlier + 1, MANY_LARGE));
    if (rest >= need->size && (earlier || !need->has_current))
        return rest;
    return earlier >= MANY_LARGE ? power_ceiling(STRETCH * need->size) : 0;
}

/* In an arena that is used again and again, a last doubling could take a cycle that the pool can
 * keep past what it can, and the excess would be faulted in each time. */
static size_t within_keep(const gsv_owner *owner, size_t size)
{
    if (size <= HUGE_PAGE || !owner->earlier_peak || load_relaxed(&owner->total) >= keep_of(owner))
        return size;
    size_t step = max_of(power_floor(keep_of(owner) / 8), HUGE_PAGE);

    return min_of(size, max_of(step, smallest_block(&owner->rules)));
}

static OUT_OF_LINE gsv_spec plan_whole_block(gsv_owner *owner, const gsv_need *need, size_t room)
{
    const gsv_rules *rules = &owner->rules;
    gsv_spec spec = {.kind = kind_for(rules)};
    size_t largest = largest_block(rules, room);

    spec.size = min_of(max_of(boosted(rules, need->grown), smallest_block(rules)), largest);
    spec.most = spec.size;
    spec.size = within_keep(owner, spec.size);
    size_t rest = need->for_one_user ? 0 : min_of(rest_of_cycle(owner), largest);

    /* Not the first block, so that a small cycle after large ones stays small. */
    if (need->has_current && need->size <= LARGE && !(rules->mode & RECYCLE))
        spec.size = max_of(spec.size, rest);
    if (need->size <= SMALL_PAGE) {
        /* Small objects fill their pages. A first block may never get far, though. */
        spec.huge_if_filled = true;
        if (min_of(spec.size, need->grown) >= HUGE_PAGE)
            spec.kind |= MAPPED_ALONE;
    } else if (need->as_current) {
        /* Leaves room for the same again, whatever part of this one is kept. */
        spec.size = max_of(spec.size, whole_blocks(2 * need->size));
    } else if (packs_badly(owner, need, room) || need->to_be_freed) {
        spec.size = 0;
    } else if (need->size > LARGE) {
        spec.size = max_of(spec.size, min_of(size_for_large(owner, need, rest), largest));
    }
    if (spec.size < need->size)
        spec.size = 0;
    return spec;
}

gsv_spec gsv_plan_block(gsv_owner *owner, const gsv_need *need)
{
    const gsv_rules *rules = &owner->rules;
    size_t room = allowed_room(owner),
           size = rules->small_steps ? small_step(rules, need, room) : 0;

    if (!size)
        return plan_whole_block(owner, need, room);
    return (gsv_spec){.size = size,
                      .kind = kind_for(rules),
                      .from_malloc = rules->small_start && owner->type != SHARED_ARENA};
}

/* A pool's limit counts the blocks of racers that will lose, so near it they must be small. */
size_t gsv_racers_block(const gsv_owner *owner, size_t least)
{
    size_t room = pools_room(owner->rules.pool), smallest = smallest_block(&owner->rules);
    size_t granule = pool_granule(owner->rules.pool);

    if (room / MANY_RACERS >= GSV_BLOCK_SIZE || room >= tree_room(owner))
        return max_of(smallest, round_up(least, GSV_BLOCK_SIZE - 1));
    return round_up(max_of(power_floor(room / MANY_RACERS), STRETCH * least), granule - 1);
}

/* A size class makes the block likelier to be used again, but not at the price of the last room. */
gsv_spec gsv_plan_own_block(const gsv_owner *owner, size_t size)
{
    size_t rounded = round_to_class(size), left = excess(allowed_room(owner), size);

    return (gsv_spec){.size = rounded - size > left / 4 ? size : rounded,
                      .kind = kind_for(&owner->rules)};
}

/* A mapping of its own can grow without being copied. That costs a system call each time, so it is
 * for where a copy would be slow, or would not fit beside the original. */
gsv_spec gsv_plan_growing_block(const gsv_owner *owner, size_t size, size_t capacity)
{
    gsv_spec spec = gsv_plan_own_block(owner, capacity);
    size_t room = allowed_room(owner);

    if (size >= HUGE_PAGE / 2 || capacity > room / 8) {
        spec.kind |= MAPPED_ALONE;
        /* What an earlier object grew to is warm, and this one is likely to get there too. */
        spec.most = is_limited(room) ? 0 : 16 * spec.size;
    }
    return spec;
}
