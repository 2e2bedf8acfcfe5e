/* The rolling arena: a shared arena that can be reset under live traffic. Use it for tables and
 * snapshots that many threads read and extend. Link with libgsvheap-rcu.
 *
 * It is a series of generations, each a shared arena with a root pointer. Threads use the current
 * one inside a read section, from an enter to its leave. A swap retires it, and it is recycled
 * after a grace period: when every section that might have reached it has ended.
 *
 * Every function may overlap with any other, except gsv_rolling_destroy. None is async-signal-safe
 * or a cancellation point. Only those that say so can block. */
#ifndef GSVHEAP_ROLLING_H
#define GSVHEAP_ROLLING_H

#include <gsvheap/shared.h>

struct rcu_flavor_struct;

GSV_DETAIL_BEGIN

typedef struct gsv_rolling gsv_rolling;

/* Fills a generation that no other thread can see yet, and stores its root. Returns 0, or an errno
 * value to have the generation discarded. One arena's calls never overlap. It must return, as must
 * `on_failure` during a swap: no longjmp or exception. It may call gsv_rolling_previous and
 * gsv_rolling_argument. */
typedef int gsv_rolling_build_fn(gsv_shared *generation, void **root, void *context);

/* Zeroed, or NULL, means the defaults. */
typedef struct gsv_rolling_options {
    gsv_options arena;           /* `limit` is for all generations together, retired ones too */
    size_t generation_limit;     /* for each; 0 for half of `limit`, which leaves room to roll */
    gsv_rolling_build_fn *build; /* NULL leaves every root NULL */
    void *context;               /* for `build` */
    /* The host's liburcu flavour, such as &urcu_memb_flavor. The host then registers its threads
     * and installs liburcu's fork handlers. NULL for the bp flavour, with both taken care of. */
    const struct rcu_flavor_struct *flavor;
    /* Readers can reach a retired generation, by gsv_rolling_previous, until it is passed to
     * gsv_rolling_release. That is then the only way to drop the reference that a swap gives. */
    bool visible_until_released;
    size_t reserved[4]; /* must be zero: later versions put new options here */
} gsv_rolling_options;

/* In bytes, but for the two counts. held = current + retired. */
typedef struct gsv_rolling_statistics {
    size_t held;        /* what counts against the limit */
    size_t current;     /* the total size of the current generation */
    size_t retired;     /* of the others: those not yet recycled, and one being built */
    size_t peak;        /* the greatest `held` */
    size_t generations; /* how many make up `held` */
    size_t swaps;       /* how many have been retired since the arena was made */
    size_t reserved[4];
} gsv_rolling_statistics;

/* NULL if gsv_rolling_create_with accepts these options, or else a constant sentence that says why
 * not. */
GSV_API const char *gsv_rolling_options_error(const gsv_rolling_options *options);

/* Both build the first generation. They return NULL on failure, with errno EINVAL, ENOMEM or what
 * `build` returned. */
GSV_API gsv_rolling *gsv_rolling_create(const gsv_options *options);
GSV_API gsv_rolling *gsv_rolling_create_with(const gsv_rolling_options *options);

/* Blocks until the threads inside have left and the deferred releases have run, then drops the
 * current generation. Only leaves may overlap. A generation with references lives on until the
 * last is dropped. Returns 0, or EDEADLK as gsv_rolling_wait does. NULL is ignored. */
GSV_API int gsv_rolling_destroy(gsv_rolling *rolling);

/* Begins a read section and returns the current generation, which stays valid until the leave, or
 * for longer with gsv_shared_ref. Never reset it. Sections nest; an inner one may get a newer
 * generation. Cannot fail. Wait-free, except that a thread's first call may call malloc
 * and take a mutex briefly. */
GSV_API gsv_shared *gsv_rolling_enter(gsv_rolling *rolling);

/* Ends a read section, on the thread that began it. Wait-free, unless a swap or a release in the
 * section left it to give way, as gsv_rolling_release describes. */
GSV_API void gsv_rolling_leave(gsv_rolling *rolling);

/* What `build` stored for this generation; NULL for a shared arena that is not one. Wait-free. */
GSV_API void *gsv_rolling_root(const gsv_shared *generation);

/* What gsv_rolling_swap_with was given to build this generation, or NULL. Wait-free. */
GSV_API void *gsv_rolling_argument(const gsv_shared *generation);

/* In `build`, the generation being replaced, which other threads are still using; NULL for the
 * first. Elsewhere, with `visible_until_released`, the next older generation that has not been
 * released, valid until the leave; `generation` must come from the same section. Otherwise NULL.
 * Wait-free. */
GSV_API gsv_shared *gsv_rolling_previous(const gsv_shared *generation);

/* Swaps, waits, and drops the old generation. Blocks, also for a swap in progress. Returns 0; or,
 * with the current generation left in place, EDEADLK, ENOMEM or what `build` returned. */
GSV_API int gsv_rolling_reset(gsv_rolling *rolling);

/* Builds a generation and makes it current, without waiting for any thread. May be called inside a
 * read section. `expected` is the generation to replace, or NULL for any. Stay in its section, or
 * hold a reference, during the call: a later generation may get a recycled one's address.
 *
 * Returns 0 and stores the old generation in `*retired`, with a reference that the caller passes to
 * gsv_rolling_release, or to gsv_shared_unref after gsv_rolling_wait. If `retired` is NULL, it is
 * released here. Otherwise changes nothing, stores NULL, and returns:
 *   EALREADY  `expected` has been replaced already
 *   EBUSY     another thread is building the next generation
 *   ENOMEM    no memory, or retired generations fill the limit
 *   or what `build` returned. */
GSV_API int gsv_rolling_swap(gsv_rolling *rolling, const gsv_shared *expected,
                             gsv_shared **retired);

/* As gsv_rolling_swap, but returns EAGAIN unless gsv_shared_used of the current generation has
 * reached `threshold`, which is cheap enough to try after every write. `argument` is for `build`.
 */
GSV_API int gsv_rolling_swap_with(gsv_rolling *rolling, const gsv_shared *expected,
                                  size_t threshold, void *argument, gsv_shared **retired);

/* Blocks until every read section that began before the call has ended; what those threads wrote
 * is then visible. Returns 0, or at once EDEADLK from inside a read section of any rolling arena
 * or of the flavour, from `build`, or from a cleanup that a deferred release runs. */
GSV_API int gsv_rolling_wait(gsv_rolling *rolling);

/* Drops the reference that a swap gave, after a grace period. Its cleanups run on a helper thread,
 * which this may start, or in gsv_rolling_destroy. May be called inside a read section. Does not
 * wait, except briefly for another release with `visible_until_released`. At most once for a
 * generation. NULL is ignored.
 *
 * If many releases are pending, or a swap finds a builder at work, the thread gives way as soon as
 * it is outside its sections: it yields or, if others are far behind, sleeps for a bounded time. */
GSV_API void gsv_rolling_release(gsv_rolling *rolling, gsv_shared *retired);

/* Always adds up, and is exact when nothing else is using the arena. Enters and leaves. */
GSV_API gsv_rolling_statistics gsv_rolling_stats(gsv_rolling *rolling);

GSV_DETAIL_END

#endif
