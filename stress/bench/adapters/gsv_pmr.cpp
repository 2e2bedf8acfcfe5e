// gsvheap's memory resource, gsv::arena.
#include "gsv_options.h"
#include "held.hpp"

#include <gsvheap/pmr.hpp>

struct arena {
    held<gsv::arena> resource;
};

INLINE void create(arena *self)
{
    self->resource.create(chosen);
}

INLINE void reset(arena *self)
{
    self->resource.get()->reset();
}

INLINE void destroy(arena *self)
{
    self->resource.destroy();
}

#include "resource.hpp"

#include "loops.h"
