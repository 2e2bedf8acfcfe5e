#include "mapping.h"

#include "os.h"

#include <stdlib.h>

/* No page is smaller, so a write at this interval reaches every page of any size. */
#define TOUCH_STRIDE 4096

static bool advise(gsv_pool *pool, gsv_block *block, size_t size, gsv_advice advice)
{
    add_relaxed(&pool->os_calls, 1);
    return gsv_os_advise(block, size, advice);
}

/* A huge page needs an aligned address and the advice before the first write, the header's
 * included. The padding that aligns it stays mapped and untouched: trimming it would take two more
 * calls, and each could fail. */
static gsv_block *map_from_os(gsv_pool *pool, gsv_block *header)
{
    header->padded = header->size >= HUGE_PAGE && !pool->options.no_huge_pages;
    add_relaxed(&pool->os_calls, 1);
    char *memory = gsv_os_map(header->size + (header->padded ? HUGE_PAGE : 0));
    if (!memory)
        return NULL;

    char *start = header->padded ? align_up(memory, HUGE_PAGE - 1) : memory;
    gsv_block *block = (gsv_block *)(void *)start;
    header->lead = (uint32_t)(start - memory);
    /* Small blocks say so too, because adjacent mappings merge and could then get a huge page. A
     * kernel without huge pages refuses both, and nothing is lost. */
    advise(pool, block, header->size, header->padded ? GSV_ADVISE_HUGE : GSV_ADVISE_NOT_HUGE);
    return block;
}

static gsv_block *acquire(gsv_pool *pool, gsv_block *header)
{
    const gsv_source *source = &pool->options.source;

    if (header->size < GSV_BLOCK_SIZE)
        return malloc(header->size);
    if (!source->acquire)
        return map_from_os(pool, header);
    add_relaxed(&pool->os_calls, 1);
    return source->acquire(source->context, header->size);
}

static bool release(gsv_pool *pool, gsv_block *block)
{
    const gsv_source *source = &pool->options.source;

    if (block->size < GSV_BLOCK_SIZE) {
        free(block);
        return true;
    }
    add_relaxed(&pool->os_calls, 1);
    if (source->release)
        return source->release(source->context, block, block->size) == 0;
    return gsv_os_unmap((char *)block - block->lead, block->size + (block->padded ? HUGE_PAGE : 0));
}

/* malloc's blocks are scanned for pointers already. */
static void start_watching(gsv_block *block)
{
    if (red_zone())
        gsv_watch_hide(block + 1, block->size - sizeof *block);
    if (block->size >= GSV_BLOCK_SIZE)
        gsv_watch_add_root(block, block->size);
}

/* Hiding outlives munmap, and would raise false reports in whatever is mapped there next. */
void gsv_mapping_abandon(gsv_block *block)
{
    if (red_zone())
        gsv_watch_reveal(block + 1, block->size - sizeof *block);
    if (block->size >= GSV_BLOCK_SIZE)
        gsv_watch_remove_root(block, block->size);
}

gsv_block *gsv_mapping_create(gsv_pool *pool, size_t size, bool secret)
{
    gsv_block header = {.size = size, .fresh = size >= GSV_BLOCK_SIZE};
    gsv_block *block = acquire(pool, &header);

    if (!block)
        return NULL;
    header.secret = secret && advise(pool, block, size, GSV_ADVISE_NO_DUMP);
    *block = header;
    start_watching(block);
    if (pool->options.prefault)
        gsv_mapping_touch(block);
    return block;
}

bool gsv_mapping_destroy(gsv_pool *pool, gsv_block *block)
{
    if (block->secret && pool->options.source.release)
        block->secret = !advise(pool, block, block->size, GSV_ADVISE_DUMP);
    gsv_mapping_abandon(block);
    if (release(pool, block))
        return true;
    start_watching(block); // NOLINT(clang-analyzer-unix.Malloc): free does not fail
    return false;
}

void gsv_mapping_touch(gsv_block *block)
{
    volatile char *bytes = (char *)block;

    gsv_watch_reveal(block + 1, block->size - sizeof *block);
    for (size_t offset = TOUCH_STRIDE; offset < block->size; offset += TOUCH_STRIDE)
        bytes[offset] = 0;
    bytes[block->size - 1] = 0;
    gsv_watch_hide(block + 1, block->size - sizeof *block);
}
