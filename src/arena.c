/* The single-threaded arena's slow path, and its ways of freeing. The fast path is inline, in
 * <gsvheap/arena.h>. A lane is this same arena with another supplier of blocks. */
#include "arena.h"

#include "checked.h"
#include "cleanup.h"
#include "options.h"

#include <gsvheap/shared.h>

static char *first_object(const gsv_arena *arena, gsv_block *block)
{
    return (char *)block + first_offset(block, sizeof *block, arena->mask);
}

/* Records how far the current block was used, for the statistics and for scrubbing. */
static void seal_current(gsv_arena *arena)
{
    gsv_block *current = chain_current(arena->newest);

    if (current)
        current->fill = (size_t)(next_of(arena) - (char *)current);
}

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

static inline void release_spare(gsv_arena *arena)
{
    if (likely(!arena->spares[0]))
        return;
    gsv_block_release(&arena->rules, arena->spares[0], false);
    arena->spares[0] = NULL;
    arena->spare_size = 0;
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
    gsv_need need = {.size = block_need(sizeof(gsv_block), taken, mask), .as_current = as_current};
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

/* A lane cannot give memory back, so it keeps every block. An arena keeps one, the oldest that it
 * frees, so that rewinding across a block's edge again and again costs nothing. */
static void retire(gsv_arena *arena, gsv_block *block)
{
    gsv_block **spares = &arena->spares[!is_ordinary(block)];

    if (!arena->shared) {
        if (!is_ordinary(block)) {
            gsv_block_release(&arena->rules, block, false);
            return;
        }
        release_spare(arena);
    }
    scrub(&arena->rules, (char *)(block + 1), (char *)block + block->fill);
    block->fill = sizeof *block;
    block->older = *spares;
    *spares = block;
    arena->spare_size += block->size;
}

static inline void retire_down_to(gsv_arena *arena, const gsv_block *last_kept)
{
    seal_current(arena);
    while (arena->newest != last_kept) {
        gsv_block *block = arena->newest;

        arena->newest = block->older;
        retire(arena, block);
    }
}

static inline void rewind_to(gsv_arena *arena, gsv_block *newest, char *next)
{
    gsv_block *current = chain_current(newest);

    retire_down_to(arena, newest);
    if (current)
        scrub(&arena->rules, next, (char *)current + current->fill);
    move_next(arena, next);
}

/* The oldest block, if a new arena would begin with it too. */
static gsv_block *first_block(const gsv_arena *arena)
{
    gsv_block *block = arena->newest;

    while (block && block->older)
        block = block->older;
    if (block && is_ordinary(block) && (block->borrowed || block->size <= arena->rules.min_size))
        return block;
    return NULL;
}

static inline void rewind_to_start(gsv_arena *arena)
{
    gsv_block *first = first_block(arena);

    rewind_to(arena, first, first ? first_object(arena, first) : nowhere(arena->mask));
}

void gsv_detail_rewind(gsv_arena *arena, gsv_block *newest, char *next, gsv_cleanup *cleanups,
                       uint64_t serial)
{
    IF_CHECKED(gsv_check_rewind(arena, serial));
    run_cleanups(arena, cleanups);
    IF_CHECKED(gsv_check_enter(arena));
    if (newest != arena->newest)
        tick_pool(arena->rules.pool);
    /* The first block stays in use, so that the next mark and rewind can be inline. */
    if (newest)
        rewind_to(arena, newest, next);
    else
        rewind_to_start(arena);
    IF_CHECKED(gsv_check_leave(arena));
}

/* What reset and destroy both begin with. Returns false for an arena that is not initialised. */
static ALWAYS_INLINE bool end_cycle(gsv_arena *arena)
{
    if (unlikely(!arena->rules.pool))
        return false;
    run_cleanups(arena, NULL);
    IF_CHECKED(gsv_check_enter(arena));
    IF_CHECKED(gsv_check_forget_marks(arena));
    arena->failure = GSV_OK;
    if (!arena->shared)
        tick_pool(arena->rules.pool);
    return true;
}

void gsv_arena_reset(gsv_arena *arena)
{
    if (!end_cycle(arena))
        return;
    rewind_to_start(arena);
    /* If the first request was oversize, the first ordinary block is now the spare. */
    if (!arena->shared && (arena->newest || arena->spare_size > arena->rules.min_size))
        release_spare(arena);
    IF_CHECKED(gsv_check_leave(arena));
}

static OUT_OF_LINE void destroy(gsv_arena *arena)
{
    if (!end_cycle(arena))
        return;
    if (arena->shared) {
        gsv_lane_detach(arena); /* last: the lane itself may live in its shared arena */
        return;
    }

    seal_current(arena);
    release_spare(arena);
    for (gsv_block *block = arena->newest, *older; block; block = older) {
        older = block->older;
        if (!block->borrowed)
            release_block(&arena->rules, block);
        else if (arena->rules.red_zone)
            gsv_watch_reveal(block, block->size);
    }
    drop_pool(arena->rules.pool);
    mark_destroyed(arena);
}

/* The usual end of a request's arena: one block, and nothing to run, scrub or count. */
void gsv_arena_destroy(gsv_arena *arena)
{
    gsv_pool *pool = arena->rules.pool;
    gsv_block *block = arena->newest;

    if (likely(block && !block->older && !block->borrowed && !arena->cleanups && !arena->careful &&
               !arena->spare_size && pool == &gsv_the_default_pool)) {
        tick_pool(pool);
        if (likely(put_in_prepaid_slot(&pool->cache, block))) {
            arena->failure = GSV_OK;
            mark_destroyed(arena);
            return;
        }
    }
    destroy(arena);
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
