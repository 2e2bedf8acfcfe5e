/* The floor: a pointer bump with no test, in huge pages. Each thread has a region to itself, or,
 * with FETCH_ADD, all bump one pointer atomically. */
#include "bench.h"

#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, CACHE_LINE = 64 };

typedef struct OWN_LINES {
    char *next;
} arena;
typedef arena *way;

static char *region;
static size_t share;

static void prepare(void)
{
    /* An odd number of lines, so that the shares start in different cache sets. */
    share = ((job.volume / CACHE_LINE + job.count) | 1) * CACHE_LINE;
    size_t size = (share * job.threads * job.arenas / HUGE_PAGE + 1) * HUGE_PAGE;

    region = map_pages(size + HUGE_PAGE);
    region += -(uintptr_t)region % HUGE_PAGE;
    madvise(region, size, MADV_HUGEPAGE); /* a kernel without them has none for gsvheap either */
}

INLINE void destroy([[maybe_unused]] arena *self) {}
INLINE void leave([[maybe_unused]] way from) {}

#ifdef FETCH_ADD
INLINE void reset(arena *self)
{
    self->next = region;
}

INLINE way join(arena *self, [[maybe_unused]] size_t seat)
{
    return self;
}

INLINE void *allocate(way from, size_t size)
{
    /* Relaxed, pairs with nothing: only the sum matters. */
    return __atomic_fetch_add(&from->next, (ptrdiff_t)aligned_size(size), __ATOMIC_RELAXED);
}
#else
INLINE void reset([[maybe_unused]] arena *self) {}

INLINE way join([[maybe_unused]] arena *self, size_t seat)
{
    static arena seats[MOST_SEATS];

    seats[seat].next = region + seat * share;
    return &seats[seat];
}

INLINE void *allocate(way from, size_t size)
{
    char *object = from->next;
    from->next += aligned_size(size);
    return object;
}

INLINE void *allocate_aligned(way from, size_t size, size_t align)
{
    from->next += -(uintptr_t)from->next % align;
    return allocate(from, size);
}

#define ALIGNED allocate_aligned
#define MORE_OPERATIONS(X) X(aligned)
#endif

INLINE void create(arena *self)
{
    reset(self);
}

#include "loops.h"
