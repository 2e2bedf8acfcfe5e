#include "mapping.h"

#include "../os/heap.h"
#include "../os/os.h"
#include "guard.h"

#include <sys/auxv.h>

static bool advise(gsv_pool *pool, void *memory, size_t size, gsv_advice advice)
{
    add_relaxed(&pool->os_calls, 1);
    return gsv_os_advise(memory, size, advice);
}

/* The advice must come before the first write, the header's included. */
static void *map_alone(gsv_pool *pool, const gsv_spec *spec)
{
    size_t size = spec->size;
    size_t small_pages = spec->kind & MAPPED_ALONE ? 0 : spec->huge_if_filled ? HUGE_PAGE : size;

    if (pool->options.no_huge_pages || small_pages + HUGE_PAGE > size)
        small_pages = size;
    add_relaxed(&pool->os_calls, 1);
    char *memory = gsv_os_map(size, small_pages < size);
    if (memory && small_pages)
        advise(pool, memory, small_pages, GSV_ADVISE_NOT_HUGE);
    if (memory && small_pages < size)
        advise(pool, memory + small_pages, size - small_pages, GSV_ADVISE_HUGE);
    return memory;
}

/* Only whole pages can be kept out of core dumps. */
static void *allocate_pages(size_t size)
{
    size_t page = getauxval(AT_PAGESZ);

    return heap_alloc_aligned(page, round_up(size, page - 1));
}

/* Writes the header, unless `memory` is NULL. malloc may have recycled a block, and no call to the
 * OS is counted for it. */
static gsv_block *as_block(void *memory, const gsv_spec *spec, enum gsv_origin origin)
{
    gsv_block *block = memory;

    if (block)
        *block = (gsv_block){.size = spec->size,
                             .origin = origin,
                             .kind = spec->kind,
                             .fresh = origin != FROM_MALLOC};
    return block;
}

static gsv_block *map_guarded(gsv_pool *pool, const gsv_spec *spec)
{
    _Atomic size_t *in_use = &pool->default_pool->guard->in_use;

    if (!add_within(in_use, 1, MAX_GUARDED_IN_USE))
        return nullptr;
    gsv_block *block = as_block(map_alone(pool, spec), spec, FROM_OS);
    if (block)
        block->guarded = true;
    else
        sub_relaxed(in_use, 1);
    return block;
}

static gsv_block *cut_from_run(gsv_pool *pool, const gsv_spec *spec)
{
    gsv_units units = {.size = spec->size, .secret = spec->kind & SECRET_BLOCK};
    gsv_block *block =
        as_block(gsv_runs_take(pool->runs, &units) ? units.start : nullptr, spec, FROM_RUN);

    add_relaxed(&pool->os_calls, units.os_calls);
    if (block)
        block->run = units.run;
    return block;
}

static gsv_block *acquire(gsv_pool *pool, const gsv_spec *spec)
{
    const gsv_source *source = &pool->options.source;
    bool to_malloc = takes_from_malloc(pool);
    gsv_block *block;

    /* A signal handler cannot call malloc, so its blocks get the next best check. */
    if (unlikely(spec->guarded || (to_malloc && spec->reentrant)) && !source->acquire &&
        (block = map_guarded(pool, spec)))
        return block;
    if (spec->from_malloc || (to_malloc && !spec->reentrant))
        return as_block(spec->kind & SECRET_BLOCK ? allocate_pages(spec->size)
                                                  : heap_alloc(spec->size),
                        spec, FROM_MALLOC);
    if (source->acquire) {
        add_relaxed(&pool->os_calls, 1);
        return as_block(source->acquire(source->context, spec->size), spec, FROM_SOURCE);
    }
    if (spec->size < HUGE_PAGE && !(spec->kind & MAPPED_ALONE) &&
        (block = cut_from_run(pool, spec)))
        return block;
    /* Also when there is address space for this block but not for a run. */
    return as_block(map_alone(pool, spec), spec, FROM_OS);
}

