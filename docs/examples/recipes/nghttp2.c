#include "recipes.h"

#include <nghttp2/nghttp2.h>

/* nghttp2 passes its context last. */
static void *allocate(size_t size, void *arena)
{
    return gsv_hook_malloc_with(arena, size);
}

static void release(void *pointer, void *arena)
{
    gsv_hook_free_with(arena, pointer);
}

static void *allocate_zero(size_t count, size_t size, void *arena)
{
    return gsv_hook_calloc_with(arena, count, size);
}

static void *reallocate(void *pointer, size_t size, void *arena)
{
    return gsv_hook_realloc_with(arena, pointer, size);
}

nghttp2_session *serve_with_nghttp2(gsv_arena *arena, const nghttp2_session_callbacks *callbacks,
                                    void *data)
{
    nghttp2_mem hooks = {arena, allocate, release, allocate_zero, reallocate};
    nghttp2_session *session;

    int status = nghttp2_session_server_new3(&session, callbacks, data, nullptr, &hooks);
    return status ? nullptr : session;
}
