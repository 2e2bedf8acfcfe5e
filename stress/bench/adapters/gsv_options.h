/* The options of every gsvheap arena in the benchmark: the defaults, but for what the row's
 * setting changes, and for alignment to 8 like the peers' unless the setting says "defaults". */
#ifndef GSV_OPTIONS_H
#define GSV_OPTIONS_H

#include "bench.h"

#include <gsvheap/gsvheap.h>

#include <string.h>

static gsv_options chosen;
static const gsv_options *options;

static void prepare(void)
{
    static char buffer[BUFFER_SIZE] OWN_LINES;

    options = strcmp(job.setting, "defaults") == 0 ? nullptr : &chosen;
    chosen.align = setting_is("defaults") ? 0 : ALIGNMENT;
    chosen.limit = setting_is("limit") ? (size_t)1 << 30 : 0;
    chosen.small_start = setting_is("small");
    chosen.secret = setting_is("secret");
    chosen.recycle = setting_is("recycle");
    if (chosen.small_start)
        chosen.start_size = job.block;
    else
        chosen.min_size = job.block;
    if (setting_is("buffer")) {
        chosen.buffer = buffer;
        chosen.buffer_size = sizeof buffer;
    }
    if (setting_is("pool")) {
        static gsv_pool_options tenant;
        tenant.limit = (size_t)1 << 30;
        if (!(chosen.pool = gsv_pool_create(&tenant)))
            fail("cannot create a pool");
    }
}

#endif
