/* upb's arena. It has no reset, so it is freed and made again. Given a block size it starts with
 * such a block and may grow to 16 times that. With the setting "kept" that block is the caller's,
 * and outlasts a reset. */
#include "bench.h"

#include <stdlib.h>
#include <upb/mem/arena.h>

typedef struct {
    upb_Arena *upb;
    void *first;
} arena;
typedef upb_Arena *way;

static bool kept, callers_buffer;

static void prepare(void)
{
    kept = job.block && setting_is("kept");
    callers_buffer = setting_is("buffer");
    if (job.block)
        upb_Arena_SetMaxBlockSize(16 * job.block);
}

INLINE void start(arena *self)
{
    static char buffer[BUFFER_SIZE] OWN_LINES;

    if (callers_buffer)
        self->upb = upb_Arena_Init(buffer, sizeof buffer, &upb_alloc_global);
    else
        self->upb = upb_Arena_Init(self->first, job.block, &upb_alloc_global);
}

INLINE void create(arena *self)
{
    self->first = kept ? malloc(job.block) : nullptr;
    start(self);
}

INLINE void reset(arena *self)
{
    upb_Arena_Free(self->upb);
    start(self);
}

INLINE void destroy(arena *self)
{
    upb_Arena_Free(self->upb);
    if (self->first)
        free(self->first);
}

INLINE way join(arena *self, [[maybe_unused]] size_t seat)
{
    return self->upb;
}

INLINE void leave([[maybe_unused]] way from) {}
INLINE void *allocate(way from, size_t size)
{
    return upb_Arena_Malloc(from, size);
}

#define RESIZE upb_Arena_Realloc
#define RESERVE upb_Arena_Malloc
#define COMMIT(from, data, size, used) (upb_Arena_ShrinkLast(from, data, size, used), data)
#define MORE_OPERATIONS(X) X(resize) X(reserve)

#include "loops.h"
