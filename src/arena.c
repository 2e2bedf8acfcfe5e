/* The single-threaded arena's start, slow path and statistics. The fast path is inline, in
 * <gsvheap/arena.h>. A lane is this same arena with another supplier of blocks. */
#include "arena.h"

#include "checked.h"
#include "options.h"

#include <gsvheap/shared.h>

static void start_in_buffer(gsv_arena *arena, char *buffer, size_t size)
{
    char *start = align_up(buffer, alignof(gsv_block) - 1);
    gsv_block *block = (gsv_block *)(void *)start;

    *block = (gsv_block){.size = size - (size_t)(start - buffer), .borrowed = true};
    if (first_object(arena, block) == block_end(block))
        return; /* it holds nothing at this alignment */
    scrub(&arena->rules, (char *)(block + 1), block_end(block));
    link_block(block, NULL, true);
    block->grown = 0; /* growth begins with the first real block */
    arena->newest = block;
    move_next(arena, first_object(arena, block));
    arena->peak = block->size;
}

static ALWAYS_INLINE int init(gsv_arena *arena, const gsv_options *options, unsigned char red_zone)
{
    if (unlikely(arena_options_error(options))) {
        *arena = (gsv_arena){0};
        mark_destroyed(arena);
        return EINVAL;
    }
    arena->mask = make_rules(&arena->rules, options, red_zone);
    start_arena(arena);
    hold_pool(arena->rules.pool);
    if (options->buffer)
        start_in_buffer(arena, options->buffer, options->buffer_size);
    return 0;
}

static OUT_OF_LINE int init_unusual(gsv_arena *arena, const gsv_options *options)
{
    return init(arena, options, red_zone());
}

int gsv_arena_init(gsv_arena *arena, const gsv_options *options)
{
    options = or_defaults(options);
    if (unlikely(!are_usual(options) || !load_relaxed(&gsv_watch_found_no_tool)))
        return init_unusual(arena, options);
    /* The same, with the defaults as constants for the compiler to fold. */
    return init(arena, &(gsv_options){.align = options->align, .limit = options->limit}, 0);
}

static gsv_block *obtain(gsv_arena *arena, gsv_need need, gsv_failure *why)
{
    gsv_block *block = arena->spares[0];

    if (block && block->size >= need.size) {
        arena->spares[0] = NULL;
        arena->spare_size = 0;
        link_block(block, arena->newest, true);
        return block;
    }
    release_spare(arena);
    block = gsv_block_obtain(&arena->rules, arena->newest, need, why);
    arena->os_calls += block && block->fresh;
    return block;
}

/* Takes `taken` bytes, a multiple of the arena's alignment, from a new block. */
static char *take_from_new_block(gsv_arena *arena, size_t taken, size_t mask, bool as_current,
                                 gsv_failure *why)
{
    /* A lane's blocks start at its alignment already. */
    size_t known = arena->shared ? arena->mask : 0;
    gsv_need need = {.size = block_need(round_up(sizeof(gsv_block), known), taken, mask & ~known),
                     .as_current = as_current};
    gsv_block *block = arena->shared ? gsv_lane_obtain(arena, need, why) : obtain(arena, need, why);

    if (!block)
        return NULL;
    seal_current(arena);
    arena->newest = block;
    arena->peak = max_size(arena->peak, gsv_arena_total_size(arena));

    char *object = align_up(block + 1, mask);
    if (is_ordinary(block))
        move_next(arena, object + taken);
    else
        block->fill = (size_t)(object + taken - (char *)block);
    return object;
}

static inline void *take(gsv_arena *arena, size_t size, size_t align, bool as_current,
                         gsv_failure *why)
{
    *why = arena->rules.pool ? check_request(size, align) : GSV_INVALID;
    if (*why != GSV_OK)
        return NULL;

    size_t mask = arena->mask | (align - 1);
    if (!size)
        return nowhere(mask);

    IF_CHECKED(gsv_check_enter(arena));
    size_t taken = footprint(&arena->rules, size, arena->mask);
    size_t padding = -(uintptr_t)next_of(arena) & mask;
    char *object;

    if (padding + taken <= room_left(arena)) {
        object = next_of(arena) + padding;
        move_next(arena, object + taken);
    } else {
        object = take_from_new_block(arena, taken, mask, as_current, why);
    }
    if (object && arena->rules.red_zone)
        gsv_watch_reveal(object, size);
    IF_CHECKED(gsv_check_leave(arena));
    return object;
}

