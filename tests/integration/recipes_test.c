/* The recipes of docs/examples/recipes, on Debian's iso-codes and shared-mime-info. */
#include "support.h"
#include "trial.h"

#include <setjmp.h>

#include <cmocka.h>

struct input {
    const char *file;
    size_t rounds;
};

struct recipe {
    job_fn *job;
    struct input small, large;
};

static alignas(max_align_t) char buffer[MIB];

static struct text text_of(char *string)
{
    return (struct text){string, strlen(string)};
}

/* A buffer that is the whole limit moves the point of failure in steps smaller than any hook's
 * allocation, so that each allocation that needs more memory is at some time the first refused. */
static void run_out_at_every_allocation(const struct trial *trial, bool recycle)
{
    gsv_options options = {.buffer = buffer, .recycle = recycle};
    size_t failures = 0;

    /* An arena that recycles keeps its bins in its own memory. */
    for (size_t size = recycle ? KIB : 256;; size += 16, failures++) {
        assert_true(size <= sizeof buffer);
        options.buffer_size = options.limit = size;
        if (attempt(trial, options))
            break;
    }
    assert_true(failures > 0);
}

static void test_recipe(void **state)
{
    const struct recipe *recipe = *state;
    struct trial small = prepare(recipe->job, map_file(recipe->small.file), recipe->small.rounds);
    struct trial large = prepare(recipe->job, map_file(recipe->large.file), recipe->large.rounds);
    uint64_t random = test_seed();

    for (int recycle = 0; recycle <= 1; recycle++) {
        run_out_at_every_allocation(&small, recycle);
        assert_true(
            attempt(&small, (gsv_options){.align = 1, .small_start = true, .recycle = recycle}));

        size_t needed =
            attempt(&large, (gsv_options){.align = 4, .growth = GSV_LINEAR, .recycle = recycle});
        assert_true(needed >= GSV_BLOCK_SIZE);
        for (int i = 0; i < (test_long() ? 100 : 2); i++) {
            size_t limit = GSV_BLOCK_SIZE + random_below(&random, needed);
            attempt(&large, (gsv_options){.limit = limit, .recycle = recycle});
        }
    }
}

/* Given NULL while it reads a token longer than its buffer, jansson would abort on the number. */
static void jansson_runs_out_inside_a_token(void **state)
{
    char tokens[] = "[123456789012345678, \"longer than the buffer that the number made it grow\"]";
    struct trial trial = prepare(jansson_job, text_of(tokens), 1);

    (void)state;
    run_out_at_every_allocation(&trial, false);
}

static void malformed_text_is_not_blamed_on_the_arena(void **state)
{
    job_fn *const parsers[] = {jansson_job, cjson_job, expat_job, libxml2_job};
    char broken[] = "{\"a\": [1, 2";
    gsv_arena arena;
    uint64_t digest = 0;

    (void)state;
    assert_int_equal(gsv_arena_init(&arena, nullptr), 0);
    for (size_t i = 0; i < COUNT_OF(parsers); i++) {
        assert_false(parsers[i](&arena, (struct work){text_of(broken), 1}, &digest));
        assert_int_equal(gsv_arena_failure(&arena), GSV_OK);
    }
    gsv_arena_destroy(&arena);
}

/* Overwrites the arena's memory afterwards, so that a pointer which the library kept leads nowhere
 * in the next request. */
static bool serve_request(job_fn *job, struct work work)
{
    gsv_options options = {.buffer = buffer, .buffer_size = sizeof buffer, .limit = sizeof buffer};
    gsv_arena arena;
    uint64_t digest = 0;

    REQUIRE(gsv_arena_init(&arena, &options) == 0);
    bool finished = job(&arena, work, &digest);
    REQUIRE(gsv_arena_failure(&arena) == GSV_OK);
    gsv_arena_destroy(&arena);
    memset(buffer, 0xee, sizeof buffer);
    return finished;
}

static void serve_requests(void *context, size_t index)
{
    static struct {
        char text[128];
        bool well_formed;
    } documents[] = {
        {"<a><b></a>", false},
        {"<a x='1' x='2'>&undefined;</a>", false},
        {"<?xml version='1.0' encoding='KOI8-R'?><a>\xc1\xc2</a>", true},
        {"<?xml version='1.0' encoding='no-such'?><a/>", false},
        {"<?oasis-xml-catalog catalog='c.xml'?><!DOCTYPE a PUBLIC 'a' 'a.dtd'><a/>", true},
        {"<!DOCTYPE a [<!ENTITY e 'text'>]><a xmlns='relative'>&e;</a>", true},
    };

    (void)context, (void)index;
    for (size_t i = 0; i < 2 * COUNT_OF(documents); i++) {
        size_t which = i % COUNT_OF(documents);
        struct work work = {text_of(documents[which].text), 1};

        REQUIRE(serve_request(libxml2_job, work) == documents[which].well_formed);
        REQUIRE(serve_request(sqlite_job, (struct work){.rounds = 10}));
    }
}

/* Going back to malloc has the libraries free all that they keep, and then start afresh. */
static void restart_libraries(void)
{
    char document[] = "<a/>";

    prepare(libxml2_job, text_of(document), 1);
    prepare(sqlite_job, text_of(document), 3);
}

/* A new thread's first use of a library may set up more state. */
static void process_wide_hooks_keep_nothing_between_requests(void **state)
{
    (void)state;
    restart_libraries();
    serve_requests(nullptr, 0);
    run_threads(1, serve_requests, nullptr);
    restart_libraries();
}

#define RECIPE(library, ...)                                                                       \
    {                                                                                              \
        .name = #library,                                                                          \
        .test_func = test_recipe,                                                                  \
        .initial_state = &(struct recipe){library##_job, __VA_ARGS__},                             \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        RECIPE(cjson, {SMALL_JSON, 1}, {LARGE_JSON, 1}),
        RECIPE(expat, {SMALL_XML, 1}, {LARGE_XML, 1}),
        RECIPE(jansson, {SMALL_JSON, 1}, {LARGE_JSON, 1}),
        RECIPE(libxml2, {SMALL_XML, 1}, {LARGE_XML, 1}),
        RECIPE(lua, {nullptr, 50}, {nullptr, 2000}),
        RECIPE(nghttp2, {nullptr, 30}, {nullptr, 5000}),
        RECIPE(pcre2, {SMALL_XML, 1}, {LARGE_XML, 1}),
        RECIPE(sqlite, {nullptr, 3}, {nullptr, 500}),
        RECIPE(zlib, {SMALL_XML, 1}, {LARGE_XML, 1}),
        RECIPE(zstd, {SMALL_XML, 1}, {LARGE_XML, 1}),
        cmocka_unit_test(jansson_runs_out_inside_a_token),
        cmocka_unit_test(malformed_text_is_not_blamed_on_the_arena),
        cmocka_unit_test(process_wide_hooks_keep_nothing_between_requests),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
