/* Child arenas, and chains of arenas that end one another. */
#include "unit.h"

#include <pthread.h>
#include <unistd.h>

#define ON_PARENTS (ON_ARENAS | ON_SHARED)

TEST(a_child_is_tied_or_refused_however_little_room_is_left, ON_SINGLE | ON_SHARED)
{
    for (size_t spare = 0; spare < 200; spare++) {
        size_t fit = exhaust(OPEN(.limit = 64 * KIB, .align = 8), 8);
        subject *parent = OPEN(.limit = 64 * KIB, .align = 8);
        for (size_t i = 0; i < fit - spare; i++)
            filled(parent, 8, 0);
        assert_true(subject_child(parent, nullptr) || errno == ENOMEM);
        close_arena();
        assert_int_equal(gsv_pool_stats(nullptr).used, 0);
    }
}

TEST(an_option_left_at_zero_is_inherited, ON_PARENTS)
{
    gsv_pool *pool = OPEN_POOL(.limit = MIB);
    subject *parent = OPEN(.align = 256, .pool = pool, .secret = true, .recycle = true);
    gsv_arena *plain = subject_child(parent, nullptr);
    gsv_arena *child = subject_child(parent, &(gsv_options){.align = 512});

    assert_aligned(gsv_alloc(plain, 1), 256);
    assert_aligned(gsv_alloc(child, 1), 512);
    assert_true(gsv_arena_recycles(plain) && gsv_arena_recycles(child));
    assert_refused(gsv_alloc(child, 100 * MIB), ENOMEM);
    assert_int_equal(subject_failure(parent), GSV_POOL_LIMIT);
    assert_refused(subject_child(parent, &(gsv_options){.align = 3}), EINVAL);
    assert_refused(subject_child(parent, &(gsv_options){.small_start = true}), EINVAL);

    skip_if_watched();
    char *secret = memset(gsv_alloc(child, 10 * KIB), 7, 10 * KIB);
    gsv_arena_destroy(child);
    assert_filled(secret, 10 * KIB, 0); /* in a block that the pool has kept */
}

TEST(a_million_children_take_the_memory_of_those_alive, ON_PARENTS)
{
    for (size_t most = 1; most <= 100; most *= 10) {
        gsv_arena *alive[100] = {};
        uint64_t random = test_seed();
        subject *parent = OPEN(0);
        for (size_t i = 0; i < (watched() ? 20000 : 1000000); i++) {
            gsv_arena **slot = &alive[random_below(&random, most)];
            gsv_arena_destroy(*slot);
            assert_non_null(*slot = subject_child(parent, nullptr));
            assert_non_null(gsv_alloc(*slot, 100));
        }
        assert_at_most(own_stats(parent).used, most * (watched() ? 3 : 2) * KIB + 2 * KIB);
    }
}

static gsv_arena *children[500];

/* Fills the children in turn, or one after another, until all are refused. */
static size_t fill_children(size_t count, size_t size, size_t at_a_time)
{
    size_t served = 0;

    for (size_t before = 1; served != before;) {
        before = served;
        for (size_t i = 0; i < count * at_a_time; i++)
            served += gsv_alloc(children[i / at_a_time], size) ? size : 0;
    }
    return served;
}

TEST(a_limit_covers_the_whole_tree_and_is_85_percent_usable, ON_PARENTS)
{
    for (size_t round = 0; round < 12; round++) {
        size_t count = round % 2 ? 500 : 20, size = round / 2 % 3 ? 96 : 1008;
        subject *parent = OPEN(.limit = MIB);
        for (size_t i = 0; i < count; i++)
            assert_non_null(children[i] = subject_child(parent, nullptr));
        size_t served = fill_children(count, size, round < 6 ? 1 : 1000);
        gsv_stats stats = subject_stats(parent);

        assert_true(adds_up(stats));
        assert_in_range(stats.held, served, MIB);
        assert_int_equal(gsv_pool_stats(nullptr).used, stats.held);
        assert_int_equal(subject_failure(parent), GSV_ARENA_LIMIT);
        assert_at_least(stats.used, MIB / 100 * 85);
        print_message("%zu children, objects of %zu: %.0f%%\n", count, size,
                      100.0 * (double)served / (double)MIB);
        if (watched())
            continue;
        /* 500 children are themselves an eighth of the limit. */
        assert_at_least(served + count * 256, MIB / 100 * 85);
        if (count == 20 || (round >= 6 && parent->kind != LANE))
            assert_at_least(served, MIB / 100 * 85);
    }
}

