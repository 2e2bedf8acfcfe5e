/* Cleanups. The model checks their order, with children and retained arenas among them. */
#include "unit.h"

static char ran[32];
static subject *arena;
static gsv_cleanup *victim;

static void start(gsv_options options)
{
    arena = open_arena(options);
    memset(ran, 0, sizeof ran);
}

/* `name` is in the arena, which shows that its memory outlasts the callbacks. */
static void note(void *name)
{
    ran[strlen(ran)] = *(char *)name;
}

static gsv_cleanup *add(gsv_cleanup_fn *callback, const char *name)
{
    gsv_cleanup *cleanup = CALL(arena, add_cleanup, callback, CALL(arena, strdup, name));
    assert_non_null(cleanup);
    return cleanup;
}

static void reset(void)
{
    if (has_arena(arena))
        gsv_arena_reset(&arena->arena);
    else
        subject_reset(arena);
}

static void try_to_cancel(void *name)
{
    note(name);
    ran[strlen(ran)] = gsv_cleanup_cancel(victim) ? '+' : '-';
}

static void register_another(void *name)
{
    note(name);
    grow(arena);
    add(note, "n");
}

TEST(fault_a_cleanup_disturbs_its_list, ON_ARENAS | ON_SHARED)
{
    enum { RESET, CLOSE, REWIND };
    start((gsv_options){});
    int last = has_arena(arena) ? REWIND : CLOSE;

    for (int way = RESET; way <= last; way++) {
        for (int target = 0; target < 3; target++) {
            static const char *const expected[] = {"cnb+", "cnb-a", "cnb-a"};
            start((gsv_options){});
            gsv_mark mark = gsv_arena_mark(&arena->arena);
            gsv_cleanup *cleanups[3];
            cleanups[0] = add(note, "a");
            cleanups[1] = add(try_to_cancel, "b");
            cleanups[2] = add(register_another, "c");
            victim = cleanups[target];
            if (way == REWIND)
                gsv_arena_rewind(&arena->arena, mark);
            else
                (way == RESET ? reset : close_arena)();
            assert_string_equal(ran, expected[target]);
            close_arena();
            assert_string_equal(ran, expected[target]);
        }
    }
}

static void remove_cleanup(gsv_cleanup *cleanup)
{
    CALL(arena, cleanup_remove, cleanup);
}

TEST(a_million_cleanups_take_the_memory_of_those_alive, ON_ARENAS | ON_SHARED)
{
    gsv_cleanup *alive[1000] = {};
    uint64_t random = test_seed();
    static size_t runs;

    start((gsv_options){});
    runs = 0;
    for (size_t i = 0; i < 1000000; i++) {
        gsv_cleanup **slot = &alive[i < 1000 ? i : random_below(&random, 1000)];
        remove_cleanup(*slot);
        assert_non_null(*slot = CALL(arena, add_cleanup, count_call, &runs));
        if (has_arena(arena) && i % 100 == 0) {
            gsv_mark mark = gsv_arena_mark(&arena->arena);
            assert_non_null(gsv_add_cleanup(&arena->arena, count_call, &(size_t){}));
            gsv_arena_rewind(&arena->arena, mark);
        }
    }
    assert_at_most(subject_total(arena), 128 * KIB);
    close_arena();
    assert_int_equal(runs, 1000);
}

TEST(a_destroyed_arena_has_no_cleanup_to_use_again, ON_ARENAS)
{
    static char name[] = "x";

    start((gsv_options){});
    gsv_cleanup *first = add(note, "a"), *second = add(note, "b");
    add(note, "c");
    remove_cleanup(first);
    remove_cleanup(second);
    add(note, "d");
    gsv_arena_destroy(&arena->arena);
    assert_refused(gsv_add_cleanup(&arena->arena, note, name), EINVAL);
}
