/* Resizing and freeing one object of a single-threaded arena. */
#include "checked.h"
#include "recycle.h"

#include <string.h>

/* Less than this is not worth a system call, and the faults that would follow. */
constexpr size_t WORTH_PURGING = 256 * 1024;

/* Moves the free pointer from `end` to `new_end`, if `end` is where it stands. It never goes back
 * past a mark: a rewind would then leave it too far on. */
static bool move_end(gsv_single *arena, const char *end, char *new_end)
{
    bool moves = end == next_of(arena) && current_of(arena) &&
                 (new_end < end ? !mark_is_between(arena, new_end, end)
                                : (size_t)(new_end - end) <= room_left(arena));

    if (moves)
        move_next(arena, new_end);
    return moves;
}

/* What an object in an ordinary block has. It keeps its headroom when it shrinks, so that swinging
 * up and down takes linear time too. */
static size_t room_of(const gsv_single *arena, const gsv_entry *entry, size_t size)
{
    size_t taken = footprint(&arena->owner.rules, size, mask_of(arena));

    return entry ? max_of(taken, load_relaxed(&entry->capacity)) : taken;
}

/* A large object in an ordinary block cannot be used again, but its pages can go; and later ones
 * will have blocks of their own. */
static void abandon(gsv_single *arena, char *object, size_t size)
{
    arena->frees_large |= size > LARGE;
    if (size < WORTH_PURGING)
        return;
    const gsv_block *block = current_of(arena);
    while (block && !block_holds(block, object))
        block = block->older;
    /* A caller's buffer may be locked, or a file's. */
    if (block && block->origin != BUFFER)
        gsv_pool_purge(arena->owner.rules.pool, object, size);
}

static void release(gsv_single *arena, gsv_entry *entry, char *object, size_t size)
{
    if (entry && entry->block) {
        gsv_entry_drop(arena, entry);
    } else if (arena->owner.rules.mode & RECYCLE) {
        gsv_recycle_give(arena, object, size);
    } else {
        char *end = object + room_of(arena, entry, size), *start = entry ? (char *)entry : object;

        if (entry)
            gsv_entry_drop(arena, entry);
        scrub(&arena->owner.rules, start, end);
        if (!move_end(arena, end, start))
            abandon(arena, object, size);
    }
}

static OUT_OF_LINE void free_slowly(gsv_arena *public, char *object, size_t size)
{
    gsv_single *arena = single_of(public);
    gsv_entry *entry = find_entry(arena, object);

    if (!object || !size || size > MAX_REQUEST || !arena->owner.rules.pool)
        return;
    IF_CHECKED(gsv_check_enter(arena));
    if (arena->owner.rules.mode & WATCHED)
        gsv_watch_probe(object); /* a double free */
    if (GSV_CHECKED && !entry && size > LARGE && !gsv_arena_owns(public, object))
        gsv_misuse("double free, or an object of another arena");
    release(arena, entry, object, size);
    IF_CHECKED(gsv_check_leave(arena));
}

void gsv_detail_free(gsv_arena *arena, void *object, size_t size)
{
    gsv_single *single = as_single(arena);

    if (!recycle_quickly(single, object, size) &&
        (size > LARGE || single->head.index || single->head.slow_depth == GSV_DETAIL_ALWAYS))
        free_slowly(arena, object, size);
}

static char *alloc_with_headroom(gsv_single *arena, const gsv_object *object, size_t capacity)
{
    size_t header = entry_size(mask_of(arena) | (object->align - 1));
    gsv_failure why;
    char *start = gsv_single_bump(
        arena, header + footprint(&arena->owner.rules, capacity, mask_of(arena)),
        mask_of(arena) | (object->align - 1) | (alignof(gsv_entry) - 1), false, &why);
    gsv_entry *entry = (gsv_entry *)(void *)start;

    if (!start)
        return nullptr;
    reveal(&arena->owner.rules, entry, sizeof *entry);
    *entry = (gsv_entry){.object = start + header, .depth = object->depth};
    store_relaxed(&entry->capacity, (size_t)(next_of(arena) - entry->object));
    gsv_entry_add(arena, entry);
    return entry->object;
}

