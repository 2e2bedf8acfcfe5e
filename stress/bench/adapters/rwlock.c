/* What the rolling arena replaces: gsvheap's shared arena behind a pthread_rwlock. The lock prefers
 * writers, or a reset might never get its turn. */
#define RESETS_UNDER_TRAFFIC

#include "gsv_shared.h"

#include <pthread.h>

typedef gsv_shared *way;

static struct OWN_LINES {
    pthread_rwlock_t lock;
} guard = {PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};

INLINE void reset(arena *self)
{
    pthread_rwlock_wrlock(&guard.lock);
    gsv_shared_reset(*self);
    pthread_rwlock_unlock(&guard.lock);
}

INLINE way join(arena *self, [[maybe_unused]] size_t seat)
{
    pthread_rwlock_rdlock(&guard.lock);
    return *self;
}

INLINE void leave([[maybe_unused]] way from)
{
    pthread_rwlock_unlock(&guard.lock);
}

INLINE void *allocate(way from, size_t size)
{
    return gsv_shared_alloc(from, size);
}

#include "loops.h"
