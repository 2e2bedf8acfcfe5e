#include "cleanup.h"

gsv_cleanup *gsv_add_cleanup(gsv_arena *arena, gsv_cleanup_fn *callback, void *data)
{
    if (!callback)
        return gsv_detail_refuse(arena, GSV_INVALID);

    gsv_cleanup *cleanup = GSV_NEW(arena, gsv_cleanup);
    if (cleanup)
        push_cleanup(arena, cleanup, callback, data);
    return cleanup;
}

gsv_cleanup *gsv_shared_add_cleanup(gsv_shared *shared, gsv_cleanup_fn *callback, void *data)
{
    if (!callback)
        return gsv_detail_shared_refuse(shared, GSV_INVALID);

    gsv_cleanup *cleanup = GSV_SHARED_NEW(shared, gsv_cleanup);
    if (!cleanup)
        return NULL;
    cleanup->older = load_relaxed(&shared->cleanups);
    atomic_init(&cleanup->callback, callback);
    cleanup->data = data;
    /* A retry means that another thread pushed. Nothing pops meanwhile, so there is no ABA; and
     * nobody reads a node before the reset or last unref, which is ordered after this call. */
    while (!cas_relaxed(&shared->cleanups, &cleanup->older, cleanup)) {
    }
    return cleanup;
}

bool gsv_cleanup_cancel(gsv_cleanup *cleanup)
{
    /* Relaxed, pairs with nothing: the exchange only picks one of the callers. */
    return cleanup && atomic_exchange_explicit(&cleanup->callback, NULL, memory_order_relaxed);
}
