/* How much of a limit can be used. The model checks that none is passed, and each refusal's
 * reason. */
#include "fake_os.h"
#include "unit.h"

#include <unistd.h>

TEST(an_arena_can_use_all_of_its_limit_and_no_more, ON_ALL)
{
    static const size_t limits[] = {64 * KIB, 100000, 320 * KIB, 3 * MIB + 1};

    for (size_t i = 0; i < 2 * COUNT_OF(limits); i++) {
        size_t limit = limits[i / 2];
        subject *arena = OPEN(.limit = limit, .growth = i % 2 ? GSV_LINEAR : GSV_BOOST);
        assert_at_least(exhaust(arena, 256) * 256, limit / 100 * 85);
        assert_int_equal(errno, ENOMEM);
        assert_in_range(subject_total(arena), limit - 2 * KIB, limit);
        assert_int_equal(subject_failure(arena), GSV_ARENA_LIMIT);
    }
}

TEST(fault_a_refusal_stays_charged, ON_ALL)
{
    for (int of_pool = 0; of_pool < 2; of_pool++) {
        subject *arena = of_pool ? OPEN(.pool = OPEN_POOL(.limit = MIB)) : OPEN(.limit = MIB);
        for (int i = 0; i < 100; i++)
            assert_refused(subject_alloc(arena, 2 * MIB), ENOMEM);
        assert_int_equal(subject_failure(arena), of_pool ? GSV_POOL_LIMIT : GSV_ARENA_LIMIT);
        filled(arena, KIB, 0);
        filled(arena, 800 * KIB, 0);
    }
}

TEST(fault_refused_requests_wrap_the_free_pointer, ON_ALL)
{
    subject *arena = OPEN(.limit = 64 * KIB);
    char *kept = filled(arena, 20 * KIB, 7);
    exhaust(arena, 16);
    size_t calls = fake_os_calls(FAKE_ANY);

    for (int i = 0; i < 5000; i++)
        assert_refused(subject_alloc(arena, MIB), ENOMEM);
    for (int i = 0; i < 8; i++)
        assert_refused(subject_alloc(arena, (size_t)1 << 62), ENOMEM);
    for (int i = 0; i < 200000; i++) /* small enough to reach the fetch-add; more than 4 GiB */
        assert_null(subject_alloc(arena, 30 * KIB));
    assert_refused(subject_alloc(arena, 16), ENOMEM);
    assert_filled(kept, 20 * KIB, 7);
    assert_true(adds_up(subject_stats(arena)));
    assert_int_equal(fake_os_calls(FAKE_ANY), calls);
}

TEST(a_refused_request_leaves_the_rest_of_the_block_usable, ON_ALL)
{
    subject *arena = OPEN(.limit = 64 * KIB);
    filled(arena, 40 * KIB, 0);
    assert_refused(subject_alloc(arena, 30 * KIB), ENOMEM);
    filled(arena, 10 * KIB, 0);
}

TEST(a_spare_block_gives_way_to_a_request_within_the_limit, ON_SINGLE)
{
    subject *it = OPEN(.limit = 256 * KIB);
    filled(it, 1, 0);
    gsv_mark mark = gsv_arena_mark(&it->arena);

    grow(it);
    gsv_arena_rewind(&it->arena, mark);
    filled(it, 190 * KIB, 0);
    assert_at_most(subject_total(it), 256 * KIB);
}

TEST(a_buffer_that_holds_nothing_does_not_lift_the_limit, ONCE)
{
    static alignas(4096) char buffer[1024];

    filled(OPEN(0), 1, 0); /* leaves a block in this thread's slot */
    subject *arena =
        OPEN(.align = 4096, .buffer = buffer, .buffer_size = sizeof buffer, .limit = 16 * KIB);
    exhaust(arena, 8);
    assert_at_most(subject_total(arena), 16 * KIB);
}

TEST(a_child_can_be_limited_to_one_block, ON_ARENAS)
{
    gsv_arena *child = gsv_arena_child(&OPEN(0)->arena, nullptr);

    assert_int_equal(gsv_arena_set_limit(child, 1), EINVAL);
    assert_int_equal(gsv_arena_set_limit(child, 64 * KIB), 0);
    assert_non_null(gsv_alloc(child, 30 * KIB));
    assert_refused(gsv_alloc(child, 40 * KIB), ENOMEM);
}

TEST(the_limits_of_pools_and_shared_arenas_can_be_changed_in_use, ON_WAYS_IN)
{
    gsv_pool *pool = OPEN_POOL(0);
    subject *arena = OPEN(.pool = pool);

    for (size_t limit = MIB; limit <= 4 * MIB; limit += MIB) {
        bool of_pool = limit / MIB % 2;
        assert_int_equal(gsv_pool_set_limit(pool, of_pool ? limit : 0), 0);
        assert_int_equal(gsv_shared_set_limit(arena->shared, of_pool ? 0 : limit), 0);
        exhaust(arena, 100);
        assert_in_range(subject_total(arena), limit - 2 * KIB, limit);
    }
    assert_int_equal(gsv_pool_set_limit(pool, MIB), EINVAL);
    assert_int_equal(gsv_shared_set_limit(arena->shared, MIB), EINVAL);
    subject_reset(arena);
    assert_int_equal(gsv_pool_set_limit(pool, MIB), 0);
    assert_at_most(gsv_pool_stats(pool).held, MIB);
}

