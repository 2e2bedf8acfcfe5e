// Allocation from an arena's `resource` as a container does it: through a virtual call.
#ifndef RESOURCE_HPP
#define RESOURCE_HPP

using way = std::pmr::memory_resource *;

INLINE way join(arena *self, [[maybe_unused]] size_t seat)
{
    way from = self->resource.get();
    __asm__("" : "+r"(from)); // hides the type
    return from;
}

INLINE void leave([[maybe_unused]] way from) {}
INLINE void *allocate(way from, size_t size)
{
    return from->allocate(size, ALIGNMENT);
}

#endif
