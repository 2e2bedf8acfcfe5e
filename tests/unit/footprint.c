/* Memory follows use: what typical programs leave resident, and how many mappings they take. */
#include "unit.h"

#include <malloc.h>
#include <stdio.h>

#define MOST 100000

static subject many[MOST];
static size_t at_start;

static void start_measuring(void)
{
    skip_if_watched();
    close_arena();
    memset(many, 0, sizeof many);
    gsv_pool_trim(nullptr, 0);
    at_start = resident_bytes();
}

static void assert_each_costs(size_t count, size_t most)
{
    size_t now = resident_bytes(), cost = now > at_start ? (now - at_start) / count : 0;

    print_message("%zu resident bytes each\n", cost);
    assert_at_most(cost, most);
}

static subject *open_one(size_t index, void **state, gsv_options options)
{
    assert_true(subject_open(&many[index], (arena_kind)(uintptr_t)*state, &options));
    return &many[index];
}

static void close_all(size_t count)
{
    for (size_t i = 0; i < count; i++)
        subject_close(&many[i]);
}

static void serve(subject *arena, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += 100)
        filled(arena, 96, 1);
}

TEST(a_small_arena_does_not_pin_the_last_requests_pages, ON_ALL)
{
    start_measuring();
    for (size_t i = 0; i < 5000; i++) {
        serve(OPEN(0), 60000);
        close_arena();
        serve(open_one(i, state, (gsv_options){}), 300);
    }
    assert_each_costs(5000, 8 * KIB);
    close_all(5000);
}

TEST(an_idle_keep_alive_arena_holds_next_to_nothing, ON_ALL)
{
    start_measuring();
    for (size_t i = 0; i < 10000; i++) {
        serve(open_one(i, state, (gsv_options){}), 50000);
        subject_reset(&many[i]);
    }
    assert_each_costs(10000, 2 * KIB);
    close_all(10000);
}

TEST(a_large_buffer_that_is_hardly_used_is_hardly_resident, ON_ALL)
{
    for (int way = 0; way < 4; way++) {
        start_measuring();
        subject *one = OPEN(0);
        for (size_t i = 0; i < 100; i++) {
            subject *own = open_one(i, state, (gsv_options){.min_size = way == 3 ? 4 * MIB : 0});
            char *buffer = way == 2 && has_arena(own) ? gsv_reserve(&own->arena, 4 * MIB).data
                           : way == 3                 ? subject_alloc(own, 200)
                                                      : subject_alloc(way ? own : one, 4 * MIB);
            memset(buffer, 1, 200);
        }
        assert_each_costs(100, 64 * KIB);
        close_all(100);
    }
}

TEST(zeroed_memory_is_lazy, ON_ARENAS | ON_SHARED)
{
    start_measuring();
    char *zeroes = CALL(OPEN(0), alloc_zero, 512, MIB);
    zeroes[300 * MIB] = 1;
    assert_each_costs(1, 64 * KIB);
    assert_filled(zeroes + 511 * MIB, MIB, 0);
}

TEST(a_buffer_that_grows_costs_little_more_than_its_size, ON_ARENAS | ON_SHARED)
{
    start_measuring();
    subject *arena = OPEN(0);
    char *buffer = nullptr;
    for (size_t size = 0; size < 130 * MIB; size += 4 * KIB) {
        assert_non_null(buffer = CALL(arena, resize, buffer, size, size + 4 * KIB));
        memset(buffer + size, 1, 4 * KIB);
    }
    assert_filled(buffer, 130 * MIB, 1);
    assert_each_costs(1, 130 * MIB / 4 * 5);
    assert_at_most(subject_stats(arena).peak, 130 * MIB / 4 * 5);
}

TEST(a_text_that_grows_costs_little_more_than_its_size, ON_ARENAS)
{
    static const char line[1024];

    start_measuring();
    subject *arena = OPEN(0);
    gsv_text text = gsv_text_start(&arena->arena);
    while (text.length < 130 * MIB)
        REQUIRE(gsv_text_append(&text, line, sizeof line));
    assert_each_costs(1, 130 * MIB / 4 * 5);
    assert_at_most(subject_stats(arena).peak, 130 * MIB / 4 * 5);
}

TEST(an_object_that_swings_in_size_stays_where_it_is, ON_ARENAS | ON_SHARED)
{
    skip_if_watched();
    subject *arena = OPEN(0);
    char *object = filled(arena, MIB, 1);

    for (int i = 0; i < 1000; i++) {
        object = CALL(arena, resize, object, MIB, MIB / 2);
        filled(arena, 16, 0);
        assert_non_null(object = CALL(arena, resize, object, MIB / 2, MIB));
    }
    assert_filled(object, MIB / 2, 1);
    print_message("%zu KiB\n", subject_stats(arena).peak / KIB);
    assert_at_most(subject_stats(arena).peak, 3 * MIB);
}

static size_t count_mappings(void)
{
    FILE *file = fopen("/proc/self/maps", "re");
    size_t lines = 0;

    for (int character; (character = getc(file)) != EOF;)
        lines += character == '\n';
    fclose(file);
    return lines;
}

TEST(many_buffers_share_a_few_mappings, ON_ALL)
{
    skip_if_watched();
    size_t before = count_mappings();
    subject *arena = OPEN(0);

    for (int i = 0; i < 4000; i++)
        assert_non_null(subject_alloc(arena, 64 * KIB));
    print_message("%zu mappings\n", count_mappings() - before);
    assert_at_most(count_mappings(), before + 99);
}

