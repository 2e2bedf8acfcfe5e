/* A single-threaded arena's life, for the adapters that allocate from one. */
#ifndef GSV_ARENA_H
#define GSV_ARENA_H

#include "gsv_options.h"

typedef gsv_arena arena;

INLINE void create(arena *self)
{
    gsv_arena_init(self, options);
}

INLINE void reset(arena *self)
{
    gsv_arena_reset(self);
}

INLINE void destroy(arena *self)
{
    gsv_arena_destroy(self);
}

#endif
