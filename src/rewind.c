/* The single-threaded arena's ways of freeing: rewind, reset and destroy. */
#include "arena.h"

#include "cleanup.h"
#include "pool.h"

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
    arena->floor = arena->careful ? next : NULL;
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

uint64_t gsv_detail_mark_serial(const gsv_arena *marked)
{
    /* An initialised arena is never a const object, and these notes are not part of its value. */
    union {
        const gsv_arena *marked;
        gsv_arena *arena;
    } the = {marked};

    the.arena->floor = next_of(marked);
    return GSV_CHECKED ? gsv_check_mark(the.arena) : 0;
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
