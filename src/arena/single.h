/* The single-threaded arena's insides. Its fast paths are inline, in <gsvheap/arena.h>.
 *
 *   life.c      its set-up and its figures     supplier.c  where its blocks come from
 *   below.c     its set-up as a child          lane.c      the supplier that is a shared arena
 *   alloc.c     the slow path                  rewind.c    freeing back to a mark
 *   own.c       objects with an own block      reset.h     freeing everything
 *   resize.c    resizing and freeing           checked.c   the checked build's tests
 *   recycle.c   the `recycle` option */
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
    gsv_entry *entries; /* deepest first */

    /* These three: see lifetime/cleanup.c. */
    struct gsv_cleanup_node *withdrawn[NODE_TYPES];
    uint32_t until_sweep;
    _Atomic bool any_withdrawn;

#if GSV_CHECKED
    struct gsv_marks *marks;
    _Atomic bool busy;
#endif
    bool frees_large; /* so its large objects had better have blocks of their own */
} gsv_single;

typedef struct gsv_lane {
    gsv_single arena;
    gsv_user user;
} gsv_lane;

static_assert(sizeof(gsv_lane) <= sizeof(gsv_arena), "it fits the public type");

/* As a `why`, within the library: the request should have an own block instead. */
constexpr gsv_failure WANTS_OWN_BLOCK = GSV_INVALID + 1;

/* The bins of an arena that recycles, but has needed none yet. They are never written. */
extern INTERNAL struct gsv_level gsv_no_level;
#define NO_BINS ((gsv_detail_bins *)&gsv_no_level)

/* For quick paths, which may use only the head unless they rule out a bare child. */
static inline gsv_single *as_single(const gsv_arena *arena)
{
    return (gsv_single *)gsv_detail_head(arena);
}

static inline bool is_bare(const gsv_single *arena)
{
    return arena->owner.type == BARE_CHILD;
}

/* Sets up the rest of a bare child. */
void gsv_single_complete(gsv_single *arena);

static inline gsv_single *single_of(const gsv_arena *arena)
{
    if (unlikely(is_bare(as_single(arena))))
        gsv_single_complete(as_single(arena));
    return as_single(arena);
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

static inline size_t room_in(const gsv_single *arena, gsv_block *block, const char *next)
{
    return (size_t)(block_end(block) - next) & ~mask_of(arena);
}

static inline size_t room_from(const gsv_single *arena, const char *next)
{
    gsv_block *current = current_of(arena);

    return current ? room_in(arena, current, next) : 0;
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

/* Gives the range all of a block. */
static ALWAYS_INLINE void open_range(gsv_single *arena, gsv_block *block)
{
    char *first = first_object(arena, block);

    set_range(arena, first, room_in(arena, block, first));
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
    for (gsv_block *block = position ? current_of(arena) : nullptr; block; block = block->older) {
        if (has_position(block, position))
            return block_holds(block, memory) && memory >= position;
        if (block_holds(block, memory))
            break;
    }
    return true;
}

static inline size_t bumped_in_current(const gsv_single *arena)
{
    gsv_block *current = current_of(arena);

    return current ? (size_t)(next_of(arena) - first_object(arena, current)) : 0;
}

/* All that has been handed out, the objects in a recycling arena's bins included. */
static inline size_t bytes_bumped(const gsv_single *arena)
{
    return load_relaxed(&arena->owner.used) + bumped_in_current(arena);
}

/* Brings the current block's `fill` up to date, before it stops being current. */
static inline void note_fill(const gsv_single *arena, gsv_block *current)
{
    current->fill = (size_t)(next_of(arena) - (char *)current);
}

/* An arena keeps all of its spare pieces, but a pool's block only alone. This gives that back. */
static inline void drop_spare(gsv_single *arena)
{
    gsv_block *spare = arena->spares;

    if (unlikely(spare) && !is_borrowed(spare)) {
        arena->spares = nullptr;
        discharge_block(&arena->owner, spare);
    }
}

/* Has every rewind that would undo something at this depth call the library. */
static inline void leave_trace(gsv_single *arena, size_t depth)
{
    arena->head.slow_depth = max_of(arena->head.slow_depth, depth);
}

static inline size_t least_slow_depth(const gsv_single *arena)
{
    return GSV_CHECKED || arena->owner.rules.mode ? GSV_DETAIL_ALWAYS : 0;
}

/* The functions with `why` only report a failure: the caller may have another way. */

/* As gsv_alloc_aligned. */
void *gsv_single_try(gsv_single *arena, size_t size, size_t align, gsv_failure *why);

/* Takes `taken` bytes, a multiple of the arena's alignment, by moving the free pointer. Unless
 * `as_current`, it may answer WANTS_OWN_BLOCK. */
char *gsv_single_bump(gsv_single *arena, size_t taken, size_t mask, bool as_current,
                      gsv_failure *why);

/* An object that a resize may have to move. */
typedef struct gsv_object {
    char *start;
    size_t size;
    size_t align;       /* besides the arena's own */
    size_t depth;       /* what it gains lasts until a mark of this depth, or less, is rewound to */
    bool keeps_its_end; /* it must not grow by moving the free pointer */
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
    return arena->head.index ? gsv_index_find(&arena->head.index, object) : nullptr;
}

/* For after the cleanups have run. */
void gsv_single_rewind(gsv_single *arena, char *next, size_t depth, bool for_good);

#endif
