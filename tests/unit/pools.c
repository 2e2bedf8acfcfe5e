/* What pools keep, what they give back, and where they get it. */
#include "fake_os.h"
#include "unit.h"

/* Leaves `count` blocks of 64 KiB to the pool. */
static void use_blocks(gsv_pool *pool, size_t count)
{
    subject *arena = OPEN(.pool = pool, .growth = GSV_LINEAR);
    while (subject_total(arena) < count * 64 * KIB)
        assert_non_null(subject_alloc(arena, 8 * KIB));
    close_arena();
}

static size_t kept(const gsv_pool *pool)
{
    gsv_pool_statistics stats = gsv_pool_stats(pool);
    assert_true(pool_adds_up(stats));
    return stats.kept;
}

TEST(a_pool_keeps_what_it_is_told_to, ON_OWNERS)
{
    use_blocks(nullptr, 1200);
    gsv_pool_destroy(gsv_pool_default()); /* which must do nothing */
    assert_in_range(kept(nullptr), 48 * MIB, 64 * MIB);
    assert_int_equal(kept(gsv_pool_default()), kept(nullptr));

    gsv_pool *pool = OPEN_POOL(.keep = MIB);
    use_blocks(pool, 40);
    assert_in_range(kept(pool), MIB - 128 * KIB, MIB);

    pool = OPEN_POOL(.keep = GSV_KEEP_NOTHING);
    use_blocks(pool, 40);
    assert_int_equal(gsv_pool_stats(pool).held, 0);
}

TEST(a_small_block_makes_way_for_one_that_is_all_of_keep, ON_OWNERS)
{
    gsv_pool *pool = OPEN_POOL(.keep = MIB);

    use_blocks(pool, 1);
    filled(OPEN(.pool = pool, .min_size = MIB), 1, 0);
    close_arena();
    assert_int_equal(kept(pool), MIB);
}

TEST(trimming_gives_back_all_but_what_is_asked, ONCE)
{
    gsv_pool *pool = OPEN_POOL(0);
    use_blocks(pool, 32);

    assert_int_equal(gsv_pool_trim(pool, SIZE_MAX), 0);
    assert_int_equal(gsv_pool_trim(pool, MIB + 1), MIB);
    assert_int_equal(kept(pool), MIB);
    assert_int_equal(gsv_pool_trim(pool, 0), MIB);
    assert_int_equal(fake_os_mapped(), 0);
}

static void light_traffic(gsv_pool *pool, uint64_t milliseconds)
{
    for (int i = 0; i < 10; i++) {
        fake_os_advance(milliseconds / 10);
        use_blocks(pool, 2);
    }
}

TEST(unused_blocks_go_back_after_the_idle_time, ON_OWNERS)
{
    for (size_t idle_ms = 0; idle_ms <= 5000; idle_ms += 5000) {
        size_t period = idle_ms ? idle_ms : 1000;
        gsv_pool *pool = OPEN_POOL(.idle_ms = idle_ms);
        use_blocks(pool, 32);
        light_traffic(pool, period - 10);
        assert_int_equal(kept(pool), 2 * MIB);
        light_traffic(pool, period + period / 2);
        assert_in_range(kept(pool), 128 * KIB, 256 * KIB);
    }
}

TEST(resets_alone_give_back_unused_blocks, ON_OWNERS)
{
    use_blocks(nullptr, 32);
    subject *arena = OPEN(0);
    for (int i = 0; i < 3000; i++) {
        fake_os_advance(1);
        filled(arena, 100, 0);
        subject_reset(arena);
    }
    assert_at_most(kept(nullptr), 64 * KIB);
}

TEST(a_pool_can_keep_idle_blocks, ONCE)
{
    gsv_pool *pool = OPEN_POOL(.idle_ms = GSV_KEEP_IDLE);
    use_blocks(pool, 32);
    light_traffic(pool, 100000000);
    assert_int_equal(kept(pool), 2 * MIB);
}

TEST(prefaulted_blocks_serve_arenas_without_the_os, ON_OWNERS)
{
    gsv_pool *pool = OPEN_POOL(.keep = MIB);

    assert_int_equal(gsv_pool_prefault(pool, 1, 8), 0);
    assert_int_equal(kept(pool), 512 * KIB);
    size_t calls = gsv_pool_stats(pool).os_calls;
    use_blocks(pool, 8);
    assert_int_equal(gsv_pool_stats(pool).os_calls, calls);
}

TEST(prefaulting_reports_what_it_cannot_do, ONCE)
{
    gsv_pool *pool = OPEN_POOL(.keep = MIB, .limit = 512 * KIB);

    assert_int_equal(gsv_pool_prefault(pool, 64 * KIB, 0), 0);
    assert_int_equal(gsv_pool_prefault(pool, 64 * KIB, 17), EINVAL);
    assert_int_equal(gsv_pool_prefault(pool, SIZE_MAX, 1), EINVAL);
    assert_int_equal(gsv_pool_prefault(nullptr, 64 * KIB, SIZE_MAX / (64 * KIB) + 2), EINVAL);
    assert_int_equal(kept(pool), 0);
    assert_int_equal(gsv_pool_prefault(pool, 64 * KIB, 2), 0);
    assert_int_equal(gsv_pool_prefault(pool, 64 * KIB, 7), ENOMEM);
    assert_int_equal(kept(pool), 512 * KIB);

    fake_os_fail(FAKE_MAP, 2, FAKE_FOR_GOOD);
    assert_int_equal(gsv_pool_prefault(nullptr, 4 * MIB, 4), ENOMEM);
    assert_int_equal(kept(nullptr), 8 * MIB);
}

