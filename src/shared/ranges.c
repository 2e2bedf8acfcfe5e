/* How each thread finds its range, and refills it.
 *
 * The first few are near: in the arena itself, where they stay from cycle to cycle while they are
 * in use. The others are in a table that is indexed by the low bits of the thread's id. When two
 * threads collide there, a larger and empty table replaces it, and each thread moves its entry over
 * when it next finds none. */
#include "ranges.h"

#include <gsvheap/fill.h>

/* Larger requests would abandon too much of a range, and their fetch-add hardly shows. */
constexpr size_t MAX_FROM_RANGE = MAX_RANGE / 4;

/* A remainder is given up only if it is this small a part of the new range. */
constexpr size_t REMAINDER_SHARE = 8;

constexpr size_t FIRST_TABLE = 64;
constexpr size_t TABLE_GROWTH = 8;

struct gsv_empty_table gsv_empty_table;

static gsv_table *newest_table(const gsv_shared *shared)
{
    return CONTAINER_OF(gsv_detail_load_table(shared), gsv_table, head);
}

static gsv_thread_range *range_for(gsv_table *table, size_t thread)
{
    return (gsv_thread_range *)gsv_detail_load_range(&table->head, thread);
}

static gsv_thread_range *near_range(const gsv_shared *shared, size_t index)
{
    return (gsv_thread_range *)(uintptr_t)&shared->head.near[index];
}

static gsv_detail_thread_range *head_of(gsv_thread_range *range)
{
    return (gsv_detail_thread_range *)range;
}

// NOLINTNEXTLINE(readability-non-const-parameter): they are stored as they are
static void set_range(gsv_thread_range *own, char *next, char *end)
{
    __atomic_store_n(&own->range.next, next, __ATOMIC_RELAXED);
    __atomic_store_n(&own->range.end, end, __ATOMIC_RELAXED);
}

static void count_range(const gsv_thread_range *other, gsv_stats *stats)
{
    if (!other)
        return;
    uintptr_t next = (uintptr_t)__atomic_load_n(&other->range.next, __ATOMIC_RELAXED);
    size_t left = (uintptr_t)__atomic_load_n(&other->range.end, __ATOMIC_RELAXED) - next;

    left = left <= 2 * MAX_RANGE ? left : 0; /* its two ends were read across a refill */
    stats->available += left;
    stats->slack += left + load_relaxed(&other->abandoned);
}

static OUT_OF_LINE void count_tables(const gsv_shared *shared, gsv_stats *stats)
{
    for (gsv_table *table = newest_table(shared); table; table = table->older)
        for (size_t i = 0; i <= table->head.mask; i++)
            count_range(range_for(table, i * sizeof(size_t)), stats); /* an id for that entry */
}

/* No other thread can be using the arena, so this needs no atomic operation. */
void gsv_ranges_next_cycle(gsv_shared *shared, size_t used)
{
    uint32_t users = load_relaxed(&shared->users), most = load_relaxed(&shared->most_users),
             rank = 0;

    users = most > users ? most : users;
    /* What the ranges have left was claimed, but is no part of anyone's share. */
    if (shared->head.table->mask) {
        gsv_stats far = {};

        count_tables(shared, &far);
        used = excess(used, far.available);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < GSV_DETAIL_NEAR_RANGES; i++) {
        gsv_thread_range *near = near_range(shared, i);

        if (shared->head.near_threads[i] == NO_THREAD)
            continue;
        size_t left = (size_t)(near->range.end - near->range.next);
        used = excess(used, left);
        if (near->taken == left) {
            shared->head.near_threads[i] = NO_THREAD;
            users--;
        }
    }
    learn_shares(shared, users, used);
    for (size_t i = 0; i < GSV_DETAIL_NEAR_RANGES; i++)
        if (shared->head.near_threads[i] != NO_THREAD)
            init_range(near_range(shared, i), empty_span(shared->mask), shared->mask,
                       new_user(shared, rank++));
    store_relaxed(&shared->users, rank);
    store_relaxed(&shared->most_users, 0);
    shared->head.table = &gsv_empty_table.table.head;
    store_relaxed(&shared->table_bits, 0);
}

void gsv_detail_shared_follow(gsv_shared *shared, const gsv_shared *previous)
{
    size_t thread = gsv_detail_thread_id();

    learn_shares(shared, load_relaxed(&previous->users), gsv_shared_used(previous));
    if (gsv_detail_is_near(&shared->head, thread))
        near_range_of(shared, thread)->user = new_user(shared, 0);
}

void *gsv_shared_bookkeeping(gsv_shared *shared, gsv_user *user, size_t size, size_t align,
                             gsv_failure *why)
{
    gsv_request want = {.user = user};
    void *memory = gsv_shared_try_direct(shared, &want, size, align, why);

    if (memory)
        sub_relaxed(&shared->owner.used, want.least);
    return memory;
}

