/* The library's own formatting must be the C library's, byte for byte. */
#include "unit.h"

#include <limits.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static void assert_as_libc(gsv_arena *arena, const char *format, ...)
{
    char expected[2048];
    va_list ours, theirs;

    va_start(ours, format);
    va_copy(theirs, ours);
    int length = vsnprintf(expected, sizeof expected, format, theirs);
    assert_in_range(length, 0, sizeof expected - 1);
    assert_memory_equal(gsv_vprintf(arena, format, ours), expected, (size_t)length + 1);
    va_end(theirs);
    va_end(ours);
}

TEST(numbers_are_formatted_as_libc_does, ONCE)
{
    gsv_arena *arena = &OPEN(0)->arena;
    uint64_t seed = test_seed();

    assert_as_libc(arena, "%d %i %d %u %x", INT_MIN, INT_MAX, 0, UINT_MAX, UINT_MAX);
    assert_as_libc(arena, "%ld %lld %zu %lx", LONG_MIN, LLONG_MAX, SIZE_MAX, ULONG_MAX);
    for (int i = 0; i < 20000; i++) {
        GSV_SCOPE(arena);
        uint64_t value = random_next(&seed) >> random_below(&seed, 64);

        assert_as_libc(arena, "%d|%u|%x|%li|%llu|%zx|%zd", (int)value, (unsigned)value,
                       (unsigned)value, (long)-value, (unsigned long long)value, (size_t)value,
                       (ssize_t)value);
    }
}

TEST(strings_and_characters_are_formatted_as_libc_does, ONCE)
{
    gsv_arena *arena = &OPEN(0)->arena;
    const char unterminated[3] = {'a', 'b', 'c'};
    char letters[600] = "";

    assert_as_libc(arena, "");
    assert_as_libc(arena, "100%% %c%c%c", 'a', 0, 0xff);
    assert_as_libc(arena, "%.*s %.*s %.*s %.*s", 3, unterminated, 0, "x", 9, "short", -1, "all");
    /* Across the length at which the library hands over. */
    for (size_t length = 0; length < sizeof letters - 1; letters[length++] = 'x') {
        assert_as_libc(arena, letters);
        assert_as_libc(arena, "%s%ld.", letters, LONG_MIN);
    }
}

TEST(other_conversions_are_left_to_libc_with_their_arguments_whole, ONCE)
{
    gsv_arena *arena = &OPEN(0)->arena;

    assert_as_libc(arena, "%d %s %05d %.2f %s", 1, "two", 3, 4.0, "five");
    assert_as_libc(arena, "%d %ls %lc %hhd %X %.2s %.*d", 1, L"wide", L'c', 300, 255, "cut", 3, 7);
    assert_as_libc(arena, "%2$s %1$s", "world", "hello");
}
