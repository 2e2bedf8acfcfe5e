/* Prints the version three ways, after checking what lets later versions add options. */
#include <gsvheap/gsvheap.h>
#include <gsvheap/rolling.h>

#include <assert.h>
#include <errno.h>
#include <stdio.h>

/* So that a program that sets a newer option fails on an older library, and is not ignored. */
static void unknown_options_are_refused(void)
{
    gsv_arena arena;

    for (size_t i = 0; i < sizeof(gsv_options){0}.reserved / sizeof(size_t); i++) {
        gsv_options options = {0};
        options.reserved[i] = 1;
        assert(gsv_arena_init(&arena, &options) == EINVAL);
        assert(!gsv_shared_create(&options) && errno == EINVAL);
        assert(!gsv_rolling_create(&options) && errno == EINVAL);
    }
    assert(!gsv_pool_create(&(gsv_pool_options){.reserved = {1}}) && errno == EINVAL);
    assert(!gsv_rolling_create_with(&(gsv_rolling_options){.reserved = {1}}) && errno == EINVAL);
}

int main(void)
{
    unknown_options_are_refused();
    printf("%d.%d.%d %s %s\n", GSV_VERSION_MAJOR, GSV_VERSION_MINOR, GSV_VERSION_PATCH,
           GSV_VERSION_STRING, gsv_version());
    return 0;
}
