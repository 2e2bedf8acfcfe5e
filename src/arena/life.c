/* The single-threaded arena's set-up, its limit and its statistics. */
#include "life.h"

#include "../os/heap.h"
#include "recycle.h"

void gsv_single_begin_in_buffer(gsv_single *arena, const gsv_options *options)
{
    char *start = align_up(options->buffer, alignof(gsv_block) - 1);
    size_t size = options->buffer_size - (size_t)(start - (char *)options->buffer);

    gsv_block *block = (gsv_block *)(void *)start;

    if (first_object(arena, block) >= start + size)
        return;
    begin_in(arena, block, size, BUFFER);
}

static ALWAYS_INLINE bool init(gsv_single *arena, enum gsv_owner_type type,
                               const gsv_options *options)
{
    size_t mask = DEFAULT_MASK;

    arena->owner.rules = *default_rules();
    if (unlikely(take_options(&arena->owner.rules, &mask, options, type))) {
        arena->owner.rules = *default_rules();
        init_head(arena, DEFAULT_MASK);
        mark_destroyed(arena);
        return false;
    }
    init_head(arena, mask);
    init_rest(arena, type, options);
    if (unlikely(options && options->buffer))
        gsv_single_begin_in_buffer(arena, options);
    return true;
}

int gsv_arena_init(gsv_arena *arena, const gsv_options *options)
{
    return init(as_single(arena), EMBEDDED_ARENA, options) ? 0 : EINVAL;
}

/* The size of the block that is to follow a created arena, or 0. */
static size_t embedded_size(const gsv_options *options)
{
    if (!options || !options->small_start || options->buffer || options->align > CACHE_LINE ||
        draw_fresh_start(OR_DEFAULT(options->pool)))
        return 0;
    size_t mask = (options->align - !!options->align) | DEFAULT_MASK;
    size_t holds = wanted_start(options, start_size(default_rules()));
    size_t size = block_need(sizeof(gsv_block), round_up(holds, mask), mask);

    return !options->limit || size <= options->limit ? size : 0;
}

gsv_arena *gsv_arena_create(const gsv_options *options)
{
    size_t own_size = round_up(sizeof(gsv_single), DEFAULT_MASK), size = embedded_size(options);
    /* Without a block to follow it, it is as long as the public type, which may be dereferenced. */
    gsv_single *arena = heap_alloc(max_of(own_size + size, sizeof(gsv_arena)));

    if (!arena)
        return fail_with(GSV_NO_MEMORY);
    if (!init(arena, CREATED_ARENA, options)) {
        free(arena);
        return fail_with(GSV_INVALID);
    }
    if (!size)
        return public_of(arena);
    begin_in(arena, block_after(arena), size, EMBEDDED);
    if (!adopt_start(&arena->owner, block_after(arena))) {
        count_refusal(&arena->owner.rules, GSV_POOL_LIMIT);
        pool_unref(held_pool(&arena->owner));
        free(arena);
        return fail_with(GSV_POOL_LIMIT);
    }
    return public_of(arena);
}

int gsv_arena_set_limit(gsv_arena *arena, size_t limit)
{
    return gsv_owner_set_limit(&single_of(arena)->owner, limit);
}

size_t gsv_arena_total_size(const gsv_arena *arena)
{
    return load_relaxed(&single_of(arena)->owner.total);
}

size_t gsv_arena_used(const gsv_arena *arena)
{
    return bytes_bumped(single_of(arena)) - bytes_in_bins(single_of(arena));
}

gsv_failure gsv_arena_failure(const gsv_arena *arena)
{
    return (gsv_failure)load_relaxed(&single_of(arena)->owner.failure);
}

bool gsv_arena_owns(const gsv_arena *arena, const void *pointer)
{
    for (const gsv_block *block = current_of(single_of(arena)); block; block = block->older)
        if (block_holds(block, pointer))
            return true;
    for (const gsv_entry *entry = single_of(arena)->entries; entry; entry = entry->older)
        if (entry->block && block_holds(entry->block, pointer))
            return true;
    return false;
}

gsv_stats gsv_arena_stats(const gsv_arena *arena)
{
    const gsv_single *single = single_of(arena);
    size_t available = room_left(single) + bytes_in_bins(single), blocks = 0;

    for (const gsv_block *block = current_of(single); block; block = block->older)
        blocks++;
    for (const gsv_entry *entry = single->entries; entry; entry = entry->older)
        blocks += entry->block != nullptr;
    for (gsv_block *block = single->spares; block; block = block->older) {
        available += (size_t)(block_end(block) - first_object(single, block));
        blocks++;
    }
    gsv_stats stats = gsv_owner_stats(&single->owner, gsv_arena_used(arena), available);
    stats.blocks = blocks;
    return stats;
}
