/* Options that are refused, and the constant strings. */
#include "unit.h"

#include <stdio.h>

static void assert_mentions(const char *message, const char *word)
{
    if (!message || !strstr(message, word))
        fail_msg("'%s' does not mention '%s'", message ? message : "(accepted)", word);
}

static char buffer[1024];

TEST(null_and_zeroed_options_are_valid, ONCE)
{
    assert_null(gsv_arena_options_error(NULL));
    assert_null(gsv_shared_options_error(NULL));
    assert_null(gsv_pool_options_error(NULL));
    assert_null(gsv_arena_options_error(&(gsv_options){0}));
    assert_null(gsv_shared_options_error(&(gsv_options){0}));
    assert_null(gsv_pool_options_error(&(gsv_pool_options){0}));
}

TEST(bad_arena_options_are_refused_by_name, ONCE)
{
    static const struct {
        const char *name;
        gsv_options options;
    } cases[] = {
        {"align", {.align = 3}},
        {"align", {.align = SIZE_MAX}},
        {"align", {.align = SIZE_MAX / 2 + 1}},
        {"min_size", {.min_size = SIZE_MAX}},
        {"min_size", {.min_size = SIZE_MAX - 64 * KIB}},
        {"growth", {.growth = (gsv_growth)2}},
        {"limit", {.limit = 64 * KIB - 1}},
        {"limit", {.min_size = MIB, .limit = MIB - 1}},
        {"buffer", {.buffer = buffer, .buffer_size = 127}},
        {"buffer", {.buffer_size = 1024}},
        {"buffer", {.buffer = buffer, .buffer_size = SIZE_MAX}},
        {"buffer", {.buffer = buffer, .buffer_size = 1024, .limit = 1023}},
        {"buffer", {.buffer = buffer, .buffer_size = 1024, .secret = true}},
        {"small", {.small_start = true, .secret = true}},
        {"start_size", {.start_size = 512}},
        {"start_size", {.small_start = true, .start_size = 64 * KIB}},
        {"max_size", {.max_size = 64 * KIB - 1}},
        {"max_size", {.min_size = MIB, .max_size = MIB - 1}},
        {"reserved", {.reserved[0] = 1}},
        {"reserved", {.reserved[3] = 1}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        gsv_arena arena;
        assert_mentions(gsv_arena_options_error(&cases[i].options), cases[i].name);
        assert_int_equal(gsv_arena_init(&arena, &cases[i].options), EINVAL);
        assert_refused(gsv_alloc(&arena, 1), EINVAL);
        assert_int_equal(gsv_arena_failure(&arena), GSV_INVALID);
        gsv_arena_destroy(&arena);
        assert_refused(gsv_arena_create(&cases[i].options), EINVAL);

        assert_mentions(gsv_shared_options_error(&cases[i].options), cases[i].name);
        assert_refused(gsv_shared_create(&cases[i].options), EINVAL);
    }
}

TEST(a_shared_arena_takes_no_buffer, ONCE)
{
    gsv_options with_buffer = {.buffer = buffer, .buffer_size = sizeof buffer};
    gsv_options tiny = {.small_start = true, .limit = 255};

    assert_mentions(gsv_shared_options_error(&with_buffer), "buffer");
    assert_mentions(gsv_shared_options_error(&tiny), "limit");
    assert_refused(gsv_shared_create(&with_buffer), EINVAL);
    assert_refused(gsv_shared_create(&tiny), EINVAL);
}

TEST(a_zeroed_arena_refuses_everything, ONCE)
{
    gsv_arena arena = {0};

    assert_refused(gsv_alloc(&arena, 1), EINVAL);
    assert_refused(gsv_reserve(&arena, 1).data, EINVAL);
    assert_refused(gsv_resize(&arena, NULL, 0, 1), EINVAL);
    assert_refused(gsv_printf(&arena, "%d", 1), EINVAL);
    assert_refused(gsv_add_cleanup(&arena, free, NULL), EINVAL);
    assert_refused(gsv_arena_child(&arena, NULL), EINVAL);
    assert_int_equal(gsv_arena_set_limit(&arena, MIB), EINVAL);
    gsv_arena_rewind(&arena, gsv_arena_mark(&arena));
    assert_int_equal(gsv_arena_stats(&arena).held, 0);
    gsv_arena_destroy(&arena);
}

static void *acquire_nothing(void *context, size_t size)
{
    (void)context, (void)size;
    return NULL;
}

static int release_nothing(void *context, void *block, size_t size)
{
    (void)context, (void)block, (void)size;
    return 0;
}

TEST(bad_pool_options_are_refused_by_name, ONCE)
{
    gsv_pool *parent = gsv_pool_default();
    const struct {
        const char *name;
        gsv_pool_options options;
    } cases[] = {
        {"source", {.source.acquire = acquire_nothing}},
        {"source", {.source.release = release_nothing}},
        {"parent", {.parent = parent, .keep = MIB}},
        {"parent", {.parent = parent, .idle_ms = 1}},
        {"parent", {.parent = parent, .prefault = true}},
        {"parent", {.parent = parent, .no_huge_pages = true}},
        {"parent", {.parent = parent, .source = {acquire_nothing, release_nothing, NULL}}},
        {"reserved", {.reserved[3] = 1}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_mentions(gsv_pool_options_error(&cases[i].options), cases[i].name);
        assert_refused(gsv_pool_create(&cases[i].options), EINVAL);
    }
}

TEST(each_failure_has_its_own_text, ONCE)
{
    for (gsv_failure one = GSV_OK; one <= GSV_INVALID + 1; one++)
        for (gsv_failure other = GSV_OK; other < one; other++)
            assert_string_not_equal(gsv_failure_text(one), gsv_failure_text(other));
}

TEST(the_versions_agree, ONCE)
{
    char text[32];
    snprintf(text, sizeof text, "%d.%d.%d", GSV_VERSION_MAJOR, GSV_VERSION_MINOR,
             GSV_VERSION_PATCH);
    assert_string_equal(text, GSV_VERSION_STRING);
    assert_string_equal(text, gsv_version());
    assert_string_equal(text, PROJECT_VERSION);
}
