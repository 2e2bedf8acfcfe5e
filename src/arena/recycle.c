/* When its bin is empty, a request is cut from new memory. Once much is free, it is cut from a
 * larger chunk instead, and now and then the chunks that adjoin are merged. So memory that one size
 * has left serves others. */
#include "recycle.h"

#include "checked.h"

#include <string.h>

/* Chunks are split before the arena grows when this part of it is free, and merged when this part
 * has been freed since the last time. */
constexpr size_t FREE_TO_SPLIT = 4;
constexpr size_t FREED_TO_MERGE = 8;

/* Under a tool, and in the checked build, an object follows a lead. That holds the chunk's link
 * while it is free, so that the whole object can be hidden, and a stamp while it is not. */
constexpr size_t STAMP = 0x5afe0b1ec75afe0bU;

gsv_level gsv_no_level;

__extension__ const unsigned char gsv_doublings[] = {
    0,
    1,
    [2 ... 3] = 2,
    [4 ... 7] = 3,
    [8 ... 15] = 4,
    [16 ... 31] = 5,
    [32 ... 63] = 6,
    [64 ... 127] = 7,
};

static size_t lead_of(const gsv_single *arena)
{
    return GSV_CHECKED || arena->owner.rules.mode & WATCHED ? mask_of(arena) + 1 : 0;
}

static size_t bin_size(size_t class)
{
    return class_size(class, OBJECT_CLASS_SHIFT);
}

static size_t class_for(const gsv_single *arena, size_t size)
{
    size_t taken = lead_of(arena) + footprint(&arena->owner.rules, size, mask_of(arena));

    return class_of(taken, OBJECT_CLASS_SHIFT);
}

static gsv_chunk *push(gsv_single *arena, gsv_link **list, char *start, size_t size)
{
    gsv_chunk *chunk = (gsv_chunk *)(void *)start;

    reveal(&arena->owner.rules, chunk, sizeof *chunk);
    *chunk = (gsv_chunk){{*list}, size};
    *list = &chunk->link;
    return chunk;
}

/* Puts free memory of any size in the bins, as chunks of whole classes. */
static void bin(gsv_single *arena, gsv_level *level, char *start, size_t size)
{
    level->head.given += size;
    while (size) {
        size_t class = min_of(class_of(size + 1, OBJECT_CLASS_SHIFT), BINS) - 1;

        push(arena, &level->bins[class], start, bin_size(class));
        IF_CHECKED(gsv_check_fill(start + sizeof(gsv_chunk), bin_size(class) - sizeof(gsv_chunk)));
        start += bin_size(class);
        size -= bin_size(class);
    }
}

static char *unbin(gsv_level *level, size_t class)
{
    gsv_link *chunk = level->bins[class];

    level->bins[class] = chunk->next;
    level->taken += bin_size(class);
    IF_CHECKED(gsv_check_untouched((gsv_chunk *)chunk + 1, bin_size(class) - sizeof(gsv_chunk)));
    return (char *)chunk;
}

static void set_stock(gsv_single *arena, gsv_level *level, char *start, size_t size)
{
    level->head.given += size - level->stock_size;
    bin(arena, level, level->stock, level->stock_size);
    level->stock = start;
    level->stock_size = size;
}

/* Objects are often freed in the order of their addresses, and then there is little to sort. */
static void collect(gsv_single *arena, gsv_link **list, char *start, size_t size)
{
    gsv_chunk *last = (gsv_chunk *)*list;

    if (last && (char *)last + last->size == start) {
        last->size += size;
        return;
    }
    if (last && start + size == (char *)last) {
        size += last->size;
        *list = last->link.next;
    }
    push(arena, list, start, size);
}

/* Empties the level into one list of chunks, with their sizes. */
static gsv_link *gather(gsv_single *arena, gsv_level *level)
{
    gsv_link *list = nullptr;

    set_stock(arena, level, nullptr, 0);
    for (size_t class = 0; class < BINS; class++)
        while (level->bins[class])
            collect(arena, &list, unbin(level, class), bin_size(class));
    return list;
}

static bool is_lower(const gsv_link *one, const gsv_link *other)
{
    return (uintptr_t)one < (uintptr_t)other;
}

