/* The single-threaded arena's slow path: a request that its range cannot serve. */
#include "checked.h"
#include "recycle.h"
#include "supplier.h"

#include <gsvheap/fill.h>

/* The caller sets the range. */
static ALWAYS_INLINE void make_current(gsv_single *arena, gsv_block *block, gsv_block *current)
{
    if (unlikely(current)) {
        note_fill(arena, current);
        add_used(&arena->owner, bumped_in_current(arena));
    }
    block->older = current;
    arena->grown += block->size;
    leave_trace(arena, arena->head.depth);
    store_relaxed(&arena->owner.newest, block);
}

static ALWAYS_INLINE char *bump(gsv_single *arena, size_t taken, size_t mask, bool as_current,
                                gsv_failure *why)
{
    gsv_block *current = current_of(arena), *block = current;
    char *next = next_of(arena);

    if (likely(!current) || (-(uintptr_t)next & mask) + taken > room_in(arena, current, next)) {
        block = supply_ordinary(arena, block_need(sizeof *block, taken, mask), as_current, why);
        if (unlikely(!block))
            return nullptr;
        if (likely(block != current)) {
            make_current(arena, block, current);
            next = (char *)(block + 1);
        }
    }
    char *object = align_up(next, mask);
    set_range(arena, object + taken, room_in(arena, block, object + taken));
    INVARIANT(I2, object + taken <= block_end(block));
    return object;
}

char *gsv_single_bump(gsv_single *arena, size_t taken, size_t mask, bool as_current,
                      gsv_failure *why)
{
    return bump(arena, taken, mask, as_current, why);
}

/* Unless `as_current`, it may answer WANTS_OWN_BLOCK. */
static ALWAYS_INLINE char *take_ordinary(gsv_single *arena, size_t size, size_t mask,
                                         bool as_current, gsv_failure *why)
{
    if (unlikely(arena->owner.rules.mode & RECYCLE))
        return gsv_recycle_take(arena, size, mask, why);
    return bump(arena, footprint(&arena->owner.rules, size, mask_of(arena)), mask, as_current, why);
}

static OUT_OF_LINE char *take_own(gsv_single *arena, size_t size, size_t align, gsv_failure *why)
{
    gsv_object own = {.size = size, .align = align, .depth = arena->head.depth};
    gsv_entry *entry = gsv_own_create(arena, &own, 0, why);

    if (entry)
        return entry->object;
    /* Near a limit, there may still be room in a block that the arena has. */
    return take_ordinary(arena, size, mask_of(arena) | (align - 1), true, &(gsv_failure){});
}

static ALWAYS_INLINE void *take(gsv_single *arena, size_t size, size_t align, bool as_current,
                                gsv_failure *why)
{
    const gsv_rules *rules = &arena->owner.rules;
    size_t mask = mask_of(arena) | (align - 1);
    char *object = nullptr;

    *why = likely(rules->pool) ? check_request(size, align) : GSV_INVALID;
    if (unlikely(*why != GSV_OK))
        return nullptr;
    if (unlikely(!size))
        return nowhere(mask);

    IF_CHECKED(gsv_check_enter(arena));
    if (unlikely(rules->mode & RECYCLE) && (!gsv_recycle_fits(arena, size) || mask >= LARGE))
        *why = WANTS_OWN_BLOCK;
    else
        object = take_ordinary(arena, size, mask, as_current, why);
    if (unlikely(!object) && *why == WANTS_OWN_BLOCK)
        object = take_own(arena, size, align, why);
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

    return likely(object) ? object : gsv_detail_refuse(arena, why);
}

void *gsv_detail_alloc(gsv_arena *arena, size_t size, size_t align)
{
    void *object = reuse_quickly(as_single(arena), size, align);

    return object ? object : take_or_refuse(arena, size, align, false);
}

void *gsv_detail_reserve(gsv_arena *arena, size_t size)
{
    return take_or_refuse(arena, size, 1, true);
}

void *gsv_detail_alloc_zero(gsv_arena *arena, size_t size, size_t align)
{
    gsv_single *single = single_of(arena);
    gsv_object own = {.size = size, .align = align, .depth = single->head.depth};
    gsv_entry *entry = nullptr;
    gsv_failure why;

    if (size >= LAZY_ZERO && single->owner.rules.pool && check_request(size, align) == GSV_OK &&
        !(single->owner.rules.keeps_first && size <= room_left(single)))
        entry = gsv_own_create(single, &own, 0, &why);
    if (entry && is_zeroed(entry->block) && !(single->owner.rules.mode & WATCHED))
        return entry->object;

    void *object = entry ? entry->object : gsv_alloc_aligned(arena, size, align);
    if (!object)
        return nullptr;
    reveal(&single->owner.rules, object, size);
    return memset(object, 0, size);
}
