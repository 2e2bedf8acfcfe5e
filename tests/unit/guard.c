/* guard=N. A system call tells whether memory is accessible, so nothing here has to fault. */
#include "unit.h"

#include "fake_os.h"

#include <sys/mman.h>
#include <unistd.h>

static bool is_readable(const void *memory)
{
    static int file;

    file = file ? file : memfd_create("sink", 0);
    return pwrite(file, memory, 1, 0) == 1;
}

/* The sanitizers would object to the look itself. */
static void set_guard(const char *setting)
{
    skip_if_watched();
    assert_int_equal(gsv_configure(setting), 0);
}

static const gsv_options starts[] = {
    {}, {.small_start = true}, {.min_size = MIB}, {.secret = true}, {.recycle = true}};

TEST(a_guarded_cycle_leaves_all_its_memory_inaccessible, ON_OWNERS)
{
    set_guard("guard=1");
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        subject *arena = open_arena(starts[i]);
        char *objects[14];

        for (size_t j = 0; j < COUNT_OF(objects); j++)
            objects[j] = filled(arena, (size_t)1 << (8 + j), 1);
        subject_reset(arena);
        char *next = filled(arena, 100, 2);
        for (size_t j = 0; j < COUNT_OF(objects); j++)
            assert_false(is_readable(objects[j]));
        assert_true(is_readable(next));
        close_arena();
        assert_false(is_readable(next));
    }
}

TEST(guarding_reaches_a_pool_that_was_in_use_before, ON_OWNERS)
{
    gsv_pool *pool = OPEN_POOL(0);
    subject *arena = OPEN(.pool = pool);
    char *object = nullptr;

    assert_int_equal(gsv_pool_prefault(pool, MIB, 1), 0);
    for (int cycle = 0; cycle < 5; cycle++) {
        if (cycle == 4)
            set_guard("guard=1");
        object = filled(arena, 100, 1);
        subject_reset(arena);
    }
    assert_false(is_readable(object));
    assert_at_least(gsv_pool_stats(pool).kept, MIB);
}

TEST(a_created_arena_and_a_child_are_guarded_too, ONCE)
{
    set_guard("guard=1");
    gsv_arena *arena = gsv_arena_create(&(gsv_options){.small_start = true});
    char *object = gsv_alloc(arena, 10), *childs = gsv_alloc(gsv_arena_child(arena, nullptr), 10);

    gsv_arena_destroy(arena);
    assert_false(is_readable(object));
    assert_false(is_readable(childs));
}

static size_t count_guarded(subject *arena, size_t cycles)
{
    size_t count = 0;

    while (cycles--) {
        char *object = filled(arena, 100, 1);

        subject_reset(arena);
        count += !is_readable(object);
    }
    return count;
}

/* The library draws at random. The bounds are over seven standard deviations from the mean. */
TEST(about_one_cycle_in_n_is_guarded, ON_OWNERS)
{
    set_guard("guard=0");
    assert_int_equal(count_guarded(OPEN(0), 1000), 0);
    set_guard("guard=50");
    assert_in_range(count_guarded(OPEN(0), 20000), 250, 550);
    assert_in_range(count_guarded(OPEN(.min_size = 128 * KIB), 20000), 250, 550);
    assert_in_range(count_guarded(OPEN(.pool = OPEN_POOL(0)), 20000), 250, 550);
}

TEST(freed_blocks_hold_no_memory_and_few_addresses, ONCE)
{
    set_guard("guard=1");
    subject *arena = OPEN(0);
    size_t resident = resident_bytes(), largest = 0;

    for (size_t i = 0; i < 1000; i++) {
        filled(arena, 60 * KIB, 1);
        largest = subject_total(arena) > largest ? subject_total(arena) : largest;
        subject_reset(arena);
    }
    assert_at_most(fake_os_mapped(), 256 * largest + 5 * MIB);
    assert_at_most(resident_bytes(), resident + MIB);
    for (size_t i = 0; i < 300; i++) {
        assert_non_null(subject_alloc(arena, 100 * MIB));
        subject_reset(arena);
        assert_at_most(fake_os_mapped(), (1024 + 5) * MIB);
    }
}

TEST(only_so_many_blocks_in_use_are_guarded, ONCE)
{
    static gsv_arena arenas[6000];

    set_guard("guard=1");
    size_t before = fake_os_calls(FAKE_MAP);
    for (size_t i = 0; i < COUNT_OF(arenas); i++) {
        gsv_arena_init(&arenas[i], &(gsv_options){.small_start = true});
        assert_non_null(gsv_alloc(&arenas[i], 1));
    }
    assert_int_equal(fake_os_calls(FAKE_MAP) - before, 4096);
    for (size_t i = 0; i < COUNT_OF(arenas); i++)
        gsv_arena_destroy(&arenas[i]);
    assert_int_equal(count_guarded(OPEN(0), 10), 10);
}

TEST(a_refusal_by_the_os_costs_only_the_check, ON_OWNERS)
{
    set_guard("guard=1");
    for (size_t call = 0; call < 8; call++) {
        subject *arena = OPEN(0);

        subject_reset(arena);
        fake_os_fail(FAKE_ANY, call, 1);
        filled(arena, 100, 1);
        close_arena();
        fake_os_heal();
    }
}
