#include "supply.h"

#include <string.h>

static ALWAYS_INLINE gsv_block *take(gsv_owner *owner, const gsv_spec *spec, gsv_failure *why)
{
    gsv_pool *pool = owner->rules.pool;
    size_t row = spec->reentrant ? 0 : claim_row(pool);
    gsv_block *block = spec->from_malloc ? adopt_new_block(pool, row, spec) : nullptr;

    if (!block && !(block = gsv_pool_take(pool, spec, why)))
        return nullptr;
    if (block->fresh)
        add_relaxed(&owner->os_calls, 1);
    block->fill = sizeof *block;
    note_total(owner, block->size);
    book(owner, row, block->size, 1);
    return block;
}

gsv_block *gsv_block_obtain(gsv_owner *owner, gsv_spec *spec, size_t least, gsv_failure *why)
{
    size_t mask = spec->from_malloc ? DEFAULT_MASK : pool_granule(owner->rules.pool) - 1;
    size_t room = tree_room(owner) & ~mask;

    least = round_up(least, mask);
    spec->size = min_of(round_up(spec->size, mask), room);
    spec->most = min_of(spec->most, room);
    spec->guarded = draw_guard(owner);
    *why = GSV_ARENA_LIMIT;
    while (spec->size >= least) {
        gsv_block *block = take(owner, spec, why);

        if (likely(block) || spec->size == least)
            return block;
        spec->size = max_of(power_floor(spec->size - 1), least);
    }
    return nullptr;
}

void gsv_block_release(gsv_owner *owner, gsv_block *block, bool reentrant)
{
    release_block(owner, block, reentrant);
}

gsv_block *gsv_block_acquire(gsv_owner *owner, gsv_spec *spec, size_t least, gsv_failure *why)
{
    /* A retry means that another thread took some of the room, so the next block is smaller. */
    for (gsv_block *block; (block = gsv_block_obtain(owner, spec, least, why)); spec->most = 0) {
        if (gsv_owner_charge(owner, block->size))
            return block;
        gsv_block_release(owner, block, false);
    }
    return nullptr;
}

gsv_block *gsv_block_for_object(gsv_owner *owner, gsv_contents contents, gsv_failure *why)
{
    size_t header = block_need(contents.header, 0, contents.mask), least = header + contents.size;
    gsv_spec spec = contents.capacity
                        ? gsv_plan_growing_block(owner, contents.size,
                                                 max_of(least, header + contents.capacity))
                        : gsv_plan_own_block(owner, least);
    gsv_block *block = gsv_block_acquire(owner, &spec, least, why);

    if (block)
        block->fill =
            (size_t)(align_up((char *)block + contents.header, contents.mask) - (char *)block);
    return block;
}

static gsv_block *remap_to(gsv_owner *owner, gsv_block *block, size_t size)
{
    size_t more = excess(size, block->size), less = excess(block->size, size);

    if (!gsv_owner_charge(owner, more))
        return nullptr;
    gsv_block *moved = gsv_pool_remap(owner->rules.pool, block, size);
    gsv_owner_uncharge(owner, moved ? less : more);
    if (moved)
        gsv_account_add(account_of(&owner->rules), more - less, 0);
    note_total(owner, 0);
    return moved;
}

gsv_block *gsv_block_remap(gsv_owner *owner, gsv_block *block, size_t least)
{
    size_t exact = round_up(least, SMALL_UNIT - 1);
    size_t half_of_room = allowed_room(owner) / 2 & -SMALL_UNIT;
    size_t size = max_of(min_of(round_to_class(least), block->size + half_of_room), exact);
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
    hide(rules, from, size);
}
