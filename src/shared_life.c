/* A shared arena's creation, references, reset and statistics. */
#include "shared.h"

#include "cleanup.h"
#include "options.h"

#include <string.h>

/* How many cache lines an arena may be shifted by. With them all, it and a few hundred bytes of
 * objects still fit in one page. */
#define COLOURS 11

/* Compilers turn a memset of a few KiB into `rep stos`, which takes three times as long as the C
 * library does. They cannot once the size is hidden from them. */
static void clear_memory(void *memory, size_t size)
{
    __asm__("" : "+r"(size));
    memset(memory, 0, size);
}

/* Blocks are page-aligned, so at one offset in each, hundreds of arenas would all compete for the
 * same few sets of the cache. */
static gsv_shared *place_in(gsv_block *first)
{
    size_t colour = (uintptr_t)first / GSV_BLOCK_SIZE % COLOURS;

    return (gsv_shared *)(void *)((char *)first + SHARED_HEADER(most_stripes(first->size)) +
                                  colour * CACHE_LINE);
}

static void start_cycle(gsv_shared *shared)
{
    gsv_block *first = shared->first;
    size_t header = (size_t)(align_up(shared + 1, CACHE_LINE - 1) - (char *)first);

    gsv_stripes_cut(shared, as_shared(first), header, 0);
    store_relaxed(&shared->newest, first);
    store_relaxed(&shared->failure, GSV_OK);
    store_relaxed(&shared->wasted, 0);
    shared->headroom = NULL;
}

gsv_shared *gsv_shared_create(const gsv_options *options)
{
    if (unlikely(options && gsv_shared_options_error(options)))
        return fail_with(GSV_INVALID);

    gsv_rules rules;
    size_t mask = make_rules(&rules, or_defaults(options), red_zone());
    gsv_failure why;
    gsv_block *first = take_first_block(&rules);
    if (!first &&
        !(first = gsv_block_obtain(&rules, NULL, (gsv_need){.size = GSV_BLOCK_SIZE}, &why)))
        return fail_with(why);
    hold_pool(rules.pool);

    gsv_shared *shared = place_in(first);
    if (rules.red_zone)
        gsv_watch_reveal(shared, sizeof *shared);
    clear_memory(shared->head.ranges, sizeof shared->head.ranges);
    clear_memory(&shared->more_ranges, sizeof *shared - offsetof(gsv_shared, more_ranges));
    shared->head.generation = NULL;
    shared->mask = mask;
    shared->first = first;
    shared->plain = !rules.red_zone && !NEEDS_ECHO;
    shared->rules = rules;
    atomic_init(&shared->holders, 1);
    atomic_init(&shared->os_calls, first->fresh);
    start_cycle(shared);
    return shared;
}

static void scrub_stripes(const gsv_rules *rules, gsv_block *block)
{
    if (unlikely(rules->secret || rules->red_zone))
        gsv_stripes_scrub(rules, as_shared(block));
}

/* Gives back every block that is newer than `last_kept`. `rules` must not be inside one. */
static void release_down_to(const gsv_rules *rules, gsv_block *block, const gsv_block *last_kept)
{
    tick_pool(rules->pool);
    for (gsv_block *older; block != last_kept; block = older) {
        older = block->older; // NOLINT(clang-analyzer-core.NullDereference): it is in the chain
        scrub_stripes(rules, block);
        /* Installs look only on the shelves, so only a first block goes to this thread's slot. */
        if (older)
            gsv_block_release(rules, block, true);
        else
            release_block(rules, block);
    }
}

gsv_shared *gsv_shared_ref(gsv_shared *shared)
{
    add_relaxed(&shared->holders, 1);
    return shared;
}

static uint64_t load_holders(gsv_shared *shared)
{
    /* Acquire: pairs with the release in gsv_shared_drop, by which the others left. */
    return atomic_load_explicit(&shared->holders, memory_order_acquire);
}

void gsv_shared_drop(gsv_shared *shared, uint64_t count)
{
    echo_release(&shared->holders);
    /* Release and acquire pair with each other here, and the release with the acquire in
     * load_holders: whoever frees the memory has seen every other holder's last use of it. A sole
     * holder has nobody to tell. */
    if (load_holders(shared) != count &&
        atomic_fetch_sub_explicit(&shared->holders, count, memory_order_acq_rel) != count)
        return;
    echo_acquire(&shared->holders);

    store_relaxed(&shared->holders, 1); /* so that a cleanup can take a reference and drop it */
    run_shared_cleanups(shared);

    gsv_rules rules = shared->rules;
    release_down_to(&rules, load_relaxed(&shared->newest), NULL);
    drop_pool(rules.pool);
}

void gsv_shared_unref(gsv_shared *shared)
{
    if (shared)
        gsv_shared_drop(shared, 1);
}

int gsv_shared_reset(gsv_shared *shared)
{
    if (load_holders(shared) >= ONE_LANE)
        return EBUSY;
    echo_acquire(&shared->holders);
    run_shared_cleanups(shared);

    gsv_stats stats = gsv_shared_stats(shared);
    shared->peak = stats.peak;
    gsv_shared_reseat(shared, stats.used);

    gsv_block *first = shared->first;
    gsv_ranges_clear(shared);
    release_down_to(&shared->rules, load_relaxed(&shared->newest), first);
    scrub_stripes(&shared->rules, first);
    start_cycle(shared);
    return 0;
}

size_t gsv_shared_total_size(const gsv_shared *shared)
{
    return newest_block(shared)->total;
}

gsv_failure gsv_shared_failure(const gsv_shared *shared)
{
    return (gsv_failure)load_relaxed(&shared->failure);
}

bool gsv_shared_owns(const gsv_shared *shared, const void *pointer)
{
    return gsv_block_chain_owns(newest_block(shared), pointer);
}

gsv_stats gsv_shared_stats(const gsv_shared *shared)
{
    gsv_range_totals ranges = gsv_ranges_total(shared);
    size_t lost = load_relaxed(&shared->wasted) + ranges.bookkeeping;
    gsv_block *newest = newest_block(shared);
    gsv_stats stats = {
        .held = newest->total,
        .peak = max_size(shared->peak, newest->total),
        .os_calls = load_relaxed(&shared->os_calls),
    };
    size_t claimed = 0;

    for (gsv_block *header = newest; header; header = header->older) {
        const gsv_shared_block *block = as_shared(header);
        size_t fill = 0;

        for (size_t stripe = 0; stripe < block->stripe_count; stripe++)
            fill += stripe_fill(block, stripe);
        claimed += fill;
        if (header == newest->current)
            stats.available = block->stripe_count * block->stripe_size - fill;
        stats.blocks++;
    }

    /* Read at different moments, so each part is clamped to what the others leave. */
    size_t unused = min_size(ranges.unused, claimed);
    size_t abandoned = min_size(ranges.abandoned, claimed - unused);
    stats.slack = unused + abandoned;
    stats.used = excess(claimed - stats.slack, lost);
    stats.available += unused;
    stats.wasted = stats.held - stats.used - stats.available;
    return stats;
}
