/* A shared arena's life, for the adapters that allocate from one. */
#ifndef GSV_SHARED_H
#define GSV_SHARED_H

#include "gsv_options.h"

typedef gsv_shared *arena;

INLINE void create(arena *self)
{
    *self = gsv_shared_create(options);
}

INLINE void destroy(arena *self)
{
    gsv_shared_unref(*self);
}

#ifndef RESETS_UNDER_TRAFFIC
INLINE void reset(arena *self)
{
    if (gsv_shared_reset(*self) != 0)
        fail("the reset was refused");
}
#endif

#endif