static void merge(gsv_single *arena, gsv_level *level)
{
    for (gsv_link *link = gsv_sort(gather(arena, level), is_lower); link;) {
        char *start = (char *)link, *end = start;

        for (; (char *)link == end; link = link->next)
            end += ((gsv_chunk *)link)->size;
        bin(arena, level, start, (size_t)(end - start));
    }
    level->merged = level->head.given;
}

/* Makes the smallest chunk of at least `size` bytes the stock. */
static bool restock(gsv_single *arena, gsv_level *level, size_t size)
{
    for (size_t class = class_of(size, OBJECT_CLASS_SHIFT); class < BINS; class++) {
        if (level->bins[class]) {
            set_stock(arena, level, unbin(level, class), bin_size(class));
            return true;
        }
    }
    return false;
}

static bool find_stock(gsv_single *arena, gsv_level *level, size_t size, size_t freed_to_merge)
{
    if (restock(arena, level, size))
        return true;
    if (level->head.given - level->merged < max_of(freed_to_merge, 1) || free_in(level) < size)
        return false;
    merge(arena, level);
    return restock(arena, level, size);
}

bool gsv_recycle_fits(gsv_single *arena, size_t size)
{
    gsv_level *level = level_of(arena);
    size_t class = class_for(arena, size);

    if (class < SMALL_BINS || class >= BINS || !level || level->depth != arena->head.depth)
        return class < SMALL_BINS;
    return level->bins[class] || bin_size(class) <= level->stock_size ||
           find_stock(arena, level, bin_size(class), arena->grown / FREED_TO_MERGE);
}

/* What is left of a block that is about to be replaced is free memory like any other. */
static char *bump(gsv_single *arena, size_t size, gsv_failure *why)
{
    gsv_level *level = level_of(arena);
    size_t left = room_left(arena);

    if (size > left && left && level && level->depth == arena->head.depth) {
        char *next = next_of(arena);

        move_next(arena, next + left);
        bin(arena, level, next, left);
    }
    char *start = gsv_single_bump(arena, size, mask_of(arena), false, why);
    return start || *why != WANTS_OWN_BLOCK
               ? start
               : gsv_single_bump(arena, size, mask_of(arena), true, why);
}

static char *cut(gsv_single *arena, gsv_level *level, size_t size, gsv_failure *why)
{
    bool much_is_free = free_in(level) >= arena->grown / FREE_TO_SPLIT;

    if (size > level->stock_size &&
        (size <= room_left(arena) || !much_is_free ||
         !find_stock(arena, level, size, arena->grown / FREED_TO_MERGE))) {
        char *start = bump(arena, size, why);

        /* Rather than refuse, it is worth any trouble. */
        if (start || !find_stock(arena, level, size, 0))
            return start;
    }
    return cut_stock(level, size);
}

void gsv_recycle_set_depth(gsv_single *arena, size_t depth)
{
    gsv_level *level = level_of(arena);

    if (!level)
        return;
    bool is_quick = !GSV_CHECKED && arena->owner.rules.mode == RECYCLE &&
                    mask_of(arena) == DEFAULT_MASK && level->depth == depth;
    level->quick = is_quick ? LARGE : 0;
    level->head.up_to = is_quick && !level->floor ? EVEN_CLASSES : 0;
}

/* The level for the present depth, which is made when it is first needed; or NULL. */
static gsv_level *present_level(gsv_single *arena, gsv_failure *why)
{
    gsv_level *level = level_of(arena);
    size_t depth = arena->head.depth;

    if (level && level->depth == depth)
        return level;
    if (!(level = (gsv_level *)(void *)bump(arena, round_up(sizeof *level, mask_of(arena)), why)))
        return nullptr;
    reveal(&arena->owner.rules, level, sizeof *level);
    *level = (gsv_level){.exists = true,
                         .depth = depth,
                         .floor = arena->head.floor,
                         .first_depth = depth,
                         .outer_free = bytes_in_bins(arena),
                         .outer = level_of(arena)};
    arena->head.bins = &level->head;
    gsv_recycle_set_depth(arena, depth);
    return level;
}

