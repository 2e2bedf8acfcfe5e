/* Turns a program's options into an arena's rules. */
#ifndef GSV_OPTIONS_H
#define GSV_OPTIONS_H

#include "pool.h"

#define MIN_BUFFER (2 * sizeof(gsv_block))

/* AddressSanitizer tracks 8 bytes at a time, so no two objects may share them. */
#define SANITIZER_MASK 7

#define FROM_A_LATER_VERSION "reserved is not zero: zero the options, or use a newer gsvheap"

static inline bool any_set(const size_t reserved[4])
{
    return (reserved[0] | reserved[1] | reserved[2] | reserved[3]) != 0;
}

static inline size_t smallest_block(const gsv_options *options)
{
    return round_up(max_size(options->min_size, 1), GSV_BLOCK_SIZE - 1);
}

/* Inline, because a server may initialise an arena for each request. */
static ALWAYS_INLINE const char *arena_options_error(const gsv_options *options)
{
    if (unlikely(any_set(options->reserved)))
        return FROM_A_LATER_VERSION;
    if (unlikely(options->align & (options->align - 1)))
        return "align is not a power of two";
    if (unlikely(max_size(options->align, options->min_size) > MAX_REQUEST))
        return "align or min_size is larger than any address space";
    if (unlikely(options->growth != GSV_BOOST && options->growth != GSV_LINEAR))
        return "growth is neither GSV_BOOST nor GSV_LINEAR";
    if (likely(!options->buffer && !options->buffer_size && !options->small_start))
        return options->limit && options->limit < smallest_block(options)
                   ? "limit is below one block (min_size, at least 64 KiB): raise it, or set "
                     "small_start"
                   : NULL;
    if (options->buffer ? options->buffer_size < MIN_BUFFER : options->buffer_size != 0)
        return "buffer and buffer_size go together, and buffer_size must be at least 128";
    if (options->buffer_size > MAX_REQUEST)
        return "buffer_size is larger than any address space";
    if (options->secret)
        return "secret cannot keep a buffer or a small start out of core dumps";
    return options->limit && options->limit < options->buffer_size ? "limit is below buffer_size"
                                                                   : NULL;
}

/* Most arenas set an alignment or a limit at most. */
static inline bool are_usual(const gsv_options *options)
{
    size_t unusual = options->min_size | options->growth | (uintptr_t)options->pool |
                     (uintptr_t)options->buffer | options->buffer_size | options->small_start |
                     options->secret;

    return !unusual && !any_set(options->reserved);
}

static inline const gsv_options *or_defaults(const gsv_options *options)
{
    static const gsv_options defaults;

    return options ? options : &defaults;
}

/* Fills in the defaults for options that are valid, and returns the alignment mask. */
static ALWAYS_INLINE size_t make_rules(gsv_rules *rules, const gsv_options *options,
                                       unsigned char red_zone)
{
    rules->pool = options->pool ? options->pool : &gsv_the_default_pool;
    rules->min_size = smallest_block(options);
    rules->limit = options->limit ? options->limit : NO_LIMIT;
    rules->linear = options->growth == GSV_LINEAR;
    rules->small_start = options->small_start;
    rules->secret = options->secret;
    rules->red_zone = red_zone;
    rules->starts_in_slot = rules->min_size == GSV_BLOCK_SIZE && rules->limit >= GSV_BLOCK_SIZE &&
                            !options->small_start && !options->secret;

    size_t mask = (options->align ? options->align : alignof(max_align_t)) - 1;
    return red_zone ? mask | SANITIZER_MASK : mask;
}

#endif