TEST(destroying_every_other_arena_splits_no_mappings, ON_SINGLE | ON_SHARED)
{
    skip_if_watched();
    size_t before = count_mappings();

    for (size_t i = 0; i < 56000; i++)
        assert_non_null(subject_alloc(open_one(i, state, (gsv_options){}), 100));
    for (size_t i = 0; i < 56000; i += 2)
        subject_close(&many[i]);
    print_message("%zu mappings\n", count_mappings() - before);
    assert_at_most(count_mappings(), before + 28000 / 20);
    for (size_t i = 1; i < 56000; i += 2)
        subject_close(&many[i]);
}

TEST(a_lane_that_takes_little_costs_little, ON_SHARED)
{
    skip_if_watched();
    for (size_t alive = 1; alive <= MOST; alive *= 10) {
        gsv_shared *shared = OPEN(0)->shared;
        for (size_t i = 0; i < MOST; i++) {
            if (i >= alive)
                subject_close(&many[i % alive]);
            subject_join(&many[i % alive], LANE, shared);
            filled(&many[i % alive], 100, 0);
        }
        close_all(alive);
        gsv_stats stats = gsv_shared_stats(shared);
        print_message("%zu bytes each\n", (stats.held - stats.available) / MOST);
        assert_at_most(stats.held - stats.available, 256 * (size_t)MOST);
    }
}

TEST(a_lane_that_is_reset_holds_little_more_than_its_largest_cycle, ON_LANE)
{
    subject *lane = OPEN(0);
    uint64_t random = test_seed();
    size_t largest = 0;

    for (int cycle = 0; cycle < 500; cycle++) {
        size_t used = 0;
        for (size_t i = random_below(&random, 40); i-- > 0;) {
            size_t size = 1 + random_below(&random, (size_t)4 * KIB << random_below(&random, 10));
            assert_non_null(subject_alloc(lane, size));
            used += size;
        }
        largest = used > largest ? used : largest;
        gsv_arena_reset(&lane->arena);
    }
    print_message("%.2f times\n", (double)subject_stats(lane).peak / (double)largest);
    assert_at_most(subject_stats(lane).peak, 3 * largest);
}

TEST(a_small_child_costs_under_2_kib, ON_ARENAS | ON_SHARED)
{
    start_measuring();
    subject *parent = OPEN(0);
    for (size_t i = 0; i < 50000; i++)
        memset(gsv_alloc(subject_child(parent, nullptr), 530), 1, 530);
    assert_each_costs(50000, 2 * KIB);
}

#ifdef __GLIBC__
static size_t from_malloc(void)
{
    return mallinfo2().uordblks;
}

TEST(a_created_arena_with_a_small_start_is_one_piece_of_under_800_bytes, ONCE)
{
    skip_if_watched();
    gsv_arena *arena = gsv_arena_create(&(gsv_options){.small_start = true, .start_size = 512});
    size_t size = malloc_usable_size(arena), before = from_malloc();
    char *object = gsv_alloc(arena, 512);

    assert_at_most(size, 799);
    assert_in_range(object - (char *)arena, 0, size - 512);
    assert_int_equal(from_malloc(), before);
    gsv_arena_destroy(arena);
}

TEST(a_shared_arena_with_a_small_start_calls_malloc_only_to_be_created, ON_WAYS_IN)
{
    start_measuring();
    size_t before = from_malloc();
    for (size_t i = 0; i < 10000; i++)
        serve(open_one(i, state, (gsv_options){.small_start = true}), 300);
    assert_each_costs(10000, 1280);
    assert_at_most(from_malloc() - before, (size_t)10000 * 1280);

    before = from_malloc();
    serve(&many[0], MIB);
    assert_int_equal(from_malloc(), before);
    close_all(10000);
}
#endif

TEST(a_limited_pool_takes_no_more_address_space_than_its_limit, ON_OWNERS)
{
    skip_if_watched();
    gsv_pool *pool = OPEN_POOL(.limit = 64 * MIB);
    size_t before = address_space();

    exhaust(OPEN(.pool = pool, .min_size = 2 * MIB, .growth = GSV_LINEAR), 1000);
    assert_at_most(address_space(), before + 64 * MIB + 64 * KIB);
}

static void run_a_cycle_and_a_larger_one(void *arena)
{
    limit_address_space(address_space() + 128 * MIB);
    for (size_t used = 0; used < 60 * MIB; used += 1000)
        REQUIRE(subject_alloc(arena, 1000));
    subject_reset(arena);
    REQUIRE(subject_alloc(arena, 80 * MIB));
}

TEST(kept_blocks_make_way_when_address_space_runs_out, ON_ALL)
{
    skip_if_watched();
    assert_int_equal(run_in_child(run_a_cycle_and_a_larger_one, OPEN(0)), 0);
}

static size_t spare;

static void format_a_long_number(void *context)
{
    subject *arena = context;

    limit_address_space(address_space() + spare);
    char *string = CALL(arena, printf, "%.10000000f", 1.0);
    REQUIRE(string ? strlen(string) == 10000002 : subject_failure(arena) == GSV_NO_MEMORY);
    if (!has_arena(arena))
        return;
    gsv_arena_reset(&arena->arena);
    gsv_text text = gsv_text_start(&arena->arena);
    REQUIRE(gsv_text_printf(&text, "%.10000000f", 1.0) ? strlen(gsv_text_finish(&text)) == 10000002
                                                       : subject_failure(arena) == GSV_NO_MEMORY);
}

TEST(formatting_gives_the_whole_string_or_says_that_memory_ran_out, ON_SINGLE | ON_SHARED)
{
    skip_if_watched();
    for (spare = 5 * MIB; spare < 80 * MIB; spare += 10 * MIB)
        assert_int_equal(run_in_child(format_a_long_number, OPEN(0)), 0);
}
