#include "record.h"

#include "../os/heap.h"
#include "../os/os.h"
#include "mapping.h"

/* A record is in the smallest of blocks. The header follows it, so that a pointer to the record is
 * one to the start, as Memcheck wants. */
static gsv_block *header_after(char *record)
{
    return (gsv_block *)(void *)(record + RECORD_SIZE);
}

void *gsv_record_create(gsv_pool *pool)
{
    gsv_units units = {.size = SMALL_UNIT};
    unsigned char origin = pool->settings->malloc_only         ? FROM_MALLOC
                           : gsv_runs_take(pool->runs, &units) ? FROM_RUN
                                                               : FROM_OS;
    char *record = origin == FROM_MALLOC ? heap_alloc_aligned(CACHE_LINE, SMALL_UNIT)
                   : origin == FROM_RUN  ? units.start
                                         : gsv_os_map(SMALL_UNIT, false);

    if (record)
        *header_after(record) = (gsv_block){.run = units.run, .origin = origin};
    if (record && origin != FROM_MALLOC)
        gsv_watch_add_root(record, SMALL_UNIT);
    return record;
}

void gsv_record_discard(gsv_pool *pool, void *record)
{
    const gsv_block *block = header_after(record);

    if (block->origin == FROM_MALLOC) {
        heap_free(record);
        return;
    }
    gsv_watch_remove_root(record, SMALL_UNIT);
    if (block->origin == FROM_RUN)
        gsv_runs_put_by(pool->runs, &(gsv_units){record, SMALL_UNIT, block->run, false, 0});
    else
        gsv_os_unmap(record, SMALL_UNIT);
}
