/* The single-threaded arena. Use it for memory that one thread at a time works on, such as a
 * request's. No two calls on one arena may overlap; it may pass between threads if the program
 * orders the hand-over. */
#ifndef GSVHEAP_ARENA_H
#define GSVHEAP_ARENA_H

#include <gsvheap/types.h>

GSV_DETAIL_BEGIN

struct gsv_block;
struct gsv_checks;
struct gsv_headroom;

/* The options in the form that the block module works with. */
typedef struct gsv_detail_rules {
    gsv_pool *pool; /* NULL in an arena that is not initialised */
    size_t min_size;
    size_t limit;
    bool linear;
    bool small_start;
    bool secret;
    bool starts_in_slot;    /* its first block is of the kind that each thread keeps one of */
    unsigned char red_zone; /* bytes to leave after each object, for a sanitizer */
} gsv_detail_rules;

/* Public so that it can be embedded. Do not copy or move one that is in use. */
struct gsv_arena {
    gsv_detail_range range;
    size_t mask; /* the alignment, less one */
    struct gsv_block *newest;
    gsv_cleanup *cleanups;
    bool careful; /* secret, or being watched: freeing memory takes more than moving a pointer */
    bool watched; /* by a sanitizer or a checked build: `range` stays empty */
    unsigned char failure;
    unsigned char busy;
    unsigned char stripe; /* where in a shared block a lane looks first */
    gsv_detail_rules rules;
    gsv_shared *shared;          /* what a lane refills from */
    struct gsv_block *spares[2]; /* freed and kept: ordinary blocks, and a lane's oversize ones */
    size_t spare_size;
    size_t peak;
    size_t os_calls;
    struct gsv_headroom *headroom;
    struct gsv_checks *checks;
    const char *floor; /* if careful: where the latest mark was made */
    void *reserved[2];
};

/* A point to rewind to. */
typedef struct gsv_mark {
    struct gsv_block *newest;
    char *next;
    gsv_cleanup *cleanups;
    uint64_t serial;
} gsv_mark;

/* Returns 0, or EINVAL for options that gsv_arena_options_error explains. Takes no memory. After
 * a failure the arena refuses every allocation, and may be destroyed. */
GSV_API int gsv_arena_init(gsv_arena *arena, const gsv_options *options);

/* Instead of init: makes a lane, an arena that refills from `shared` and holds a reference to it.
 * Lock-free, as is allocating from the lane. Cannot fail. */
GSV_API void gsv_arena_attach(gsv_arena *lane, gsv_shared *shared);

/* Runs the cleanups, frees everything, forgets the failure, and keeps the first block. A lane
 * keeps all of its memory, to use again. */
GSV_API void gsv_arena_reset(gsv_arena *arena);

/* Runs the cleanups and gives back every block. A lane's objects live on in its shared arena.
 * Destroying twice is harmless. */
GSV_API void gsv_arena_destroy(gsv_arena *arena);

/* Changes the limit, or gives a lane one; 0 for none. Returns 0, or EINVAL if the arena already
 * holds more or could never take a block. An arena with only a buffer gets a small start if no
 * whole block would fit beside it. */
GSV_API int gsv_arena_set_limit(gsv_arena *arena, size_t limit);

/* The sum of the blocks' sizes. */
GSV_API size_t gsv_arena_total_size(const gsv_arena *arena);

/* Why the first allocation to fail since the last reset did so, or GSV_OK. */
GSV_API gsv_failure gsv_arena_failure(const gsv_arena *arena);

GSV_API gsv_stats gsv_arena_stats(const gsv_arena *arena);

/* Whether `pointer` is inside a block that the arena is using. Looks at each block. */
GSV_API bool gsv_arena_owns(const gsv_arena *arena, const void *pointer);

GSV_API void *gsv_detail_alloc(gsv_arena *arena, size_t size, size_t align);
GSV_API void *gsv_detail_refuse(gsv_arena *arena, gsv_failure why);
GSV_API void *gsv_detail_resize(gsv_arena *arena, void *object, size_t old_size, size_t new_size);
GSV_API void *gsv_detail_reserve(gsv_arena *arena, size_t size);
GSV_API uint64_t gsv_detail_mark_serial(const gsv_arena *arena);
GSV_API void gsv_detail_rewind(gsv_arena *arena, struct gsv_block *newest, char *next,
                               gsv_cleanup *cleanups, uint64_t serial);

