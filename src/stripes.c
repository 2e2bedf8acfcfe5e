/* Who works where in a shared arena: how many stripes a block has, where a thread begins, and
 * what head start it gets. All of this is advice. Any outcome is correct; a good one is faster. */
#include "shared.h"

#include "os.h"
#include "pool.h"

/* A stripe holds at least this many of the request that its block was made for. */
#define MIN_REQUESTS 8

/* Stripes belong to places: to CPUs, whose caches are what they keep warm, or to thread indices
 * where the CPU is not known. `joined` counts threads and lanes in its upper half, and each sets
 * the bit of its place in the lower half. */
#define PLACE_BITS 32
#define ONE_JOINED ((uint64_t)1 << PLACE_BITS)

static size_t count_places(uint64_t joined)
{
    size_t count = 0;

    for (uint32_t bits = (uint32_t)joined; bits; bits &= bits - 1)
        count++;
    return count;
}

/* A place should get the same stripe as the last time that it met these blocks. A regular's is its
 * rank among the regulars. A newcomer may have met them in another arena, so it goes by its number,
 * and moves on only if that of a place already here would give the same. */
static size_t choose_stripe(uint32_t regulars, uint32_t others, size_t place)
{
    uint32_t bit = 1U << place;

    if (regulars & bit)
        return count_places(regulars & (bit - 1));
    if (regulars)
        return count_places(regulars | others);
    if (!others)
        return place;

    size_t places = count_places(others) + 1, count = 1;
    while (count < places && count < MAX_STRIPES)
        count *= 2;
    uint32_t every_count = UINT32_MAX / ((1U << count) - 1); /* bits 0, count, 2 * count... */
    while (places <= count && others & every_count << (place & (count - 1)))
        place++;
    return place;
}

gsv_seat gsv_shared_join(gsv_shared *shared)
{
    int cpu = gsv_os_cpu();
    size_t place = (cpu >= 0 ? (size_t)cpu : thread_index()) % PLACE_BITS;
    uint64_t bit = (uint64_t)1 << place;
    uint64_t before = load_relaxed(&shared->joined);

    /* A retry means that another thread joined. The count only grows, so there is no ABA. */
    while (!cas_relaxed(&shared->joined, &before, (before | bit) + ONE_JOINED)) {
    }

    size_t stripe = choose_stripe((uint32_t)shared->regulars, (uint32_t)(before & ~bit), place);
    bool expected = before / ONE_JOINED < shared->regulars / ONE_JOINED;
    return (gsv_seat){stripe, expected ? shared->head_start : 0};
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
    size_t places = count_places(shared->regulars | load_relaxed(&shared->joined));
    size_t smallest = MIN_REQUESTS * max_size(least, shared->mask);
    size_t count = 1;

    /* Under a limit, the last of the room must be in one piece. */
    if (places < 2 || !is_ordinary(block) || shared->rules.limit != NO_LIMIT ||
        is_limited(shared->rules.pool))
        return 1;
    while (count < places && 2 * count <= most_stripes(block->size) &&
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
