/* The ranges behind gsv_shared_alloc. A contended fetch-add costs dozens of allocations, so each
 * thread reserves more than it needs and bumps through that inline. How much more is bounded by
 * what it has used (I8).
 *
 * A thread's record lives in the arena, at the start of its first range, and is found by its
 * thread index. Only that thread writes it; the statistics read it, hence the atomic accesses. */
#include "shared.h"

#include <string.h>

/* What any thread may leave unused, on top of a fraction of what it used. */
#define FREE_ALLOWANCE 255

/* Larger requests would abandon too much of a range, and their fetch-add hardly shows. */
#define MAX_FROM_RANGE (MAX_RANGE / 4)

/* A remainder is given up if it is this small, or this small a part of the new range. */
#define SMALL_REMAINDER 512
#define REMAINDER_SHARE 8

#define PAGE_ENTRIES GSV_DETAIL_INLINE_THREADS

typedef struct record {
    gsv_detail_range range;
    gsv_seat seat;
    size_t reserved; /* everything that this thread took from the cursors, but this record */
    _Atomic size_t abandoned;
} record;

/* With room to put it on a cache line that no other thread's objects share. */
static size_t record_size(size_t mask)
{
    return round_up(sizeof(record), mask) + ((CACHE_LINE - 1) & ~mask);
}

static void set_left(record *own, size_t left)
{
    __atomic_store_n(&own->range.left, left, __ATOMIC_RELAXED);
}

/* The page of entries that holds a thread index, or NULL if it has not been made. */
static gsv_detail_range *const *find_page(const gsv_shared *shared, size_t index)
{
    if (likely(index < PAGE_ENTRIES))
        return shared->head.ranges;
    /* Acquire: pairs with the release in make_entry, so the page is seen zeroed. */
    return atomic_load_explicit(&shared->more_ranges[index / PAGE_ENTRIES - 1],
                                memory_order_acquire);
}

static record *find_record(const gsv_shared *shared, size_t index)
{
    gsv_detail_range *const *page = find_page(shared, index);

    /* Acquire: pairs with the release in start_record, for the statistics. */
    return page ? (record *)__atomic_load_n(&page[index % PAGE_ENTRIES], __ATOMIC_ACQUIRE) : NULL;
}

/* Where a thread's record is entered, or NULL if there is no memory for that. */
static gsv_detail_range **make_entry(gsv_shared *shared, size_t index)
{
    if (likely(index < PAGE_ENTRIES))
        return &shared->head.ranges[index];

    _Atomic(gsv_detail_range **) *link = &shared->more_ranges[index / PAGE_ENTRIES - 1];
    if (!find_page(shared, index)) {
        size_t size = sizeof shared->head.ranges;
        gsv_failure why;
        gsv_detail_range **page =
            gsv_shared_try_direct(shared, NO_STRIPE, size, sizeof(void *), &why);
        gsv_detail_range **none = NULL;

        if (!page)
            return NULL;
        add_relaxed(&shared->wasted, size);
        memset(page, 0, size);
        /* Release: pairs with the acquire in find_page. A loser uses the winner's page. */
        if (!atomic_compare_exchange_strong_explicit(link, &none, page, memory_order_release,
                                                     memory_order_relaxed))
            (void)find_page(shared, index);
    }
    return &load_relaxed(link)[index % PAGE_ENTRIES];
}

/* How much a thread that has used `used` bytes may leave unused. A cycle that follows another
 * draws half of its allowance from each, so that the sum over all threads stays under half of the
 * busier one. */
static size_t allowance(const gsv_shared *shared, size_t used, size_t head_start)
{
    return FREE_ALLOWANCE + (shared->head_start ? head_start + used / 4 : used / 2);
}

/* Hands out the first object of a new range. */
static void *begin_range(record *own, char *start, char *end, size_t size, size_t align)
{
    char *object = align_up(start, align - 1);

    own->range.end = end;
    set_left(own, (size_t)(end - object) - size);
    return object;
}

/* In the two functions below, `size` is rounded, and `padding` is the most that `align` may add.
 * Each returns NULL if the object should be allocated directly instead. */

