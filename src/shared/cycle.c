/* A shared arena's creation, its reset and its end, and its statistics. */
#include "../os/heap.h"
#include "../pool/record.h"
#include "shared.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(gsv_shared) <= RECORD_SIZE, "it fits a record");
_Static_assert(offsetof(gsv_shared, owner) % 16 == 0, "for the CAS of two words");
_Static_assert(offsetof(gsv_shared, base) % CACHE_LINE == 0, "its lines are apart");

/* A failed add closes its block, and no request up to this size can leave much behind. */
#define SMALL_REQUEST 1024

/* The creator's first range. It ends within the first page, so an arena that stays small touches no
 * other, whoever allocates. */
#define CREATORS_RANGE ((size_t)3 * 1024)

/* What a small start holds. With the arena itself, it is under 1.25 KiB. */
#define DEFAULT_START 512

static ALWAYS_INLINE void start_cycle(gsv_shared *shared, gsv_shared_block *first)
{
    gsv_shared_block *base = &shared->base;
    /* ThreadSanitizer has to be told of the CAS behind the block too. */
    uint32_t add_up_to = shared->owner.rules.mode & WATCHED || __tsan_acquire ? 0 : SMALL_REQUEST;

    /* Other threads' caches hold these lines, and a store would take them away. */
    if (load_relaxed(&shared->add_up_to) != add_up_to)
        store_relaxed(&shared->add_up_to, add_up_to);
    if (shared->index || load_relaxed(&shared->spare_entry) || load_relaxed(&shared->elected)) {
        shared->index = NULL;
        store_relaxed(&shared->entries, NULL);
        store_relaxed(&shared->spare_entry, NULL);
        store_relaxed(&shared->elected, 0);
    }
    if (load_relaxed(&base->cursor) || load_relaxed(&base->least_refused) != SIZE_MAX)
        reopen_block(base);
    if (first) {
        open_block(shared, first);
        link_after(first, base, false, true);
    }
    store_relaxed(&shared->owner.newest, first ? &first->header : &base->header);
}

static void give_first_range(const gsv_shared *shared, gsv_thread_range *own,
                             gsv_shared_block *first)
{
    own->taken = min_size(CREATORS_RANGE & ~shared->mask, first->capacity);
    own->range.next = first->start;
    own->range.end = first->start + own->taken;
    store_relaxed(&first->cursor, own->taken);
}

/* Makes `base` a block of `size` bytes beyond its header. */
static OUT_OF_LINE gsv_failure start_small(gsv_shared *shared, size_t size)
{
    gsv_shared_block *base = &shared->base;

    base->header.size = sizeof *base + size;
    if (!adopt_start(&shared->owner.rules, &base->header))
        return GSV_POOL_LIMIT;
    store_relaxed(&shared->owner.total, base->header.size);
    open_block(shared, base);
    if (shared->owner.rules.mode & WATCHED)
        gsv_watch_hide(base + 1, size);
    start_cycle(shared, NULL);
    gsv_ranges_start(shared);
    return GSV_OK;
}

static ALWAYS_INLINE gsv_failure start_in_block(gsv_shared *shared)
{
    gsv_owner *owner = &shared->owner;
    gsv_block *first = take_usual_block(owner);

    if (unlikely(!first)) {
        gsv_need need = {.size = sizeof(gsv_shared_block)};
        gsv_failure why;

        if (!(first = gsv_block_obtain(owner, gsv_plan_block(owner, &need), need.size, &why)))
            return why;
        set_first(owner->rules.pool, first, true);
    }
    store_relaxed(&owner->total, first->size);
    start_cycle(shared, as_shared(first));

    gsv_thread_range *own = gsv_ranges_start(shared);
    if (likely(own))
        give_first_range(shared, own, as_shared(first));
    return GSV_OK;
}

static ALWAYS_INLINE void free_record(gsv_shared *shared)
{
    gsv_pool *origin = shared->owner.rules.pool->origin;

    mark_dead(&shared->owner);
    if (unlikely(shared->from_malloc))
        free(shared);
    else
        give_record(origin, shared);
}

/* What a small start is to hold, for options that may not be valid. */
static size_t small_start_size(const gsv_options *options)
{
    size_t holds =
        options->start_size ? min_size(options->start_size, GSV_BLOCK_SIZE) : DEFAULT_START;
    size_t room = options->limit ? excess(options->limit, sizeof(gsv_shared_block)) : NO_LIMIT;

    return room < GSV_BLOCK_SIZE || !draw_fresh_start(OR_DEFAULT(options->pool))
               ? min_size(round_up(holds, DEFAULT_MASK), room)
               : 0;
}

gsv_shared *gsv_shared_create(const gsv_options *options)
{
    gsv_pool *origin = options && options->pool ? options->pool->origin : &gsv_the_default_pool;
    bool small = unlikely(options && options->small_start);
    size_t start = small ? small_start_size(options) : 0, mask = DEFAULT_MASK;
    gsv_shared *shared = small ? heap_alloc(sizeof *shared + start) : take_record(origin);

    if (unlikely(!shared))
        return fail_with(gsv_shared_options_error(options) ? GSV_INVALID : GSV_NO_MEMORY);
    clear_small(&shared->head.table,
                offsetof(gsv_shared, owner) - offsetof(gsv_shared, head.table));
    start_owner(&shared->owner, SHARED_ARENA, default_rules());
    clear_small(&shared->serial,
                offsetof(gsv_shared, base.rest_of_line) - offsetof(gsv_shared, serial));
    shared->owner.rules.pool = origin;
    shared->from_malloc = small;
    if (unlikely(!take_options(&shared->owner, &mask, options))) {
        free_record(shared);
        return fail_with(GSV_INVALID);
    }
    shared->mask = mask;
    atomic_init(&shared->holders, 1);
    shared->base.header.origin = EMBEDDED;
    shared->base.current = &shared->base;

    gsv_failure why = small ? start_small(shared, start) : start_in_block(shared);
    if (unlikely(why != GSV_OK)) {
        count_refusal(&shared->owner.rules, why);
        free_record(shared);
        return fail_with(why);
    }
    hold_pool(shared->owner.rules.pool);
    return shared;
}

