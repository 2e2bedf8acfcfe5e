/* A single-threaded arena's life, for the adapters that allocate from one. It is embedded or, with
 * CREATED, made by gsv_arena_create. */
#ifndef GSV_ARENA_H
#define GSV_ARENA_H

#include "gsv_options.h"

#ifdef CREATED
typedef gsv_arena *arena;
#define ARENA_OF(self) (*(self))
#define START(self) (*(self) = gsv_arena_create(options))
#else
typedef gsv_arena arena;
#define ARENA_OF(self) (self)
#define START(self) gsv_arena_init(self, options)
#endif

INLINE void create(arena *self)
{
    START(self);
}

INLINE void reset(arena *self)
{
    gsv_arena_reset(ARENA_OF(self));
}

INLINE void destroy(arena *self)
{
    gsv_arena_destroy(ARENA_OF(self));
}

#endif
