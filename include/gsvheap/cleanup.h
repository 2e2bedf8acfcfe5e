/* Callbacks, and child arenas, that end with an arena's memory.
 *
 * Cleanups run newest first on rewind, reset and destroy, before any memory is freed. A callback
 * may allocate, and register or cancel cleanups; it must not reset or destroy its own arena. A
 * lane's cleanups run when the lane is destroyed, although its objects live on. */
#ifndef GSVHEAP_CLEANUP_H
#define GSVHEAP_CLEANUP_H

#include <gsvheap/types.h>

GSV_DETAIL_BEGIN

typedef void gsv_cleanup_fn(void *data);

/* Returns a handle that lasts as long as an object allocated now would. On failure returns NULL
 * with errno, and the callback never runs. The shared form is lock-free and may overlap with
 * anything but a reset. */
GSV_API gsv_cleanup *gsv_add_cleanup(gsv_arena *arena, gsv_cleanup_fn *callback, void *data);
GSV_API gsv_cleanup *gsv_shared_add_cleanup(gsv_shared *shared, gsv_cleanup_fn *callback,
                                            void *data);

/* Returns true if this call stopped the callback from running; false if it has started or was
 * cancelled already, or for NULL. Lock-free; of overlapping calls, one returns true. */
GSV_API bool gsv_cleanup_cancel(gsv_cleanup *cleanup);

/* A new single-threaded arena that is destroyed as a cleanup of its parent, or sooner by
 * gsv_arena_destroy. Its blocks are its own, and do not count against the parent's limit. NULL
 * options mean the parent's, and the child may then begin in 512 bytes of the parent. Returns NULL
 * with errno on failure. */
GSV_API gsv_arena *gsv_arena_child(gsv_arena *parent, const gsv_options *options);
GSV_API gsv_arena *gsv_shared_child(gsv_shared *parent, const gsv_options *options);

GSV_DETAIL_END

#endif
