/* Names, the report's rows and its text. Accounts last, so each test has names of its own. */
#include "unit.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

/* All zero if there is none. */
static gsv_name_report row_of(const char *name)
{
    gsv_name_report row;

    for (size_t cursor = 0; gsv_report_next_name(&cursor, &row);)
        if (strcmp(row.name, name) == 0)
            return row;
    return (gsv_name_report){};
}

static gsv_pool_report pool_row(const char *name)
{
    gsv_pool_report row;

    for (size_t cursor = 0; gsv_report_next_pool(&cursor, &row);)
        if (strcmp(row.name, name) == 0)
            return row;
    return (gsv_pool_report){};
}

static const char *report_text(void)
{
    static char text[1 << 18];
    int file = memfd_create("report", 0);

    assert_int_equal(gsv_report(file), 0);
    ssize_t length = pread(file, text, sizeof text - 1, 0);
    assert_at_least(length, 1);
    text[length] = 0;
    close(file);
    return text;
}

TEST(a_name_has_what_its_arena_holds, ON_ALL)
{
    static char name[] = "sizes a";
    name[6]++;
    subject *arena = OPEN(.name = name);

    for (size_t size = 1; size < 4 * MIB; size *= 3)
        filled(arena, size, 1);
    size_t total = subject_total(arena);
    assert_int_equal(row_of(name).arenas, 1);
    assert_int_equal(row_of(name).held, total);
    assert_int_equal(row_of("").held, 0);

    subject_reset(arena);
    filled(arena, 100, 1);
    assert_int_equal(row_of(name).held, subject_total(arena));
    close_arena();
    gsv_name_report row = row_of(name);
    assert_int_equal(row.arenas + row.held, 0);
    assert_int_equal(row.peak, total);
    assert_int_equal(row.largest_cycle, total);
}

TEST(names_go_by_their_text_and_add_up, ONCE)
{
    gsv_arena *arenas[3];

    for (size_t i = 0; i < 3; i++) {
        char *name = strdup("same text");
        arenas[i] = gsv_arena_create(&(gsv_options){.name = name});
        free(name);
        assert_true(!i || gsv_alloc(arenas[i], 100));
    }
    gsv_name_report row = row_of("same text");
    assert_int_equal(row.arenas, 2);
    assert_int_equal(row.held, 2 * GSV_BLOCK_SIZE);
    assert_int_equal(row.peak, 2 * GSV_BLOCK_SIZE);
    assert_int_equal(row.largest_cycle, GSV_BLOCK_SIZE);
    for (size_t i = 0; i < 3; i++)
        gsv_arena_destroy(arenas[i]);
}

TEST(a_child_has_its_parents_name_or_its_own, ON_ARENAS | ON_SHARED)
{
    subject *arena = OPEN(.name = "parent");
    gsv_arena *heir = subject_child(arena, nullptr);
    gsv_arena *other = subject_child(arena, &(gsv_options){.name = "child"});
    size_t before = row_of("parent").held;

    assert_true(gsv_alloc(heir, MIB) && gsv_alloc(other, 2 * MIB));
    assert_in_range(row_of("parent").held - before, MIB, 2 * MIB - 1);
    assert_in_range(row_of("child").held, 2 * MIB, 3 * MIB);
    assert_int_equal(row_of("parent").arenas, 2);
    assert_int_equal(row_of("child").arenas, 1);
    assert_at_least(row_of("parent").largest_cycle, 3 * MIB);
}

TEST(small_starts_count, ONCE)
{
    static gsv_arena *arenas[10000];
    size_t total = 0;

    for (size_t i = 0; i < COUNT_OF(arenas); i++) {
        arenas[i] = gsv_arena_create(&(gsv_options){.small_start = true});
        for (size_t j = 0; j <= i % 8; j++)
            assert_non_null(gsv_alloc(arenas[i], 400));
        total += gsv_arena_total_size(arenas[i]);
    }
    assert_int_equal(row_of("").arenas, COUNT_OF(arenas));
    assert_int_equal(row_of("").held, total);
    assert_int_equal(pool_row("default").stats.used, total);
    for (size_t i = 0; i < COUNT_OF(arenas); i++)
        gsv_arena_destroy(arenas[i]);
    assert_at_least(row_of("").peak, total);
}

