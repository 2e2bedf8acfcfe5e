/* The options of every gsvheap arena in the benchmark: alignment to 8, and otherwise the defaults
 * unless the row's setting changes one. */
#ifndef GSV_OPTIONS_H
#define GSV_OPTIONS_H

#include "bench.h"

#include <gsvheap/gsvheap.h>

static gsv_options chosen;
static const gsv_options *options;

static void prepare(void)
{
    static char buffer[BUFFER_SIZE] OWN_LINES;

    options = setting_is("defaults") ? NULL : &chosen;
    chosen.align = ALIGNMENT;
    chosen.min_size = job.block;
    chosen.growth = setting_is("linear") ? GSV_LINEAR : GSV_BOOST;
    chosen.limit = setting_is("limit") ? (size_t)1 << 30 : 0;
    chosen.small_start = setting_is("small");
    chosen.secret = setting_is("secret");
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
