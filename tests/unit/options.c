/* Options and arguments that are refused, and the constant strings. */
#include "fake_os.h"
#include "unit.h"

#include <stdio.h>

static void assert_mentions(const char *message, const char *word)
{
    if (!message || !strstr(message, word))
        fail_msg("'%s' does not mention '%s'", message ? message : "(accepted)", word);
}

static char buffer[1024];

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

    assert_null(gsv_arena_options_error(nullptr));
    assert_null(gsv_shared_options_error(nullptr));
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

TEST(bad_arguments_are_invalid, ON_ALL)
{
    static const size_t aligns[] = {0, 3, 12, 4097, SIZE_MAX, SIZE_MAX / 2 + 2};
    subject *it = OPEN(0);

    assert_refused(CALL(it, alloc_copy, nullptr, 1), EINVAL);
    assert_int_equal(subject_failure(it), GSV_INVALID);
    assert_refused(CALL(it, strdup, nullptr), EINVAL);
    assert_refused(CALL(it, strndup, nullptr, 4), EINVAL);
    assert_refused(CALL(it, wcsdup, nullptr), EINVAL);
    assert_refused(CALL(it, add_cleanup, nullptr, it), EINVAL);
    for (size_t i = 0; i < COUNT_OF(aligns); i++)
        assert_refused(CALL(it, alloc_aligned, 8, aligns[i]), EINVAL);
    if (has_arena(it)) {
        assert_int_equal(gsv_arena_retain(&it->arena, nullptr), EINVAL);
    } else {
        assert_int_equal(gsv_shared_retain(it->shared, nullptr), EINVAL);
        assert_int_equal(gsv_shared_retain(it->shared, it->shared), EINVAL);
    }
}

static void assert_refuses_everything(gsv_arena *arena)
{
    assert_refused(gsv_alloc(arena, 1), EINVAL);
    assert_refused(gsv_reserve(arena, 1).data, EINVAL);
    assert_refused(gsv_resize(arena, nullptr, 0, 1), EINVAL);
    assert_refused(gsv_printf(arena, "%d", 1), EINVAL);
    assert_refused(gsv_add_cleanup(arena, free, nullptr), EINVAL);
    assert_refused(gsv_arena_child(arena, nullptr), EINVAL);
    assert_int_equal(gsv_arena_set_limit(arena, MIB), EINVAL);
    gsv_arena_rewind(arena, gsv_arena_mark(arena));
    gsv_arena_reset(arena);
    assert_int_equal(gsv_arena_stats(arena).held, 0);
    gsv_arena_destroy(arena);
}

TEST(a_zeroed_or_destroyed_arena_refuses_everything, ON_ARENAS)
{
    subject *it = OPEN(0);
    char *object = filled(it, 200 * KIB, 0);

    filled(it, 10, 0);
    gsv_mark mark = gsv_arena_mark(&it->arena);
    gsv_arena_destroy(&it->arena);
    gsv_arena_rewind(&it->arena, mark); /* as a scope does that outlasts its arena */
    assert_false(subject_owns(it, object));
    assert_refuses_everything(&it->arena);
    assert_refuses_everything(&(gsv_arena){});
}

TEST(bad_pool_options_are_refused_by_name, ONCE)
{
    gsv_pool *parent = gsv_pool_default();
    const struct {
        const char *name;
        gsv_pool_options options;
    } cases[] = {
        {"source", {.source.acquire = fake_os_source.acquire}},
        {"source", {.source.release = fake_os_source.release}},
        {"parent", {.parent = parent, .keep = MIB}},
        {"parent", {.parent = parent, .idle_ms = 1}},
        {"parent", {.parent = parent, .prefault = true}},
        {"parent", {.parent = parent, .no_huge_pages = true}},
        {"parent", {.parent = parent, .source = fake_os_source}},
        {"reserved", {.reserved[3] = 1}},
    };

    assert_null(gsv_pool_options_error(nullptr));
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