TEST(refusals_are_counted_by_cause, ON_ALL)
{
    for (const char *name = "refused"; name; name = *name ? "" : nullptr) {
        gsv_name_report before = row_of(name);
        gsv_pool *pool = OPEN_POOL(.limit = MIB);
        subject *arena = OPEN(.name = name, .limit = 4 * MIB, .pool = pool);

        assert_null(subject_alloc(arena, 8 * MIB));
        assert_null(subject_alloc(arena, 2 * MIB));
        assert_null(subject_alloc(arena, 2 * MIB));
        assert_null(subject_alloc(arena, SIZE_MAX));
        assert_null(CALL(arena, alloc_aligned, 1, 3));
        gsv_name_report row = row_of(name);
        size_t expected[COUNT_OF(row.refusals)] = {
            [GSV_ARENA_LIMIT] = 1, [GSV_POOL_LIMIT] = 2, [GSV_TOO_LARGE] = 1, [GSV_INVALID] = 1};
        for (size_t why = 0; why < COUNT_OF(expected); why++)
            assert_int_equal(row.refusals[why] - before.refusals[why], expected[why]);
    }
}

/* An arena of the random test. */
typedef struct player {
    subject it;
    bool is_open, is_named, has_mark;
    gsv_mark mark;
    size_t borrowed, size;
    char *object;
    alignas(16) char buffer[1024];
} player;

static void open_at_random(player *one, gsv_pool *const pools[3], uint64_t *random)
{
    size_t start = random_below(random, 6);
    arena_kind kind = random_below(random, 2) ? SINGLE : (arena_kind)random_below(random, 4);
    bool has_buffer = start == 0 && kind == SINGLE;

    *one = (player){.is_open = true,
                    .is_named = !random_below(random, 3),
                    .borrowed = has_buffer ? sizeof one->buffer : 0};
    gsv_options options = {.name = one->is_named ? "random" : nullptr,
                           .pool =
                               random_below(random, 2) ? nullptr : pools[random_below(random, 3)],
                           .buffer = has_buffer ? one->buffer : nullptr,
                           .buffer_size = one->borrowed,
                           .small_start = start == 1,
                           .min_size = start == 2 ? 128 * KIB : 0,
                           .secret = start == 3,
                           .recycle = !random_below(random, 4)};
    assert_true(subject_open(&one->it, kind, &options));
}

static void play(player *one, uint64_t *random)
{
    size_t size = 1 + random_below(random, (size_t)16 << random_below(random, 18));
    size_t move = random_below(random, 12);

    if (move < 4 || (move == 4 && !one->object)) {
        assert_non_null(one->object = subject_alloc(&one->it, one->size = size));
    } else if (move == 4) {
        assert_non_null(one->object = CALL(&one->it, resize, one->object, one->size, size));
        one->size = size;
    } else if (move == 5) {
        subject_close(&one->it);
        one->is_open = false;
    } else if (move == 6) {
        subject_reset(&one->it);
        one->has_mark = false;
        one->object = nullptr;
    } else if (has_arena(&one->it) && move < 9) {
        gsv_free(&one->it.arena, one->object, one->size);
        one->object = nullptr;
    } else if (has_arena(&one->it)) {
        if (one->has_mark)
            gsv_arena_rewind(&one->it.arena, one->mark);
        else
            one->mark = gsv_arena_mark(&one->it.arena);
        one->has_mark = !one->has_mark;
        one->object = nullptr;
    }
}

TEST(the_rows_follow_any_calls, ONCE)
{
    static const char *const settings[] = {"guard=0", "guard=3", "guard=0,malloc=1", "malloc=0"};
    static player players[5];
    gsv_pool *pools[] = {gsv_pool_create(nullptr),
                         gsv_pool_create(&(gsv_pool_options){.parent = gsv_pool_default()}),
                         gsv_pool_create(&(gsv_pool_options){.keep = GSV_KEEP_NOTHING})};
    uint64_t random = test_seed();

    for (size_t step = 0; step < 20000; step++) {
        player *one = &players[random_below(&random, COUNT_OF(players))];
        size_t held[2] = {}, arenas[2] = {};

        if (step % 2500 == 0)
            assert_int_equal(gsv_configure(settings[step / 2500 % COUNT_OF(settings)]), 0);
        if (one->is_open)
            play(one, &random);
        else
            open_at_random(one, pools, &random);
        for (one = players; one < players + COUNT_OF(players); one++) {
            size_t total = one->is_open ? subject_total(&one->it) : 0;

            held[one->is_named] += total ? total - one->borrowed : 0;
            arenas[one->is_named] += total > one->borrowed;
        }
        for (size_t is_named = 0; is_named < 2; is_named++) {
            gsv_name_report row = row_of(is_named ? "random" : "");

            assert_int_equal(row.held, held[is_named]);
            assert_int_equal(row.arenas, arenas[is_named]);
        }
    }
    for (size_t i = 0; i < COUNT_OF(players); i++)
        if (players[i].is_open)
            subject_close(&players[i].it);
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        gsv_pool_destroy(pools[i]);
}

