/* The single-threaded arena's slow path: a request that its range cannot serve. */
#include "checked.h"
#include "recycle.h"
#include "supplier.h"

#include <gsvheap/fill.h>

static gsv_block *take_spare(gsv_single *arena, size_t size)
{
    gsv_block **link = &arena->spares;

    while (*link && (*link)->size < size)
        link = &(*link)->older;

    gsv_block *block = *link;
    if (block)
        *link = block->older;
    return block;
}

static ALWAYS_INLINE void make_current(gsv_single *arena, gsv_block *block, gsv_block *current)
{
    if (current) {
        note_fill(arena, current);
        add_used(&arena->owner, bumped_in_current(arena));
    }
    block->older = current;
    arena->grown += block->size;
    leave_trace(arena, arena->head.depth);
    open_range(arena, block);
    store_relaxed(&arena->owner.newest, block);
}

char *gsv_single_bump(gsv_single *arena, size_t taken, size_t mask, bool as_current,
                      gsv_failure *why)
{
    if ((-(uintptr_t)next_of(arena) & mask) + taken > room_left(arena)) {
        gsv_block *current = current_of(arena);
        size_t least = block_need(sizeof(gsv_block), taken, mask);
        gsv_need need = {.size = least,
                         .grown = arena->grown,
                         .has_current = current != NULL,
                         .as_current = as_current,
                         .to_be_freed = arena->frees_large && least > LARGE && !as_current};
        gsv_block *block = need.to_be_freed ? NULL : take_spare(arena, least);

        if (!block && !(block = supply_ordinary(arena, &need, why)))
            return NULL;
        if (block != current)
            make_current(arena, block, current);
    }
    char *object = align_up(next_of(arena), mask);
    move_next(arena, object + taken);
    INVARIANT(I2, object + taken <= block_end(current_of(arena)));
    return object;
}

/* Unless `as_current`, it may answer WANTS_OWN_BLOCK. */
static char *take_ordinary(gsv_single *arena, size_t size, size_t mask, bool as_current,
                           gsv_failure *why)
{
    if (arena->owner.rules.mode & RECYCLE)
        return gsv_recycle_take(arena, size, mask, why);
    return gsv_single_bump(arena, footprint(&arena->owner.rules, size, mask_of(arena)), mask,
                           as_current, why);
}

static void *take(gsv_single *arena, size_t size, size_t align, bool as_current, gsv_failure *why)
{
    const gsv_rules *rules = &arena->owner.rules;
    size_t mask = mask_of(arena) | (align - 1);
    char *object = NULL;

    *why = rules->pool ? check_request(size, align) : GSV_INVALID;
    if (*why != GSV_OK)
        return NULL;
    if (!size)
        return nowhere(mask);

    IF_CHECKED(gsv_check_enter(arena));
    if (rules->mode & RECYCLE && (!gsv_recycle_fits(arena, size) || mask >= LARGE))
        *why = WANTS_OWN_BLOCK;
    else
        object = take_ordinary(arena, size, mask, as_current, why);
    if (!object && *why == WANTS_OWN_BLOCK) {
        gsv_object own = {.size = size, .align = align, .depth = arena->head.depth};
        gsv_entry *entry = gsv_own_create(arena, &own, 0, why);

        /* Near a limit, there may still be room in a block that the arena has. */
        object = entry ? entry->object : take_ordinary(arena, size, mask, true, &(gsv_failure){0});
    }
    if (object)
        reveal(rules, object, size);
    IF_CHECKED(gsv_check_leave(arena));
    return object;
}

void *gsv_single_try(gsv_single *arena, size_t size, size_t align, gsv_failure *why)
{
    char *object;

    if (!gsv_detail_cut(&arena->head.range, size, align, &object))
        return take(arena, size, align, false, why);
    return object;
}

void *gsv_detail_refuse(gsv_arena *arena, gsv_failure why)
{
    return gsv_owner_refuse(&single_of(arena)->owner, why);
}

static OUT_OF_LINE void *take_or_refuse(gsv_arena *arena, size_t size, size_t align,
                                        bool as_current)
{
    gsv_failure why;
    void *object = take(single_of(arena), size, align, as_current, &why);

    return object ? object : gsv_detail_refuse(arena, why);
}

/* As much as the request's size or its alignment; or too much, if it is empty or not valid. */
static inline size_t extent_of(const gsv_single *arena, size_t size, size_t align)
{
    return (size - 1) | (align - 1) | mask_of(arena) | (align & (align - 1) ? LARGE : 0);
}

/* Most cycles come here once, and the block in their thread's front then lets the inline cut
 * succeed. The checked build never cuts, and a destroyed arena's limit of 0 admits no block. */
static ALWAYS_INLINE void *alloc(gsv_single *arena, size_t size, size_t align, bool as_current)
{
    gsv_owner *owner = &arena->owner;
    bool is_empty = !GSV_CHECKED && !is_bare(arena) && !load_relaxed(&owner->total);
    gsv_block *block =
        likely(is_empty) ? take_usual_block(owner, extent_of(arena, size, align)) : NULL;
    char *object;

    if (unlikely(!block))
        return take_or_refuse(public_of(arena), size, align, as_current);
    store_relaxed(&owner->total, GSV_BLOCK_SIZE);
    make_current(arena, block, NULL);
    if (!gsv_detail_cut(&arena->head.range, size, align, &object))
        __builtin_unreachable();
    return object;
}

static OUT_OF_LINE void *alloc_anew(gsv_single *arena, size_t size, size_t align)
{
    return alloc(arena, size, align, false);
}

void *gsv_detail_alloc(gsv_arena *arena, size_t size, size_t align)
{
    void *object = reuse_quickly(as_single(arena), size, align);

    return object ? object : alloc_anew(as_single(arena), size, align);
}

void *gsv_detail_reserve(gsv_arena *arena, size_t size)
{
    return alloc(as_single(arena), size, 1, true);
}

void *gsv_detail_alloc_zero(gsv_arena *arena, size_t size, size_t align)
{
    gsv_single *single = single_of(arena);
    gsv_object own = {.size = size, .align = align, .depth = single->head.depth};
    gsv_entry *entry = NULL;
    gsv_failure why;

    if (size >= LAZY_ZERO && single->owner.rules.pool && check_request(size, align) == GSV_OK &&
        !(single->owner.rules.keeps_first && size <= room_left(single)))
        entry = gsv_own_create(single, &own, 0, &why);
    if (entry && is_zeroed(entry->block) && !(single->owner.rules.mode & WATCHED))
        return entry->object;

    void *object = entry ? entry->object : gsv_alloc_aligned(arena, size, align);
    if (!object)
        return NULL;
    reveal(&single->owner.rules, object, size);
    return memset(object, 0, size);
}
