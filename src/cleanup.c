#include "cleanup.h"

#include "options.h"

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

static void destroy_child(void *child)
{
    gsv_arena_destroy(child);
}

/* A lane's own rules are not those of an arena, so its children take after its shared arena. */
static gsv_options options_of(const gsv_arena *arena)
{
    gsv_options options =
        gsv_rules_options(arena->shared ? &arena->shared->rules : &arena->rules, arena->mask);

    /* A parent with a buffer can have a limit that no whole block fits in. */
    options.small_start |= options.limit < options.min_size;
    return options;
}

/* In both of these the child is initialised last, so that a failure has nothing to undo. */

gsv_arena *gsv_arena_child(gsv_arena *parent, const gsv_options *options)
{
    gsv_options inherited = options_of(parent);

    if (gsv_arena_options_error(options))
        return gsv_detail_refuse(parent, GSV_INVALID);
    gsv_arena *child = GSV_NEW(parent, gsv_arena);
    if (!child || !gsv_add_cleanup(parent, destroy_child, child))
        return NULL;
    gsv_arena_init(child, options ? options : &inherited);
    return child;
}

gsv_arena *gsv_shared_child(gsv_shared *parent, const gsv_options *options)
{
    gsv_options inherited = gsv_rules_options(&parent->rules, parent->mask);

    if (gsv_arena_options_error(options))
        return gsv_detail_shared_refuse(parent, GSV_INVALID);
    gsv_arena *child = GSV_SHARED_NEW(parent, gsv_arena);
    if (!child || !gsv_shared_add_cleanup(parent, destroy_child, child))
        return NULL;
    gsv_arena_init(child, options ? options : &inherited);
    return child;
}