TEST(the_unnamed_peak_is_right_across_many_pools, ONCE)
{
    static gsv_arena arenas[2000];
    size_t before = row_of("").peak;

    for (size_t i = 0; i < COUNT_OF(arenas); i++) {
        gsv_pool *pool = gsv_pool_create(&(gsv_pool_options){.keep = 64 * KIB});

        gsv_arena_init(&arenas[i], &(gsv_options){.pool = pool});
        gsv_pool_destroy(pool);
        assert_non_null(gsv_alloc(&arenas[i], 1));
        gsv_arena_reset(&arenas[i]);
    }
    for (size_t i = 0; i < COUNT_OF(arenas); i++)
        assert_non_null(gsv_alloc(&arenas[i], 1));
    for (size_t i = 0; i < COUNT_OF(arenas); i++)
        gsv_arena_destroy(&arenas[i]);
    size_t all = COUNT_OF(arenas) * 64 * KIB;
    assert_at_most(before, all / 2);
    assert_in_range(row_of("").peak, all - 2 * MIB, all + 2 * MIB);
}

TEST(refused_options_open_no_account, ONCE)
{
    gsv_options options = {.limit = 100, .name = "not valid"};

    assert_refused(gsv_arena_create(&options), EINVAL);
    assert_refused(gsv_shared_create(&options), EINVAL);
    assert_string_equal(row_of("not valid").name, "");
}

TEST(pools_are_listed_while_they_last, ONCE)
{
    gsv_pool *parent = gsv_pool_create(&(gsv_pool_options){.name = "all tenants"});
    gsv_pool *tenant =
        gsv_pool_create(&(gsv_pool_options){.name = "one", .parent = parent, .limit = MIB});

    filled(OPEN(.pool = tenant), 1, 1);
    gsv_pool_destroy(tenant);
    gsv_pool_destroy(parent);
    gsv_pool_report row = pool_row("one"), above = pool_row("all tenants");
    assert_int_equal(row.limit, MIB);
    assert_int_equal(row.stats.used, GSV_BLOCK_SIZE);
    assert_true(row.id && above.id && row.id != above.id);
    assert_true(row.parent == above.id && above.parent == above.id);
    close_arena();
    assert_int_equal(pool_row("one").id + pool_row("all tenants").id, 0);
}

TEST(the_text_has_the_figures, ONCE)
{
    gsv_pool *pool = OPEN_POOL(.name = "in text", .limit = MIB);
    subject *arena = OPEN(.name = "text", .pool = pool);

    filled(arena, 1, 1);
    assert_null(subject_alloc(arena, MIB));
    assert_non_null(strstr(report_text(), "\n          1       65536       65536       65536"
                                          "           0           0           1           0"
                                          "           0 \"text\"\n"));
    assert_non_null(strstr(report_text(), "\n          1           1       65536       65536"
                                          "           0           0       65536     1048576 "));
    errno = EDOM;
    assert_int_equal(gsv_report(-1), EBADF);
    assert_int_equal(errno, EDOM);
}

