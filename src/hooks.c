/* The malloc-shaped hooks. A parser calls them through a pointer for every node, so allocating is
 * the inline bump and two stores, and freeing is one test. */
#include "arena.h"

#include <gsvheap/fill.h>
#include <gsvheap/hooks.h>

#include <stdlib.h>

/* Just before each object. Its size keeps the object aligned as malloc's are. */
struct header {
    alignas(max_align_t) gsv_arena *owner; /* NULL for the heap */
    size_t size;                           /* of the header and the object together */
};

static THREAD_LOCAL gsv_arena *bound;

/* An overflowing sum becomes a size that every arena, and malloc, refuses. */
static inline size_t with_header(size_t size)
{
    size_t sum;
    return __builtin_add_overflow(size, sizeof(struct header), &sum) ? SIZE_MAX : sum;
}

static inline struct header *header_of(void *object)
{
    return (struct header *)object - 1;
}

/* Fills in the header at the start of `memory`, and returns the object. */
static inline void *label(void *memory, gsv_arena *owner, size_t size)
{
    struct header *header = memory;

    if (!header)
        return NULL;
    *header = (struct header){owner, size};
    return header + 1;
}

static OUT_OF_LINE void *allocate_slowly(gsv_arena *arena, size_t size)
{
    size_t total = with_header(size);
    void *memory = arena ? gsv_detail_alloc(arena, total, alignof(struct header)) : malloc(total);

    return label(memory, arena, total);
}

/* The rest is a tail call, so that this needs no stack frame. */
static inline void *allocate(gsv_arena *arena, size_t size)
{
    size_t total = size + sizeof(struct header);
    char *memory;
    size_t left;

    if (!likely(arena && total > size) ||
        !gsv_detail_cut(&arena->range, total, alignof(struct header), &memory, &left))
        return allocate_slowly(arena, size);
    arena->range.left = left;
    return label(memory, arena, total);
}

void *gsv_hook_malloc_with(void *context, size_t size)
{
    return allocate(context, size);
}

void *gsv_hook_calloc_with(void *context, size_t count, size_t size)
{
    size_t product = gsv_detail_product(count, size);

    if (context)
        return gsv_detail_zero(allocate(context, product), product);
    return label(calloc(1, with_header(product)), NULL, with_header(product));
}

void *gsv_hook_realloc_with(void *context, void *pointer, size_t size)
{
    if (!pointer)
        return allocate(context, size);

    struct header *old = header_of(pointer);
    gsv_arena *owner = old->owner;
    size_t total = with_header(size);
    if (!owner)
        return label(realloc(old, total), NULL, total);

    gsv_failure why;
    void *memory = try_resize(owner, old, old->size, total, alignof(struct header), &why);
    return memory ? label(memory, owner, total) : gsv_detail_refuse(owner, why);
}

void gsv_hook_free_with(void *context, void *pointer)
{
    (void)context;
    gsv_hook_free(pointer);
}

gsv_arena *gsv_hook_bind(gsv_arena *arena)
{
    gsv_arena *previous = bound;

    bound = arena;
    return previous;
}

void *gsv_hook_malloc(size_t size)
{
    return allocate(bound, size);
}

void *gsv_hook_calloc(size_t count, size_t size)
{
    return gsv_hook_calloc_with(bound, count, size);
}

void *gsv_hook_realloc(void *pointer, size_t size)
{
    return gsv_hook_realloc_with(bound, pointer, size);
}

void gsv_hook_free(void *pointer)
{
    if (pointer && !header_of(pointer)->owner)
        free(header_of(pointer));
}
