#include "record.h"

#include "../os/os.h"

/* A record is in the smallest of blocks, whose header follows it. */
static gsv_block *header_after(char *record)
{
    return (gsv_block *)(void *)(record + RECORD_SIZE);
}

void *gsv_record_create(gsv_pool *pool)
{
    gsv_units units = {.size = SMALL_UNIT};
    enum gsv_origin origin = gsv_runs_take(pool->runs, &units) ? FROM_RUN : FROM_OS;
    char *record = origin == FROM_RUN ? units.start : gsv_os_map(SMALL_UNIT, false);

    if (!record)
        return nullptr;
    *header_after(record) = (gsv_block){.run = units.run, .origin = origin};
    gsv_watch_add_root(record, SMALL_UNIT);
    return record;
}

void gsv_record_discard(gsv_pool *pool, void *record)
{
    const gsv_block *header = header_after(record);

    gsv_watch_remove_root(record, SMALL_UNIT);
    if (header->origin == FROM_RUN)
        gsv_runs_put_by(pool->runs, &(gsv_units){record, SMALL_UNIT, header->run, false, 0});
    else
        gsv_os_unmap(record, SMALL_UNIT);
}
