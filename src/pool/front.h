/* The default pool's front: for each thread, the one 64 KiB block that most arenas ever use, and
 * the record of one shared arena. A warm cycle through it has no atomic read-modify-write, which
 * would cost as much as ten allocations.
 *
 * Another thread can still empty a front, to trim it. The two exclude each other as in Dekker's
 * algorithm: each raises its flag and then looks at the other's. The store must not pass the load,
 * and the visitor pays for both fences with gsv_os_fence_all (I10). Neither waits: whoever sees the
 * other's flag goes without. */
#ifndef GSV_FRONT_H
#define GSV_FRONT_H

#include "../os/thread.h"
#include "cache.h"

#define FRONTS 256

enum gsv_front_place { FRONT_BLOCK, FRONT_RECORD, FRONT_PLACES };

typedef struct gsv_front {
    alignas(CACHE_LINE) _Atomic bool owner_inside;
    _Atomic bool visitor_inside;
    _Atomic bool used; /* since the last sweep */
    /* These two change only inside. They are atomic for the statistics. */
    _Atomic bool charged; /* it has 64 KiB of the cache's `charged`; if not, it is empty */
    _Atomic(void *) places[FRONT_PLACES];
    _Atomic size_t tally; /* bytes from malloc that this thread took, less those that it freed */
    _Atomic size_t arenas, unposted; /* its part of the unnamed account */
    ptrdiff_t highest;               /* `unposted`, since it was last posted */
} gsv_front;

typedef struct gsv_fronts {
    const void *ids;      /* the gsv_thread_ids of the copy of the library that these belong to */
    gsv_front *of;        /* [0] belongs to no thread */
    _Atomic size_t count; /* no later one has been charged */
} gsv_fronts;

/* As `ids`: no id, and not 0 either, is within FRONTS above it. */
#define NO_FRONTS nowhere(0)

/* The calling thread's front, or NULL. Not for signal handlers. */
static inline gsv_front *own_front(const gsv_fronts *fronts)
{
    size_t index = (gsv_detail_thread_id() - (uintptr_t)fronts->ids) / sizeof(size_t);

    return likely(index < FRONTS) ? &fronts->of[index] : NULL;
}

static inline void leave_front(gsv_front *front)
{
    echo_release(front);
    /* Release: pairs with the acquire in gsv_fronts_empty. */
    atomic_store_explicit(&front->owner_inside, false, memory_order_release);
}

/* The calling thread's front, which it must soon leave; or NULL. */
static inline gsv_front *enter_front(const gsv_fronts *fronts)
{
    gsv_front *front = own_front(fronts);

    if (!front)
        return NULL;
    store_relaxed(&front->owner_inside, true);
    atomic_signal_fence(memory_order_seq_cst); /* pairs with gsv_os_fence_all */
    /* Acquire: pairs with the release in gsv_fronts_empty. */
    if (likely(!atomic_load_explicit(&front->visitor_inside, memory_order_acquire))) {
        echo_acquire(front);
        return front;
    }
    leave_front(front);
    return NULL;
}

/* NULL if that place is empty. */
static inline void *take_from_front(const gsv_fronts *fronts, enum gsv_front_place place)
{
    gsv_front *front = enter_front(fronts);

    if (!front)
        return NULL;
    void *taken = load_relaxed(&front->places[place]);
    INVARIANT(I10, !taken || load_relaxed(&front->charged));
    store_relaxed(&front->places[place], NULL);
    leave_front(front);
    return taken;
}

/* Fails if that place is full, or the front is not charged. */
static inline bool put_in_front(const gsv_fronts *fronts, enum gsv_front_place place, void *item)
{
    gsv_front *front = enter_front(fronts);

    if (!front)
        return false;
    bool fits = load_relaxed(&front->charged) && !load_relaxed(&front->places[place]);
    if (likely(fits)) {
        store_relaxed(&front->places[place], item);
        store_relaxed(&front->used, true);
    }
    leave_front(front);
    return fits;
}

/* Charges the calling thread's front to the cache, if it is not and there is room. */
void gsv_fronts_charge(gsv_fronts *fronts, gsv_cache *cache);

/* Empties and uncharges the fronts: all, or those not used since the last call. Passes what was in
 * each to `dispose`, with `context`. */
void gsv_fronts_empty(const gsv_fronts *fronts, gsv_cache *cache, bool all,
                      void (*dispose)(void *context, void *const items[FRONT_PLACES]),
                      void *context);

/* How much of the cache's `charged` is for blocks that the fronts have lent. */
size_t gsv_fronts_lent(const gsv_fronts *fronts);

/* Counts bytes from malloc, without a write to anything that threads share. */
static inline void add_to_tally(const gsv_fronts *fronts, size_t change)
{
    gsv_front *front = own_front(fronts);

    if (likely(front))
        store_relaxed(&front->tally, load_relaxed(&front->tally) + change);
    else
        add_relaxed(&fronts->of[0].tally, change);
}

size_t gsv_fronts_tally(const gsv_fronts *fronts);

#endif
