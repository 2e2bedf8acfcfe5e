#include "supply.h"

#include <string.h>

static ALWAYS_INLINE gsv_block *take(gsv_owner *owner, const gsv_order *order, gsv_failure *why)
{
    gsv_block *block = gsv_pool_take(owner->rules.pool, order, why);

    if (!block)
        return NULL;
    if (block->fresh)
        add_relaxed(&owner->os_calls, 1);
    block->fill = sizeof *block;
    unbook(owner->rules.pool, block, true); /* if it comes from this thread's front */
    book(owner->rules.pool, block, owner->rules.account, order->first, !order->reentrant);
    note_total(owner, block->size);
    return block;
}

gsv_block *gsv_block_obtain(gsv_owner *owner, gsv_order order, size_t least, gsv_failure *why)
{
    gsv_pool *pool = owner->rules.pool;
    size_t mask = order.from_malloc ? DEFAULT_MASK : pool_granule(pool) - 1;
    size_t room = gsv_room(owner, false) & ~mask;

    least = round_up(least, mask);
    order.size = min_size(round_up(order.size, mask), room);
    order.guarded = is_to_be_guarded(owner);
    *why = GSV_ARENA_LIMIT;
    while (order.size >= least) {
        gsv_block *block = take(owner, &order, why);

        if (block || order.size == least)
            return block;
        order.size = max_size(power_floor(order.size - 1), least);
    }
    return NULL;
}

gsv_block *gsv_block_obtain_usual(gsv_owner *owner)
{
    gsv_order order = {.size = GSV_BLOCK_SIZE, .first = true, .guarded = is_to_be_guarded(owner)};
    gsv_failure why;

    return take(owner, &order, &why);
}

gsv_block *gsv_block_acquire(gsv_owner *owner, gsv_order order, size_t least, gsv_failure *why)
{
    /* A retry means that another thread took some of the room, so the next block is smaller. */
    for (gsv_block *block; (block = gsv_block_obtain(owner, order, least, why)); order.most = 0) {
        if (gsv_owner_charge(owner, block->size))
            return block;
        release_block(&owner->rules, block);
    }
    return NULL;
}

static gsv_block *remap_to(gsv_owner *owner, gsv_block *block, size_t size)
{
    size_t more = excess(size, block->size), less = excess(block->size, size);

    if (!gsv_owner_charge(owner, more))
        return NULL;
    gsv_block *moved = gsv_pool_remap(owner->rules.pool, block, size);
    gsv_owner_uncharge(owner, moved ? less : more);
    note_total(owner, 0);
    return moved;
}

gsv_block *gsv_block_remap(gsv_owner *owner, gsv_block *block, size_t least)
{
    size_t exact = round_up(least, SMALL_UNIT - 1);
    size_t half_of_room = gsv_room(owner, true) / 2 & -SMALL_UNIT;
    size_t size = max_size(min_size(round_to_class(least), block->size + half_of_room), exact);
    gsv_block *moved = remap_to(owner, block, size);

    return moved || size == exact ? moved : remap_to(owner, block, exact);
}

void gsv_scrub(const gsv_rules *rules, char *from, const char *to)
{
    size_t size = excess((uintptr_t)to, (uintptr_t)from);

    if (rules->mode & SECRET) {
        reveal(rules, from, size); /* the red zones too */
        explicit_bzero(from, size);
    }
    if (rules->mode & WATCHED)
        gsv_watch_hide(from, size);
}