static bool release(gsv_pool *pool, gsv_block *block)
{
    const gsv_source *source = &pool->options.source;

    /* The next user of such memory may want it in core dumps. */
    if (unlikely(block->kind & SECRET_BLOCK) && block->origin >= FROM_SOURCE &&
        advise(pool, block, block->size, GSV_ADVISE_DUMP))
        block->kind &= (unsigned char)~SECRET_BLOCK;
    switch (block->origin) {
    case FROM_RUN: {
        gsv_units units = {(char *)block, block->size, block->run, block->kind & SECRET_BLOCK, 0};
        bool given = gsv_runs_give(pool->runs, &units);

        add_relaxed(&pool->os_calls, units.os_calls);
        return given;
    }
    case FROM_OS:
        add_relaxed(&pool->os_calls, 1);
        return block->guarded ? gsv_guard_release(pool->default_pool->guard, block)
                              : gsv_os_unmap(block, block->size);
    case FROM_SOURCE:
        add_relaxed(&pool->os_calls, 1);
        return source->release(source->context, block, block->size) == 0;
    case FROM_MALLOC:
        if (unlikely(block->anchored))
            gsv_watch_end_block(block + 1);
        heap_free(block);
        return true;
    default:
        return true;
    }
}

/* malloc's blocks are scanned for pointers already. */
static void start_watching(gsv_block *block)
{
    if (tool_is_watching())
        gsv_watch_hide(block + 1, block->size - sizeof *block);
    if (is_mapped(block))
        gsv_watch_add_root(block, block->size);
}

/* Hiding outlives munmap, and would raise false reports in whatever is mapped there next. */
void gsv_mapping_unwatch(gsv_block *block)
{
    if (tool_is_watching())
        gsv_watch_reveal(block + 1, block->size - sizeof *block);
    if (is_mapped(block))
        gsv_watch_remove_root(block, block->size);
}

gsv_block *gsv_mapping_create(gsv_pool *pool, const gsv_spec *spec)
{
    gsv_block *block = acquire(pool, spec);

    if (!block)
        return nullptr;
    if (unlikely(block->kind & SECRET_BLOCK) && block->origin != FROM_RUN &&
        !advise(pool, block, block->size, GSV_ADVISE_NO_DUMP))
        block->kind &= (unsigned char)~SECRET_BLOCK;
    start_watching(block);
    if (pool->options.prefault)
        gsv_mapping_touch(block);
    return block;
}

gsv_block *gsv_mapping_resize(gsv_pool *pool, gsv_block *block, size_t size)
{
    gsv_watch_remove_root(block, block->size);
    add_relaxed(&pool->os_calls, 1);
    gsv_block *moved = gsv_os_remap(block, block->size, size);

    if (moved) {
        block = moved;
        block->size = size;
    }
    gsv_watch_add_root(block, block->size);
    return moved;
}

bool gsv_mapping_destroy(gsv_pool *pool, gsv_block *block)
{
    gsv_mapping_unwatch(block);
    if (release(pool, block))
        return true;
    start_watching(block); // NOLINT(clang-analyzer-unix.Malloc): free does not fail
    return false;
}

void gsv_mapping_anchor(gsv_block *block)
{
    if (block->origin != FROM_MALLOC)
        return;
    block->anchored = true;
    gsv_watch_start_block(block + 1, block->size - sizeof *block);
    gsv_watch_hide(block + 1, block->size - sizeof *block);
}

void gsv_mapping_touch(gsv_block *block)
{
    volatile char *bytes = (char *)block;

    gsv_watch_reveal(block + 1, block->size - sizeof *block);
    for (size_t offset = SMALL_PAGE; offset < block->size; offset += SMALL_PAGE)
        bytes[offset] = 0;
    bytes[block->size - 1] = 0;
    gsv_watch_hide(block + 1, block->size - sizeof *block);
}
