/* Lanes: single-threaded arenas whose blocks are pieces of a shared arena. */
#include "arena.h"
#include "shared.h"

#define FIRST_BLOCK ((size_t)4096)
/* Spares are in the order of their last use, so the one that fits is near the top or nowhere. */
#define SPARES_TRIED 8
#define HEADER_MASK (alignof(gsv_block) - 1)

void gsv_arena_attach(gsv_arena *lane, gsv_shared *shared)
{
    add_relaxed(&shared->holders, ONE_LANE + 1);
    gsv_seat seat = gsv_shared_join(shared);

    lane->mask = shared->mask;
    lane->stripe = (unsigned char)seat.stripe;
    lane->rules = shared->rules;
    lane->rules.limit = NO_LIMIT;
    lane->rules.starts_in_slot = false;
    lane->rules.min_size = max_size(FIRST_BLOCK, seat.head_start);
    start_arena(lane);
    lane->shared = shared;
}

void gsv_lane_detach(gsv_arena *lane)
{
    gsv_shared *shared = lane->shared;
    gsv_stats stats = gsv_arena_stats(lane);

    add_relaxed(&shared->wasted, stats.held - stats.used);
    mark_destroyed(lane);
    gsv_shared_drop(shared, ONE_LANE + 1);
}

/* The first of `tries` spares that is large enough. */
static gsv_block *take_spare(gsv_arena *lane, gsv_block **link, size_t need, size_t tries)
{
    while (*link && (*link)->size < need && --tries)
        link = &(*link)->older;

    gsv_block *block = tries ? *link : NULL;
    if (block) {
        *link = block->older;
        lane->spare_size -= block->size;
    }
    return block;
}

/* A block of `need` to `wanted` bytes. */
static gsv_block *take_piece(gsv_arena *lane, size_t need, size_t wanted, gsv_failure *why)
{
    size_t mask = lane->mask;
    size_t least = round_up(need + (HEADER_MASK & ~mask), mask);
    size_t room = (lane->rules.limit - gsv_arena_total_size(lane)) & ~mask;

    *why = GSV_ARENA_LIMIT;
    if (least > room)
        return NULL;
    size_t most = min_size(max_size(least, wanted & ~mask), room);
    gsv_span span = gsv_shared_reserve(lane->shared, lane->stripe, least, most, why);
    if (!span.start)
        return NULL;

    char *start = align_up(span.start, HEADER_MASK);
    gsv_block *block = (gsv_block *)(void *)start;
    if (lane->rules.red_zone)
        gsv_watch_reveal(block, sizeof *block);
    *block = (gsv_block){.size = span.size - (size_t)(start - span.start), .borrowed = true};
    return block;
}

/* Ordinary blocks grow by half of what the lane has, up to the size of a thread's range, and
 * stretch to several times the request, so that little is abandoned at their ends. Oversize ones
 * are rounded up by a few percent, so that requests that creep upwards can reuse them. */
static size_t wanted_size(const gsv_arena *lane, size_t need, bool ordinary)
{
    size_t grown = lane->rules.min_size + chain_grown(lane->newest) / 2;

    if (!ordinary)
        return round_up(need, SIZE_MAX >> __builtin_clzll(need) >> 4);
    return max_size(min_size(max_size(grown, 4 * need), MAX_RANGE), 2 * need);
}

gsv_block *gsv_lane_obtain(gsv_arena *lane, gsv_need need, gsv_failure *why)
{
    bool ordinary = need.size <= MAX_RANGE / 4 || need.as_current;
    gsv_block *block = take_spare(lane, &lane->spares[!ordinary], need.size, SPARES_TRIED);
    size_t wanted = wanted_size(lane, need.size, ordinary);

    /* A shared arena gives an oversize request only the least that it asks for. So a reservation,
     * or a request that has outgrown the spares, first insists on its room to spare. */
    if (!block && (need.as_current || (!ordinary && lane->spares[1])))
        block = take_piece(lane, ordinary ? 2 * need.size : wanted, wanted, why);
    if (!block)
        block = take_piece(lane, need.size, wanted, why);
    /* Near a limit, any spare is better than a refusal. */
    for (size_t kind = 0; kind < 2 && !block; kind++)
        block = take_spare(lane, &lane->spares[kind], need.size, SIZE_MAX);
    if (block)
        link_block(block, lane->newest, ordinary);
    return block;
}