TEST(a_name_stays_text, ONCE)
{
    static const char *const cases[][2] = {
        {"%s%n", " \"%s%n\"\n"},
        {"a\"b\\", " \"a\\\"b\\\\\"\n"},
        {"two\r\nlines\x1b[2J\x7f", " \"two\\x0d\\x0alines\\x1b[2J\\x7f\"\n"},
        {"données 日本 \xf0\x9f\x99\x82", " \"données 日本 \xf0\x9f\x99\x82\"\n"},
        {"\xff\x80\xc0\xaf\xed\xa0\x80\xe6\x97",
         " \"\\xff\\x80\\xc0\\xaf\\xed\\xa0\\x80\\xe6\\x97\"\n"},
        {"\xc2\x9b\xe2\x80\xa8", " \"\\xc2\\x9b\\xe2\\x80\\xa8\"\n"},
        {"\xf8\x90\x80\x80", " \"\\xf8\\x90\\x80\\x80\"\n"},
    };
    char name[3 * GSV_NAME_SIZE + 1] = "";

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        filled(OPEN(.name = cases[i][0]), 1, 1);
        assert_int_equal(row_of(cases[i][0]).arenas, 1);
        assert_non_null(strstr(report_text(), cases[i][1]));
    }
    for (size_t i = 0; i < GSV_NAME_SIZE; i++)
        memcpy(name + 3 * i, "日", 4);
    filled(OPEN(.name = name), 1, 1);
    name[(GSV_NAME_SIZE - 1) / 3 * 3] = 0;
    assert_int_equal(row_of(name).arenas, 1);
}

static int sink;
static gsv_shared *in_handler;
static atomic_size_t signals, workers;

static void report_in_handler([[maybe_unused]] int signal)
{
    REQUIRE(gsv_report(sink) == 0 && gsv_shared_alloc_direct(in_handler, 20 * KIB));
    signals++;
}

static void work_or_report([[maybe_unused]] void *context, size_t index)
{
    for (size_t round = 0; index && (round < 2000 || signals < 50); round++) {
        gsv_pool *pool =
            round % 2 ? gsv_pool_create(&(gsv_pool_options){.name = "brief"}) : nullptr;
        char name[16];
        subject it;

        snprintf(name, sizeof name, "load %zu", round % 40);
        REQUIRE(subject_open(&it, (arena_kind)(round / 2 % 4),
                             &(gsv_options){.name = round % 3 ? nullptr : name, .pool = pool}));
        gsv_pool_destroy(pool);
        REQUIRE(subject_alloc(&it, 100) && subject_alloc(&it, round % 7 * 40 * KIB));
        subject_close(&it);
    }
    for (workers -= index != 0; !index && workers;) {
        gsv_pool_report row = pool_row("brief");

        REQUIRE(pool_adds_up(row.stats) && gsv_report(sink) == 0);
    }
}

TEST(reports_overlap_with_anything, ONCE)
{
    struct sigaction action = {.sa_handler = report_in_handler, .sa_flags = SA_RESTART};

    sink = memfd_create("sink", 0);
    in_handler = gsv_shared_create(nullptr);
    workers = 3;
    sigaction(SIGPROF, &action, nullptr);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, nullptr);
    run_threads(1 + workers, work_or_report, nullptr);
    setitimer(ITIMER_PROF, &(struct itimerval){}, nullptr);
    signal(SIGPROF, SIG_IGN);
    close(sink);

    assert_int_equal(row_of("").arenas, 1);
    assert_int_equal(row_of("").held, gsv_shared_total_size(in_handler));
    gsv_shared_unref(in_handler);
    gsv_name_report row;
    size_t names = 0;
    for (size_t cursor = 0; gsv_report_next_name(&cursor, &row);) {
        names += strncmp(row.name, "load ", 5) == 0;
        assert_int_equal(row.arenas + row.held, 0);
    }
    assert_int_equal(names, 40);
}

/* Last, as it fills the table. */
TEST(too_many_names_share_a_row, ONCE)
{
    static gsv_arena arenas[1500];
    size_t rows = 0, counted = 0;
    gsv_name_report row;

    for (size_t i = 0; i < COUNT_OF(arenas); i++) {
        char name[16];

        snprintf(name, sizeof name, "%zu", i);
        gsv_arena_init(&arenas[i], &(gsv_options){.name = name, .small_start = true});
        assert_non_null(gsv_alloc(&arenas[i], 1));
    }
    for (size_t cursor = 0; gsv_report_next_name(&cursor, &row); rows++)
        counted += row.arenas;
    assert_int_equal(rows, 1024);
    assert_int_equal(counted, COUNT_OF(arenas));
    assert_at_least(row_of("(other names)").arenas, COUNT_OF(arenas) - 1022);
    for (size_t i = 0; i < COUNT_OF(arenas); i++)
        gsv_arena_destroy(&arenas[i]);
}