TEST(an_arena_leaves_its_neighbours_what_it_does_not_use, ON_ALL)
{
    skip_if_watched();
    subject *arena = OPEN(.pool = OPEN_POOL(.limit = 256 * MIB));

    for (size_t used = 0; used < 130 * MIB; used += 4 * KIB)
        assert_non_null(subject_alloc(arena, 4 * KIB));
    assert_at_most(subject_total(arena), 150 * MIB);
}

/* Round 0 limits the arena, 1 its pool, and 2 a tenant. */
static subject *open_limited(size_t limit, int round)
{
    gsv_pool *pool = OPEN_POOL(.limit = round == 1 ? limit : 0);
    gsv_pool *tenant = gsv_pool_create(&(gsv_pool_options){.parent = pool, .limit = limit});
    subject *arena = OPEN(.limit = round == 0 ? limit : 0, .pool = round == 2 ? tenant : pool);

    gsv_pool_destroy(tenant);
    return arena;
}

TEST(buffers_of_any_size_fill_85_percent_of_a_limit, ON_ALL)
{
    for (int round = 0; round < 3; round++) {
        for (size_t size = 8 * KIB; size <= MIB; size *= 2) {
            for (size_t more = 0; more < size; more += size / 3) {
                size_t count = exhaust(open_limited(64 * MIB, round), size + more);
                assert_at_least(count * (size + more), 64 * MIB / 100 * 85);
            }
        }
    }
}

TEST(a_growing_object_fills_85_percent_of_a_limit, ON_ARENAS | ON_SHARED)
{
    skip_if_watched();
    for (int round = 0; round < 3; round++) {
        for (size_t limit = MIB; limit <= 64 * MIB; limit *= 4) {
            subject *arena = open_limited(limit, round);
            size_t size = 0;
            for (char *body = nullptr; (body = CALL(arena, resize, body, size, size + 1500));)
                size += 1500;
            assert_at_least(size, limit / 100 * 85);
        }
    }
}

TEST(a_growing_text_fills_85_percent_of_a_limit, ON_ARENAS)
{
    skip_if_watched();
    for (int round = 0; round < 3; round++) {
        for (size_t limit = MIB; limit <= 16 * MIB; limit *= 4) {
            gsv_text text = gsv_text_start(&open_limited(limit, round)->arena);
            while (gsv_text_printf(&text, "%*d", round ? 1000 : 100, 1)) {
            }
            assert_at_least(text.length, limit / 100 * 85);
        }
    }
}

static size_t maps_for_requests_with_a_buffer(size_t limit)
{
    uint64_t random = test_seed();

    close_arena();
    gsv_pool_trim(nullptr, 0);
    size_t maps = gsv_pool_stats(nullptr).maps;
    for (int request = 0; request < 3000; request++) {
        subject *arena = OPEN(.limit = limit);
        filled(arena, 100, 0);
        assert_non_null(subject_alloc(arena, 64 * KIB + random_below(&random, 4 * MIB - 64 * KIB)));
    }
    return gsv_pool_stats(nullptr).maps - maps;
}

TEST(a_kept_block_is_not_taken_beyond_a_limit, ON_OWNERS)
{
    subject *arena = OPEN(.growth = GSV_LINEAR);
    gsv_name_report row;

    while (subject_total(arena) < 512 * KIB)
        filled(arena, 8 * KIB, 0);
    arena = OPEN(.limit = 100000, .name = "nearly two blocks");
    alarm(10); /* a shared arena would retry for ever */
    assert_at_least(exhaust(arena, 96) * 96, watched() ? 70000 : 85000);
    alarm(0);
    for (size_t cursor = 0; gsv_report_next_name(&cursor, &row);)
        if (strcmp(row.name, "nearly two blocks") == 0)
            assert_at_most(row.peak, 100000);
}

TEST(a_limit_that_is_never_reached_costs_no_mappings, ON_ALL)
{
    skip_if_watched();
    size_t without = maps_for_requests_with_a_buffer(0);

    assert_at_most(without, 60);
    assert_int_equal(maps_for_requests_with_a_buffer(8 * MIB), without);
}

TEST(small_blocks_that_add_up_to_a_whole_one_are_all_given_back, ON_ALL)
{
    gsv_pool *pool = OPEN_POOL(.limit = 96 * KIB);
    gsv_arena neighbour;

    gsv_arena_init(&neighbour, &(gsv_options){.pool = pool});
    assert_non_null(gsv_alloc(&neighbour, 1));
    subject *arena = OPEN(.pool = pool, .limit = 64 * KIB);
    filled(arena, 1, 0);
    gsv_arena_destroy(&neighbour);
    exhaust(arena, 100);
    assert_int_equal(subject_total(arena), 64 * KIB);
    close_arena();
    assert_int_equal(gsv_pool_stats(pool).used, 0);
}

TEST(busy_lanes_leave_as_much_of_a_limit_in_later_cycles, ON_SHARED)
{
    gsv_shared *shared = OPEN(.limit = MIB)->shared;
    gsv_arena lanes[16];

    for (int cycle = 0; cycle < 3; cycle++) {
        for (size_t i = 0; i < COUNT_OF(lanes); i++)
            gsv_arena_attach(&lanes[i], shared);
        for (size_t i = 0; i < 200 * COUNT_OF(lanes); i++)
            assert_non_null(gsv_alloc(&lanes[i % COUNT_OF(lanes)], 96));
        assert_non_null(gsv_shared_alloc(shared, 400 * KIB));
        for (size_t i = 0; i < COUNT_OF(lanes); i++)
            gsv_arena_destroy(&lanes[i]);
        assert_int_equal(gsv_shared_reset(shared), 0);
    }
}
