/* The constant strings. */
#include <gsvheap/types.h>
#include <gsvheap/version.h>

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
