/* glibc's obstack, through its inline macros. A reset frees back to the first object. */
#include "bench.h"

#include <obstack.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wsign-conversion" /* its macros keep sizes in an int */

typedef struct {
    struct obstack stack;
    void *start;
} arena;
typedef struct obstack *way;

/* Exported by glibc, and declared only in its source. */
int _obstack_allocated_p(struct obstack *stack, void *object); /* NOLINT: glibc's name */

INLINE void prepare(void) {}

INLINE void create(arena *self)
{
    obstack_specify_allocation(&self->stack, (int)job.block, ALIGNMENT, malloc, free);
    self->start = obstack_alloc(&self->stack, 0);
}

INLINE void reset(arena *self)
{
    obstack_free(&self->stack, self->start);
}

INLINE void destroy(arena *self)
{
    obstack_free(&self->stack, nullptr);
}

INLINE way join(arena *self, [[maybe_unused]] size_t seat)
{
    return &self->stack;
}

INLINE void leave([[maybe_unused]] way from) {}
INLINE void *allocate(way from, size_t size)
{
    return obstack_alloc(from, (int)size);
}

INLINE void *reserve(way from, size_t size)
{
    obstack_make_room(from, (int)size);
    return obstack_base(from);
}

INLINE void *commit(way from, size_t used)
{
    obstack_blank_fast(from, used);
    return obstack_finish(from);
}

INLINE void *finish_string(way from)
{
    obstack_1grow(from, '\0');
    return obstack_finish(from);
}

#define PRINTF(from, ...) (obstack_printf(from, __VA_ARGS__), finish_string(from))
#define RESERVE reserve
#define COMMIT(from, data, size, used) ((void)(data), commit(from, used))
#define TEXT_START(from, text) way text = from
#define TEXT_APPEND(text, bytes, size) obstack_grow(text, bytes, (int)(size))
#define TEXT_FINISH finish_string
#define MARK(from, mark) void *const mark = obstack_base(from)
#define REWIND obstack_free
#define OWNS _obstack_allocated_p
#define MORE_OPERATIONS(X) X(printf) X(reserve) X(text) X(rewind) X(owns)

#include "loops.h"