/* A new place for an object that grows from `old_size` to its present size. */
static char *find_room(gsv_single *arena, const gsv_object *object, size_t old_size,
                       gsv_failure *why)
{
    size_t capacity = capacity_for(old_size, object->size);
    /* Ordinary blocks are freed in order, so they cannot hold what must outlast the latest mark. */
    bool outlasts = object->depth < arena->head.depth;
    bool recycles = arena->owner.rules.mode & RECYCLE;
    char *room = nullptr;

    if (outlasts ||
        (recycles ? !gsv_recycle_fits(arena, object->size) : old_size && capacity > LARGE)) {
        gsv_entry *entry = gsv_own_create(arena, object, capacity, why);

        room = entry ? entry->object : nullptr;
    } else if (capacity > object->size && !recycles) {
        room = alloc_with_headroom(arena, object, capacity);
    }
    if (room || outlasts)
        return room;
    IF_CHECKED(gsv_check_leave(arena));
    room = gsv_single_try(arena, object->size, object->align, why);
    IF_CHECKED(gsv_check_enter(arena));
    return room;
}

/* Whether no rewind can bring the object back once it has moved. */
static bool is_gone_for_good(gsv_single *arena, const gsv_entry *entry, const gsv_object *object)
{
    if (entry)
        return entry->depth >= object->depth;
    return object->depth < arena->head.depth || is_since(arena, arena->head.floor, object->start);
}

static char *move(gsv_single *arena, gsv_entry *entry, const gsv_object *old, size_t new_size,
                  gsv_failure *why)
{
    gsv_object moved = {.size = new_size, .align = old->align, .depth = old->depth};
    bool frees_large = arena->frees_large;

    if (!(moved.start = find_room(arena, &moved, old->size, why)))
        return nullptr;
    reveal(&arena->owner.rules, moved.start, new_size);
    if (old->start)
        memcpy(moved.start, old->start, old->size);
    /* Finding out can take a walk through the blocks, so not if freeing would change nothing. */
    if ((entry || (old->size && (arena->owner.rules.mode || old->size >= WORTH_PURGING))) &&
        is_gone_for_good(arena, entry, old))
        release(arena, entry, old->start, old->size);
    arena->frees_large = frees_large; /* a move is no sign of that */
    return moved.start;
}

/* Returns the object's address, or NULL if it has to be copied. */
static char *resize_in_place(gsv_single *arena, gsv_entry *entry, const gsv_object *object,
                             size_t new_size)
{
    const gsv_rules *rules = &arena->owner.rules;
    size_t has = room_of(arena, entry, object->size);
    size_t needs = footprint(rules, new_size, mask_of(arena));
    char *start = object->start;

    if (!start || !object->size)
        return nullptr;
    if (entry && !new_size) {
        release(arena, entry, start, object->size);
        return start;
    }
    if (entry && entry->block)
        return needs <= has || entry->depth >= object->depth
                   ? gsv_own_resize(arena, entry, new_size)
                   : nullptr;
    if (rules->mode & RECYCLE)
        return gsv_recycle_resize(arena, start, object->size, new_size) ? start : nullptr;
    if (new_size < object->size) {
        /* The padding too: the object may have grown into it before a rewind. */
        scrub(rules, start + new_size, start + (entry ? object->size : has));
        if (!entry)
            move_end(arena, start + has, start + (new_size ? needs : 0));
        return start;
    }
    return needs <= has || (object->depth == arena->head.depth && !object->keeps_its_end &&
                            move_end(arena, start + has, start + needs))
               ? start
               : nullptr;
}

void *gsv_single_resize(gsv_single *arena, gsv_object object, size_t new_size, gsv_failure *why)
{
    *why = arena->owner.rules.pool ? check_request(max_of(object.size, new_size), 1) : GSV_INVALID;
    if (*why != GSV_OK)
        return nullptr;
    if (new_size == object.size)
        return object.start;

    IF_CHECKED(gsv_check_enter(arena));
    /* An empty object has no entry, and may have the address of one that does. */
    gsv_entry *entry = object.size ? find_entry(arena, object.start) : nullptr;
    char *resized = resize_in_place(arena, entry, &object, new_size);
    if (resized)
        reveal(&arena->owner.rules, resized + object.size, excess(new_size, object.size));
    else
        resized = move(arena, entry, &object, new_size, why);
    IF_CHECKED(gsv_check_leave(arena));
    return resized;
}

static OUT_OF_LINE void *resize_or_refuse(gsv_arena *arena, void *object, size_t old_size,
                                          size_t new_size)
{
    gsv_single *single = single_of(arena);
    gsv_failure why;
    void *resized = gsv_single_resize(
        single, (gsv_object){object, old_size, 1, single->head.depth, false}, new_size, &why);

    return resized ? resized : gsv_detail_refuse(arena, why);
}

void *gsv_detail_resize(gsv_arena *arena, void *object, size_t old_size, size_t new_size)
{
    void *resized = resize_quickly(as_single(arena), object, old_size, new_size);

    return resized ? resized : resize_or_refuse(arena, object, old_size, new_size);
}