/* Only one thread brings the table of each size, or every racer could leave one behind. Nobody
 * waits for it: the others allocate without a range meanwhile. */
static bool grow_table(gsv_shared *shared, gsv_table *table)
{
    size_t count = max_of((table->head.mask + 1) * TABLE_GROWTH, FIRST_TABLE);
    size_t size = sizeof *table + count * sizeof(void *);
    unsigned char bits = (unsigned char)log2_floor(table->head.mask + 1), seen = bits;
    gsv_failure why;

    if (count > MAX_THREADS || load_relaxed(&shared->table_bits) != bits ||
        !cas_relaxed(&shared->table_bits, &seen, (unsigned char)log2_floor(count)))
        return false;
    gsv_table *larger = gsv_shared_bookkeeping(shared, nullptr, size, alignof(gsv_table), &why);
    if (!larger) {
        store_relaxed(&shared->table_bits, bits);
        return false;
    }
    memset(larger, 0, size);
    *larger = (gsv_table){table, {count - 1}};
    echo_release(&shared->head.table);
    /* Release: pairs with the acquire in gsv_detail_load_table. */
    __atomic_store_n(&shared->head.table, &larger->head, __ATOMIC_RELEASE);
    return true;
}

/* The newest table, once the thread's entry in it is empty; or NULL. Threads of two copies of the
 * library can collide even in the largest. A retry follows the publishing of a larger table. */
static gsv_table *table_with_room(gsv_shared *shared, size_t thread)
{
    gsv_table *table;

    while (!(table = newest_table(shared))->head.mask || range_for(table, thread))
        if (!grow_table(shared, table) && newest_table(shared) == table)
            return nullptr;
    return table;
}

