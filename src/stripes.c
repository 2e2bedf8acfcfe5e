/* Who works where in a shared arena: how many stripes a block has, which is a thread's own, and
 * what head start it gets. All of this is advice. Any outcome is correct; a good one is faster. */
#include "shared.h"

#include "pool.h"

/* A stripe holds at least this many of the request that its block was made for. */
#define MIN_REQUESTS 8

/* `joined` counts threads and lanes in its upper half. In its lower half each sets the bit of its
 * thread's index. */
#define THREAD_BITS 32
#define ONE_JOINED ((uint64_t)1 << THREAD_BITS)

static size_t count_threads(uint64_t joined)
{
    size_t count = 0;

    for (uint32_t bits = (uint32_t)joined; bits; bits &= bits - 1)
        count++;
    return count;
}

gsv_seat gsv_shared_join(gsv_shared *shared, size_t thread)
{
    uint64_t bit = (uint64_t)1 << thread % THREAD_BITS;
    uint64_t before = load_relaxed(&shared->joined);

    /* A retry means that another thread joined. The count only grows, so there is no ABA. */
    while (!cas_relaxed(&shared->joined, &before, (before | bit) + ONE_JOINED)) {
    }

    /* A regular's rank among the regulars is the same in every cycle; a newcomer goes last. */
    uint64_t ahead =
        shared->regulars & bit ? shared->regulars & (bit - 1) : (shared->regulars | before) & ~bit;
    bool expected = before / ONE_JOINED < shared->regulars / ONE_JOINED;
    return (gsv_seat){count_threads(ahead), expected ? shared->head_start : 0};
}

/* The head starts add up to a quarter of the last cycle: its half of the bound on waste (I8). */
void gsv_shared_reseat(gsv_shared *shared, size_t used)
{
    shared->regulars = load_relaxed(&shared->joined);
    shared->head_start =
        shared->regulars >= ONE_JOINED ? used / 4 / (shared->regulars / ONE_JOINED) : 0;
    store_relaxed(&shared->joined, 0);
}

static size_t count_stripes(const gsv_shared *shared, const gsv_block *block, size_t least)
{
    size_t threads = count_threads(shared->regulars | load_relaxed(&shared->joined));
    size_t smallest = MIN_REQUESTS * max_size(least, shared->mask);
    size_t count = 1;

    /* Under a limit, the last of the room must be in one piece. */
    if (threads < 2 || !is_ordinary(block) || shared->rules.limit != NO_LIMIT ||
        is_limited(shared->rules.pool))
        return 1;
    while (count < threads && 2 * count <= most_stripes(block->size) &&
           2 * count * smallest < block->size)
        count *= 2;
    return count;
}

void gsv_stripes_cut(const gsv_shared *shared, gsv_shared_block *block, size_t header, size_t least)
{
    size_t count = count_stripes(shared, &block->header, least);
    size_t mask = count > 1 ? shared->mask | (CACHE_LINE - 1) : shared->mask;

    if (shared->rules.red_zone)
        gsv_watch_reveal(&block->header + 1, SHARED_HEADER(count) - sizeof block->header);
    block->header.fill = max_size(header, SHARED_HEADER(count));
    block->start = first_offset(&block->header, block->header.fill, mask);
    block->stripe_size = (block->header.size - block->start) >> __builtin_ctzll(count) & ~mask;
    block->stripe_count = count;
    store_relaxed(&block->open, 0);
    for (size_t stripe = 0; stripe < count; stripe++)
        store_relaxed(&block->stripes[stripe].cursor, 0);
}

void gsv_stripes_scrub(const gsv_rules *rules, gsv_shared_block *block)
{
    for (size_t stripe = 0; stripe < block->stripe_count; stripe++) {
        char *start = stripe_start(block, stripe);

        scrub(rules, start, start + stripe_fill(block, stripe));
    }
}
