/* Turns a program's options into an arena's rules. */
#ifndef GSV_OPTIONS_H
#define GSV_OPTIONS_H

#include "pool.h"

#define MIN_BUFFER (2 * sizeof(gsv_block))

/* AddressSanitizer tracks 8 bytes at a time, so no two objects may share them. */
#define SANITIZER_MASK 7

/* Fills in the defaults for options that are valid, and returns the alignment mask. */
static inline size_t make_rules(gsv_rules *rules, const gsv_options *options)
{
    static const gsv_options defaults;

    options = options ? options : &defaults;
    rules->pool = options->pool ? options->pool : &gsv_the_default_pool;
    rules->min_size = round_up(max_size(options->min_size, 1), GSV_BLOCK_SIZE - 1);
    rules->limit = options->limit ? options->limit : NO_LIMIT;
    rules->linear = options->growth == GSV_LINEAR;
    rules->small_start = options->small_start;
    rules->secret = options->secret;
    rules->red_zone = gsv_watch_red_zone();

    size_t mask = (options->align ? options->align : alignof(max_align_t)) - 1;
    return rules->red_zone ? mask | SANITIZER_MASK : mask;
}

/* The options that would give these rules. */
gsv_options gsv_rules_options(const gsv_rules *rules, size_t mask);

#endif
