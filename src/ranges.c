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
#define REMAINDER_SHARE 16

#define PAGE_ENTRIES GSV_DETAIL_INLINE_THREADS

typedef struct record {
    gsv_detail_range range;
    size_t reserved; /* everything that this thread took from the cursors, but the bookkeeping */
    size_t head_start;
    size_t bookkeeping;
    _Atomic size_t abandoned;
} record;

static void set_range(record *own, char *next, char *end)
{
    __atomic_store_n(&own->range.next, next, __ATOMIC_RELAXED);
    __atomic_store_n(&own->range.end, end, __ATOMIC_RELAXED);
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
        gsv_detail_range **page = gsv_shared_try_direct(shared, size, sizeof(void *), &why);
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

    set_range(own, object + size, end);
    return object;
}

/* In the two functions below, `size` is rounded, and `padding` is the most that `align` may add.
 * Each returns NULL if the object should be allocated directly instead. */

static void *start_record(gsv_shared *shared, size_t index, size_t size, size_t align,
                          size_t padding)
{
    size_t mask = shared->head.mask;
    /* On a cache line that no other thread's objects share. */
    size_t header = round_up(sizeof(record), mask) + ((CACHE_LINE - 1) & ~mask);
    gsv_detail_range **entry = make_entry(shared, index);
    if (!entry || padding > FREE_ALLOWANCE)
        return NULL;

    size_t head_start = join(shared);
    size_t extra = min_size(allowance(shared, size, head_start), MAX_RANGE - size) & ~mask;
    gsv_failure why;
    gsv_span span =
        gsv_shared_reserve(shared, header + size + padding, header + size + extra, &why);
    if (!span.start)
        return NULL;

    record *own = (record *)(void *)align_up(span.start, CACHE_LINE - 1);
    *own =
        (record){.reserved = span.size - header, .head_start = head_start, .bookkeeping = header};
    void *object = begin_range(own, span.start + header, span.start + span.size, size, align);
    /* Release: pairs with the acquire in find_record. */
    __atomic_store_n(entry, &own->range, __ATOMIC_RELEASE);
    return object;
}

static ALWAYS_INLINE void *refill(gsv_shared *shared, record *own, size_t size, size_t align,
                                  size_t padding)
{
    size_t remainder = gsv_detail_room(&own->range);
    size_t unused = load_relaxed(&own->abandoned) + remainder;
    size_t allowed = allowance(shared, own->reserved - unused + size, own->head_start);
    size_t extra = min_size(excess(allowed, unused), MAX_RANGE - size) & ~shared->head.mask;

    if (extra < padding || remainder > extra ||
        remainder > max_size(SMALL_REMAINDER, extra / REMAINDER_SHARE))
        return NULL;
    gsv_failure why;
    gsv_span span = gsv_shared_reserve(shared, size + padding, size + extra, &why);
    if (!span.start)
        return NULL;

    /* If nobody reserved in between, the old range simply goes on. */
    bool adjoins = span.start == own->range.end;
    own->reserved += span.size;
    if (!adjoins)
        store_relaxed(&own->abandoned, unused);
    return begin_range(own, adjoins ? own->range.next : span.start, span.start + span.size, size,
                       align);
}

static ALWAYS_INLINE void *try_range(gsv_shared *shared, size_t size, size_t align,
                                     gsv_failure *why)
{
    size_t mask = shared->head.mask;
    /* A sanitizer has to be told of each object, so there are no ranges under one. */
    size_t index = shared->rules.red_zone ? 0 : thread_index();

    if (unlikely(!index || check_request(size, align) != GSV_OK))
        return gsv_shared_try_direct(shared, size, align, why);

    record *own = find_record(shared, index);
    size_t taken = footprint(&shared->rules, size, mask);
    size_t padding = (align - 1) & ~mask;
    char *object = NULL, *rest;

    /* Zero bytes, and threads with a high index, come here even when they fit. */
    if (own && gsv_detail_cut(&own->range, mask, taken, align, &object, &rest)) {
        set_range(own, rest, own->range.end);
        return object;
    }
    if (taken + padding <= MAX_FROM_RANGE)
        object = own ? refill(shared, own, taken, align, padding)
                     : start_record(shared, index, taken, align, padding);
    if (!object && (object = gsv_shared_try_direct(shared, size, align, why)) && own)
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

    if (!own || own->range.next != end || more > gsv_detail_room(&own->range))
        return false;
    set_range(own, own->range.next + more, own->range.end);
    return true;
}

gsv_range_totals gsv_ranges_total(const gsv_shared *shared)
{
    gsv_range_totals totals = {0};

    for (size_t index = 1, bound = gsv_thread_bound(); index < bound; index++) {
        record *other = find_record(shared, index);

        if (!other)
            continue;
        size_t room = (uintptr_t)__atomic_load_n(&other->range.end, __ATOMIC_RELAXED) -
                      (uintptr_t)__atomic_load_n(&other->range.next, __ATOMIC_RELAXED);
        totals.unused += room <= MAX_RANGE ? room : 0; /* else it was caught between two ranges */
        totals.abandoned += load_relaxed(&other->abandoned);
        totals.bookkeeping += other->bookkeeping;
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
