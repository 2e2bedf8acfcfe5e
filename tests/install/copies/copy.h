/* The library as one module of a process sees it. Which copy of the core each call reaches is for
 * the linker and the loader to say, and it may differ from call to call. */
#ifndef COPY_H
#define COPY_H

#include <gsvheap/gsvheap.h>
#include <gsvheap/hooks.h>

/* clang-format off */
#define CALLS(X)                                                                                   \
    X(gsv_shared_create) X(gsv_shared_unref)                                                       \
    X(gsv_shared_resize) X(gsv_shared_alloc_direct) X(gsv_shared_child) X(gsv_shared_reset)        \
    X(gsv_arena_init) X(gsv_arena_attach) X(gsv_arena_reset) X(gsv_arena_destroy) X(gsv_alloc)     \
    X(gsv_hook_malloc_with) X(gsv_hook_realloc)                                                    \
    X(gsv_pool_create) X(gsv_pool_destroy) X(gsv_pool_trim) X(gsv_pool_stats)
/* clang-format on */

#define FIELD(name) typeof(name) *name; // NOLINT(bugprone-macro-parentheses)

struct copy {
    void *(*inline_alloc)(gsv_shared *shared, size_t size);
    size_t (*thread_id)(void);
    CALLS(FIELD)
};

static void *inline_alloc(gsv_shared *shared, size_t size)
{
    return gsv_shared_alloc(shared, size);
}

static size_t thread_id(void)
{
    return gsv_detail_thread_id();
}

#endif
