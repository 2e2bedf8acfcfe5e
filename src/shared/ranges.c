/* The threads' ranges, behind gsv_shared_alloc, and the table in which each thread finds its own.
 *
 * The table is indexed by the low bits of the thread's id. When two threads collide, a larger and
 * empty table replaces it, and each thread moves its entry over when it next finds none. */
#include "shared.h"

#include <gsvheap/fill.h>

/* Larger requests would abandon too much of a range, and their fetch-add hardly shows. */
#define MAX_FROM_RANGE (MAX_RANGE / 4)

/* A remainder is given up only if it is this small a part of the new range. */
#define REMAINDER_SHARE 8

#define TABLE_GROWTH 8

static gsv_table *newest_table(const gsv_shared *shared)
{
    return CONTAINER_OF(gsv_detail_load_table(shared), gsv_table, head);
}

static gsv_thread_range *range_at(gsv_table *table, size_t thread)
{
    return (gsv_thread_range *)gsv_detail_load_range(&table->head, thread);
}

static void set_left(gsv_thread_range *own, size_t left)
{
    __atomic_store_n(&own->head.range.left, left, __ATOMIC_RELAXED);
}

void *gsv_shared_bookkeeping(gsv_shared *shared, gsv_user *user, size_t size, size_t align)
{
    gsv_request want = {.user = user};
    gsv_failure why;
    void *memory = gsv_shared_try_direct(shared, &want, size, align, &why);

    if (memory)
        sub_relaxed(&shared->owner.used, want.least);
    return memory;
}

/* The newest table, once the thread's entry in it is empty; or NULL. Threads of two copies of the
 * library can collide even in the largest. A retry follows the publishing of a larger table. */
