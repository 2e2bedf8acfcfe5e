/* A pool's fronts: for each thread, the one 64 KiB block that most arenas ever use, and the record
 * of one shared arena. A warm cycle through a front has no atomic read-modify-write, which would
 * cost as much as ten allocations.
 *
 * Another thread can still empty a front, to trim it. The two exclude each other as in Dekker's
 * algorithm: each raises its flag and then looks at the other's. The store must not pass the load,
 * and the visitor pays for both fences with gsv_os_fence_all (I10). Neither waits: whoever sees the
 * other's flag goes without. */
#ifndef GSV_FRONT_H
#define GSV_FRONT_H

#include "../os/sort.h"
#include "cache.h"

enum gsv_front_place { FRONT_RECORD, FRONT_BLOCK, FRONT_PLACES };

typedef struct gsv_front {
    alignas(CACHE_LINE) _Atomic bool thread_inside;
    _Atomic bool visitor_inside;
    _Atomic bool used; /* since the last sweep */
    /* These two change only inside. They are atomic for the statistics. */
    _Atomic unsigned char open; /* how many places are; the block's has its size charged */
    _Atomic(void *) places[FRONT_PLACES];
} gsv_front;

typedef struct gsv_fronts {
    gsv_front *of;        /* by row; NULL in a pool that keeps nothing */
    _Atomic size_t count; /* no later one has been opened */
} gsv_fronts;

static inline bool is_open_for(const gsv_front *front, enum gsv_front_place place)
{
    return likely(load_relaxed(&front->open) > place);
}

static inline void leave_front(gsv_front *front)
{
    /* Release: pairs with the acquire in gsv_fronts_empty. */
    atomic_store_explicit(&front->thread_inside, false, memory_order_release);
}

/* The front of the calling thread, whose row this is, and which must soon leave it; or NULL. */
static inline gsv_front *enter_front(const gsv_fronts *fronts, size_t row)
{
    if (unlikely(!row || !fronts->of))
        return nullptr;
    gsv_front *front = &fronts->of[row];

    store_relaxed(&front->thread_inside, true);
    atomic_signal_fence(memory_order_seq_cst); /* pairs with gsv_os_fence_all */
    /* Acquire: pairs with the release in gsv_fronts_empty. */
    if (likely(!atomic_load_explicit(&front->visitor_inside, memory_order_acquire)))
        return front;
    leave_front(front);
    return nullptr;
}

/* NULL if that place is empty. */
static inline void *take_from_front(const gsv_fronts *fronts, size_t row,
                                    enum gsv_front_place place)
{
    gsv_front *front = enter_front(fronts, row);

    if (!front)
        return nullptr;
    void *taken = load_relaxed(&front->places[place]);
    INVARIANT(I10, !taken || is_open_for(front, place));
    store_relaxed(&front->places[place], nullptr);
    leave_front(front);
    return taken;
}

/* Fails if that place is full, or not open. */
static inline bool put_in_front(const gsv_fronts *fronts, size_t row, enum gsv_front_place place,
                                void *item)
{
    gsv_front *front = enter_front(fronts, row);

    if (!front)
        return false;
    bool fits = is_open_for(front, place) && likely(!load_relaxed(&front->places[place]));
    if (likely(fits)) {
        store_relaxed(&front->places[place], item);
        store_relaxed(&front->used, true);
    }
    leave_front(front);
    return fits;
}

/* Opens a place in the calling thread's front; the block's only if the cache has room for one. */
void gsv_fronts_open(gsv_fronts *fronts, size_t row, enum gsv_front_place place, gsv_cache *cache);

enum gsv_which_fronts {
    IDLE_FRONTS, /* not used since the last time */
    ALL_FRONTS,
    DESERTED_FRONTS, /* all, when no thread can be inside, which needs no fence */
};

/* Empties and closes fronts. Leaves what they held in `items`, as a list for each place that is
 * linked through the first word. */
void gsv_fronts_empty(const gsv_fronts *fronts, gsv_cache *cache, enum gsv_which_fronts which,
                      gsv_link *items[FRONT_PLACES]);

/* How much of the cache's `charged` is for blocks that the fronts have lent. */
size_t gsv_fronts_lent(const gsv_fronts *fronts);

#endif
