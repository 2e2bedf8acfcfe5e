/* Whichever malloc the process has or, with MIMALLOC, mimalloc's. Each thread lists its objects and
 * frees them itself, which is malloc's cheapest way to release them all. */
#include "bench.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef MIMALLOC
#include <mimalloc-override.h>
#endif

typedef char arena;
typedef struct OWN_LINES {
    void **objects;
    size_t count;
} list, *way;

static list lists[MOST_SEATS];

static void prepare(void)
{
    size_t seats = job.threads * job.arenas;
    size_t each = job.count + 16; /* the gap keeps threads off each other's cache lines */
    void **objects = map_pages(seats * each * sizeof *objects);

    for (size_t seat = 0; seat < seats && seat < MOST_SEATS; seat++)
        lists[seat].objects = objects + seat * each;
}

INLINE void create([[maybe_unused]] arena *self) {}
INLINE void reset([[maybe_unused]] arena *self) {}
INLINE void destroy([[maybe_unused]] arena *self) {}
INLINE way join([[maybe_unused]] arena *self, size_t seat)
{
    return &lists[seat];
}

INLINE void *allocate([[maybe_unused]] way from, size_t size)
{
    return malloc(size);
}

INLINE void leave(way from)
{
    while (from->count) {
        void *object = from->objects[--from->count];
#ifdef WIPE /* each object's first word is its size */
        explicit_bzero(object, *(uint64_t *)object);
#endif
        free(object);
    }
}

INLINE void *allocate_aligned(size_t size, size_t align)
{
    void *object;
    return posix_memalign(&object, align, size) == 0 ? object : nullptr;
}

__attribute__((format(printf, 1, 2))) static char *format_string(const char *format, ...)
{
    va_list arguments;
    char *string;

    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return length < 0 ? nullptr : string;
}

#define REMEMBER(from, object) ((from)->objects[(from)->count++] = (object))
#define ZERO(from, size) calloc(1, size)
#define ALIGNED(from, size, align) allocate_aligned(size, align)
#define PRINTF(from, ...) format_string(__VA_ARGS__)
#define RESIZE(from, object, old_size, new_size) realloc(object, new_size)
#define FREE(from, object, size) free(object)
#define RESERVE(from, size) malloc(size)
#define COMMIT(from, data, size, used) realloc(data, used)
#define MORE_OPERATIONS(X) X(aligned) X(printf) X(resize) X(reserve)

#include "loops.h"
