/* Objects of a shared arena that grow, and the index entries behind them and behind lanes' own
 * blocks. Other threads may be reading the index, so no entry leaves it before a reset: one whose
 * object has gone is struck out, and serves again if that address comes back. */
#include "ranges.h"

#include <string.h>

/* A retry means that another thread pushed. Nothing pops meanwhile, so there is no ABA. */
static void add_entry(gsv_shared *shared, gsv_entry *entry)
{
    gsv_index_insert(&shared->index, entry);
    entry->older = load_relaxed(&shared->entries);
    /* Release: pairs with the acquire in newest_entry. */
    while (!atomic_compare_exchange_weak_explicit(&shared->entries, &entry->older, entry,
                                                  memory_order_release, memory_order_relaxed)) {
    }
}

gsv_entry *gsv_shared_spare_entry(gsv_shared *shared, gsv_failure *why)
{
    /* Acquire: pairs with the release in gsv_shared_enter. */
    gsv_entry *spare =
        atomic_exchange_explicit(&shared->spare_entry, nullptr, memory_order_acquire);

    return spare ? spare
                 : gsv_shared_bookkeeping(shared, nullptr, sizeof *spare, alignof(gsv_entry), why);
}

bool gsv_shared_enter(gsv_shared *shared, gsv_entry *spare, char *object, gsv_block *block,
                      bool is_a_lanes, gsv_failure *why)
{
    gsv_entry *entry = gsv_index_find(&shared->index, object);
    size_t capacity = (size_t)(block_end(block) - object);

    if (!entry) {
        if (!spare && !(spare = gsv_shared_spare_entry(shared, why)))
            return false;
        *spare = (gsv_entry){
            .object = object, .capacity = capacity, .block = block, .is_a_lanes = is_a_lanes};
        add_entry(shared, spare);
        return true;
    }
    /* Acquire: pairs with the release in gsv_shared_strike, by the address's last owner. */
    (void)atomic_load_explicit(&entry->capacity, memory_order_acquire);
    entry->block = block;
    entry->is_a_lanes = is_a_lanes;
    store_relaxed(&entry->capacity, capacity);
    if (spare) {
        /* Release: pairs with the acquire in gsv_shared_spare_entry. */
        atomic_store_explicit(&shared->spare_entry, spare, memory_order_release);
    }
    return true;
}

/* Before the address is given up, as another thread may get it at once. */
void gsv_shared_strike(gsv_shared *shared, const char *object)
{
    /* Release: pairs with the acquire in gsv_shared_enter. */
    atomic_store_explicit(&gsv_index_find(&shared->index, object)->capacity, 0,
                          memory_order_release);
}

static gsv_entry *find_entry(gsv_shared *shared, const char *object)
{
    gsv_entry *entry = gsv_index_find(&shared->index, object);

    return entry && load_relaxed(&entry->capacity) && !entry->is_a_lanes ? entry : nullptr;
}

/* An own block's `fill` only grows, since shrinking gives nothing back. */
static void raise_fill(gsv_shared *shared, gsv_block *block, const char *object, size_t size)
{
    size_t fill = (size_t)(object - (char *)block) + size;

    add_relaxed(&shared->owner.used, excess(fill, block->fill));
    block->fill = max_of(block->fill, fill);
}

static char *remap(gsv_shared *shared, const gsv_entry *entry, size_t needs)
{
    gsv_block *block = entry->block;
    size_t offset = (size_t)(entry->object - (char *)block);
    gsv_entry *spare = gsv_shared_spare_entry(shared, &(gsv_failure){});

    if (!spare)
        return nullptr;
    gsv_shared_strike(shared, entry->object);
    gsv_block *moved = gsv_block_remap(&shared->owner, block, offset + needs);
    block = moved ? moved : block;
    gsv_shared_enter(shared, spare, (char *)block + offset, block, false, nullptr);
    if (!moved)
        return nullptr;
    raise_fill(shared, block, (char *)block + offset, needs);
    return (char *)block + offset;
}

