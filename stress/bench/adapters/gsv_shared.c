/* gsvheap's shared arena through gsv_shared_alloc or, with DIRECT, gsv_shared_alloc_direct. */
#include "gsv_shared.h"

typedef gsv_shared *way;

INLINE way join(arena *self, [[maybe_unused]] size_t seat)
{
    return *self;
}

INLINE void leave([[maybe_unused]] way from) {}

#ifdef DIRECT
INLINE void *allocate(way from, size_t size)
{
    return gsv_shared_alloc_direct(from, size);
}
#else
INLINE void *allocate(way from, size_t size)
{
    return gsv_shared_alloc(from, size);
}

#define ZERO(from, size) gsv_shared_alloc_zero(from, 1, size)
#define COPY gsv_shared_alloc_copy
#define STRDUP gsv_shared_strdup
#define ARRAY(from, count) GSV_SHARED_NEW_ARRAY(from, uint64_t, count)
#define ALIGNED gsv_shared_alloc_aligned
#define PRINTF gsv_shared_printf
#define RESIZE gsv_shared_resize
#define CLEANUP(from, object) gsv_shared_add_cleanup(from, clean_up, object)
#define CHILD(from) gsv_shared_child(from, nullptr)
#define IN_CHILD gsv_alloc
#define END_CHILD gsv_arena_destroy
#define USED gsv_shared_used
#define MORE_OPERATIONS(X)                                                                         \
    X(aligned) X(printf) X(resize) X(cleanup) X(child) X(child_destroyed) X(used)
#endif

#include "loops.h"
