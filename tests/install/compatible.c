/* Stands for a program built against version 0.1, which every later library must serve. The structs
 * here are that version's and must never change. */
#include <gsvheap/gsvheap.h>
#include <gsvheap/rolling.h>

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

typedef struct old_options {
    size_t min_size, align;
    int growth;
    size_t limit;
    void *pool, *buffer;
    size_t buffer_size;
    bool small_start, secret;
    size_t reserved[4];
} old_options;

/* What programs hold by value cannot change size. */
static_assert(sizeof(gsv_options) == sizeof(old_options), "gsv_options");
static_assert(sizeof(gsv_pool_options) == 96, "gsv_pool_options");
static_assert(sizeof(gsv_rolling_options) == 160, "gsv_rolling_options");
static_assert(sizeof(gsv_stats) == 96, "gsv_stats");
static_assert(sizeof(gsv_pool_statistics) == 104, "gsv_pool_statistics");
static_assert(sizeof(gsv_rolling_statistics) == 80, "gsv_rolling_statistics");
static_assert(sizeof(gsv_arena) == 176, "gsv_arena");

static gsv_options as_current(old_options old)
{
    gsv_options options;

    memcpy(&options, &old, sizeof old);
    return options;
}

static void old_options_keep_their_meaning(void)
{
    static char buffer[1024];
    const size_t block = 2 * GSV_BLOCK_SIZE;
    gsv_pool *pool = gsv_pool_create(NULL);
    gsv_options options = as_current((old_options){
        .min_size = block,
        .align = 256,
        .growth = 1,
        .limit = 4 * block + sizeof buffer,
        .pool = pool,
        .buffer = buffer,
        .buffer_size = sizeof buffer,
    });
    gsv_arena arena;

    assert(gsv_arena_init(&arena, &options) == 0);
    assert((uintptr_t)gsv_alloc(&arena, 1) - (uintptr_t)buffer < sizeof buffer);
    for (void *object; (object = gsv_alloc(&arena, 1));)
        assert((uintptr_t)object % 256 == 0);
    assert(gsv_pool_stats(pool).used == 4 * block && gsv_pool_stats(pool).blocks == 4);
    gsv_arena_destroy(&arena);
    gsv_pool_destroy(pool);
}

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
    old_options_keep_their_meaning();
    unknown_options_are_refused();
    printf("%d.%d.%d %s %s\n", GSV_VERSION_MAJOR, GSV_VERSION_MINOR, GSV_VERSION_PATCH,
           GSV_VERSION_STRING, gsv_version());
    return 0;
}
