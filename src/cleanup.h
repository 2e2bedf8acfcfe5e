/* Cleanups are a stack of nodes in the arena's own memory. Cancelling only empties a node, so the
 * stack changes nowhere but at its top, whatever a callback does. */
#ifndef GSV_CLEANUP_H
#define GSV_CLEANUP_H

#include "shared.h"

#include <gsvheap/cleanup.h>

struct gsv_cleanup {
    gsv_cleanup *older;
    _Atomic(gsv_cleanup_fn *) callback;
    void *data;
};

static inline void push_cleanup(gsv_arena *arena, gsv_cleanup *cleanup, gsv_cleanup_fn *callback,
                                void *data)
{
    cleanup->older = arena->cleanups;
    atomic_init(&cleanup->callback, callback);
    cleanup->data = data;
    arena->cleanups = cleanup;
}

/* Nothing else may overlap with a rewind, reset or destroy, so this needs no exchange. */
static inline void run_cleanup(gsv_cleanup *cleanup)
{
    gsv_cleanup_fn *callback = load_relaxed(&cleanup->callback);

    store_relaxed(&cleanup->callback, NULL);
    if (callback)
        callback(cleanup->data);
}

static inline void run_cleanups(gsv_arena *arena, const gsv_cleanup *last_kept)
{
    for (gsv_cleanup *cleanup; (cleanup = arena->cleanups) != last_kept;) {
        arena->cleanups = cleanup->older;
        run_cleanup(cleanup);
    }
}

static inline void run_shared_cleanups(gsv_shared *shared)
{
    for (gsv_cleanup *cleanup; (cleanup = load_relaxed(&shared->cleanups));) {
        store_relaxed(&shared->cleanups, cleanup->older);
        run_cleanup(cleanup);
    }
}

#endif