static void on_a_small_stack(void *(*work)(void *), void *context)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    /* ThreadSanitizer keeps its own state on a thread's stack. */
    size_t size = SANITIZED ? 2 * MIB : 64 * KIB, least = (size_t)sysconf(_SC_THREAD_STACK_MIN);
    size = size > least ? size : least;
    assert_int_equal(pthread_attr_setstacksize(&attributes, size), 0);
    assert_int_equal(pthread_create(&thread, &attributes, work, context), 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
}

static void *close_it(void *unused)
{
    close_arena();
    return unused;
}

TEST(children_nest_to_any_depth, ON_PARENTS)
{
    gsv_arena *deepest = subject_child(OPEN(.limit = 512 * MIB), nullptr);
    size_t ended = 0;

    for (int i = 0; i < 100000; i++) {
        assert_non_null(gsv_add_cleanup(deepest, count_call, &ended));
        assert_non_null(deepest = gsv_arena_child(deepest, nullptr));
    }
    assert_refused(gsv_alloc(deepest, 512 * MIB), ENOMEM);
    on_a_small_stack(close_it, nullptr);
    assert_int_equal(ended, 100000);
}

/* One of a chain, in its own arena's memory. */
struct link {
    struct link *holder;
    size_t stamp;
    gsv_shared *next_shared;
    gsv_arena *next_arena;
};

static size_t links_ended;

/* The holder's memory must outlast the cleanups of what it releases. */
static void release_next(void *data)
{
    struct link *link = data;

    REQUIRE(link->stamp == links_ended++ &&
            (!link->holder || link->holder->stamp + 1 == link->stamp));
    gsv_shared_unref(link->next_shared);
    gsv_arena_destroy(link->next_arena);
}

static void *release_first(void *link)
{
    release_next(link);
    return nullptr;
}

TEST(arenas_may_release_one_another_to_any_depth, ONCE)
{
    const gsv_options options = {.small_start = true};
    struct link first = {}, *last = &first;

    for (size_t i = 1; i <= 150000; i++) {
        struct link *link;
        if (i % 3) {
            last->next_shared = gsv_shared_create(&options);
            link = GSV_SHARED_NEW(last->next_shared, struct link);
            assert_non_null(gsv_shared_add_cleanup(last->next_shared, release_next, link));
        } else {
            last->next_arena = gsv_arena_create(&options);
            link = GSV_NEW(last->next_arena, struct link);
            assert_non_null(gsv_add_cleanup(last->next_arena, release_next, link));
        }
        *link = (struct link){.holder = last, .stamp = i};
        last = link;
    }
    on_a_small_stack(release_first, &first);
    assert_int_equal(links_ended, 150001);
}

TEST(a_destroyed_child_leaves_the_report, ON_ARENAS)
{
    subject *parent = OPEN(.name = "tree");
    gsv_name_report row;

    for (int i = 0; i < 10; i++) {
        gsv_arena *child = subject_child(parent, nullptr);
        char *one = gsv_alloc(child, 64), *other = gsv_alloc(child, 64);
        assert_non_null(one = gsv_resize(child, one, 64, 80));
        assert_non_null(gsv_resize(child, other, 64, 80));
        gsv_free(child, one, 80);
        gsv_arena_destroy(child);
    }
    close_arena();
    for (size_t cursor = 0; gsv_report_next_name(&cursor, &row);)
        assert_int_equal(row.arenas, 0);
}
