#include "options.h"

#include <gsvheap/version.h>

const char *gsv_arena_options_error(const gsv_options *options)
{
    return options ? arena_options_error(options) : NULL;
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
