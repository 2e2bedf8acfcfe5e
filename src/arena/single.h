/* The single-threaded arena's insides. Its fast paths are inline, in <gsvheap/arena.h>. alloc.c has
 * the slow path, own.c the objects with a block of their own, resize.c resizing and freeing,
 * rewind.c the ways of freeing in bulk, and recycle.c the `recycle` option. A lane is this same
 * arena with another supplier of blocks. */
#ifndef GSV_SINGLE_H
#define GSV_SINGLE_H

#include "../shared/shared.h"

#include <gsvheap/arena.h>

#include <string.h>

/* What a gsv_arena really is. */
typedef struct gsv_single {
    gsv_detail_arena head;
    gsv_owner owner; /* its newest block is the current one; own blocks are not in that chain */
    size_t grown;    /* the sum of the blocks in that chain */
    gsv_block *spares;
    gsv_entry *entries;                 /* deepest first */
    struct gsv_level *level;            /* see recycle.c */
    gsv_cleanup *withdrawn[NODE_TYPES]; /* see lifetime/cleanup.c */
#if GSV_CHECKED
    struct gsv_marks *marks;
    _Atomic bool busy;
#endif
    gsv_user user; /* only a lane has this */
} gsv_single;

_Static_assert(sizeof(gsv_single) <= sizeof(gsv_arena), "it fits the public type");

/* Where an arena's blocks come from: its pool, or the shared arena that it is a lane of. */
typedef struct gsv_supplier {
    /* An ordinary block, charged; which may be the current one, made longer. If the request should
     * have a block of its own instead, returns NULL and GSV_OK. */
    gsv_block *(*take)(gsv_single *arena, const gsv_need *need, gsv_failure *why);

    /* Own blocks are always the pool's, and the supplier only hears of them. `announce` cannot fail
     * if it is given what `prepare` returned. */
    bool (*prepare)(gsv_single *arena, gsv_entry **token);
    bool (*announce)(gsv_single *arena, gsv_entry *token, const gsv_entry *entry, gsv_failure *why);
    void (*withdraw)(gsv_single *arena, const gsv_entry *entry);
} gsv_supplier;

extern INTERNAL const gsv_supplier gsv_pool_supplier, gsv_lane_supplier;

static inline const gsv_supplier *supplier_of(const gsv_single *arena)
{
    return arena->owner.type == LANE ? &gsv_lane_supplier : &gsv_pool_supplier;
}

static inline gsv_single *single_of(const gsv_arena *arena)
{
    return (gsv_single *)gsv_detail_head(arena);
}

static inline gsv_arena *public_of(gsv_single *arena)
{
    return (gsv_arena *)arena;
}

static inline size_t mask_of(const gsv_single *arena)
{
    return ~arena->head.range.rounding;
}

static inline gsv_block *current_of(const gsv_single *arena)
{
    return load_relaxed(&arena->owner.newest);
}

static inline char *next_of(const gsv_single *arena)
{
    return arena->head.range.next;
}

static inline size_t room_from(const gsv_single *arena, const char *next)
{
    gsv_block *current = current_of(arena);

    return current ? (size_t)(block_end(current) - next) & ~mask_of(arena) : 0;
}

static inline size_t room_left(const gsv_single *arena)
{
    return room_from(arena, next_of(arena));
}

/* Where every allocation must reach the library, the range stays empty. */
static inline void set_range(gsv_single *arena, char *next, size_t room)
{
    bool is_inline = !GSV_CHECKED && !(arena->owner.rules.mode & (WATCHED | RECYCLE));

    arena->head.range.next = next;
    arena->head.range.end = next + (is_inline ? room : 0);
}

/* Moves the free pointer within the current block. */
static inline void move_next(gsv_single *arena, char *next)
{
    set_range(arena, next, room_from(arena, next));
}

static inline char *first_object(const gsv_single *arena, gsv_block *block)
{
    return align_up(block + 1, mask_of(arena));
}

/* Whether a position, unlike an object, is in a block: it may be the block's end. */
static inline bool has_position(const gsv_block *block, const char *position)
{
    return (uintptr_t)position - (uintptr_t)block - 1 < block->size;
}

/* Whether the latest mark was made after `from`, and no later than `to`. */
static inline bool mark_is_between(const gsv_single *arena, const char *from, const char *to)
{
    return (uintptr_t)arena->head.floor - (uintptr_t)from - 1 < (uintptr_t)to - (uintptr_t)from;
}

/* Whether memory in an ordinary block lies beyond a position; all does if that is in no block. */
static inline bool is_since(const gsv_single *arena, const char *position, const char *memory)
{
    for (gsv_block *block = position ? current_of(arena) : NULL; block; block = block->older) {
        if (has_position(block, position))
            return block_holds(block, memory) && memory >= position;
        if (block_holds(block, memory))
            break;
    }
    return true;
}

/* All that has been handed out, the objects in a recycling arena's bins included. */
static inline size_t bytes_bumped(const gsv_single *arena)
{
    gsv_block *current = current_of(arena);
    size_t in_current = current ? (size_t)(next_of(arena) - first_object(arena, current)) : 0;

    return load_relaxed(&arena->owner.used) + in_current;
}

