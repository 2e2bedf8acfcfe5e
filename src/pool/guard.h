/* Guarded blocks: each is a mapping of its own, which stays reserved and inaccessible for a while
 * after it is freed, so that a stale pointer faults. Lock-free and async-signal-safe. */
#ifndef GSV_GUARD_H
#define GSV_GUARD_H

#include "pool.h"
#include "settings.h"

/* Draws whether this thread's next cycle is guarded. Once it is, it stays so until `starts`. */
bool gsv_guard_draw(bool starts);

/* Counts another guarded block in use, unless there are too many. */
bool gsv_guard_admit(gsv_pool *pool);

/* Instead of unmapping. Returns false, and leaves the block as it was, if the OS refuses. */
bool gsv_guard_release(gsv_pool *pool, gsv_block *block);

/* Whether the next cycle may use the memory of the last, or memory that follows the arena itself.
 * Nothing would see a stale pointer there. Each call is a draw. */
static inline bool may_keep_start(void)
{
    return likely(!gsv_settings.from_malloc) && !(gsv_settings.guard && gsv_guard_draw(false));
}

#endif
