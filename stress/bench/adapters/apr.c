/* APR pools. Each thread has an APR allocator of its own, with no mutex, which keeps every block
 * that it is given back. APR has no choice of block size. */
#include "bench.h"

#include <apr_allocator.h>
#include <apr_general.h>
#include <apr_pools.h>
#include <apr_strings.h>

typedef apr_pool_t *arena;
typedef apr_pool_t *way;

static void prepare(void)
{
    if (apr_initialize() != APR_SUCCESS)
        fail("cannot initialise APR");
}

INLINE void create(arena *self)
{
    static _Thread_local apr_allocator_t *allocator;

    if (!allocator)
        apr_allocator_create(&allocator);
    apr_pool_create_unmanaged_ex(self, NULL, allocator);
}

INLINE void reset(arena *self)
{
    apr_pool_clear(*self);
}

INLINE void destroy(arena *self)
{
    apr_pool_destroy(*self);
}

INLINE way join(arena *self, UNUSED size_t seat)
{
    return *self;
}

INLINE void leave(UNUSED way from) {}
INLINE void *allocate(way from, size_t size)
{
    return apr_palloc(from, size);
}

static apr_status_t clean_up_for_apr(void *object)
{
    use(object);
    return APR_SUCCESS;
}

INLINE way child_of(way parent)
{
    way child;
    apr_pool_create(&child, parent);
    return child;
}

#define PRINTF apr_psprintf
#define CLEANUP(from, object)                                                                      \
    apr_pool_cleanup_register(from, object, clean_up_for_apr, apr_pool_cleanup_null)
#define IN_CHILD(from, size) apr_palloc(child_of(from), size)
#define MORE_OPERATIONS(X) X(printf) X(cleanup) X(child)

#include "loops.h"
