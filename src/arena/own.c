/* A single-threaded arena's index, and the objects that have a block of their own. Such a block
 * holds the object's entry, can be freed at any time, and may grow without being copied. */
#include "recycle.h"
#include "supplier.h"

/* A mapping that is this many times too large is cut short. */
constexpr size_t SHRINK_FACTOR = 4;

/* Entries are in order of depth, so a rewind looks only at those that it drops. */
void gsv_entry_add(gsv_single *arena, gsv_entry *entry)
{
    gsv_entry **link = &arena->entries;

    for (entry->newer = nullptr; *link && (*link)->depth > entry->depth; link = &(*link)->older)
        entry->newer = *link;
    entry->older = *link;
    *link = entry;
    if (entry->older)
        entry->older->newer = entry;
    gsv_index_insert(&arena->head.index, entry);
    leave_trace(arena, entry->depth);
}

static void forget(gsv_single *arena, gsv_entry *entry)
{
    *(entry->newer ? &entry->newer->older : &arena->entries) = entry->older;
    if (entry->older)
        entry->older->newer = entry->newer;
    gsv_index_remove(&arena->head.index, entry);
    if (entry->block)
        retract_own(arena, entry);
}

/* Sets how much of its block an object takes. Everything beyond that is clean. */
static void set_fill(gsv_single *arena, const gsv_entry *entry, size_t size)
{
    gsv_block *block = entry->block;
    char *end = (char *)block + block->fill;
    size_t taken = size ? footprint(&arena->owner.rules, size, mask_of(arena)) : 0;

    scrub(&arena->owner.rules, entry->object + size, end);
    add_used(&arena->owner, (uintptr_t)entry->object + taken - (uintptr_t)end);
    block->fill = (size_t)(entry->object + taken - (char *)block);
}

void gsv_entry_drop(gsv_single *arena, gsv_entry *entry)
{
    forget(arena, entry);
    if (entry->block) {
        set_fill(arena, entry, 0);
        discharge_block(&arena->owner, entry->block);
    }
}

/* Writes the entry of the object at `offset` in its block. */
static gsv_entry *describe(gsv_single *arena, gsv_block *block, size_t offset, size_t depth)
{
    gsv_entry *entry = (gsv_entry *)(void *)(block + 1);

    reveal(&arena->owner.rules, entry, sizeof *entry);
    *entry = (gsv_entry){.object = (char *)block + offset, .block = block, .depth = depth};
    store_relaxed(&entry->capacity, (block->size - offset) & ~mask_of(arena));
    return entry;
}

gsv_entry *gsv_own_create(gsv_single *arena, const gsv_object *object, size_t capacity,
                          gsv_failure *why)
{
    gsv_owner *owner = &arena->owner;
    gsv_contents contents = {
        .header = sizeof(gsv_block) + sizeof(gsv_entry),
        .size = footprint(&owner->rules, object->size, mask_of(arena)),
        .capacity = capacity,
        .mask = mask_of(arena) | (object->align - 1) |
                (owner->rules.mode & RECYCLE ? GSV_DETAIL_OWN_ALIGN - 1 : 0),
    };
    gsv_block *block = supply_own(arena, contents, why);

    if (!block)
        return nullptr;
    gsv_entry *entry = describe(arena, block, block->fill, object->depth);
    if (!announce_own(arena, nullptr, entry, why)) {
        discharge_block(owner, block);
        return nullptr;
    }
    gsv_entry_add(arena, entry);
    set_fill(arena, entry, object->size);
    return entry;
}

/* Returns the entry, which moves with its block; or NULL. */
static gsv_entry *remap(gsv_single *arena, gsv_entry *entry, size_t needs)
{
    gsv_block *block = entry->block;
    size_t offset = (size_t)(entry->object - (char *)block), depth = entry->depth;
    gsv_entry *token = nullptr;

    if (!can_remap(&arena->owner, block, mask_of(arena)) || !prepare_to_announce(arena, &token))
        return nullptr;
    forget(arena, entry);
    gsv_block *moved = gsv_block_remap(&arena->owner, block, offset + needs);
    entry = describe(arena, moved ? moved : block, offset, depth);
    announce_own(arena, token, entry, nullptr);
    gsv_entry_add(arena, entry);
    return moved ? entry : nullptr;
}

char *gsv_own_resize(gsv_single *arena, gsv_entry *entry, size_t size)
{
    size_t needs = footprint(&arena->owner.rules, size, mask_of(arena));
    size_t capacity = load_relaxed(&entry->capacity);
    bool shrinks = entry->object + needs < (char *)entry->block + entry->block->fill;

    if (needs > capacity && !(entry = remap(arena, entry, needs)))
        return nullptr;
    set_fill(arena, entry, size);
    if (shrinks && needs < capacity / SHRINK_FACTOR && capacity > HUGE_PAGE)
        remap(arena, entry, needs); /* it stays where it is */
    return entry->object;
}
