// std::pmr::synchronized_pool_resource, the standard's only resource that threads can share.
#include "bench.h"
#include "held.hpp"

#include <memory_resource>

struct arena {
    held<std::pmr::synchronized_pool_resource> resource;
};

INLINE void prepare() {}
INLINE void create(arena *self)
{
    self->resource.create();
}

INLINE void reset(arena *self)
{
    self->resource.get()->release();
}

INLINE void destroy(arena *self)
{
    self->resource.destroy();
}

#include "resource.hpp"

#include "loops.h"
