/* malloc-shaped functions, for libraries whose allocator hooks pass no sizes.
 *
 * Results are aligned as malloc's are, whatever the arena's alignment. Each has a header of two
 * words that names its owner: an arena of any kind, or the heap. So only pointers from these
 * functions may be passed back to them, and none of theirs to free or realloc.
 *
 * Allocating and reallocating are calls on the arena, and overlap and fail as its own do. */
#ifndef GSVHEAP_HOOKS_H
#define GSVHEAP_HOOKS_H

#include <gsvheap/types.h>

GSV_DETAIL_BEGIN

/* Makes the calling thread's gsv_hook_malloc and gsv_hook_calloc use `arena`, and returns the one
 * that they used before. NULL means the heap, which is how every thread starts. */
GSV_API gsv_arena *gsv_hook_bind(gsv_arena *arena);

/* The same for a shared arena. While one is bound, what either function returns is only good for
 * passing to gsv_hook_bind, or as a context. */
GSV_API gsv_arena *gsv_hook_bind_shared(gsv_shared *shared);

/* Zero bytes gives a unique pointer. */
GSV_API void *gsv_hook_malloc(size_t size);
GSV_API void *gsv_hook_calloc(size_t count, size_t size);
GSV_API char *gsv_hook_strdup(const char *string);

/* The size that was last asked for; 0 for NULL. */
GSV_API size_t gsv_hook_size(const void *pointer);

/* Resizes in the pointer's owner, whatever is bound: an arena by gsv_resize, so it must not have
 * been destroyed. NULL allocates. Zero bytes does not free. A failure leaves the object intact. */
GSV_API void *gsv_hook_realloc(void *pointer, size_t size);

/* Frees heap memory, and an object of an arena that recycles, which is a call on that arena. For
 * any other arena's it only reads the header, so it may be called on any thread for as long as the
 * object lasts, even after its lane was destroyed. NULL is ignored. */
GSV_API void gsv_hook_free(void *pointer);

/* The same, for hooks that pass a context pointer: a gsv_arena, or NULL for the heap. It takes the
 * place of the bound arena, so it matters only to a new object. The two forms may be mixed. */
GSV_API void *gsv_hook_malloc_with(void *context, size_t size);
GSV_API void *gsv_hook_calloc_with(void *context, size_t count, size_t size);
GSV_API void *gsv_hook_realloc_with(void *context, void *pointer, size_t size);
GSV_API void gsv_hook_free_with(void *context, void *pointer);

/* The context that stands for a shared arena. */
GSV_API void *gsv_hook_shared_context(gsv_shared *shared);

/* A lua_Alloc, for libraries that pass the old size. The context is a gsv_arena. Its objects have
 * no header, so they do not mix with the other hooks'. A new size of 0 frees, and returns NULL. */
GSV_API void *gsv_hook_lua(void *context, void *pointer, size_t old_size, size_t new_size);

GSV_DETAIL_END

#endif
