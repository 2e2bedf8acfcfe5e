/* The rolling arena: one pointer to the current generation, which readers load inside a read
 * section and one builder at a time replaces. */
#include "generation.h"

#include <stdlib.h>

struct gsv_rolling {
    alignas(CACHE_LINE) _Atomic(gsv_shared *) current; /* holds a reference */
    gsv_rolling_options options;

    char apart[CACHE_LINE]; /* swaps write what follows; every enter reads what precedes */

    /* The process in which a thread is swapping, or 0: the child of a fork ignores an inherited
     * claim. Were all who notice a full generation to build one and race to publish it, the losers'
     * memory could push the winner over the limit. */
    atomic_uint builder;
    atomic_size_t swaps;
    gsv_backlog backlog;
};

static const gsv_rolling_options defaults;

static bool holds_a_block(gsv_options options, size_t limit)
{
    options.limit = limit;
    return limit && !gsv_shared_options_error(&options);
}

const char *gsv_rolling_options_error(const gsv_rolling_options *options)
{
    if (!options)
        return NULL;
    const char *error = gsv_shared_options_error(&options->arena);
    size_t all = options->arena.limit, each = gsv_generation_options(options).limit;

    if (error)
        return error;
    for (size_t i = 0; i < sizeof options->reserved / sizeof *options->reserved; i++)
        if (options->reserved[i])
            return "the reserved options must be zero";
    if ((all || each) && !holds_a_block(options->arena, each))
        return "generation_limit, by default half of limit, is smaller than the first block";
    if (all && (each > all || !holds_a_block(options->arena, all - each)))
        return "limit must exceed generation_limit by a first block, or a full one cannot roll";
    return NULL;
}

static void publish(gsv_rolling *rolling, gsv_shared *generation)
{
    echo_release(&rolling->current);
    /* Release, pairs with load_current: the generation and its root are complete. */
    atomic_store_explicit(&rolling->current, generation, memory_order_release);
}

static inline gsv_shared *load_current(gsv_rolling *rolling)
{
    gsv_shared *generation = atomic_load_explicit(&rolling->current, memory_order_acquire);

    echo_acquire(&rolling->current);
    return generation;
}

static int start(gsv_rolling *rolling)
{
    gsv_shared *first = NULL;
    int error = gsv_grace_prepare(rolling->options.flavor);

    if (!error)
        error = gsv_generation_build(&rolling->options, NULL, &first);
    publish(rolling, first);
    return error;
}

gsv_rolling *gsv_rolling_create_with(const gsv_rolling_options *options)
{
    if (gsv_rolling_options_error(options))
        return fail_with(GSV_INVALID);
    gsv_rolling *rolling = aligned_alloc(alignof(gsv_rolling), sizeof *rolling);
    if (!rolling)
        return NULL;
    *rolling = (gsv_rolling){.options = options ? *options : defaults};

    int error = start(rolling);
    if (error) {
        free(rolling);
        errno = error;
        return NULL;
    }
    return rolling;
}

gsv_rolling *gsv_rolling_create(const gsv_options *options)
{
    return gsv_rolling_create_with(options ? &(gsv_rolling_options){.arena = *options} : NULL);
}

int gsv_rolling_destroy(gsv_rolling *rolling)
{
    if (!rolling)
        return 0;
    int error = gsv_rolling_wait(rolling);
    if (error)
        return error;

    int cancel = gsv_cancel_disable();
    gsv_grace_drain(rolling->options.flavor, &rolling->backlog);
    gsv_shared_unref(load_current(rolling));
    free(rolling);
    gsv_cancel_restore(cancel);
    return 0;
}

gsv_shared *gsv_rolling_enter(gsv_rolling *rolling)
{
    gsv_grace_enter(rolling->options.flavor);
    return load_current(rolling);
}

void gsv_rolling_leave(gsv_rolling *rolling)
{
    gsv_grace_leave(rolling->options.flavor);
}

static bool claim(gsv_rolling *rolling)
{
    unsigned process = gsv_grace_process();

    /* Acquire, pairs with unclaim: each builder sees what the one before it did. */
    if (atomic_exchange_explicit(&rolling->builder, process, memory_order_acquire) == process)
        return false;
    echo_acquire(&rolling->builder);
    return true;
}

static void unclaim(gsv_rolling *rolling)
{
    echo_release(&rolling->builder);
    atomic_store_explicit(&rolling->builder, 0, memory_order_release);
}

static bool superseded(gsv_rolling *rolling, const gsv_shared *expected)
{
    return expected && expected != load_current(rolling);
}

/* The caller has the claim, so the current generation stays so until this replaces it. */
static int replace(gsv_rolling *rolling, gsv_shared **retired)
{
    gsv_shared *old = load_current(rolling), *next = NULL;
    int error = gsv_generation_build(&rolling->options, old, &next);

    if (error)
        return error;
    publish(rolling, next);
    add_relaxed(&rolling->swaps, 1);
    *retired = old;
    return 0;
}

int gsv_rolling_swap(gsv_rolling *rolling, const gsv_shared *expected, gsv_shared **retired)
{
    gsv_shared *old = NULL;
    int error;

    /* The first test keeps latecomers from making a useful swap find the arena busy. */
    if (superseded(rolling, expected)) {
        error = EALREADY;
    } else if (!claim(rolling)) {
        error = EBUSY;
    } else {
        error = superseded(rolling, expected) ? EALREADY : replace(rolling, &old);
        unclaim(rolling);
    }
    if (retired)
        *retired = old;
    else
        gsv_rolling_release(rolling, old);
    return error;
}

int gsv_rolling_wait(gsv_rolling *rolling)
{
    if (gsv_grace_would_deadlock(rolling->options.flavor))
        return EDEADLK;
    int cancel = gsv_cancel_disable();
    gsv_grace_wait(rolling->options.flavor);
    gsv_cancel_restore(cancel);
    return 0;
}

void gsv_rolling_release(gsv_rolling *rolling, gsv_shared *retired)
{
    if (retired)
        gsv_grace_defer(rolling->options.flavor, &rolling->backlog,
                        &gsv_generation_of(retired)->release);
}

int gsv_rolling_reset(gsv_rolling *rolling)
{
    gsv_shared *old = NULL;

    if (gsv_grace_would_deadlock(rolling->options.flavor))
        return EDEADLK;
    int cancel = gsv_cancel_disable();
    while (!claim(rolling))
        gsv_grace_nap();
    int error = replace(rolling, &old);
    unclaim(rolling);
    if (!error) {
        gsv_grace_wait(rolling->options.flavor);
        gsv_shared_unref(old);
    }
    gsv_cancel_restore(cancel);
    return error;
}

gsv_rolling_statistics gsv_rolling_stats(gsv_rolling *rolling)
{
    const gsv_shared *current = gsv_rolling_enter(rolling);
    gsv_ledger *ledger = gsv_generation_of(current)->ledger;
    gsv_rolling_statistics stats = {
        .current = gsv_shared_total_size(current),
        .generations = load_relaxed(&ledger->generations),
        .swaps = load_relaxed(&rolling->swaps),
    };
    gsv_pool_statistics pool = gsv_pool_stats(ledger->pool);

    gsv_rolling_leave(rolling);
    stats.held = max_size(pool.used, stats.current);
    stats.retired = stats.held - stats.current;
    stats.peak = max_size(pool.peak, stats.held);
    return stats;
}