static void *start_record(gsv_shared *shared, size_t index, size_t size, size_t align,
                          size_t padding)
{
    size_t mask = shared->mask;
    size_t header = record_size(mask);
    gsv_detail_range **entry = make_entry(shared, index);
    if (!entry || padding > FREE_ALLOWANCE)
        return NULL;

    gsv_seat seat = gsv_shared_join(shared);
    size_t extra = min_size(allowance(shared, size, seat.head_start), MAX_RANGE - size) & ~mask;
    gsv_failure why;
    gsv_span span = gsv_shared_reserve(shared, seat.stripe, header + size + padding,
                                       header + size + extra, &why);
    if (!span.start)
        return NULL;

    record *own = (record *)(void *)align_up(span.start, CACHE_LINE - 1);
    *own = (record){.range.rounding = ~mask, .seat = seat, .reserved = span.size - header};
    void *object = begin_range(own, span.start + header, span.start + span.size, size, align);
    /* Release: pairs with the acquire in find_record. */
    __atomic_store_n(entry, &own->range, __ATOMIC_RELEASE);
    return object;
}

static ALWAYS_INLINE void *refill(gsv_shared *shared, record *own, size_t size, size_t align,
                                  size_t padding)
{
    size_t remainder = own->range.left;
    size_t unused = load_relaxed(&own->abandoned) + remainder;
    size_t allowed = allowance(shared, own->reserved - unused + size, own->seat.head_start);
    size_t extra = min_size(excess(allowed, unused), MAX_RANGE - size) & ~shared->mask;

    if (extra < padding || remainder > extra ||
        remainder > max_size(SMALL_REMAINDER, extra / REMAINDER_SHARE))
        return NULL;
    gsv_failure why;
    gsv_span span =
        gsv_shared_reserve(shared, own->seat.stripe, size + padding, size + extra, &why);
    if (!span.start)
        return NULL;

    /* If nobody reserved in between, the old range simply goes on. */
    bool adjoins = span.start == own->range.end;
    own->reserved += span.size;
    if (!adjoins)
        store_relaxed(&own->abandoned, unused);
    return begin_range(own, adjoins ? span.start - remainder : span.start, span.start + span.size,
                       size, align);
}

static ALWAYS_INLINE void *try_range(gsv_shared *shared, size_t size, size_t align,
                                     gsv_failure *why)
{
    /* A sanitizer has to be told of each object, so there are no ranges under one. */
    size_t index = shared->rules.red_zone ? 0 : thread_index();

    if (unlikely(!index || !size || check_request(size, align) != GSV_OK))
        return gsv_shared_try_direct(shared, NO_STRIPE, size, align, why);

    record *own = find_record(shared, index);
    size_t taken = round_up(size, shared->mask);
    size_t padding = (align - 1) & ~shared->mask;
    char *object = NULL;
    size_t left;

    /* Threads with a high index come here even when the object fits. */
    if (own && gsv_detail_cut(&own->range, size, align, &object, &left)) {
        set_left(own, left);
        return object;
    }
    if (taken + padding <= MAX_FROM_RANGE)
        object = own ? refill(shared, own, taken, align, padding)
                     : start_record(shared, index, taken, align, padding);
    if (object)
        return object;
    object = gsv_shared_try_direct(shared, own ? own->seat.stripe : NO_STRIPE, size, align, why);
    if (object && own)
        own->reserved += taken;
    return object;
}

void *gsv_shared_try(gsv_shared *shared, size_t size, size_t align, gsv_failure *why)
{
    return try_range(shared, size, align, why);
}

void *gsv_detail_shared_alloc(gsv_shared *shared, size_t size, size_t align)
{
    gsv_failure why;
    /* The usual alignment gets a copy without the arithmetic for padding. */
    void *object =
        align == 1 ? try_range(shared, size, 1, &why) : gsv_shared_try(shared, size, align, &why);

    return likely(object) ? object : gsv_detail_shared_refuse(shared, why);
}

bool gsv_ranges_extend(gsv_shared *shared, const char *end, size_t more)
{
    record *own = find_record(shared, thread_index());

    if (!own || gsv_detail_next(&own->range) != end || more > own->range.left)
        return false;
    set_left(own, own->range.left - more);
    return true;
}

gsv_range_totals gsv_ranges_total(const gsv_shared *shared)
{
    gsv_range_totals totals = {0};

    for (size_t index = 1, bound = gsv_thread_bound(); index < bound; index++) {
        record *other = find_record(shared, index);

        if (!other)
            continue;
        totals.unused += __atomic_load_n(&other->range.left, __ATOMIC_RELAXED);
        totals.abandoned += load_relaxed(&other->abandoned);
        totals.bookkeeping += record_size(shared->mask);
    }
    return totals;
}

void gsv_ranges_clear(gsv_shared *shared)
{
    size_t bound = gsv_thread_bound();

    memset(shared->head.ranges, 0, min_size(bound, PAGE_ENTRIES) * sizeof(void *));
    for (size_t page = 1; page * PAGE_ENTRIES < bound; page++)
        store_relaxed(&shared->more_ranges[page - 1], NULL);
}
