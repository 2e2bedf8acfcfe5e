/* The rolling arena: one pointer to the current generation, which readers load inside a read
 * section and one builder at a time replaces. */
#include "release.h"

#include <gsvheap/report.h>

#include <stdlib.h>
#include <string.h>

/* A generation that doubles during a build, and grows by this much, slows its writers. */
constexpr size_t MAX_OVERSHOOT = 16 << 20;

struct gsv_rolling {
    alignas(CACHE_LINE) _Atomic(gsv_shared *) current; /* holds a reference */
    gsv_rolling_options options;
    char name[2 * GSV_NAME_SIZE]; /* enough for a generation to cut it as any arena would */

    char apart[CACHE_LINE]; /* swaps write what follows; every enter reads what precedes */

    /* The process in which a thread is swapping, or 0: the child of a fork ignores an inherited
     * claim. Were all who notice a full generation to build one and race to publish it, the losers'
     * memory could push the winner over the limit. */
    atomic_uint builder;
    atomic_uint hider; /* likewise, for hide */
    atomic_size_t swaps, used_before_build;
    gsv_releases releases;
};

static const gsv_rolling_options defaults;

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

gsv_rolling *gsv_rolling_create_with(const gsv_rolling_options *options)
{
    if (gsv_rolling_options_error(options))
        return fail_with(GSV_INVALID);
    gsv_rolling *rolling = aligned_alloc(alignof(gsv_rolling), sizeof *rolling);
    if (!rolling)
        return nullptr;
    *rolling = (gsv_rolling){.options = options ? *options : defaults};
    if (rolling->options.arena.name) {
        strncat(rolling->name, rolling->options.arena.name, sizeof rolling->name - 1);
        rolling->options.arena.name = rolling->name;
    }

    gsv_shared *first = nullptr;
    int error = ENOMEM;
    if (gsv_process && gsv_releases_open(&rolling->releases, rolling->options.flavor)) {
        error = gsv_generation_build(&rolling->options, nullptr, nullptr, &first);
        if (!error) {
            publish(rolling, first);
            return rolling;
        }
        gsv_releases_close(&rolling->releases);
    }
    free(rolling);
    errno = error;
    return nullptr;
}

gsv_rolling *gsv_rolling_create(const gsv_options *options)
{
    return gsv_rolling_create_with(options ? &(gsv_rolling_options){.arena = *options} : nullptr);
}

