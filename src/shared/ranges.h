/* The threads' ranges, behind gsv_shared_alloc. ranges.c says how each thread finds its own. */
#ifndef GSV_RANGES_H
#define GSV_RANGES_H

#include "refill.h"

/* What a gsv_detail_thread_range really is. Only its thread writes it, but the statistics read it.
 */
typedef struct gsv_thread_range {
    gsv_detail_range range;
    size_t thread; /* if it is not near */
    gsv_user user;
    size_t taken; /* everything that it claimed */
    _Atomic size_t abandoned;
} gsv_thread_range;

static_assert(sizeof(gsv_thread_range) == sizeof(gsv_detail_thread_range), "it is the same");

/* Followed by its entries. */
typedef struct gsv_table {
    struct gsv_table *older;
    gsv_detail_table head;
} gsv_table;

/* Every arena's table until it needs one. Nothing is ever entered in it. */
extern INTERNAL struct gsv_empty_table {
    gsv_table table;
    void *entry;
} gsv_empty_table;

/* In near_threads: the range is free; or taken, and being set up. Neither is an id, nor is 0. */
enum { NO_THREAD = 1, THREAD_TO_BE = 2 };

/* The calling thread, or 0 if it is to have no range: a tool has to be told of each object. */
static inline size_t ranged_thread(const gsv_shared *shared)
{
    return unlikely(shared->owner.rules.mode & WATCHED) ? 0 : thread_id();
}

static inline gsv_thread_range *near_range_of(gsv_shared *shared, size_t thread)
{
    return (gsv_thread_range *)gsv_detail_near_range(&shared->head, thread);
}

/* For a range that no other thread can be reading. */
static inline void init_range(gsv_thread_range *own, gsv_span span, size_t mask, gsv_user user)
{
    own->range = (gsv_detail_range){span.start, span.start + span.size, ~mask};
    own->user = user;
    own->taken = span.size;
    store_relaxed(&own->abandoned, 0);
}

static inline gsv_span empty_span(size_t mask)
{
    return (gsv_span){.start = nowhere(mask)};
}

/* For a new arena. Returns whether the calling thread has taken `span` as its range. */
static ALWAYS_INLINE bool init_ranges(gsv_shared *shared, gsv_span span, size_t mask)
{
    size_t thread = ranged_thread(shared);

    for (size_t i = 0; i < GSV_DETAIL_NEAR_RANGES; i++)
        shared->head.near_threads[i] = NO_THREAD;
    shared->head.table = &gsv_empty_table.table.head;
    if (unlikely(!thread))
        return false;
    init_range(near_range_of(shared, thread), span, mask, (gsv_user){.allowance = FIRST_ALLOWANCE});
    *gsv_detail_near_thread(&shared->head, thread) = thread;
    store_relaxed(&shared->users, 1);
    return true;
}

/* Starts the next cycle, after one in which `used` bytes were claimed. */
void gsv_ranges_next_cycle(gsv_shared *shared, size_t used);

/* Grows the calling thread's newest object, if its range has the room. */
bool gsv_ranges_extend(gsv_shared *shared, const char *end, size_t more);

/* Adds what the threads' ranges have left to `available`, and all they did not use to `slack`. */
void gsv_ranges_count(const gsv_shared *shared, gsv_stats *stats);

#endif
