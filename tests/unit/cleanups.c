/* Cleanups and child arenas. */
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

TEST(cleanups_run_once_and_newest_first, ON_ARENAS | ON_SHARED)
{
    start((gsv_options){.secret = true});
    add(note, "a");
    grow(arena);
    add(note, "b");
    reset();
    assert_string_equal(ran, "ba");
    add(note, "c");
    add(note, "d");
    close_arena();
    assert_string_equal(ran, "badc");
}

TEST(a_rewind_runs_only_the_cleanups_since_its_mark, ON_ARENAS)
{
    start((gsv_options){0});
    add(note, "a");
    gsv_mark outer = gsv_arena_mark(&arena->arena);
    add(note, "b");
    gsv_mark inner = gsv_arena_mark(&arena->arena);
    add(note, "c");
    add(note, "d");

    gsv_arena_rewind(&arena->arena, inner);
    gsv_arena_rewind(&arena->arena, inner);
    assert_string_equal(ran, "dc");
    gsv_arena_rewind(&arena->arena, outer);
    assert_string_equal(ran, "dcb");
}

TEST(a_cancelled_cleanup_does_not_run, ON_ARENAS | ON_SHARED)
{
    start((gsv_options){.align = 1});
    add(note, "a");
    gsv_cleanup *middle = add(note, "b");
    add(note, "c");

    assert_true(gsv_cleanup_cancel(middle));
    assert_false(gsv_cleanup_cancel(middle));
    assert_false(gsv_cleanup_cancel(NULL));
    reset();
    assert_string_equal(ran, "ca");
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
    start((gsv_options){0});
    int last = has_arena(arena) ? REWIND : CLOSE;

    for (int way = RESET; way <= last; way++) {
        for (int target = 0; target < 3; target++) {
            static const char *const expected[] = {"cnb+", "cnb-a", "cnb-a"};
            start((gsv_options){0});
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

TEST(a_refused_cleanup_never_runs, ON_ARENAS | ON_SHARED)
{
    static char name[] = "a";
    start((gsv_options){.limit = 64 * KIB});

    assert_refused(CALL(arena, add_cleanup, NULL, name), EINVAL);
    exhaust(arena, 1);
    assert_refused(CALL(arena, add_cleanup, note, name), ENOMEM);
    assert_refused(subject_child(arena, NULL), ENOMEM);
    close_arena();
    assert_string_equal(ran, "");
}

TEST(a_child_is_tied_or_refused_however_little_room_is_left, ON_SINGLE | ON_SHARED)
{
    for (size_t left = 0; left < 2 * sizeof(gsv_arena); left += 8) {
        start((gsv_options){.limit = 64 * KIB, .align = 8});
        filled(arena, 20 * KIB, 0);
        filled(arena, subject_stats(arena).available - left - (watched() ? 16 : 0), 0);
        gsv_arena *child = subject_child(arena, NULL);
        assert_true(child ? gsv_alloc(child, 1) != NULL : errno == ENOMEM);
        close_arena();
        assert_int_equal(gsv_pool_stats(NULL).used, 0);
    }
}

TEST(a_lanes_cleanups_run_when_it_is_destroyed_and_its_objects_live_on, ON_LANE)
{
    start((gsv_options){.secret = true});
    char *object = filled(arena, 100, 7);

    add(note, "a");
    gsv_arena_destroy(&arena->arena);
    assert_string_equal(ran, "a");
    assert_non_null(gsv_shared_alloc_zero(arena->shared, 100, 100));
    assert_filled(object, 100, 7);
}

TEST(children_end_with_their_parent, ON_ARENAS | ON_SHARED)
{
    start((gsv_options){0});
    add(note, "a");
    gsv_arena *child = subject_child(arena, NULL);
    gsv_arena *grandchild = gsv_arena_child(child, &(gsv_options){.small_start = true});
    add(note, "b");
    assert_non_null(gsv_add_cleanup(grandchild, note, gsv_strdup(grandchild, "g")));
    assert_non_null(gsv_add_cleanup(child, note, gsv_strdup(child, "c")));

    reset();
    assert_string_equal(ran, "bcga");
    assert_int_equal(gsv_pool_stats(NULL).used, subject_total(arena));
}

TEST(a_child_may_be_destroyed_sooner, ON_ARENAS | ON_SHARED)
{
    start((gsv_options){0});
    gsv_arena *child = subject_child(arena, NULL);

    assert_non_null(gsv_add_cleanup(child, note, gsv_strdup(child, "c")));
    gsv_arena_destroy(child);
    assert_int_equal(gsv_pool_stats(NULL).used, subject_total(arena));
    close_arena();
    assert_string_equal(ran, "c");
}

TEST(a_child_inherits_options_but_has_its_own_blocks, ON_ARENAS | ON_SHARED)
{
    gsv_pool *pool = OPEN_POOL(0);
    start((gsv_options){.align = 256, .limit = MIB, .pool = pool, .growth = GSV_LINEAR});
    gsv_arena *child = subject_child(arena, NULL);

    filled(arena, 800 * KIB, 0);
    assert_aligned(gsv_alloc(child, 1), 256);
    assert_aligned(gsv_alloc(child, 800 * KIB), 256);
    assert_refused(gsv_alloc(child, 800 * KIB), ENOMEM);
    assert_int_equal(gsv_pool_stats(pool).used, subject_total(arena) + gsv_arena_total_size(child));
    assert_refused(subject_child(arena, &(gsv_options){.align = 3}), EINVAL);
}

TEST(a_child_does_not_inherit_the_buffer, ONCE)
{
    static char buffer[1024];
    start((gsv_options){.buffer = buffer, .buffer_size = sizeof buffer});
    gsv_arena *child = subject_child(arena, NULL);
    char *small = gsv_alloc(child, 16);
    char *large = gsv_alloc(child, 600);

    /* It may begin in memory that it allocated from the parent, which is then not the parent's. */
    assert_true(small && gsv_arena_owns(child, small));
    assert_false(gsv_arena_owns(child, buffer) || gsv_arena_owns(child, filled(arena, 16, 0)));
    assert_true(large && !subject_owns(arena, large));
}
