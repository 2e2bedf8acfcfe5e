/* Callbacks, and child arenas, that end with an arena's memory.
 *
 * Cleanups run newest first on rewind, reset and destroy, before any memory is freed. A callback
 * may allocate, and register or cancel cleanups; it must not reset or destroy its own arena,
 * and it must return. A lane's cleanups run when the lane is destroyed, although its objects live
 * on.
 *
 * So that no chain of arenas overflows the stack, an arena that is ended eight callbacks deep, by
 * its last unref or by the destroy of a created one, may end only once that callback has returned.
 */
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

/* Cancels a cleanup of this arena and ends its handle, whose memory serves a later one. NULL is
 * ignored. The shared form overlaps as adding does. */
GSV_API void gsv_cleanup_remove(gsv_arena *arena, gsv_cleanup *cleanup);
GSV_API void gsv_shared_cleanup_remove(gsv_shared *shared, gsv_cleanup *cleanup);

/* Holds a reference to `kept` for as long as an object allocated now in `holder` would last.
 * Returns 0, ENOMEM, or EINVAL for NULL or the holder itself. Arenas that retain each other in a
 * ring are never freed. */
GSV_API int gsv_arena_retain(gsv_arena *holder, gsv_shared *kept);
GSV_API int gsv_shared_retain(gsv_shared *holder, gsv_shared *kept);

/* A new single-threaded arena that is destroyed as a cleanup of its parent, or sooner by
 * gsv_arena_destroy, after which its memory serves a later child. It may be used and destroyed on
 * another thread than its parent. Each option left at zero is the parent's, but for the buffer. Its
 * blocks count in the total size, limit and failure of its ancestors: of the first 32 generations,
 * and of any later one that had a limit when its child was made. Returns NULL with errno on
 * failure. */
GSV_API gsv_arena *gsv_arena_child(gsv_arena *parent, const gsv_options *options);
GSV_API gsv_arena *gsv_shared_child(gsv_shared *parent, const gsv_options *options);

GSV_DETAIL_END

#endif
