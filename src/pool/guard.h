/* Guarded blocks: each is a mapping of its own, which stays reserved and inaccessible for a while
 * after it is freed, so that a stale pointer faults. Lock-free and async-signal-safe. */
#ifndef GSV_GUARD_H
#define GSV_GUARD_H

#include "pool.h"

/* Freed blocks hold addresses but no pages. */
constexpr size_t MAX_GUARDED_IN_USE = 4096;
constexpr size_t MAX_GUARDED_FREED = 256;
constexpr size_t MAX_GUARDED_FREED_SIZE = (size_t)1 << 30;

typedef struct gsv_guard {
    _Atomic size_t in_use;
    _Atomic size_t freed_count, freed_size;
    _Atomic uint64_t freed[MAX_GUARDED_FREED]; /* a ring */
} gsv_guard;

/* Draws, with a chance of one in `odds`, whether this thread's next cycle is guarded. Once it is,
 * it stays so until the draw for a cycle that `starts`. */
bool gsv_guard_draw(size_t odds, bool starts);

/* Instead of unmapping. Returns false, and leaves the block as it was, if the OS refuses. */
bool gsv_guard_release(gsv_guard *guard, gsv_block *block);

/* Draws whether the next cycle is to be checked, by a tool or a guard. If so it must not start in
 * the last one's memory, or in memory that follows the arena: nothing sees stale pointers there. */
static inline bool draw_fresh_start(const gsv_pool *pool)
{
    const struct gsv_settings *settings = pool->settings;

    return unlikely(settings->malloc_only) ||
           (unlikely(settings->guard) && gsv_guard_draw(settings->guard, false));
}

#endif