static char *alloc_own(gsv_shared *shared, size_t needs, size_t capacity)
{
    gsv_owner *owner = &shared->owner;
    gsv_contents contents = {sizeof(gsv_block), needs, capacity, shared->mask};
    gsv_failure why;
    gsv_block *block = gsv_block_for_object(owner, contents, &why);

    if (!block)
        return nullptr;
    char *object = (char *)block + block->fill;
    if (!gsv_shared_enter(shared, nullptr, object, block, false, &why)) {
        discharge_block(owner, block);
        return nullptr;
    }
    raise_fill(shared, block, object, needs);
    return object;
}

static char *alloc_with_headroom(gsv_shared *shared, size_t capacity)
{
    size_t header = entry_size(shared->mask);
    gsv_failure why;
    gsv_entry *entry = gsv_shared_try(shared, header + capacity, alignof(max_align_t), &why);

    if (!entry)
        return nullptr;
    char *object = (char *)entry + header;
    /* A struck entry may have the address. The object then goes without, and moves again. */
    if (gsv_index_find(&shared->index, object))
        return object;
    *entry = (gsv_entry){.object = object};
    store_relaxed(&entry->capacity, footprint(&shared->owner.rules, capacity, shared->mask));
    add_entry(shared, entry);
    hide(&shared->owner.rules, object, capacity);
    return object;
}

static void free_own(gsv_shared *shared, const gsv_entry *entry)
{
    gsv_block *block = entry->block;

    gsv_shared_strike(shared, entry->object);
    sub_relaxed(&shared->owner.used, block->fill - (size_t)(entry->object - (char *)block));
    discharge_block(&shared->owner, block);
}

static void *move(gsv_shared *shared, const gsv_entry *entry, char *object, size_t old_size,
                  size_t new_size, size_t align)
{
    const gsv_rules *rules = &shared->owner.rules;
    size_t capacity = capacity_for(old_size, new_size);
    size_t needs = footprint(rules, new_size, shared->mask);
    char *moved = nullptr;

    if (entry && can_remap(&shared->owner, entry->block, shared->mask) &&
        (moved = remap(shared, entry, needs)))
        return moved;
    if (capacity > LARGE)
        moved = alloc_own(shared, needs, capacity);
    else if (capacity > new_size)
        moved = alloc_with_headroom(shared, capacity);
    if (!moved && !(moved = gsv_shared_alloc_aligned(shared, new_size, align)))
        return nullptr;
    reveal(rules, moved, new_size);
    memcpy(moved, object, old_size);
    if (entry && entry->block)
        free_own(shared, entry);
    else
        hide(rules, object, old_size);
    return moved;
}

void *gsv_shared_resize_aligned(gsv_shared *shared, void *object, size_t old_size, size_t new_size,
                                size_t align)
{
    const gsv_rules *rules = &shared->owner.rules;
    char *start = object;

    if (max_of(old_size, new_size) > MAX_REQUEST)
        return gsv_detail_shared_refuse(shared, GSV_TOO_LARGE);
    if (!object || !old_size)
        return gsv_shared_alloc(shared, new_size);
    if (new_size <= old_size) {
        scrub(rules, start + new_size, start + old_size);
        return object;
    }

    gsv_entry *entry = find_entry(shared, start);
    size_t has = footprint(rules, old_size, shared->mask);
    size_t needs = footprint(rules, new_size, shared->mask);

    has = max_of(has, entry ? load_relaxed(&entry->capacity) : 0);
    if (needs > has && !gsv_ranges_extend(shared, start + has, needs - has))
        return move(shared, entry, start, old_size, new_size, align);
    if (entry && entry->block)
        raise_fill(shared, entry->block, start, needs);
    reveal(rules, start + old_size, new_size - old_size);
    return object;
}

void *gsv_shared_resize(gsv_shared *shared, void *object, size_t old_size, size_t new_size)
{
    return gsv_shared_resize_aligned(shared, object, old_size, new_size, 1);
}
