/* A shared arena's creation, its reset and its end, and its statistics. */
#include "../os/heap.h"
#include "../pool/record.h"
#include "ranges.h"

static_assert(sizeof(gsv_shared) <= RECORD_SIZE, "it fits a record");
static_assert(offsetof(gsv_shared, owner) % 16 == 0, "for the CAS of two words");

/* The creator's first range. It ends within the first page, so an arena that stays small touches no
 * other, whoever allocates. */
constexpr size_t CREATORS_RANGE = 3 * 1024;

/* What a small start holds. With the arena itself, it is under 1.25 KiB. */
constexpr size_t DEFAULT_START = 512;

/* Opens a cycle's first block, and claims up to `most` bytes of it. */
static ALWAYS_INLINE gsv_span init_chain(gsv_shared *shared, gsv_shared_block *first, size_t mask,
                                         size_t most)
{
    reveal_header(shared, first);
    gsv_span span = open_block(first, mask, most);
    first->header.older = &shared->base.header;
    first->current = first;
    first->grown = first->header.size;
    first->before = 0;
    store_relaxed(&shared->owner.newest, &first->header);
    return span;
}

/* Makes `base` a block of `size` bytes beyond its header. */
static OUT_OF_LINE gsv_failure init_in_start(gsv_shared *shared, size_t size)
{
    gsv_shared_block *base = &shared->base;

    base->header.size = sizeof *base + size;
    store_relaxed(&shared->owner.total, base->header.size);
    if (!adopt_start(&shared->owner, &base->header))
        return GSV_POOL_LIMIT;
    open_block(base, shared->mask, 0);
    hide(&shared->owner.rules, base + 1, size);
    store_relaxed(&shared->owner.newest, &base->header);
    init_ranges(shared, empty_span(shared->mask), shared->mask);
    return GSV_OK;
}

static ALWAYS_INLINE gsv_failure init_in_block(gsv_shared *shared, size_t row, size_t mask)
{
    gsv_owner *owner = &shared->owner;
    gsv_block *first = take_usual_block(owner, row, sizeof(gsv_shared_block));

    if (unlikely(!first)) {
        gsv_need need = {.size = sizeof(gsv_shared_block)};
        gsv_spec spec = gsv_plan_block(owner, &need);
        gsv_failure why;

        if (!(first = gsv_block_obtain(owner, &spec, need.size, &why)))
            return why;
    }
    store_relaxed(&owner->total, first->size);
    gsv_span creators = init_chain(shared, as_shared(first), mask, CREATORS_RANGE & ~mask);
    if (!init_ranges(shared, creators, mask))
        store_relaxed(&as_shared(first)->cursor, 0);
    return GSV_OK;
}

static ALWAYS_INLINE void free_record(gsv_shared *shared, gsv_pool *pool, size_t row)
{
    if (unlikely(shared->is_from_malloc))
        heap_free(shared);
    else
        give_record(pool->root, row, shared);
}

/* `last` is its only block, or NULL. */
static ALWAYS_INLINE void free_arena(gsv_shared *shared, gsv_block *last)
{
    gsv_pool *pool = shared->owner.rules.pool, *held = held_pool(&shared->owner);
    size_t row = own_row(pool);
    bool is_carried =
        likely(last) && unlikely(can_carry_record(last, row)) && !shared->is_from_malloc;

    if (likely(last))
        let_go_of_block(&shared->owner, row, last);
    mark_dead(&shared->owner);
    if (unlikely(is_carried))
        load_record(last, shared);
    if (likely(last))
        give_block(pool, row, last); /* first, as this is what opens a front */
    if (likely(!is_carried))
        free_record(shared, pool, row);
    pool_unref(held);
}

/* What a small start is to hold, for options that may not be valid. */
static size_t small_start_size(const gsv_options *options)
{
    size_t room = options->limit ? excess(options->limit, sizeof(gsv_shared_block)) : NO_LIMIT;

    return room < GSV_BLOCK_SIZE || !draw_fresh_start(OR_DEFAULT(options->pool))
               ? min_of(round_up(wanted_start(options, DEFAULT_START), DEFAULT_MASK), room)
               : 0;
}

gsv_shared *gsv_shared_create(const gsv_options *options)
{
    gsv_pool *pool = OR_DEFAULT(options ? options->pool : nullptr);
    bool small = unlikely(options && options->small_start);
    size_t start = small ? small_start_size(options) : 0, mask = DEFAULT_MASK;
    size_t row = own_row(pool);
    bool from_malloc = false;
    gsv_shared *shared = small ? nullptr : reuse_record(pool->root, row);

    if (unlikely(!shared)) {
        from_malloc = small || pool->settings->malloc_only;
        shared = from_malloc ? heap_alloc(sizeof *shared + start) : gsv_record_create(pool->root);
        if (!shared)
            return fail_with(gsv_shared_options_error(options) ? GSV_INVALID : GSV_NO_MEMORY);
    }
    CLEAR_FIELDS(shared, gsv_shared, head.table, most_users);
    shared->is_from_malloc = from_malloc;
    shared->owner.rules = *default_rules();
    if (unlikely(take_options(&shared->owner.rules, &mask, options, SHARED_ARENA))) {
        mark_dead(&shared->owner);
        free_record(shared, pool, row);
        return fail_with(GSV_INVALID);
    }
    init_owner(&shared->owner, SHARED_ARENA, options);
    CLEAR_FIELDS(shared, gsv_shared, serial, base);
    shared->base.header.origin = EMBEDDED;
    shared->base.current = &shared->base;
    shared->mask = mask;
    atomic_init(&shared->holders, 1);

    gsv_failure why = small ? init_in_start(shared, start) : init_in_block(shared, row, mask);
    if (unlikely(why != GSV_OK)) {
        count_refusal(&shared->owner.rules, why);
        free_arena(shared, nullptr);
        return fail_with(why);
    }
    shared->owner.concurrent = true;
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

    for (const gsv_block *block = &load_newest(shared)->header; block; block = block->older)
        sum += block->origin == PIECE ? 0 : block->size;
    for (const gsv_entry *entry = newest_entry(shared); entry; entry = entry->older)
        sum += entry->block && load_relaxed(&entry->capacity) ? entry->block->size : 0;
    return sum;
}

