/* gsvheap's hooks, on a bound arena. */
#include "gsv_arena.h"

#include <gsvheap/hooks.h>

typedef gsv_arena *way;

/* The way is the arena that was bound before. */
INLINE way join(arena *self, [[maybe_unused]] size_t seat)
{
    return gsv_hook_bind(self);
}

INLINE void leave(way before)
{
    gsv_hook_bind(before);
}

INLINE void *allocate([[maybe_unused]] way from, size_t size)
{
    return gsv_hook_malloc(size);
}

#define ZERO(from, size) ((void)(from), gsv_hook_calloc(1, size))
#define RESIZE(from, object, old_size, new_size) gsv_hook_realloc(object, new_size)
#define FREE(from, object, size) gsv_hook_free(object)
#define MORE_OPERATIONS(X) X(resize)

#include "loops.h"