void *gsv_arena_try(gsv_arena *arena, size_t size, size_t align, gsv_failure *why)
{
    char *object;
    size_t left;

    if (!size || !gsv_detail_cut(&arena->range, size, align, &object, &left))
        return take(arena, size, align, false, why);
    arena->range.left = left;
    return object;
}

void *gsv_detail_refuse(gsv_arena *arena, gsv_failure why)
{
    if (arena->failure == GSV_OK)
        arena->failure = (unsigned char)why;
    return arena->shared ? gsv_detail_shared_refuse(arena->shared, why) : fail_with(why);
}

static OUT_OF_LINE void *take_or_refuse(gsv_arena *arena, size_t size, size_t align,
                                        bool as_current)
{
    gsv_failure why;
    void *object = take(arena, size, align, as_current, &why);

    return object ? object : gsv_detail_refuse(arena, why);
}

void *gsv_detail_alloc(gsv_arena *arena, size_t size, size_t align)
{
    /* A new arena's first request, if it is sure to fit a first block. */
    if (!gsv_arena_total_size(arena) && !arena->watched &&
        ((size - 1) | align | arena->mask) < GSV_BLOCK_SIZE / 4 &&
        check_request(size, align) == GSV_OK) {
        gsv_block *block = take_first_block(&arena->rules);

        if (likely(block)) {
            char *object = align_up(block + 1, arena->mask | (align - 1));

            arena->newest = block;
            arena->peak = max_size(arena->peak, GSV_BLOCK_SIZE);
            move_next(arena, object + round_up(size, arena->mask));
            return object;
        }
    }
    return take_or_refuse(arena, size, align, false);
}

void *gsv_detail_reserve(gsv_arena *arena, size_t size)
{
    return take_or_refuse(arena, size, 1, true);
}

int gsv_arena_set_limit(gsv_arena *arena, size_t limit)
{
    size_t total = gsv_arena_total_size(arena);
    bool whole_blocks = !arena->shared && !arena->rules.small_start;
    size_t least_block = whole_blocks ? arena->rules.min_size : MIN_BUFFER;
    size_t least = total ? total : least_block;

    if (!arena->rules.pool || (limit && limit < least))
        return EINVAL;
    arena->rules.limit = limit ? limit : NO_LIMIT;
    /* A child's buffer must not cost it the only block that the limit has room for. */
    if (whole_blocks && arena->newest && arena->newest->borrowed &&
        arena->rules.limit - total < least_block)
        arena->rules.small_start = true;
    return 0;
}

size_t gsv_arena_total_size(const gsv_arena *arena)
{
    return chain_total(arena->newest) + arena->spare_size;
}

gsv_failure gsv_arena_failure(const gsv_arena *arena)
{
    return (gsv_failure)arena->failure;
}

bool gsv_arena_owns(const gsv_arena *arena, const void *pointer)
{
    return gsv_block_chain_owns(arena->newest, pointer);
}

gsv_stats gsv_arena_stats(const gsv_arena *arena)
{
    gsv_stats stats = {
        .held = gsv_arena_total_size(arena),
        .available = room_left(arena),
        .peak = arena->peak,
        .os_calls = arena->os_calls,
    };

    for (gsv_block *block = arena->newest; block; block = block->older) {
        bool current = block == chain_current(arena->newest);
        char *end = current ? next_of(arena) : (char *)block + block->fill;

        stats.used += (size_t)(end - first_object(arena, block));
        stats.blocks++;
    }
    for (size_t kind = 0; kind < 2; kind++) {
        for (gsv_block *block = arena->spares[kind]; block; block = block->older) {
            stats.available += (size_t)(block_end(block) - first_object(arena, block));
            stats.blocks++;
        }
    }
    stats.wasted = stats.held - stats.used - stats.available;
    return stats;
}