/* A retry means that another thread took the entry. */
static bool enter_range(gsv_shared *shared, gsv_thread_range *own)
{
    for (gsv_table *table; (table = table_with_room(shared, own->thread));) {
        gsv_detail_thread_range *none = nullptr;

        echo_release(gsv_detail_entry(&table->head, own->thread));
        /* Release: pairs with the acquire in gsv_detail_load_range. */
        if (__atomic_compare_exchange_n(gsv_detail_entry(&table->head, own->thread), &none,
                                        head_of(own), false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            return true;
    }
    return false;
}

static OUT_OF_LINE gsv_thread_range *find_in_tables(gsv_shared *shared, size_t thread)
{
    gsv_table *newest = newest_table(shared);

    for (gsv_table *table = newest; table; table = table->older) {
        gsv_thread_range *own = range_for(table, thread);

        if (!own || own->thread != thread)
            continue;
        if (table != newest && enter_range(shared, own))
            __atomic_store_n(gsv_detail_entry(&table->head, thread), nullptr, __ATOMIC_RELAXED);
        return own;
    }
    return nullptr;
}

static inline gsv_thread_range *find_range(gsv_shared *shared, size_t thread)
{
    return gsv_detail_is_near(&shared->head, thread) ? near_range_of(shared, thread)
                                                     : find_in_tables(shared, thread);
}

/* To a thread that has just been handed the arena, all this is in another core's cache. Asked for
 * together, the lines take little longer than one does. */
static ALWAYS_INLINE void prefetch_for_newcomer(gsv_shared *shared, size_t thread)
{
    __builtin_prefetch(&shared->mask);
    __builtin_prefetch(&shared->users, 1);
    __builtin_prefetch(near_range_of(shared, thread), 1);
    const gsv_shared_block *newest = load_newest_untold(shared);
    __builtin_prefetch(newest);
    __builtin_prefetch(&newest->cursor);
}

static gsv_thread_range *add_far_range(gsv_shared *shared, size_t thread)
{
    gsv_failure why;

    if (!table_with_room(shared, thread))
        return nullptr;
    gsv_user user = new_user(shared, add_relaxed(&shared->users, 1));
    /* On a cache line that no other thread's objects share. */
    gsv_thread_range *own = gsv_shared_bookkeeping(shared, &user, sizeof *own, CACHE_LINE, &why);

    if (own) {
        init_range(own, empty_span(shared->mask), shared->mask, user);
        own->thread = thread;
        if (enter_range(shared, own))
            return own;
    }
    sub_relaxed(&shared->users, 1);
    return nullptr;
}

static OUT_OF_LINE gsv_thread_range *add_range(gsv_shared *shared, size_t thread)
{
    prefetch_for_newcomer(shared, thread);
    gsv_thread_range *own = near_range_of(shared, thread);
    size_t none = NO_THREAD, *holder = gsv_detail_near_thread(&shared->head, thread);

    /* Relaxed, pairs with nothing: the winner writes all of the range before it reads any. */
    if (__atomic_load_n(holder, __ATOMIC_RELAXED) != NO_THREAD ||
        !__atomic_compare_exchange_n(holder, &none, THREAD_TO_BE, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED))
        return add_far_range(shared, thread);
    init_range(own, empty_span(shared->mask), shared->mask,
               new_user(shared, add_relaxed(&shared->users, 1)));
    /* Release: pairs with the acquire in gsv_ranges_count. */
    __atomic_store_n(holder, thread, __ATOMIC_RELEASE);
    return own;
}

/* Gives the range at least `least` more bytes. Returns false if the object had better be allocated
 * directly. */
static bool refill(gsv_shared *shared, gsv_thread_range *own, size_t least)
{
    size_t remainder = (size_t)(own->range.end - own->range.next);
    size_t extra = extra_for(shared, &own->user, own->taken - remainder);
    gsv_request want = {
        .least = least, .most = least + extra, .user = &own->user, .taken = own->taken};
    gsv_failure why;

    if (remainder > extra / REMAINDER_SHARE)
        return false;
    want.most -= excess(want.most + remainder, MAX_RANGE);
    gsv_span span = gsv_shared_claim(shared, &want, &why);
    if (!span.start)
        return false;

    /* If nobody claimed in between, the old range simply goes on. */
    if (remainder && span.start != own->range.end) {
        store_relaxed(&own->abandoned, load_relaxed(&own->abandoned) + remainder);
        sub_relaxed(&shared->owner.used, remainder);
        remainder = 0;
    }
    own->taken += span.size;
    set_range(own, span.start - remainder, span.start + span.size);
    INVARIANT(I8, load_relaxed(&own->abandoned) <= own->taken / 4 + own->user.allowance);
    return true;
}

void *gsv_shared_try(gsv_shared *shared, size_t size, size_t align, gsv_failure *why)
{
    size_t thread = ranged_thread(shared);
    gsv_thread_range *own = nullptr;
    char *object = nullptr;

    if (likely(thread && size && check_request(size, align) == GSV_OK)) {
        own = find_range(shared, thread);
        own = own ? own : add_range(shared, thread);
    }
    if (!own)
        return gsv_shared_try_direct(shared, &(gsv_request){}, size, align, why);

    size_t least = round_up(size, shared->mask) + ((align - 1) & ~shared->mask);
    if (gsv_detail_cut_own(head_of(own), size, align, &object) ||
        (least <= MAX_FROM_RANGE && refill(shared, own, least) &&
         gsv_detail_cut_own(head_of(own), size, align, &object)))
        return object;
    gsv_request want = {.user = &own->user, .taken = own->taken};
    object = gsv_shared_try_direct(shared, &want, size, align, why);
    own->taken += object ? least : 0;
    return object;
}

static OUT_OF_LINE void *take_or_refuse(gsv_shared *shared, size_t size, size_t align)
{
    gsv_failure why = GSV_OK;
    void *object = gsv_shared_try(shared, size, align, &why);

    return likely(object) ? object : gsv_detail_shared_refuse(shared, why);
}

void *gsv_detail_shared_alloc(gsv_shared *shared, size_t size, size_t align)
{
    void *large =
        size > MAX_FROM_RANGE && align == 1 ? gsv_shared_try_current(shared, size) : nullptr;

    return large ? large : take_or_refuse(shared, size, align);
}

void *gsv_detail_shared_alloc_zero(gsv_shared *shared, size_t size, size_t align)
{
    gsv_failure why = GSV_OK;
    bool is_zero = false;
    void *object =
        size < LAZY_ZERO
            ? gsv_shared_try(shared, size, align, &why)
            : gsv_shared_try_direct(shared, &(gsv_request){.is_zero = &is_zero}, size, align, &why);

    if (!object)
        return gsv_detail_shared_refuse(shared, why);
    return is_zero && !(shared->owner.rules.mode & WATCHED) ? object : memset(object, 0, size);
}

bool gsv_ranges_extend(gsv_shared *shared, const char *end, size_t more)
{
    size_t thread = gsv_detail_thread_id();
    gsv_thread_range *own = thread ? find_range(shared, thread) : nullptr;
    char *added;

    return own && own->range.next == end && gsv_detail_cut_own(head_of(own), more, 1, &added);
}

void gsv_ranges_count(const gsv_shared *shared, gsv_stats *stats)
{
    for (size_t i = 0; i < GSV_DETAIL_NEAR_RANGES; i++)
        /* Acquire: pairs with the release in add_range. */
        if (__atomic_load_n(&shared->head.near_threads[i], __ATOMIC_ACQUIRE) > THREAD_TO_BE)
            count_range(near_range(shared, i), stats);
    count_tables(shared, stats);
}
