/* Lanes: single-threaded arenas whose blocks are pieces of a shared arena. */
#include "arena.h"
#include "shared.h"

#define FIRST_BLOCK ((size_t)4096)
#define HEADER_MASK (alignof(gsv_block) - 1)

void gsv_arena_attach(gsv_arena *lane, gsv_shared *shared)
{
    add_relaxed(&shared->holders, ONE_LANE + 1);
    gsv_seat seat = gsv_shared_join(shared, thread_index());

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

static gsv_block *take_spare(gsv_arena *lane, gsv_block **link, size_t need)
{
    while (*link && (*link)->size < need)
        link = &(*link)->older;

    gsv_block *block = *link;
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
    gsv_block *block = take_spare(lane, &lane->spares[!ordinary], need.size);
    size_t wanted = wanted_size(lane, need.size, ordinary);

    /* A shared arena gives an oversize request only the least that it asks for. Without room to
     * spare, each large reservation would take another block. */
    if (!block && need.as_current)
        block = take_piece(lane, 2 * need.size, wanted, why);
    if (!block)
        block = take_piece(lane, need.size, wanted, why);
    /* Near a limit, a spare of the other kind is better than a refusal. */
    if (!block)
        block = take_spare(lane, &lane->spares[ordinary], need.size);
    if (block)
        link_block(block, lane->newest, ordinary);
    return block;
}