char *gsv_recycle_take(gsv_single *arena, size_t size, size_t mask, gsv_failure *why)
{
    gsv_level *level = present_level(arena, why);
    size_t class = class_for(arena, size), lead = lead_of(arena), taken = bin_size(class);
    size_t padding = mask & ~mask_of(arena);

    if (!level)
        return nullptr;
    gsv_link *binned = class < BINS ? level->bins[class] : nullptr;
    char *start = binned && !(((uintptr_t)binned + lead) & mask) ? unbin(level, class) : nullptr;
    if (!start) {
        char *padded = cut(arena, level, taken + padding, why);

        if (!padded)
            return nullptr;
        start = align_up(padded + lead, mask) - lead;
        bin(arena, level, padded, (size_t)(start - padded));
        bin(arena, level, start + taken, padding - (size_t)(start - padded));
    }
    hide(&arena->owner.rules, start, taken);
    if (lead)
        push(arena, &(gsv_link *){nullptr}, start, STAMP);
    return start + lead;
}

static void put_back(gsv_single *arena, gsv_level *level, char *start, size_t size)
{
    if (is_since(arena, level->floor, start))
        bin(arena, level, start, size);
    else
        push(arena, &level->deferred, start, size);
}

/* If there is no memory for a level, the chunk waits for a rewind or a reset. */
static void give_chunk(gsv_single *arena, char *start, size_t size)
{
    gsv_failure why;
    gsv_level *level = size ? present_level(arena, &why) : nullptr;

    if (level)
        put_back(arena, level, start, size);
}

static gsv_chunk *chunk_of(const gsv_single *arena, char *object)
{
    gsv_chunk *chunk = (gsv_chunk *)(void *)(object - lead_of(arena));

    if (lead_of(arena) && chunk->size != STAMP)
        gsv_misuse("double free, or an object of another arena");
    return chunk;
}

void gsv_recycle_give(gsv_single *arena, char *object, size_t size)
{
    gsv_chunk *chunk = chunk_of(arena, object);
    size_t taken = bin_size(class_for(arena, size));

    scrub(&arena->owner.rules, object, (char *)chunk + taken);
    chunk->size = 0;
    give_chunk(arena, (char *)chunk, taken);
}

bool gsv_recycle_resize(gsv_single *arena, char *object, size_t old_size, size_t new_size)
{
    char *start = (char *)chunk_of(arena, object);
    size_t has = bin_size(class_for(arena, old_size));
    size_t needs = new_size ? bin_size(class_for(arena, new_size)) : 0;

    if (needs > has)
        return false;
    if (new_size < old_size)
        scrub(&arena->owner.rules, object + new_size, start + has);
    give_chunk(arena, start + needs, has - needs);
    return true;
}

/* Forgets the level's chunks that lie beyond a position. */
static void drop_since(gsv_single *arena, gsv_level *level, const char *position)
{
    for (gsv_link *link = gather(arena, level), *next; link; link = next) {
        char *start = (char *)link;
        size_t size = min_of(((gsv_chunk *)link)->size, (uintptr_t)position - (uintptr_t)start);

        next = link->next;
        if (!is_since(arena, position, start))
            bin(arena, level, start, size);
    }
}

/* A plain mark stays valid after a rewind, though most are never used again. So the outer level
 * then serves its depth too; and if it is used again after all, the level is searched, once. A
 * secret arena takes no such chance, as it could not wipe what it had handed out of older memory.
 */
void gsv_recycle_rewind(gsv_single *arena, const char *position, size_t depth, bool for_good)
{
    gsv_level *level = level_of(arena);

    for (; level && level->first_depth >= depth; level = level->outer) {
        for (gsv_link *link = level->outer ? level->deferred : nullptr, *next; link; link = next) {
            next = link->next;
            put_back(arena, level->outer, (char *)link, ((gsv_chunk *)link)->size);
        }
    }
    arena->head.bins = level ? &level->head : NO_BINS;
    if (level && level->depth >= depth) {
        drop_since(arena, level, position);
        level->depth = depth - 1;
        level->repeated = for_good ? 0 : depth;
    } else if (level && !for_good && level->depth == depth - 1 && level->repeated != depth &&
               !(arena->owner.rules.mode & SECRET)) {
        level->depth = depth;
    }
    gsv_recycle_set_depth(arena, for_good ? depth - 1 : depth);
}
