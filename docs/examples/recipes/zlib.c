#include "recipes.h"

#include <zlib.h>

static void *allocate(void *arena, unsigned count, unsigned size)
{
    return gsv_hook_malloc_with(arena, (size_t)count * size);
}

void use_arena_for_zlib(z_stream *stream, gsv_arena *arena)
{
    stream->zalloc = allocate;
    stream->zfree = gsv_hook_free_with;
    stream->opaque = arena;
}
