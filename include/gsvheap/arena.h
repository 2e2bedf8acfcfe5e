/* The single-threaded arena. Use it for memory that one thread at a time works on, such as a
 * request's. No two calls on one arena may overlap; it may pass between threads if the program
 * orders the hand-over. */
#ifndef GSVHEAP_ARENA_H
#define GSVHEAP_ARENA_H

#include <gsvheap/types.h>

GSV_DETAIL_BEGIN

/* A recycling arena's freed objects. A list for each size class follows this, and the first classes
 * are multiples of GSV_DETAIL_BIN_STEP. */
typedef struct gsv_detail_bins {
    size_t up_to; /* the largest object that gsv_free may put in one; or 0 */
    size_t given; /* the bytes that have been put in */
} gsv_detail_bins;

#define GSV_DETAIL_BIN_STEP 16

/* A recycling arena's objects that have a block of their own lie at multiples of this. */
#define GSV_DETAIL_OWN_ALIGN 1024

/* What the inline paths need of an arena. */
typedef struct gsv_detail_arena {
    gsv_detail_range range;
    char *floor;           /* where the latest mark was made */
    size_t depth;          /* how many marks are valid */
    size_t slow_depth;     /* a rewind to this depth or less does more than move the free pointer */
    void *index;           /* not NULL if some object has more room than its size shows */
    gsv_detail_bins *bins; /* NULL unless it recycles */
} gsv_detail_arena;

/* As slow_depth: every mark, rewind, resize and free calls the library. */
#define GSV_DETAIL_ALWAYS SIZE_MAX

/* Public so that it can be embedded. Do not copy or move one that is in use. */
struct gsv_arena {
    gsv_detail_arena head;
    unsigned char opaque[208];
};

/* A point to rewind to. */
typedef struct gsv_mark {
    char *next;
    char *outer_floor;
    size_t depth;
    uint64_t serial;
} gsv_mark;

/* Returns 0, or EINVAL for options that gsv_arena_options_error explains. Takes no memory. After
 * a failure the arena refuses every allocation, and may be destroyed. */
GSV_API int gsv_arena_init(gsv_arena *arena, const gsv_options *options);

/* Instead of init: an arena in memory from malloc, which gsv_arena_destroy frees. With a small
 * start, the first block is part of that memory. Returns NULL with errno on failure. */
GSV_API gsv_arena *gsv_arena_create(const gsv_options *options);

/* Instead of init: makes a lane, an arena that refills from `shared` and holds a reference to it.
 * Lock-free, as is allocating from the lane. Cannot fail. */
GSV_API void gsv_arena_attach(gsv_arena *lane, gsv_shared *shared);

/* Runs the cleanups, frees everything and forgets the failure. Keeps only a buffer, a small start
 * or a first block of min_size. A lane keeps its pieces of the shared arena, to use again. */
GSV_API void gsv_arena_reset(gsv_arena *arena);

/* Runs the cleanups and gives back every block. A lane's objects live on in its shared arena.
 * A child's pointer, or one from gsv_arena_create, is dead afterwards; any other arena may be
 * destroyed again. NULL is ignored. */
GSV_API void gsv_arena_destroy(gsv_arena *arena);

/* Changes the limit, or gives a lane one; 0 for none. Returns 0, or EINVAL if the arena already
 * holds more or could never take a block. */
GSV_API int gsv_arena_set_limit(gsv_arena *arena, size_t limit);

/* The sum of the blocks' sizes, its children's included. */
GSV_API size_t gsv_arena_total_size(const gsv_arena *arena);

/* The `used` of its statistics, in constant time. */
GSV_API size_t gsv_arena_used(const gsv_arena *arena);

/* Why the first allocation to fail since the last reset did so, or GSV_OK. Includes its children's
 * allocations. */
GSV_API gsv_failure gsv_arena_failure(const gsv_arena *arena);

GSV_API gsv_stats gsv_arena_stats(const gsv_arena *arena);

/* Whether `pointer` is inside a block that the arena is using. Looks at each block. */
GSV_API bool gsv_arena_owns(const gsv_arena *arena, const void *pointer);

GSV_API void *gsv_detail_alloc(gsv_arena *arena, size_t size, size_t align);
GSV_API void *gsv_detail_refuse(gsv_arena *arena, gsv_failure why);
GSV_API void *gsv_detail_resize(gsv_arena *arena, void *object, size_t old_size, size_t new_size);
GSV_API void *gsv_detail_reserve(gsv_arena *arena, size_t size);
GSV_API void gsv_detail_free(gsv_arena *arena, void *object, size_t size);
GSV_API uint64_t gsv_detail_mark(gsv_arena *arena);
GSV_API void gsv_detail_rewind(gsv_arena *arena, char *next, size_t depth, uint64_t serial,
                               bool for_good);

