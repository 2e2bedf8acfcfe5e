/* The recipes of docs/examples/recipes, on Debian's iso-codes and shared-mime-info. */
#include "jobs.h"
#include "support.h"

#include <gsvheap/gsvheap.h>
#include <gsvheap/hooks.h>

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <cmocka.h>

#define SMALL_JSON "/usr/share/iso-codes/json/iso_3166-3.json"
#define LARGE_JSON "/usr/share/iso-codes/json/iso_639-3.json"
#define SMALL_XML "/usr/share/xml/iso-codes/iso_639-5.xml"
#define LARGE_XML "/usr/share/mime/packages/freedesktop.org.xml"

struct recipe {
    job_fn *job;
    const char *small_file, *large_file;
};

/* A job, its input, and what it gives on malloc. */
struct trial {
    job_fn *job;
    struct text text;
    uint64_t expected;
};

static struct text read_file(const char *path)
{
    FILE *file = fopen(path, "rbe");
    struct stat status;

    if (!file)
        fail_msg("cannot open %s: install iso-codes and shared-mime-info", path);
    assert_int_equal(fstat(fileno(file), &status), 0);

    struct text text = {malloc((size_t)status.st_size), (size_t)status.st_size};
    assert_int_equal(fread(text.bytes, 1, text.length, file), text.length);
    fclose(file);
    return text;
}

static struct trial prepare(job_fn *job, struct text text)
{
    struct trial trial = {job, text, 0};

    assert_true(job(NULL, text, &trial.expected));
    assert_int_not_equal(trial.expected, 0);
    return trial;
}

/* The job must give malloc's result, or fail for the limit and leave the arena usable. Returns the
 * arena's size, or 0 after such a failure. */
static size_t attempt(const struct trial *trial, gsv_options options)
{
    gsv_arena arena;
    uint64_t digest = 0;

    assert_int_equal(gsv_arena_init(&arena, &options), 0);
    bool finished = trial->job(&arena, trial->text, &digest);
    size_t size = gsv_arena_total_size(&arena);

    if (finished)
        assert_int_equal(digest, trial->expected);
    else
        assert_int_equal(gsv_arena_failure(&arena), GSV_ARENA_LIMIT);
    assert_true(!options.limit || size <= options.limit);
    assert_null(gsv_hook_bind(NULL));
    gsv_arena_reset(&arena);
    assert_non_null(gsv_alloc(&arena, 1));
    gsv_arena_destroy(&arena);
    return finished ? size : 0;
}

/* A buffer that is the whole limit moves the point of failure in steps smaller than any hook's
 * allocation, so that each of the job's allocations is at some time the first to be refused. */
static void run_out_at_every_allocation(const struct trial *trial)
{
    static _Alignas(max_align_t) char buffer[MIB];
    gsv_options options = {.buffer = buffer};
    size_t failures = 0;

    for (size_t size = 256;; size += 16, failures++) {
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
    struct trial small = prepare(recipe->job, read_file(recipe->small_file));
    struct trial large = prepare(recipe->job, read_file(recipe->large_file));
    uint64_t random = test_seed();

    run_out_at_every_allocation(&small);
    assert_true(attempt(&small, (gsv_options){.align = 1, .small_start = true}));
    assert_true(attempt(&large, (gsv_options){.align = 4, .growth = GSV_LINEAR}));

    size_t needed = attempt(&large, (gsv_options){0});
    assert_true(needed >= GSV_BLOCK_SIZE);
    for (int i = 0; i < (test_long() ? 200 : 4); i++)
        attempt(&large, (gsv_options){.limit = GSV_BLOCK_SIZE + random_below(&random, needed)});
    free(small.text.bytes);
    free(large.text.bytes);
}

/* Given NULL while it reads a token longer than its buffer, jansson would abort on the number. */
static void jansson_runs_out_inside_a_token(void **state)
{
    char tokens[] = "[123456789012345678, \"longer than the buffer that the number made it grow\"]";
    struct trial trial = prepare(jansson_job, (struct text){tokens, strlen(tokens)});

    (void)state;
    run_out_at_every_allocation(&trial);
}

static void malformed_text_is_not_blamed_on_the_arena(void **state)
{
    job_fn *const parsers[] = {jansson_job, cjson_job, expat_job};
    char broken[] = "{\"a\": [1, 2";
    gsv_arena arena;
    uint64_t digest = 0;

    (void)state;
    assert_int_equal(gsv_arena_init(&arena, NULL), 0);
    for (size_t i = 0; i < COUNT_OF(parsers); i++) {
        assert_false(parsers[i](&arena, (struct text){broken, strlen(broken)}, &digest));
        assert_int_equal(gsv_arena_failure(&arena), GSV_OK);
    }
    gsv_arena_destroy(&arena);
}

#define RECIPE(library, small, large)                                                              \
    {                                                                                              \
        .name = #library, .test_func = test_recipe,                                                \
        .initial_state = &(struct recipe){library##_job, small, large},                            \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        RECIPE(jansson, SMALL_JSON, LARGE_JSON),
        RECIPE(cjson, SMALL_JSON, LARGE_JSON),
        RECIPE(expat, SMALL_XML, LARGE_XML),
        RECIPE(pcre2, SMALL_XML, LARGE_XML),
        RECIPE(zlib, SMALL_XML, LARGE_XML),
        cmocka_unit_test(jansson_runs_out_inside_a_token),
        cmocka_unit_test(malformed_text_is_not_blamed_on_the_arena),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
