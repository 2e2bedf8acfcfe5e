// gsvheap's memory resources: gsv::arena or, with SHARED, gsv::shared.
#include "gsv_options.h"
#include "held.hpp"

#include <gsvheap/pmr.hpp>

struct arena {
#ifdef SHARED
    held<gsv::shared> resource;
#else
    held<gsv::arena> resource;
#endif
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