static inline void scrub_claimed(const gsv_shared *shared, const gsv_shared_block *block)
{
    if (unlikely(shared->owner.rules.mode) && block->start)
        scrub(&shared->owner.rules, block->start, block->start + bytes_claimed(block));
}

/* Gives back the blocks but for the oldest, which it returns if there is one. */
static ALWAYS_INLINE gsv_block *release_later_blocks(gsv_shared *shared)
{
    gsv_owner *owner = &shared->owner;
    gsv_block *base = &shared->base.header, *oldest = nullptr;

    INVARIANT(I4, sum_of_blocks(shared) == load_relaxed(&owner->total));
    owner->concurrent = false;
    tick_pool(owner->rules.pool);
    for (gsv_entry *entry = load_relaxed(&shared->entries); unlikely(entry); entry = entry->older)
        if (entry->block && load_relaxed(&entry->capacity))
            gsv_block_release(owner, entry->block, false);
    /* Newest first, so a piece's header is read before the block around it is scrubbed. */
    for (gsv_block *block = load_relaxed(&owner->newest), *older; block != base; block = older) {
        older = block->older;
        scrub_claimed(shared, as_shared(block));
        if (unlikely(is_borrowed(block)))
            continue;
        if (likely(older == base))
            oldest = block;
        else
            gsv_block_release(owner, block, false);
    }
    scrub_claimed(shared, &shared->base);
    return oldest;
}

void gsv_shared_next_cycle(gsv_shared *shared)
{
    gsv_shared_block *base = &shared->base;
    size_t used = gsv_shared_used(shared), peak = load_relaxed(&shared->owner.total);

    gsv_ranges_next_cycle(shared, used);
    gsv_block *kept = release_later_blocks(shared);
    if (kept && (base->header.size || !decide_to_keep(&shared->owner.rules, kept))) {
        release_block(&shared->owner, kept, false);
        kept = nullptr;
    }
    store_relaxed(&shared->owner.total, kept ? kept->size : base->header.size);
    end_cycle(&shared->owner, used, peak);

    CLEAR_FIELDS(shared, gsv_shared, index, elected);
    reopen_block(base, base->capacity, 0);
    if (kept)
        init_chain(shared, as_shared(kept), shared->mask, 0);
    else
        store_relaxed(&shared->owner.newest, &base->header);
    shared->owner.concurrent = true;
}

void gsv_shared_free(gsv_shared *shared)
{
    gsv_block *oldest = release_later_blocks(shared);

    if (unlikely(shared->base.header.size))
        disown_start(&shared->owner, &shared->base.header);
    free_arena(shared, oldest);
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
    const gsv_shared_block *current = load_newest(shared)->current;

    return at_least_zero(current->before +
                         min_of(load_relaxed(&current->cursor), current->capacity) +
                         load_relaxed(&shared->owner.used));
}

gsv_failure gsv_shared_failure(const gsv_shared *shared)
{
    return (gsv_failure)load_relaxed(&shared->owner.failure);
}

bool gsv_shared_owns(const gsv_shared *shared, const void *pointer)
{
    for (const gsv_block *block = &load_newest(shared)->header; block; block = block->older)
        if (block_holds(block, pointer))
            return true;
    for (const gsv_entry *entry = newest_entry(shared); entry; entry = entry->older)
        if ((uintptr_t)pointer - (uintptr_t)entry->object < load_relaxed(&entry->capacity))
            return true;
    return false;
}

gsv_stats gsv_shared_stats(const gsv_shared *shared)
{
    gsv_stats ranges = {};
    gsv_ranges_count(shared, &ranges);
    size_t used = excess(gsv_shared_used(shared), ranges.available), available = ranges.available;
    gsv_shared_block *newest = load_newest(shared);
    size_t blocks = 0;

    for (gsv_block *header = &newest->header; header; header = header->older) {
        const gsv_shared_block *block = as_shared(header);

        if (block == newest->current || block->is_a_users)
            available += block->capacity - bytes_claimed(block);
        blocks += header->size && header->origin != PIECE;
    }
    /* Not by entry->block, which the object's thread may be changing. */
    for (const gsv_entry *entry = newest_entry(shared); entry; entry = entry->older)
        blocks += load_relaxed(&entry->capacity) && !precedes_object(entry, shared->mask);
    gsv_stats stats = gsv_owner_stats(&shared->owner, used, available);
    stats.blocks = blocks;
    stats.slack = min_of(ranges.slack, stats.held - stats.used);
    return stats;
}