int gsv_rolling_destroy(gsv_rolling *rolling)
{
    if (!rolling)
        return 0;
    int error = gsv_rolling_wait(rolling);
    if (error)
        return error;

    int cancel = cancel_disable();
    gsv_releases_close(&rolling->releases);
    gsv_shared_unref(load_current(rolling));
    free(rolling);
    cancel_restore(cancel);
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

/* An empty record stands for that of a shared arena that is no generation. */
static const gsv_generation *record_of(const gsv_shared *shared)
{
    static const gsv_generation none;

    return gsv_generation_of(shared) ? gsv_generation_of(shared) : &none;
}

void *gsv_rolling_root(const gsv_shared *generation)
{
    return record_of(generation)->root;
}

void *gsv_rolling_argument(const gsv_shared *generation)
{
    return record_of(generation)->argument;
}

gsv_shared *gsv_rolling_previous(const gsv_shared *generation)
{
    /* Pairs with the store in hide: who misses a generation sees what preceded its release. */
    gsv_shared *previous = atomic_load(&record_of(generation)->previous);

    echo_acquire(&record_of(generation)->previous);
    return previous;
}

static bool claim(atomic_uint *role)
{
    /* Acquire, pairs with unclaim: each holder sees what the one before it did. */
    if (atomic_exchange_explicit(role, gsv_process, memory_order_acquire) == gsv_process)
        return false;
    echo_acquire(role);
    return true;
}

static void await_claim(atomic_uint *role)
{
    int cancel = cancel_disable();

    for (size_t tries = 0; !claim(role);)
        gsv_pause(&tries);
    cancel_restore(cancel);
}

static void unclaim(atomic_uint *role)
{
    echo_release(role);
    atomic_store_explicit(role, 0, memory_order_release);
}

/* Takes a retired generation off the list that starts at the current one. A reader that is in it
 * can go on: what it leads to is hidden later still, so is not reclaimed before that reader leaves.
 * Builders only add at the head, and nothing on the list is reclaimed while this has the claim. */
static void hide(gsv_rolling *rolling, gsv_shared *retired)
{
    if (!rolling->options.visible_until_released)
        return;
    await_claim(&rolling->hider);
    gsv_shared *newer = load_current(rolling);
    while (gsv_rolling_previous(newer) != retired)
        newer = gsv_rolling_previous(newer);
    echo_release(&gsv_generation_of(newer)->previous);
    atomic_store(&gsv_generation_of(newer)->previous, gsv_rolling_previous(retired));
    unclaim(&rolling->hider);
}

static size_t bytes_used(gsv_rolling *rolling)
{
    size_t used = gsv_shared_used(gsv_rolling_enter(rolling));

    gsv_rolling_leave(rolling);
    return used;
}

/* Why no swap is called for, or 0. */
static int reason_to_stay(gsv_rolling *rolling, const gsv_shared *expected, size_t threshold)
{
    if (expected && expected != load_current(rolling))
        return EALREADY;
    return threshold && bytes_used(rolling) < threshold ? EAGAIN : 0;
}

/* The builder may have been preempted, and the current generation grows until it has run. */
static void give_way_to_builder(gsv_rolling *rolling)
{
    size_t before = load_relaxed(&rolling->used_before_build);
    bool far_behind = bytes_used(rolling) > before + max_of(before, MAX_OVERSHOOT);

    gsv_grace_when_outside(far_behind ? gsv_nap : gsv_yield);
}

/* The caller has the claim, so the current generation stays so until this replaces it. */
static int replace(gsv_rolling *rolling, void *argument, gsv_shared **retired)
{
    gsv_shared *old = load_current(rolling), *next = nullptr;

    store_relaxed(&rolling->used_before_build, gsv_shared_used(old));
    int error = gsv_generation_build(&rolling->options, old, argument, &next);
    if (error)
        return error;
    publish(rolling, next);
    add_relaxed(&rolling->swaps, 1);
    *retired = old;
    return 0;
}

int gsv_rolling_swap_with(gsv_rolling *rolling, const gsv_shared *expected, size_t threshold,
                          void *argument, gsv_shared **retired)
{
    gsv_shared *old = nullptr;
    /* This first test keeps latecomers from making a useful swap find the arena busy. */
    int error = reason_to_stay(rolling, expected, threshold);

    if (!error) {
        gsv_releases_collect(&rolling->releases);
        error = claim(&rolling->builder) ? 0 : EBUSY;
    }
    if (!error) {
        error = reason_to_stay(rolling, expected, threshold);
        if (!error)
            error = replace(rolling, argument, &old);
        unclaim(&rolling->builder);
    }
    if (error == EBUSY)
        give_way_to_builder(rolling);
    if (retired)
        *retired = old;
    else
        gsv_rolling_release(rolling, old);
    return error;
}

int gsv_rolling_swap(gsv_rolling *rolling, const gsv_shared *expected, gsv_shared **retired)
{
    return gsv_rolling_swap_with(rolling, expected, 0, nullptr, retired);
}

int gsv_rolling_wait(gsv_rolling *rolling)
{
    if (gsv_grace_would_deadlock(rolling->options.flavor))
        return EDEADLK;
    int cancel = cancel_disable();
    gsv_grace_await(rolling->options.flavor, gsv_grace_start());
    cancel_restore(cancel);
    return 0;
}

void gsv_rolling_release(gsv_rolling *rolling, gsv_shared *retired)
{
    if (!retired)
        return;
    hide(rolling, retired);
    gsv_releases_add(&rolling->releases, gsv_generation_of(retired));
}

int gsv_rolling_reset(gsv_rolling *rolling)
{
    gsv_shared *old = nullptr;

    if (gsv_grace_would_deadlock(rolling->options.flavor))
        return EDEADLK;
    int cancel = cancel_disable();
    await_claim(&rolling->builder);
    int error = replace(rolling, nullptr, &old);
    unclaim(&rolling->builder);
    if (!error) {
        hide(rolling, old);
        gsv_grace_await(rolling->options.flavor, gsv_grace_start());
        gsv_shared_unref(old);
    }
    cancel_restore(cancel);
    return error;
}

gsv_rolling_statistics gsv_rolling_stats(gsv_rolling *rolling)
{
    gsv_rolling_statistics stats =
        gsv_generation_stats(gsv_generation_of(gsv_rolling_enter(rolling)));

    gsv_rolling_leave(rolling);
    stats.swaps = load_relaxed(&rolling->swaps);
    return stats;
}
