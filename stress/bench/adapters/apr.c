/* APR pools. Each thread has an APR allocator of its own, which keeps every block that it is given
 * back. It has a mutex only with the setting "mutex", which threads need to make children of one
 * pool. APR has no choice of block size. */
#include "bench.h"

#include <apr_allocator.h>
#include <apr_general.h>
#include <apr_pools.h>
#include <apr_strings.h>
#include <apr_thread_mutex.h>

typedef apr_pool_t *arena;
typedef apr_pool_t *way;

static void prepare(void)
{
    if (apr_initialize() != APR_SUCCESS)
        fail("cannot initialise APR");
}

static apr_allocator_t *new_allocator(void)
{
    apr_allocator_t *allocator;
    apr_thread_mutex_t *mutex;
    apr_pool_t *for_good;

    apr_allocator_create(&allocator);
    if (setting_is("mutex")) {
        apr_pool_create(&for_good, nullptr);
        apr_thread_mutex_create(&mutex, APR_THREAD_MUTEX_DEFAULT, for_good);
        apr_allocator_mutex_set(allocator, mutex);
    }
    return allocator;
}

INLINE void create(arena *self)
{
    static thread_local apr_allocator_t *allocator;

    if (!allocator)
        allocator = new_allocator();
    apr_pool_create_unmanaged_ex(self, nullptr, allocator);
}

INLINE void reset(arena *self)
{
    apr_pool_clear(*self);
}

INLINE void destroy(arena *self)
{
    apr_pool_destroy(*self);
}

INLINE way join(arena *self, [[maybe_unused]] size_t seat)
{
    return *self;
}

INLINE void leave([[maybe_unused]] way from) {}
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
#define CHILD child_of
#define IN_CHILD apr_palloc
#define END_CHILD apr_pool_destroy
#define MORE_OPERATIONS(X) X(printf) X(cleanup) X(child) X(child_destroyed)

#include "loops.h"
