#include "generation.h"

#include <gsvheap/cleanup.h>

#include <stdlib.h>

static gsv_ledger *open_ledger(const gsv_options *options)
{
    gsv_pool_options pool = {
        .limit = options->limit,
        .parent = options->pool ? options->pool : gsv_pool_default(),
    };
    gsv_ledger *ledger = malloc(sizeof *ledger);

    if (!ledger)
        return NULL;
    ledger->pool = gsv_pool_create(&pool);
    if (!ledger->pool) {
        free(ledger);
        return NULL;
    }
    atomic_init(&ledger->generations, 1);
    ledger->process = gsv_grace_process();
    return ledger;
}

/* The child of a fork starts a new ledger. Generations that the parent's other threads were about
 * to recycle stay for good there, and would otherwise leave it no room to roll. */
static gsv_ledger *join_ledger(const gsv_options *options, const gsv_shared *previous)
{
    gsv_ledger *ledger = previous ? gsv_generation_of(previous)->ledger : NULL;

    if (!ledger || ledger->process != gsv_grace_process())
        return open_ledger(options);
    add_relaxed(&ledger->generations, 1); /* `previous` keeps the count above zero */
    return ledger;
}

static void leave_ledger(void *data)
{
    gsv_ledger *ledger = data;

    echo_release(ledger);
    /* Pairs with itself: the last to leave sees that the others have finished with the ledger. */
    if (atomic_fetch_sub_explicit(&ledger->generations, 1, memory_order_acq_rel) == 1) {
        echo_acquire(ledger);
        gsv_pool_destroy(ledger->pool);
        free(ledger);
    }
}

gsv_options gsv_generation_options(const gsv_rolling_options *options)
{
    gsv_options each = options->arena;

    each.limit = options->generation_limit ? options->generation_limit : each.limit / 2;
    return each;
}

/* An empty generation, or NULL for lack of memory. */
static gsv_shared *create(const gsv_rolling_options *options, const gsv_shared *previous)
{
    gsv_options each = gsv_generation_options(options);
    gsv_ledger *ledger = join_ledger(&options->arena, previous);

    if (!ledger)
        return NULL;
    each.pool = ledger->pool;
    gsv_shared *shared = gsv_shared_create(&each);
    gsv_generation *generation = shared ? GSV_SHARED_NEW(shared, gsv_generation) : NULL;
    if (!generation || !gsv_shared_add_cleanup(shared, leave_ledger, ledger)) {
        gsv_shared_unref(shared);
        leave_ledger(ledger);
        return NULL;
    }
    *generation = (gsv_generation){.release.shared = shared, .ledger = ledger};
    ((gsv_detail_shared *)(void *)shared)->generation = generation;
    return shared;
}

int gsv_generation_build(const gsv_rolling_options *options, const gsv_shared *previous,
                         gsv_shared **built)
{
    int cancel = gsv_cancel_disable();
    gsv_shared *shared = create(options, previous);
    int error = shared ? 0 : ENOMEM;

    gsv_grace_depths.callbacks++;
    if (shared && options->build)
        error = options->build(shared, &gsv_generation_of(shared)->root, options->context);
    if (error)
        gsv_shared_unref(shared);
    else
        *built = shared;
    gsv_grace_depths.callbacks--;
    gsv_cancel_restore(cancel);
    return error;
}

void *gsv_rolling_root(const gsv_shared *generation)
{
    const gsv_generation *record = gsv_generation_of(generation);

    return record ? record->root : NULL;
}
