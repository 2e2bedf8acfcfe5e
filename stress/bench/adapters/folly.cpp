// folly's ThreadCachedArena. It has no reset, so it is destroyed and made again.
#include "bench.h"
#include "held.hpp"

#include <folly/memory/ThreadCachedArena.h>

using arena = held<folly::ThreadCachedArena>;
using way = folly::ThreadCachedArena *;

INLINE void prepare() {}

INLINE void create(arena *self)
{
    // With its header the block then fills one of malloc's size classes exactly.
    size_t usable = job.block - folly::SysArena::kBlockOverhead;
    self->create(job.block ? usable : folly::SysArena::kDefaultMinBlockSize, size_t{ALIGNMENT});
}

INLINE void destroy(arena *self)
{
    self->destroy();
}

INLINE void reset(arena *self)
{
    destroy(self);
    create(self);
}

INLINE way join(arena *self, [[maybe_unused]] size_t seat)
{
    return self->get();
}

INLINE void leave([[maybe_unused]] way from) {}
INLINE void *allocate(way from, size_t size)
{
    return from->allocate(size);
}

#include "loops.h"
