#include "options.h"

#include <gsvheap/version.h>

#define FROM_A_LATER_VERSION "reserved is not zero: zero the options, or use a newer gsvheap"

static bool any_set(const size_t reserved[4])
{
    return (reserved[0] | reserved[1] | reserved[2] | reserved[3]) != 0;
}

const char *gsv_arena_options_error(const gsv_options *options)
{
    if (!options)
        return NULL;
    if (any_set(options->reserved))
        return FROM_A_LATER_VERSION;
    if (options->align & (options->align - 1))
        return "align is not a power of two";
    if (options->align > MAX_REQUEST || options->min_size > MAX_REQUEST)
        return "align or min_size is larger than any address space";
    if (options->growth != GSV_BOOST && options->growth != GSV_LINEAR)
        return "growth is neither GSV_BOOST nor GSV_LINEAR";
    if (options->buffer ? options->buffer_size < MIN_BUFFER : options->buffer_size != 0)
        return "buffer and buffer_size go together, and buffer_size must be at least 128";
    if (options->buffer_size > MAX_REQUEST)
        return "buffer_size is larger than any address space";
    if (options->secret && (options->buffer || options->small_start))
        return "secret cannot keep a buffer or a small start out of core dumps";
    if (!options->limit)
        return NULL;
    if (options->limit < options->buffer_size)
        return "limit is below buffer_size";
    if (!options->buffer && !options->small_start &&
        options->limit < round_up(max_size(options->min_size, 1), GSV_BLOCK_SIZE - 1))
        return "limit is below one block (min_size, at least 64 KiB): raise it, or set small_start";
    return NULL;
}

const char *gsv_shared_options_error(const gsv_options *options)
{
    if (options && options->buffer)
        return "a shared arena takes no buffer: its last reference may outlive one";
    if (options && options->small_start)
        return "a shared arena has no small start: malloc is not lock-free";
    return gsv_arena_options_error(options);
}

const char *gsv_pool_options_error(const gsv_pool_options *options)
{
    if (!options)
        return NULL;
    if (any_set(options->reserved))
        return FROM_A_LATER_VERSION;
    if (!options->source.acquire != !options->source.release)
        return "a source needs both acquire and release";
    if (options->parent && (options->keep || options->idle_ms || options->prefault ||
                            options->no_huge_pages || options->source.acquire))
        return "a pool with a parent takes only a limit: set the rest on the parent";
    return NULL;
}

gsv_options gsv_rules_options(const gsv_rules *rules, size_t mask)
{
    return (gsv_options){
        .min_size = rules->min_size,
        .align = mask + 1,
        .growth = rules->linear ? GSV_LINEAR : GSV_BOOST,
        .limit = rules->limit,
        .pool = rules->pool,
        .small_start = rules->small_start,
        .secret = rules->secret,
    };
}

const char *gsv_failure_text(gsv_failure failure)
{
    switch (failure) {
    case GSV_OK:
        return "no failure";
    case GSV_ARENA_LIMIT:
        return "the arena's limit was reached";
    case GSV_TOO_LARGE:
        return "the size is too large";
    case GSV_POOL_LIMIT:
        return "the pool's limit was reached";
    case GSV_NO_MEMORY:
        return "out of memory";
    case GSV_INVALID:
        return "invalid argument";
    }
    return "unknown failure";
}

const char *gsv_version(void)
{
    return GSV_VERSION_STRING;
}
