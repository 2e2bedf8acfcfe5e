/* The caller's buffer, and the small start. */
#include "fake_os.h"
#include "unit.h"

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

TEST(a_small_block_that_the_pool_refuses_is_never_in_a_total, ONCE)
{
    gsv_arena parent;

    gsv_arena_init(&parent, nullptr);
    gsv_pool *pool = OPEN_POOL(.parent = gsv_pool_default(), .limit = 16 * KIB);
    gsv_arena *child = gsv_arena_child(&parent, &(gsv_options){.pool = pool, .small_start = true});
    size_t peak = gsv_arena_stats(&parent).peak, own_peak = gsv_arena_stats(child).peak;

    assert_refused(gsv_alloc(child, 30 * KIB), ENOMEM);
    assert_int_equal(gsv_arena_failure(child), GSV_POOL_LIMIT);
    assert_int_equal(gsv_arena_stats(child).peak, own_peak);
    assert_int_equal(gsv_arena_stats(&parent).peak, peak);
    assert_int_equal(gsv_pool_stats(pool).used, 0);
    gsv_arena_destroy(&parent);
}

TEST(each_pool_counts_small_blocks_until_they_are_freed, ONCE)
{
    gsv_pool *tenant = OPEN_POOL(.parent = gsv_pool_default());

    for (int limited = 0; limited < 2; limited++) {
        subject *arena = OPEN(.pool = tenant, .small_start = true);

        assert_int_equal(gsv_pool_set_limit(nullptr, limited ? MIB : 0), 0);
        grow(arena);
        grow(arena);
        /* They leave the default pool's figures as they came, whatever its limit is by then. */
        assert_int_equal(gsv_pool_set_limit(nullptr, limited ? 0 : MIB), 0);
        assert_int_equal(gsv_pool_stats(tenant).used, subject_total(arena));
        assert_int_equal(gsv_pool_stats(nullptr).used, subject_total(arena));
        close_arena();
        assert_int_equal(gsv_pool_stats(tenant).used, 0);
        assert_int_equal(gsv_pool_stats(nullptr).used, 0);
    }
    assert_int_equal(gsv_pool_set_limit(nullptr, 0), 0);
}

TEST(small_blocks_stay_off_the_default_pools_counters_near_an_arenas_limit, ONCE)
{
    skip_if_watched();
    size_t maps = gsv_pool_stats(nullptr).maps;

    for (size_t limit = 512; limit < 64 * KIB; limit *= 3)
        assert_at_least(exhaust(OPEN(.small_start = true, .limit = limit), 16), limit / 32);
    assert_int_equal(gsv_pool_stats(nullptr).maps, maps);
}

TEST(the_default_pools_limit_covers_small_blocks, ONCE)
{
    subject *arena = OPEN(.small_start = true);

    assert_int_equal(gsv_pool_set_limit(nullptr, 16 * KIB), 0);
    assert_at_least(exhaust(arena, 128), 90);
    assert_int_equal(gsv_pool_set_limit(nullptr, 0), 0);
    assert_at_most(subject_total(arena), 16 * KIB);
    assert_int_equal(subject_failure(arena), GSV_POOL_LIMIT);
}
