#include "unit.h"

#include <stdio.h>

#define MOST_TESTS 128

static struct CMUnitTest tests[MOST_TESTS];
static char names[MOST_TESTS][128];
static size_t test_count;

static subject current;
static arena_kind current_kind;
static bool is_open;
static gsv_pool *current_pool;

/* Only some programs have the fake OS, or the rolling arena's fixture. */
__attribute__((weak)) void fake_os_restore(void);
__attribute__((weak)) void close_rolling(void);

static int set_up(void **state)
{
    current_kind = (arena_kind)(uintptr_t)*state;
    return 0;
}

static int tear_down([[maybe_unused]] void **state)
{
    if (fake_os_restore)
        fake_os_restore();
    if (close_rolling)
        close_rolling();
    close_arena();
    gsv_pool_destroy(current_pool);
    current_pool = nullptr;
    gsv_pool_trim(nullptr, 0);

    gsv_pool_statistics stats = gsv_pool_stats(nullptr);
    assert_int_equal(stats.held, 0);
    assert_int_equal(stats.maps, stats.unmaps);
    return 0;
}

void add_test(const char *name, CMUnitTestFunction function, unsigned kinds)
{
    static const char *const suffixes[] = {" (single)", " (lane)", " (shared)", " (direct)"};

    for (uintptr_t kind = SINGLE; kind <= DIRECT; kind++) {
        if (!(kinds & 1U << kind))
            continue;
        REQUIRE(test_count < MOST_TESTS);
        char *full_name = names[test_count];
        snprintf(full_name, sizeof names[0], "%s%s", name, kinds == ONCE ? "" : suffixes[kind]);
        tests[test_count++] =
            (struct CMUnitTest){full_name, function, set_up, tear_down, (void *)kind};
    }
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests(argv[0], tests, test_count, nullptr, nullptr) != 0;
}

subject *open_arena(gsv_options options)
{
    close_arena();
    assert_true(subject_open(&current, current_kind, &options));
    is_open = true;
    return &current;
}

void close_arena(void)
{
    if (is_open)
        subject_close(&current);
    is_open = false;
}

gsv_pool *open_pool(gsv_pool_options options)
{
    close_arena();
    gsv_pool_destroy(current_pool);
    current_pool = gsv_pool_create(&options);
    assert_non_null(current_pool);
    return current_pool;
}

char *filled(subject *arena, size_t size, unsigned char byte)
{
    char *object = subject_alloc(arena, size);
    REQUIRE(object);
    return memset(object, byte, size);
}

size_t grow(subject *arena)
{
    size_t before = subject_total(arena);
    while (subject_total(arena) == before)
        assert_non_null(subject_alloc(arena, 500));
    return subject_total(arena) - before;
}

size_t exhaust(subject *arena, size_t size)
{
    size_t count = 0;
    while (subject_alloc(arena, size))
        REQUIRE(++count * size < 1024 * MIB);
    return count;
}

void count_call(void *counter)
{
    ++*(size_t *)counter;
}