/* The library has its own type for the whole arena; this part is common to both. */
GSV_DETAIL_INLINE gsv_detail_arena *gsv_detail_head(const gsv_arena *arena)
{
    /* An arena in use is never a const object, and a mark is no part of its value. */
    union {
        const void *given;
        gsv_detail_arena *head;
    } pointer;

    pointer.given = arena;
    return pointer.head;
}

/* Whether it has the `recycle` option, its own or inherited. If it has not, this may overlap with
 * any call but its destroy. */
GSV_INLINE bool gsv_arena_recycles(const gsv_arena *arena)
{
    return gsv_detail_head(arena)->bins != NULL;
}

/* `size` bytes at a multiple of both `align`, a power of two, and the arena's alignment. */
GSV_INLINE void *gsv_alloc_aligned(gsv_arena *arena, size_t size, size_t align)
{
    char *object;

    if (!gsv_detail_cut(&gsv_detail_head(arena)->range, size, align, &object))
        return gsv_detail_alloc(arena, size, align);
    return object;
}

/* `size` uninitialised bytes at the arena's alignment. Zero bytes takes no memory, and gives a
 * pointer that is not NULL but may equal another. */
GSV_INLINE void *gsv_alloc(gsv_arena *arena, size_t size)
{
    return gsv_alloc_aligned(arena, size, 1);
}

/* Room for `count` uninitialised elements, with the product checked. */
GSV_INLINE void *gsv_alloc_array(gsv_arena *arena, size_t count, size_t size, size_t align)
{
    return gsv_alloc_aligned(arena, gsv_detail_product(count, size), align);
}

/* Uninitialised, and aligned for the type whatever the arena's alignment. */
#define GSV_NEW_ARRAY(arena, type, count)                                                          \
    GSV_DETAIL_CAST(__typeof__(type) *,                                                            \
                    gsv_alloc_array(arena, count, sizeof(type), __alignof__(type)))
#define GSV_NEW(arena, type) GSV_NEW_ARRAY(arena, type, 1)

/* Resizes the newest object, if that only takes moving the free pointer. */
GSV_DETAIL_INLINE bool gsv_detail_resize_newest(gsv_arena *arena, void *object, size_t old_size,
                                                size_t new_size)
{
    gsv_detail_arena *head = gsv_detail_head(arena);
    gsv_detail_range *range = &head->range;
    size_t taken = (uintptr_t)range->next - (uintptr_t)object;
    bool newest =
        old_size <= taken && gsv_detail_after(range, (char *)object, old_size) == range->next;

    if (!GSV_DETAIL_LIKELY(newest && head->slow_depth != GSV_DETAIL_ALWAYS))
        return false;
    /* The free pointer never goes back past a mark. */
    if (new_size <= old_size
            ? !GSV_DETAIL_LIKELY(!head->index &&
                                 (uintptr_t)head->floor - (uintptr_t)object - 1 >= taken)
            : !GSV_DETAIL_LIKELY(new_size <= (uintptr_t)range->end - (uintptr_t)object))
        return false;
    range->next = gsv_detail_after(range, (char *)object, new_size);
    return true;
}

/* `taken` is the size of the object's class, whose number is `bin`. */
GSV_DETAIL_INLINE void gsv_detail_put_in_bin(gsv_detail_bins *bins, size_t bin, size_t taken,
                                             void *object)
{
    void **list = (void **)(void *)(bins + 1) + bin;

    __builtin_memcpy(object, list, sizeof *list);
    *list = object;
    bins->given += taken;
}

/* Returns whether that was simple. NULL fails the last test too. */
GSV_DETAIL_INLINE bool gsv_detail_recycle(gsv_detail_bins *bins, void *object, size_t size)
{
    size_t bin = (size - 1) / GSV_DETAIL_BIN_STEP;

    if (!GSV_DETAIL_LIKELY(size - 1 < bins->up_to && (uintptr_t)object % GSV_DETAIL_OWN_ALIGN))
        return false;
    gsv_detail_put_in_bin(bins, bin, (bin + 1) * GSV_DETAIL_BIN_STEP, object);
    return true;
}

/* Gives back an object of this arena, whose size is `size`. The memory is used again if the object
 * is the newest or a large one, or if the arena recycles. NULL is ignored. */
GSV_INLINE void gsv_free(gsv_arena *arena, void *object, size_t size)
{
    gsv_detail_bins *bins = gsv_detail_head(arena)->bins;

    if (bins ? !gsv_detail_recycle(bins, object, size)
             : object && !gsv_detail_resize_newest(arena, object, size, 0))
        gsv_detail_free(arena, object, size);
}

/* Changes an object's size and keeps its contents: in place when shrinking, and when the newest
 * object grows within its block. Growing in small steps costs amortised linear time and memory.
 * A moved object has the arena's alignment, and its old address is dead. NULL allocates. A failure
 * leaves the object as it was. A rewind takes back what an object gained after the mark, and a move
 * too: the object is then at the address that it had. */
GSV_INLINE void *gsv_resize(gsv_arena *arena, void *object, size_t old_size, size_t new_size)
{
    if (!object)
        return gsv_alloc(arena, new_size);
    if (gsv_detail_resize_newest(arena, object, old_size, new_size))
        return object;
    return gsv_detail_resize(arena, object, old_size, new_size);
}