static gsv_entry *newest_entry(const gsv_shared *shared)
{
    /* Acquire: pairs with the release in add_entry. */
    return atomic_load_explicit(&shared->entries, memory_order_acquire);
}

static size_t sum_of_blocks(const gsv_shared *shared)
{
    size_t sum = 0;

    for (const gsv_block *block = &newest_block(shared)->header; block; block = block->older)
        sum += block->origin == BORROWED ? 0 : block->size;
    for (const gsv_entry *entry = newest_entry(shared); entry; entry = entry->older)
        sum += entry->block && load_relaxed(&entry->capacity) ? entry->block->size : 0;
    return sum;
}

/* Gives back every block but the oldest, which it returns if `keep` is set and a reset keeps it. */
static ALWAYS_INLINE gsv_shared_block *release_blocks(gsv_shared *shared, bool keep)
{
    const gsv_rules *rules = &shared->owner.rules;
    gsv_block *block = load_relaxed(&shared->owner.newest), *base = &shared->base.header;
    gsv_shared_block *kept = NULL;

    INVARIANT(I1, sum_of_blocks(shared) == load_relaxed(&shared->owner.total));
    tick_pool(rules->pool);
    if (likely(block->older == base && !shared->index) && give_usual_block(&shared->owner, block))
        return NULL;
    for (gsv_entry *entry = load_relaxed(&shared->entries); entry; entry = entry->older)
        if (entry->block && load_relaxed(&entry->capacity))
            release_block(rules, entry->block);
    for (gsv_block *older; block; block = older) {
        char *start = as_shared(block)->start;

        older = block->older;
        if (unlikely(rules->mode) && start)
            scrub(rules, start, start + block_fill(as_shared(block)));
        if (keep && older == base && !base->size && is_kept(rules, block))
            kept = as_shared(block);
        else if (block->origin < EMBEDDED)
            release_block(rules, block);
    }
    return kept;
}

void gsv_shared_start_over(gsv_shared *shared)
{
    size_t used = gsv_shared_used(shared), total = load_relaxed(&shared->owner.total);

    gsv_ranges_start_over(shared, used);
    gsv_shared_block *kept = release_blocks(shared, true);
    end_cycle(&shared->owner, used, total, kept ? kept->header.size : shared->base.header.size);
    start_cycle(shared, kept);
}

void gsv_shared_free(gsv_shared *shared)
{
    gsv_pool *pool = shared->owner.rules.pool;

    release_blocks(shared, false);
    if (unlikely(shared->base.header.size))
        give_start(&shared->owner.rules, &shared->base.header);
    free_record(shared);
    drop_pool(pool);
}

int gsv_shared_set_limit(gsv_shared *shared, size_t limit)
{
    return gsv_owner_set_limit(&shared->owner, limit);
}

size_t gsv_shared_total_size(const gsv_shared *shared)
{
    return load_relaxed(&shared->owner.total);
}

size_t gsv_shared_used(const gsv_shared *shared)
{
    const gsv_shared_block *current = newest_block(shared)->current;
    size_t used = current->before + min_size(load_relaxed(&current->cursor), current->capacity) +
                  load_relaxed(&shared->owner.used);

    return used <= MAX_REQUEST ? used : 0; /* a correction may be seen before what it corrects */
}

gsv_failure gsv_shared_failure(const gsv_shared *shared)
{
    return (gsv_failure)load_relaxed(&shared->owner.failure);
}

bool gsv_shared_owns(const gsv_shared *shared, const void *pointer)
{
    for (const gsv_block *block = &newest_block(shared)->header; block; block = block->older)
        if (block_holds(block, pointer))
            return true;
    for (const gsv_entry *entry = newest_entry(shared); entry; entry = entry->older)
        if ((uintptr_t)pointer - (uintptr_t)entry->object < load_relaxed(&entry->capacity))
            return true;
    return false;
}

/* The parts are read at different moments, so each is clamped to what the others leave. */
gsv_stats gsv_shared_stats(const gsv_shared *shared)
{
    gsv_stats ranges = {0};
    gsv_ranges_count(shared, &ranges);
    size_t used = excess(gsv_shared_used(shared), ranges.available), available = ranges.available;
    gsv_shared_block *newest = newest_block(shared);
    gsv_stats stats = gsv_owner_stats(&shared->owner);

    for (gsv_block *header = &newest->header; header; header = header->older) {
        const gsv_shared_block *block = as_shared(header);

        if (block == newest->current || block->is_a_users)
            available += block->capacity - block_fill(block);
        stats.blocks += header->size && header->origin != BORROWED;
    }
    for (const gsv_entry *entry = newest_entry(shared); entry; entry = entry->older)
        stats.blocks += load_relaxed(&entry->capacity) && !precedes_object(entry, shared->mask);
    stats.used = min_size(used, stats.held);
    stats.available = min_size(available, stats.held - stats.used);
    stats.wasted = stats.held - stats.used - stats.available;
    stats.slack = min_size(ranges.slack, stats.held - stats.used);
    return stats;
}