/* Whether the chain has a block of a pool. The oldest such counts the arena in its account. */
static inline bool has_pool_block(const gsv_single *arena)
{
    return current_of(arena) && current_of(arena)->origin != BORROWED;
}

/* An arena with only own blocks, any of which may go, is counted apart from them. */
static inline void recount(gsv_single *arena)
{
    gsv_owner *owner = &arena->owner;
    bool alone = arena->entries && !has_pool_block(arena) && !arena->spares &&
                 owner->type != LANE &&
                 load_relaxed(&owner->total) > (current_of(arena) ? current_of(arena)->size : 0);

    if (unlikely(alone != owner->counted_alone)) {
        owner->counted_alone = alone;
        post(owner->rules.pool, owner->rules.account, 0, alone ? 1 : SIZE_MAX, true);
    }
}

/* Has every rewind that would undo something at this depth call the library. */
static inline void leave_trace(gsv_single *arena, size_t depth)
{
    arena->head.slow_depth = max_size(arena->head.slow_depth, depth);
}

static inline size_t least_slow_depth(const gsv_single *arena)
{
    return GSV_CHECKED || arena->owner.rules.mode ? GSV_DETAIL_ALWAYS : 0;
}

/* Makes an empty arena that has yet to take its options. */
static ALWAYS_INLINE void start_blank(gsv_single *arena, enum gsv_owner_type type,
                                      const gsv_rules *rules)
{
    clear_small(arena, offsetof(gsv_single, owner));
    start_owner(&arena->owner, type, rules);
    clear_small(&arena->grown, offsetof(gsv_single, user) - offsetof(gsv_single, grown));
}

static inline void set_alignment(gsv_single *arena, size_t mask)
{
    arena->head.range = (gsv_detail_range){nowhere(mask), nowhere(mask), ~mask};
    arena->head.slow_depth = least_slow_depth(arena);
    arena->head.recycles = arena->owner.rules.mode & RECYCLE;
}

/* Such an arena holds nothing, and refuses every allocation. */
static inline void mark_destroyed(gsv_single *arena)
{
    arena->head.range.next = arena->head.range.end = nowhere(mask_of(arena));
    arena->head.index = NULL;
    arena->owner.rules.pool = NULL;
    arena->owner.type = EMBEDDED_ARENA;
    clear_small(&arena->owner, offsetof(gsv_owner, cycle_peak)); /* a limit of 0, too */
    clear_small(&arena->grown, offsetof(gsv_single, user) - offsetof(gsv_single, grown));
    store_relaxed(&arena->owner.failure, GSV_OK);
}

/* Makes memory that the caller provides, and that holds something at the arena's alignment, an
 * empty arena's first block. */
static ALWAYS_INLINE void start_in(gsv_single *arena, gsv_block *block, size_t size,
                                   enum gsv_origin origin)
{
    char *first = first_object(arena, block);
    size_t room = (size - (size_t)(first - (char *)block)) & ~mask_of(arena);

    set_range(arena, first, room);
    store_relaxed(&arena->owner.total, size);
    store_relaxed(&arena->owner.newest, block);
    block->older = NULL;
    block->size = size;
    clear_small(&block->fill, sizeof *block - offsetof(gsv_block, fill));
    block->origin = (unsigned char)origin;
}

void gsv_single_start_in_buffer(gsv_single *arena, const gsv_options *options);

/* The functions with `why` only report a failure: the caller may have another way. */

/* As gsv_alloc_aligned. */
void *gsv_single_try(gsv_single *arena, size_t size, size_t align, gsv_failure *why);

/* Takes `taken` bytes, a multiple of the arena's alignment, by moving the free pointer. Returns
 * NULL and GSV_OK if they should have a block of their own. */
char *gsv_single_bump(gsv_single *arena, size_t taken, size_t mask, bool as_current,
                      gsv_failure *why);

/* An object that a resize may have to move. */
typedef struct gsv_object {
    char *start;
    size_t size;
    size_t align; /* besides the arena's own */
    size_t depth; /* what it gains lasts until a mark of this depth, or less, is rewound to */
} gsv_object;

void *gsv_single_resize(gsv_single *arena, gsv_object object, size_t new_size, gsv_failure *why);

/* An object in a block of its own, with room to grow to `capacity` if that is not 0. */
gsv_entry *gsv_own_create(gsv_single *arena, const gsv_object *object, size_t capacity,
                          gsv_failure *why);

/* Resizes an own object without copying it. Returns its address, or NULL if that cannot be done. */
char *gsv_own_resize(gsv_single *arena, gsv_entry *entry, size_t size);

void gsv_entry_add(gsv_single *arena, gsv_entry *entry);

/* Forgets the entry, and frees its object's own block. */
void gsv_entry_drop(gsv_single *arena, gsv_entry *entry);

static inline gsv_entry *find_entry(gsv_single *arena, const void *object)
{
    return arena->head.index ? gsv_index_find(&arena->head.index, object) : NULL;
}

/* This follows the cleanups, as do those in reset.h. */
void gsv_single_rewind(gsv_single *arena, char *next, size_t depth, bool for_good);

/* Hands a lane's memory to its shared arena, and returns that. The caller drops the reference. */
gsv_shared *gsv_lane_detach(gsv_single *lane);

#endif
