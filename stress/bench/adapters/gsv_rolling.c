/* gsvheap's rolling arena. A reset waits for the grace period or, with the setting "deferred",
 * swaps and defers the release. */
#include "gsv_options.h"

#include <gsvheap/rolling.h>

#include <errno.h>

typedef gsv_rolling *arena;
typedef gsv_shared *way;

static gsv_rolling *rolling; /* the workloads for this adapter have one arena */

INLINE void create(arena *self)
{
    *self = rolling = gsv_rolling_create(options);
}

INLINE void destroy(arena *self)
{
    gsv_rolling_destroy(*self);
}

INLINE void reset(arena *self)
{
    int error = setting_is("deferred") ? gsv_rolling_swap(*self, nullptr, nullptr)
                                       : gsv_rolling_reset(*self);

    if (error && error != EBUSY)
        fail("cannot roll: %s", strerror(error));
}

INLINE way join(arena *self, [[maybe_unused]] size_t seat)
{
    return gsv_rolling_enter(*self);
}

INLINE void leave([[maybe_unused]] way from)
{
    gsv_rolling_leave(rolling);
}

INLINE void *allocate(way from, size_t size)
{
    return gsv_shared_alloc(from, size);
}

#define RESETS_UNDER_TRAFFIC

#include "loops.h"
