/* mimalloc 3's heaps, through the thread's own part of each, which skips a look-up. A heap has no
 * reset, so it is destroyed and made again. */
#include "bench.h"

#include <mimalloc.h>

typedef mi_heap_t *arena;
typedef mi_theap_t *way;

INLINE void prepare(void) {}
INLINE void create(arena *self)
{
    *self = mi_heap_new();
}

INLINE void destroy(arena *self)
{
    mi_heap_destroy(*self);
}

INLINE void reset(arena *self)
{
    destroy(self);
    create(self);
}

INLINE way join(arena *self, [[maybe_unused]] size_t seat)
{
    return mi_heap_theap(*self);
}

INLINE void leave([[maybe_unused]] way from) {}
INLINE void *allocate(way from, size_t size)
{
    return mi_theap_malloc(from, size);
}

#define ZERO mi_theap_zalloc
#define ALIGNED mi_theap_malloc_aligned
#define RESIZE(from, object, old_size, new_size) mi_theap_realloc(from, object, new_size)
#define MORE_OPERATIONS(X) X(aligned) X(resize)

#include "loops.h"
