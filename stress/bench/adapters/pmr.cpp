// std::pmr::monotonic_buffer_resource, with the virtual call bypassed so that it is inlined; or,
// with VIRTUAL, called as a container calls it. Given a block size, it gets a first buffer of that
// size, which a reset keeps.
#include "bench.h"
#include "held.hpp"

#include <cstdlib>
#include <memory_resource>

struct monotonic final : std::pmr::monotonic_buffer_resource {
    using monotonic_buffer_resource::do_allocate;
    using monotonic_buffer_resource::monotonic_buffer_resource;
};

struct arena {
    held<monotonic> resource;
    void *first;
};

static bool callers_buffer;

INLINE void prepare()
{
    callers_buffer = setting_is("buffer");
}

INLINE void create(arena *self)
{
    static char buffer[BUFFER_SIZE] OWN_LINES;

    self->first = nullptr;
    if (callers_buffer)
        self->resource.create(buffer, sizeof buffer);
    else if (job.block)
        self->resource.create(self->first = std::malloc(job.block), job.block);
    else
        self->resource.create();
}

INLINE void reset(arena *self)
{
    self->resource.get()->release();
}

INLINE void destroy(arena *self)
{
    self->resource.destroy();
    if (self->first)
        std::free(self->first);
}

#ifdef VIRTUAL
#include "resource.hpp"
#else
using way = monotonic *;

INLINE way join(arena *self, [[maybe_unused]] size_t seat)
{
    return self->resource.get();
}

INLINE void leave([[maybe_unused]] way from) {}
INLINE void *allocate(way from, size_t size)
{
    return from->do_allocate(size, ALIGNMENT);
}

#define ALIGNED(from, size, align) (from)->do_allocate(size, align)
#define MORE_OPERATIONS(X) X(aligned)
#endif

#include "loops.h"