TEST(fault_munmap_fails, ON_OWNERS)
{
    gsv_pool *pool = OPEN_POOL(.keep = GSV_KEEP_NOTHING);

    fake_os_fail(FAKE_UNMAP, 0, FAKE_FOR_GOOD);
    filled(OPEN(.pool = pool), 4 * MIB, 0);
    use_blocks(pool, 4);
    assert_int_equal(gsv_pool_trim(pool, 0), 0);
    gsv_pool_statistics stats = gsv_pool_stats(pool);
    assert_true(pool_adds_up(stats));
    assert_in_range(stats.stuck, 4 * MIB, fake_os_mapped());
    assert_int_equal(stats.held, stats.stuck);

    fake_os_heal();
    assert_int_equal(gsv_pool_trim(pool, 0), stats.stuck);
    gsv_pool_trim(nullptr, 0);
    assert_int_equal(fake_os_mapped(), 0);
}

TEST(freeing_takes_linear_time_while_the_os_refuses_to_unmap, ONCE)
{
    gsv_pool *pool = OPEN_POOL(.keep = MIB, .source = fake_os_source);

    fake_os_fail(FAKE_UNMAP, 0, FAKE_FOR_GOOD);
    size_t before = fake_os_calls(FAKE_UNMAP);
    use_blocks(pool, 400);
    assert_at_most(fake_os_calls(FAKE_UNMAP) - before, 2 * 400);
    fake_os_heal();
}

TEST(stuck_blocks_are_offered_again_without_a_trim, ON_OWNERS)
{
    gsv_pool *pool = OPEN_POOL(.keep = GSV_KEEP_NOTHING);

    filled(OPEN(.pool = pool, .min_size = 4 * MIB), 1, 0);
    fake_os_fail(FAKE_UNMAP, 0, FAKE_FOR_GOOD);
    close_arena();
    assert_int_equal(gsv_pool_stats(pool).stuck, 4 * MIB);
    fake_os_heal();
    light_traffic(pool, 3000);
    assert_int_equal(gsv_pool_stats(pool).held, 0);
}

TEST(a_pools_statistics_match_the_oss, ON_SINGLE)
{
    gsv_pool *pool = OPEN_POOL(.keep = 8 * MIB);
    size_t calls = fake_os_calls(FAKE_ANY);
    subject *arena = OPEN(.pool = pool, .min_size = 2 * MIB, .growth = GSV_LINEAR);

    for (int i = 0; i < 6; i++)
        grow(arena);
    close_arena();
    gsv_pool_statistics stats = gsv_pool_stats(pool);
    assert_int_equal(stats.held, fake_os_mapped());
    assert_int_equal(stats.os_calls, fake_os_calls(FAKE_ANY) - calls);
    assert_int_equal(stats.blocks, 4);
    assert_int_equal(stats.peak, 12 * MIB);
}

static void *from_malloc(void *held, size_t size)
{
    *(size_t *)held += size;
    return malloc(size);
}

static int to_malloc(void *held, void *block, size_t size)
{
    *(size_t *)held -= size;
    free(memset(block, 0, size));
    return 0;
}

/* The fault tours have a source that refuses. */
TEST(a_source_serves_until_its_pools_last_arena_ends, ON_ALL)
{
    static size_t held;
    gsv_pool *pool = gsv_pool_create(
        &(gsv_pool_options){.source = {from_malloc, to_malloc, &held}, .prefault = true});
    gsv_pool *tenant = gsv_pool_create(&(gsv_pool_options){.parent = pool});
    subject *arena = OPEN(.pool = tenant, .align = 64);

    gsv_pool_destroy(pool);
    gsv_pool_destroy(tenant);
    assert_aligned(filled(arena, 4 * MIB, 0), 64);
    assert_aligned(filled(arena, 10, 0), 64);
    assert_int_equal(held, subject_total(arena));
    subject_reset(arena);
    filled(arena, MIB, 0);
    close_arena();
    assert_int_equal(held, 0);
}

TEST(pools_can_be_created_without_end, ONCE)
{
    use_blocks(OPEN_POOL(0), 4);
    size_t mapped = fake_os_mapped();

    for (int i = 0; i < 3000; i++)
        use_blocks(OPEN_POOL(0), 4);
    assert_int_equal(fake_os_mapped(), mapped);
}

TEST(a_refused_remap_costs_the_pool_nothing, ON_SINGLE | ON_SHARED)
{
    skip_if_watched();
    use_blocks(nullptr, 32);
    subject *arena = OPEN(0);
    char *object = CALL(arena, resize, filled(arena, 3 * MIB, 7), 3 * MIB, 4 * MIB);
    size_t before = kept(nullptr);

    fake_os_fail(FAKE_REMAP, 0, FAKE_FOR_GOOD);
    assert_filled(CALL(arena, resize, object, 4 * MIB, 16 * MIB), 3 * MIB, 7);
    assert_at_least(kept(nullptr), before);
}
