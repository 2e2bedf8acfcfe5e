/* What a loop can do once per step. An adapter defines the capitalised macros for which its
 * allocator has a call. Of the rest, the filling ones are composed here as a user would compose
 * them, and the others are left out of its program. */
#ifndef OPERATIONS_H
#define OPERATIONS_H

#include <string.h>

#ifdef REMEMBER /* for allocators that must be given each object back */
#define FREES_ON_LEAVING 1
#else
#define FREES_ON_LEAVING 0
#define REMEMBER(from, object) ((void)0)
#endif
#ifndef ZERO
#define ZERO(from, size) memset(allocate(from, size), 0, size)
#endif
#ifndef COPY
#define COPY(from, source, size) memcpy(allocate(from, size), source, size)
#endif
#ifndef STRDUP
#define STRDUP(from, string) copy(from, string, strlen(string) + 1)
#endif
#ifndef ARRAY
#define ARRAY(from, count) checked_array(from, count)
#endif

enum { STEPS = 8, RESERVED = 4096 };

typedef void operation(way from, size_t size);

/* Its tail is a string of any length needed. */
static char narrow[LARGEST_MIXED];

static void prepare_strings(void)
{
    memset(narrow, 'x', LARGEST_MIXED - 1);
}

INLINE const char *string_of(size_t size)
{
    return narrow + LARGEST_MIXED - size;
}

INLINE void *copy(way from, const void *source, size_t size)
{
    return COPY(from, source, size);
}

INLINE void *checked_array(way from, size_t count)
{
    return count <= SIZE_MAX / sizeof(uint64_t) ? allocate(from, count * sizeof(uint64_t))
                                                : nullptr;
}

/* No loop tests for NULL: a failed allocation crashes here, and the run is reported as failed. */
INLINE void *written(void *object, size_t size)
{
    *(uint64_t *)object = size;
    use(object);
    return object;
}

INLINE void keep([[maybe_unused]] way from, void *object)
{
    use(object);
    REMEMBER(from, object);
}

INLINE void do_alloc(way from, size_t size)
{
    [[maybe_unused]] void *object = written(allocate(from, size), size);
    REMEMBER(from, object);
}

/* For memory that is never given back, so that malloc need not keep a list. */
INLINE void do_alloc_for_good(way from, size_t size)
{
    written(allocate(from, size), size);
}

INLINE void do_zero(way from, size_t size)
{
    keep(from, ZERO(from, size));
}

INLINE void do_copy(way from, size_t size)
{
    keep(from, copy(from, string_of(size), size));
}

INLINE void do_strdup(way from, size_t size)
{
    keep(from, STRDUP(from, string_of(size)));
}

INLINE void do_array(way from, size_t size)
{
    keep(from, written(ARRAY(from, size / sizeof(uint64_t)), size));
}

#ifdef ALIGNED
INLINE void do_aligned(way from, size_t size)
{
    keep(from, written(ALIGNED(from, size, 64), size));
}
#endif

#ifdef PRINTF
INLINE void do_printf(way from, size_t size)
{
    keep(from, PRINTF(from, "%s: %d\r\n", "Content-Length", (int)size));
}
#endif

#ifdef RESIZE
INLINE void do_resize(way from, size_t size)
{
    void *object = nullptr;

    for (size_t step = 0; step < STEPS; step++)
        object = written(RESIZE(from, object, step * size, (step + 1) * size), size);
    keep(from, object);
}
#endif

#ifdef RESERVE
INLINE void do_reserve(way from, size_t size)
{
    void *space = written(RESERVE(from, RESERVED), size);
    keep(from, COMMIT(from, space, RESERVED, size));
}
#endif

#ifdef TEXT_START
INLINE void do_text(way from, size_t size)
{
    TEXT_START(from, text);

    for (size_t step = 0; step < STEPS; step++)
        TEXT_APPEND(text, string_of(size), size - 1);
    keep(from, TEXT_FINISH(text));
}
#endif

#ifdef MARK
INLINE void do_rewind(way from, size_t size)
{
    MARK(from, mark);

    for (size_t step = 0; step < STEPS; step++)
        do_alloc(from, size);
    REWIND(from, mark);
}
#endif

#ifdef CLEANUP
INLINE void do_cleanup(way from, size_t size)
{
    CLEANUP(from, written(allocate(from, size), size));
}
#endif

#ifdef CHILD
/* The parent's reset ends it. */
INLINE void do_child(way from, size_t size)
{
    written(IN_CHILD(CHILD(from), size), size);
}

INLINE void do_child_destroyed(way from, size_t size)
{
    __typeof__(CHILD(from)) child = CHILD(from);

    written(IN_CHILD(child, size), size);
    END_CHILD(child);
}
#endif

#ifdef USED
INLINE void do_used(way from, size_t size)
{
    do_alloc(from, size);
    if (USED(from) < size)
        fail("the count of bytes misses an object");
}
#endif

#ifdef OWNS
INLINE void do_owns(way from, size_t size)
{
    if (!OWNS(from, written(allocate(from, size), size)))
        fail("the arena disowns an object");
}
#endif

#ifndef MORE_OPERATIONS /* those of the conditional ones above that the adapter has */
#define MORE_OPERATIONS(X)
#endif
#define EVERY_OPERATION(X) X(alloc) X(zero) X(copy) X(strdup) X(array) MORE_OPERATIONS(X)

#endif