static gsv_table *table_with_room(gsv_shared *shared, size_t thread)
{
    gsv_table *table;

    while (range_at(table = newest_table(shared), thread)) {
        size_t count = min_size((table->head.mask + 1) * TABLE_GROWTH, MAX_THREADS);
        size_t size = sizeof *table + count * sizeof(void *);
        gsv_detail_table *expected = &table->head;
        gsv_table *larger = count > table->head.mask + 1
                                ? gsv_shared_bookkeeping(shared, NULL, size, alignof(gsv_table))
                                : NULL;

        if (!larger)
            return NULL;
        memset(larger, 0, size);
        *larger = (gsv_table){table, {count - 1}};
        echo_release(&shared->head.table);
        /* Release: pairs with the acquire in gsv_detail_load_table. */
        __atomic_compare_exchange_n(&shared->head.table, &expected, &larger->head, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    }
    return table;
}

/* A retry means that another thread took the entry. */
static bool enter_range(gsv_shared *shared, gsv_thread_range *own)
{
    for (gsv_table *table; (table = table_with_room(shared, own->head.thread));) {
        gsv_detail_thread_range *none = NULL;

        echo_release(gsv_detail_entry(&table->head, own->head.thread));
        /* Release: pairs with the acquire in gsv_detail_load_range. */
        if (__atomic_compare_exchange_n(gsv_detail_entry(&table->head, own->head.thread), &none,
                                        &own->head, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            return true;
    }
    return false;
}

static gsv_thread_range *find_range(gsv_shared *shared, size_t thread)
{
    gsv_table *newest = newest_table(shared);

    for (gsv_table *table = newest; table; table = table->older) {
        gsv_thread_range *own = range_at(table, thread);

        if (!own || own->head.thread != thread)
            continue;
        if (table != newest && enter_range(shared, own))
            __atomic_store_n(gsv_detail_entry(&table->head, thread), NULL, __ATOMIC_RELAXED);
        return own;
    }
    return NULL;
}

static OUT_OF_LINE gsv_thread_range *add_range(gsv_shared *shared, size_t thread)
{
    if (!table_with_room(shared, thread))
        return NULL;
    gsv_user user = gsv_refill_start(shared, add_relaxed(&shared->users, 1));
    /* On a cache line that no other thread's objects share. */
    gsv_thread_range *own = gsv_shared_bookkeeping(shared, &user, sizeof *own, CACHE_LINE);

    if (!own) {
        sub_relaxed(&shared->users, 1);
        return NULL;
    }
    *own = (gsv_thread_range){{{0, nowhere(shared->mask), ~shared->mask}, thread}, .user = user};
    return enter_range(shared, own) ? own : NULL;
}

/* Gives the range at least `least` more bytes. Returns false if the object had better be allocated
 * directly. */
static bool refill(gsv_shared *shared, gsv_thread_range *own, size_t least)
{
    gsv_detail_range *range = &own->head.range;
    size_t remainder = range->left;
    size_t extra = gsv_refill_extra(shared, &own->user, own->taken - remainder);
    gsv_request want = {least, least + extra, &own->user, own->taken, false};
    gsv_failure why;

    if (least > MAX_FROM_RANGE || remainder > extra / REMAINDER_SHARE)
        return false;
    want.most -= excess(extra + remainder, MAX_RANGE);
    gsv_span span = gsv_shared_claim(shared, &want, &why);
    if (!span.start)
        return false;

    /* If nobody claimed in between, the old range simply goes on. */
    if (remainder && span.start != range->end) {
        store_relaxed(&own->abandoned, load_relaxed(&own->abandoned) + remainder);
        sub_relaxed(&shared->owner.used, remainder);
        remainder = 0;
    }
    own->taken += span.size;
    range->end = span.start + span.size;
    set_left(own, remainder + span.size);
    INVARIANT(I8, load_relaxed(&own->abandoned) <= own->taken / 4 + own->user.allowance);
    return true;
}

void *gsv_shared_try(gsv_shared *shared, size_t size, size_t align, gsv_failure *why)
{
    /* A tool has to be told of each object, so there are no ranges under one. */
    size_t thread = shared->owner.rules.mode & WATCHED ? 0 : thread_id();
    gsv_thread_range *own = NULL;
    char *object = NULL;
    size_t left;

    if (likely(thread && size && check_request(size, align) == GSV_OK)) {
        own = find_range(shared, thread);
        own = own ? own : add_range(shared, thread);
    }
    if (!own)
        return gsv_shared_try_direct(shared, &(gsv_request){0}, size, align, why);

    size_t least = round_up(size, shared->mask) + ((align - 1) & ~shared->mask);
    if (gsv_detail_cut(&own->head.range, size, align, &object, &left) ||
        (refill(shared, own, least) &&
         gsv_detail_cut(&own->head.range, size, align, &object, &left))) {
        set_left(own, left);
        return object;
    }
    gsv_request want = {.user = &own->user, .taken = own->taken};
    object = gsv_shared_try_direct(shared, &want, size, align, why);
    own->taken += object ? least : 0;
    return object;
}

void *gsv_detail_shared_alloc(gsv_shared *shared, size_t size, size_t align)
{
    gsv_failure why;
    void *object = gsv_shared_try(shared, size, align, &why);

    return likely(object) ? object : gsv_detail_shared_refuse(shared, why);
}

void *gsv_detail_shared_alloc_zero(gsv_shared *shared, size_t size, size_t align)
{
    gsv_failure why;
    void *object;

    if (size < LAZY_ZERO) {
        object = gsv_shared_alloc_aligned(shared, size, align);
        return object ? memset(object, 0, size) : NULL;
    }
    object = gsv_shared_try_direct(shared, &(gsv_request){.zeroed = true}, size, align, &why);
    return object ? object : gsv_detail_shared_refuse(shared, why);
}

bool gsv_ranges_extend(gsv_shared *shared, const char *end, size_t more)
{
    size_t thread = gsv_detail_thread_id();
    gsv_thread_range *own = thread ? find_range(shared, thread) : NULL;

    if (!own || gsv_detail_next(&own->head.range) != end || more > own->head.range.left)
        return false;
    set_left(own, own->head.range.left - more);
    return true;
}

void gsv_ranges_count(const gsv_shared *shared, gsv_stats *stats)
{
    for (gsv_table *table = newest_table(shared); table; table = table->older) {
        for (size_t i = 0; i <= table->head.mask; i++) {
            gsv_thread_range *other = range_at(table, i);

            if (!other)
                continue;
            size_t left = __atomic_load_n(&other->head.range.left, __ATOMIC_RELAXED);
            stats->available += left;
            stats->slack += left + load_relaxed(&other->abandoned);
        }
    }
}