/* `size` bytes at a multiple of both `align`, a power of two, and the arena's alignment. */
GSV_INLINE void *gsv_alloc_aligned(gsv_arena *arena, size_t size, size_t align)
{
    char *object;
    size_t left;

    if (!gsv_detail_cut(&arena->range, size, align, &object, &left))
        return gsv_detail_alloc(arena, size, align);
    arena->range.left = left;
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
    ((__typeof__(type) *)gsv_alloc_array(arena, count, sizeof(type), GSV_DETAIL_ALIGNOF(type)))
#define GSV_NEW(arena, type) GSV_NEW_ARRAY(arena, type, 1)

/* Resizes the newest object, if that only takes moving the free pointer. */
GSV_DETAIL_INLINE bool gsv_detail_resize_newest(gsv_arena *arena, const void *object,
                                                size_t old_size, size_t new_size)
{
    gsv_detail_range *range = &arena->range;
    size_t room = (uintptr_t)range->end - (uintptr_t)object;
    bool newest = old_size <= room && ((room - old_size) & range->rounding) == range->left;

    if (!GSV_DETAIL_LIKELY(newest && new_size <= room && !arena->careful &&
                           (new_size >= old_size || !arena->headroom)))
        return false;
    range->left = (room - new_size) & range->rounding;
    return true;
}

/* Changes an object's size and keeps its contents: in place when shrinking, and when the newest
 * object grows within its block. Growing in small steps costs amortised linear time and memory.
 * A moved object has the arena's alignment. NULL allocates. A failure leaves the object as it
 * was. What an object gains after a mark must not be used after the rewind. */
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
    size_t left;

    if (gsv_detail_cut(&arena->range, size, 1, &object, &left))
        arena->range.left = left;
    else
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

/* Marks nest. One stays valid until a reset, or a rewind to a mark made before it. */
GSV_INLINE gsv_mark gsv_arena_mark(const gsv_arena *arena)
{
    gsv_mark mark = {arena->newest, gsv_detail_next(&arena->range), arena->cleanups, 0};

    if (!GSV_DETAIL_LIKELY(!arena->careful))
        mark.serial = gsv_detail_mark_serial(arena);
    return mark;
}

/* Runs the cleanups registered since the mark, and frees what was allocated since. */
GSV_INLINE void gsv_arena_rewind(gsv_arena *arena, gsv_mark mark)
{
    if (GSV_DETAIL_LIKELY(mark.newest == arena->newest && mark.cleanups == arena->cleanups &&
                          !arena->careful))
        arena->range.left = (size_t)(arena->range.end - mark.next);
    else
        gsv_detail_rewind(arena, mark.newest, mark.next, mark.cleanups, mark.serial);
}

typedef struct gsv_detail_scope {
    gsv_arena *arena;
    gsv_mark mark;
} gsv_detail_scope;

GSV_DETAIL_INLINE gsv_detail_scope gsv_detail_scope_enter(gsv_arena *arena)
{
    gsv_detail_scope scope = {arena, gsv_arena_mark(arena)};
    return scope;
}

GSV_INLINE void gsv_detail_scope_leave(gsv_detail_scope *scope)
{
    gsv_arena_rewind(scope->arena, scope->mark);
}

#define GSV_DETAIL_PASTE(first, second) first##second
#define GSV_DETAIL_SCOPE_NAME(number) GSV_DETAIL_PASTE(gsv_detail_scope_, number)

/* A declaration: marks now, and rewinds when the enclosing block is left by any way but longjmp. */
#define GSV_SCOPE(arena)                                                                           \
    __attribute__((cleanup(gsv_detail_scope_leave), unused)) gsv_detail_scope                      \
    GSV_DETAIL_SCOPE_NAME(__COUNTER__) = gsv_detail_scope_enter(arena)

GSV_DETAIL_END

#endif