/* Room to read into before the length is known. `data` is NULL on failure. */
typedef struct gsv_space {
    void *data;
    size_t size;
} gsv_space;

/* Allocates `size` bytes, placed so that gsv_commit can give back the unused part however large
 * they are. */
GSV_INLINE gsv_space gsv_reserve(gsv_arena *arena, size_t size)
{
    gsv_space space;
    char *object;

    if (!gsv_detail_cut(&gsv_detail_head(arena)->range, size, 1, &object))
        object = (char *)gsv_detail_reserve(arena, size);
    space.data = object;
    space.size = object ? size : 0;
    return space;
}

/* Keeps the first `used` bytes where they are and returns them. The rest is reused unless
 * something was allocated in between. EINVAL if `used` exceeds the space, as a -1 from read does;
 * the space then stays reserved. NULL, with errno as it was, if the reservation failed. */
GSV_INLINE void *gsv_commit(gsv_arena *arena, gsv_space space, size_t used)
{
    if (!space.data)
        return NULL;
    if (!GSV_DETAIL_LIKELY(used <= space.size))
        return gsv_detail_refuse(arena, GSV_INVALID);
    return gsv_resize(arena, space.data, space.size, used);
}

/* Marks nest. One stays valid until a reset, its unmark, or a rewind to a mark made before it. */
GSV_INLINE gsv_mark gsv_arena_mark(const gsv_arena *arena)
{
    gsv_detail_arena *head = gsv_detail_head(arena);
    gsv_mark mark;

    mark.outer_floor = head->floor;
    mark.next = head->floor = head->range.next;
    mark.depth = ++head->depth;
    mark.serial = 0;
    if (!GSV_DETAIL_LIKELY(head->slow_depth != GSV_DETAIL_ALWAYS))
        mark.serial = gsv_detail_mark((gsv_arena *)(void *)head);
    return mark;
}

GSV_DETAIL_INLINE void gsv_detail_free_since(gsv_arena *arena, gsv_mark mark, bool for_good)
{
    gsv_detail_arena *head = gsv_detail_head(arena);

    if (GSV_DETAIL_LIKELY(mark.depth > head->slow_depth))
        head->range.next = mark.next;
    else
        gsv_detail_rewind(arena, mark.next, mark.depth, mark.serial, for_good);
}

/* Runs the cleanups registered since the mark, and frees what was allocated since. */
GSV_INLINE void gsv_arena_rewind(gsv_arena *arena, gsv_mark mark)
{
    gsv_detail_free_since(arena, mark, false);
    gsv_detail_head(arena)->floor = mark.next;
    gsv_detail_head(arena)->depth = mark.depth;
}

/* Rewinds for the last time. While a mark is valid, the arena keeps whatever a rewind to it could
 * bring back, so one that recycles should end each mark this way, or use scopes. */
GSV_INLINE void gsv_arena_unmark(gsv_arena *arena, gsv_mark mark)
{
    gsv_detail_free_since(arena, mark, true);
    gsv_detail_head(arena)->floor = mark.outer_floor;
    gsv_detail_head(arena)->depth = mark.depth - 1;
}

typedef struct gsv_detail_scope {
    gsv_arena *arena;
    gsv_mark mark;
} gsv_detail_scope;

GSV_DETAIL_INLINE gsv_detail_scope gsv_detail_scope_enter(gsv_arena *arena)
{
    gsv_detail_scope scope;

    scope.arena = arena;
    scope.mark = gsv_arena_mark(arena);
    return scope;
}

GSV_INLINE void gsv_detail_scope_leave(gsv_detail_scope *scope)
{
    gsv_arena_unmark(scope->arena, scope->mark);
}

#define GSV_DETAIL_PASTE(first, second) first##second
#define GSV_DETAIL_NUMBERED(number) GSV_DETAIL_PASTE(gsv_detail_scope_, number)

/* __LINE__ would not do for two scopes in one macro, and clang calls __COUNTER__ an extension. */
#if defined(__clang__) && __clang_major__ >= 19
#define GSV_DETAIL_SCOPE_NAME                                                                      \
    GSV_DETAIL_PUSH                                                                                \
    GSV_DETAIL_ALLOW("-Wc2y-extensions") GSV_DETAIL_NUMBERED(__COUNTER__) GSV_DETAIL_POP
#else
#define GSV_DETAIL_SCOPE_NAME GSV_DETAIL_NUMBERED(__COUNTER__)
#endif

/* A declaration: marks now, and rewinds when the enclosing block is left by any way but longjmp. */
#define GSV_SCOPE(arena)                                                                           \
    __attribute__((cleanup(gsv_detail_scope_leave),                                                \
                   unused)) gsv_detail_scope GSV_DETAIL_SCOPE_NAME = gsv_detail_scope_enter(arena)

GSV_DETAIL_END

#endif
