/* The malloc-shaped hooks. A parser calls them through a pointer for every node, so allocating is
 * the inline bump and two stores, and freeing is one test. */
#include "../arena/checked.h"
#include "../arena/recycle.h"

#include <gsvheap/fill.h>
#include <gsvheap/hooks.h>

#include <stdckdint.h>
#include <stdlib.h>

/* In the low bits of a context or an owner. Freeing must not look at an arena that does not
 * recycle, since a lane's objects outlive it. */
enum { IS_SHARED = 1, RECYCLES = 2, TAGS = 3 };

/* Just before each object. Its size keeps the object aligned as malloc's are. */
struct header {
    alignas(max_align_t) char *owner; /* NULL for the heap */
    size_t size;                      /* of the header and the object together */
};

static THREAD_LOCAL void *bound;

static inline unsigned tags_of(const void *owner)
{
    return (uintptr_t)owner & TAGS;
}

static inline void *untagged(void *owner)
{
    return (char *)owner - tags_of(owner);
}

/* An overflowing sum becomes a size that every arena, and malloc, refuses. */
static inline size_t with_header(size_t size)
{
    size_t sum;
    return ckd_add(&sum, size, sizeof(struct header)) ? SIZE_MAX : sum;
}

static inline struct header *header_of(void *object)
{
    struct header *header = (struct header *)object - 1;

    if (GSV_CHECKED && header->size > MAX_REQUEST)
        gsv_misuse("double free, or a pointer that the hooks did not return");
    return header;
}

/* Fills in the header at the start of `memory`, and returns the object. */
static inline void *label(void *memory, void *owner, size_t size)
{
    struct header *header = memory;

    if (!header)
        return nullptr;
    *header = (struct header){owner, size};
    return header + 1;
}

static void *owner_for(void *context)
{
    return context && !tags_of(context) && gsv_arena_recycles(context) ? (char *)context + RECYCLES
                                                                       : context;
}

static OUT_OF_LINE void *allocate_slowly(void *context, size_t size)
{
    size_t total = with_header(size), align = alignof(struct header);
    void *memory = !context           ? malloc(total)
                   : tags_of(context) ? gsv_shared_alloc_aligned(untagged(context), total, align)
                                      : gsv_detail_alloc(context, total, align);

    return label(memory, owner_for(context), total);
}

/* The rest is a tail call, so that this needs no stack frame. */
static ALWAYS_INLINE void *allocate(void *context, size_t size)
{
    size_t total = size + sizeof(struct header);
    gsv_single *arena = context;
    char *memory;

    if (!likely(context && !tags_of(context) && total > size))
        return allocate_slowly(context, size);
    if (!arena->head.bins) {
        if (gsv_detail_cut(&arena->head.range, total, alignof(struct header), &memory))
            return label(memory, arena, total);
    } else if ((memory = reuse_quickly(arena, total, 1))) {
        return label(memory, (char *)arena + RECYCLES, total);
    }
    return allocate_slowly(context, size);
}

void *gsv_hook_malloc_with(void *context, size_t size)
{
    return allocate(context, size);
}

void *gsv_hook_calloc_with(void *context, size_t count, size_t size)
{
    size_t product = gsv_detail_product(count, size), total = with_header(product);
    size_t align = alignof(struct header);

    if (context && product <= LARGE)
        return gsv_detail_zero(allocate(context, product), product);
    void *memory = !context ? calloc(1, total)
                   : tags_of(context)
                       ? gsv_detail_shared_alloc_zero(untagged(context), total, align)
                       : gsv_detail_alloc_zero(context, total, align);
    return label(memory, owner_for(context), total);
}

/* A rewind takes back what an object gained by growing past a mark, and would leave its header
 * wrong. So it moves instead, and a rewind brings back the old one. */
static void *resize_in_arena(gsv_arena *arena, struct header *old, size_t total)
{
    gsv_single *single = as_single(arena);
    void *memory = resize_quickly(single, old, old->size, total);

    if (memory)
        return memory;
    bool before_mark = mark_is_between(single, (char *)old, next_of(single));
    if (!before_mark && gsv_detail_resize_newest(arena, old, old->size, total))
        return old;

    gsv_object object = {(char *)old, old->size, alignof(struct header), single->head.depth,
                         before_mark};
    gsv_failure why;
    memory = gsv_single_resize(single_of(arena), object, total, &why);
    return memory ? memory : gsv_detail_refuse(arena, why);
}

void *gsv_hook_realloc_with(void *context, void *pointer, size_t size)
{
    if (!pointer)
        return allocate(context, size);

    struct header *old = header_of(pointer);
    char *owner = old->owner;
    size_t total = with_header(size);
    void *memory;

    if (!owner)
        memory = realloc(old, total);
    else if (tags_of(owner) & IS_SHARED)
        memory = gsv_shared_resize_aligned(untagged(owner), old, old->size, total,
                                           alignof(struct header));
    else
        memory = resize_in_arena(untagged(owner), old, total);
    return label(memory, owner, total);
}

void gsv_hook_free(void *pointer)
{
    if (!pointer)
        return;
    struct header *header = header_of(pointer);

    if (tags_of(header->owner) & RECYCLES) {
        gsv_free((gsv_arena *)(void *)(header->owner - RECYCLES), header, header->size);
    } else if (!header->owner) {
        free(header);
    }
}

void gsv_hook_free_with(void *context, void *pointer)
{
    (void)context;
    gsv_hook_free(pointer);
}

void *gsv_hook_shared_context(gsv_shared *shared)
{
    return shared ? (char *)shared + IS_SHARED : nullptr;
}

gsv_arena *gsv_hook_bind(gsv_arena *arena)
{
    void *previous = bound;

    bound = arena;
    return previous;
}

gsv_arena *gsv_hook_bind_shared(gsv_shared *shared)
{
    return gsv_hook_bind(gsv_hook_shared_context(shared));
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

char *gsv_hook_strdup(const char *string)
{
    if (!string)
        return fail_with(GSV_INVALID);
    size_t size = strlen(string) + 1;

    return gsv_detail_copy(gsv_hook_malloc(size), string, size);
}

size_t gsv_hook_size(const void *pointer)
{
    return pointer ? ((const struct header *)pointer - 1)->size - sizeof(struct header) : 0;
}

/* For a new object, Lua passes its type as the old size. */
void *gsv_hook_lua(void *context, void *pointer, size_t old_size, size_t new_size)
{
    if (new_size)
        return gsv_resize(context, pointer, old_size, new_size);
    gsv_free(context, pointer, old_size);
    return nullptr;
}
