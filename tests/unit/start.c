/* The caller's buffer, and the small start. */
#include "fake_os.h"
#include "unit.h"

#include <stdalign.h>

static alignas(64) char buffer[2048];

static bool in_buffer(const char *object, size_t size)
{
    return (uintptr_t)object - (uintptr_t)buffer <= sizeof buffer - size;
}

TEST(a_buffer_may_start_and_end_anywhere, ONCE)
{
    for (size_t i = 0; i < 64 * 8; i++) {
        size_t offset = i % 64, align = (size_t)1 << i / 64, size = 128 + i;
        close_arena();
        memset(buffer, 7, sizeof buffer);
        subject *arena = OPEN(.buffer = buffer + offset, .buffer_size = size, .align = align);
        for (char *object; in_buffer(object = filled(arena, 3, 0), 3);)
            assert_aligned(object, align);
        close_arena();
        assert_filled(buffer, offset, 7);
        assert_filled(buffer + offset + size, sizeof buffer - offset - size, 7);
    }
}

TEST(fault_reset_does_not_restore_the_start, ONCE)
{
    subject *arena = OPEN(.buffer = buffer, .buffer_size = sizeof buffer);

    for (int cycle = 0; cycle < 3; cycle++) {
        assert_true(in_buffer(filled(arena, 100, 0), 100));
        assert_at_least(grow(arena), 64 * KIB);
        while (subject_total(arena) < MIB)
            grow(arena);
        subject_reset(arena);
        assert_int_equal(subject_total(arena), sizeof buffer);
    }
}

TEST(a_limit_can_confine_an_arena_to_its_buffer, ONCE)
{
    size_t calls = fake_os_calls(FAKE_ANY);
    subject *arena = OPEN(.buffer = buffer, .buffer_size = sizeof buffer, .limit = sizeof buffer);

    assert_in_range(exhaust(arena, 256), 6, 7);
    assert_int_equal(subject_failure(arena), GSV_ARENA_LIMIT);
    assert_int_equal(fake_os_calls(FAKE_ANY), calls);
}

TEST(a_small_start_reaches_the_os_only_for_whole_blocks, ONCE)
{
    size_t calls = fake_os_calls(FAKE_ANY);
    subject *arena = OPEN(.small_start = true);

    assert_at_most(grow(arena), KIB);
    while (subject_total(arena) < 32 * KIB)
        assert_at_most(grow(arena), 64 * KIB - 1);
    assert_int_equal(fake_os_calls(FAKE_ANY), calls);
    while (subject_total(arena) < MIB) {
        size_t block = grow(arena);
        assert_true(block < 64 * KIB || block % (64 * KIB) == 0);
    }
    subject_reset(arena);
    assert_at_most(subject_total(arena), KIB);
}

TEST(a_small_start_serves_any_size_under_either_growth_rule, ONCE)
{
    for (gsv_growth growth = GSV_BOOST; growth <= GSV_LINEAR; growth++) {
        for (size_t size = 1; size < MIB; size += 1 + size / 3) {
            subject *arena = OPEN(.small_start = true, .growth = growth, .align = 64);
            assert_aligned(filled(arena, size, 0), 64);
            assert_at_most(subject_total(arena), 2 * size + 2 * KIB);
        }
    }
}

TEST(a_small_start_obeys_a_small_limit, ONCE)
{
    subject *arena = OPEN(.small_start = true, .limit = 10000);

    assert_at_least(exhaust(arena, 128), 55);
    assert_at_most(subject_total(arena), 10000);
    assert_int_equal(subject_failure(arena), GSV_ARENA_LIMIT);
}

TEST(a_small_start_follows_a_buffer, ONCE)
{
    subject *arena = OPEN(.buffer = buffer, .buffer_size = sizeof buffer, .small_start = true);

    assert_true(in_buffer(filled(arena, 100, 0), 100));
    assert_at_most(grow(arena), 8 * KIB);
}
