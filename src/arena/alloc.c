/* The single-threaded arena's slow path: a request that its range cannot serve. */
#include "checked.h"
#include "recycle.h"

#include <gsvheap/fill.h>

static gsv_block *take_from_pool(gsv_single *arena, const gsv_need *need, gsv_failure *why)
{
    gsv_owner *owner = &arena->owner;
    gsv_order order = gsv_plan_block(owner, need);

    *why = GSV_OK;
    if (!order.size)
        return NULL;
    if (arena->spares) {
        /* It was too small, and would only stand in the way. */
        discharge_block(owner, arena->spares);
        arena->spares = NULL;
    }
    order.first = !has_pool_block(arena);
    return gsv_block_acquire(owner, order, need->size, why);
}

const gsv_supplier gsv_pool_supplier = {.take = take_from_pool};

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

static ALWAYS_INLINE void make_current(gsv_single *arena, gsv_block *block)
{
    gsv_block *current = current_of(arena);

    if (current) {
        current->fill = (size_t)(next_of(arena) - (char *)current);
        add_used(&arena->owner, (size_t)(next_of(arena) - first_object(arena, current)));
    }
    block->older = current;
    store_relaxed(&arena->owner.newest, block);
    arena->grown += block->size;
    leave_trace(arena, arena->head.depth);
}

char *gsv_single_bump(gsv_single *arena, size_t taken, size_t mask, bool as_current,
                      gsv_failure *why)
{
    char *next = next_of(arena);

    if ((-(uintptr_t)next & mask) + taken > room_left(arena)) {
        gsv_need need = {.size = block_need(sizeof(gsv_block), taken, mask),
                         .grown = arena->grown,
                         .has_current = current_of(arena) != NULL,
                         .as_current = as_current};
        bool is_to_be_freed = arena->owner.frees_large && need.size > LARGE && !as_current;
        gsv_block *block = is_to_be_freed ? NULL : take_spare(arena, need.size);

        block = block ? block : supplier_of(arena)->take(arena, &need, why);
        if (block && block != current_of(arena)) {
            make_current(arena, block);
            next = (char *)(block + 1);
        }
        recount(arena);
        if (!block)
            return NULL;
    }
    char *object = align_up(next, mask);
    move_next(arena, object + taken);
    INVARIANT(I2, object + taken <= block_end(current_of(arena)));
    return object;
}

/* Returns NULL and GSV_OK if the object should have a block of its own, unless `as_current`. */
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

    check_enter(arena);
    if (!(rules->mode & RECYCLE) || (gsv_recycle_fits(arena, size) && mask < LARGE))
        object = take_ordinary(arena, size, mask, as_current, why);
    if (!object && *why == GSV_OK) {
        gsv_object own = {.size = size, .align = align, .depth = arena->head.depth};
        gsv_entry *entry = gsv_own_create(arena, &own, 0, why);

        /* Near a limit, there may still be room in a block that the arena has. */
        object = entry ? entry->object : take_ordinary(arena, size, mask, true, &(gsv_failure){0});
    }
    if (object)
        reveal(rules, object, size);
    check_leave(arena);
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

static OUT_OF_LINE void *take_or_refuse(gsv_single *arena, size_t size, size_t align,
                                        bool as_current)
{
    gsv_failure why;
    void *object = take(arena, size, align, as_current, &why);

    return object ? object : gsv_owner_refuse(&arena->owner, why);
}

/* Most cycles come here once: for their first block, which is waiting in the thread's front. */
static ALWAYS_INLINE void *start_cycle(gsv_single *arena, size_t size, size_t align)
{
    size_t mask = mask_of(arena) | (align - 1);
    bool is_first = !GSV_CHECKED && !load_relaxed(&arena->owner.total) &&
                    ((size - 1) | mask) < LARGE / 2 && !(align & (align - 1));
    gsv_block *block = likely(is_first) ? take_usual_block(&arena->owner) : NULL;

    if (unlikely(!block))
        return NULL;
    char *object = align_up(block + 1, mask);
    block->older = NULL;
    arena->grown = GSV_BLOCK_SIZE;
    arena->head.slow_depth = arena->head.depth;
    arena->head.range.next = gsv_detail_after(&arena->head.range, object, size);
    arena->head.range.end = block_end(block) - ((uintptr_t)block_end(block) & mask_of(arena));
    store_relaxed(&arena->owner.total, GSV_BLOCK_SIZE);
    store_relaxed(&arena->owner.newest, block);
    return object;
}

static OUT_OF_LINE void *alloc_plainly(gsv_single *arena, size_t size, size_t align)
{
    void *object = start_cycle(arena, size, align);

    return likely(object) ? object : take_or_refuse(arena, size, align, false);
}

void *gsv_detail_alloc(gsv_arena *arena, size_t size, size_t align)
{
    gsv_single *single = single_of(arena);

    if (!single->level)
        return alloc_plainly(single, size, align);
    void *object = reuse_quickly(single, size, align);
    return likely(object) ? object : take_or_refuse(single, size, align, false);
}

void *gsv_detail_reserve(gsv_arena *arena, size_t size)
{
    void *space = start_cycle(single_of(arena), size, 1);

    return space ? space : take_or_refuse(single_of(arena), size, 1, true);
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
