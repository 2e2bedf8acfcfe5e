/* How much memory real libraries need on an arena, beside what they need on malloc. */
#include "support.h"
#include "trial.h"

#include <malloc.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <valgrind/valgrind.h>

#include <cmocka.h>

/* This program's malloc is glibc's, with the bytes in use counted. It has one thread. */
void *glibc_realloc(void *pointer, size_t size) __asm__("__libc_realloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void glibc_free(void *pointer) __asm__("__libc_free");

static ptrdiff_t in_use, most_in_use;

static void *counted(void *object)
{
    in_use += (ptrdiff_t)malloc_usable_size(object);
    most_in_use = in_use > most_in_use ? in_use : most_in_use;
    return object;
}

void *malloc(size_t size)
{
    return counted(glibc_realloc(nullptr, size));
}

void *calloc(size_t nmemb, size_t size)
{
    return counted(glibc_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
    in_use -= (ptrdiff_t)malloc_usable_size(ptr);
    return counted(glibc_realloc(ptr, size));
}

void free(void *ptr)
{
    in_use -= (ptrdiff_t)malloc_usable_size(ptr);
    glibc_free(ptr);
}

struct session {
    job_fn *job;
    size_t rounds;
    const char *file;
};

static void recycling_follows_malloc_and_stays_flat(void **state)
{
    const struct session *session = *state;
    const gsv_options recycling = {.recycle = true};
    struct text text = map_file(session->file);

    /* This comes first, so that what the library keeps for good is not counted for malloc. */
    struct trial longer = prepare(session->job, text, 10 * session->rounds);
    in_use = most_in_use = 0;
    struct trial usual = prepare(session->job, text, session->rounds);

    size_t on_malloc = (size_t)most_in_use;
    size_t on_arena = attempt(&usual, recycling), at_ten_times = attempt(&longer, recycling);
    printf("Peak KiB: %zu on malloc, %zu on an arena, %zu at ten times the work\n", on_malloc / KIB,
           on_arena / KIB, at_ten_times / KIB);
    assert_in_range(on_arena, on_malloc / 2, 2 * on_malloc + 64 * KIB);
    assert_in_range(at_ten_times, on_malloc / 2, on_arena);
}

static bool deflate_job(gsv_arena *arena, struct work work, uint64_t *digest)
{
    z_stream stream = {.next_in = (Bytef *)work.text.bytes, .avail_in = (uInt)work.text.length};
    Bytef piece[4096];

    if (arena)
        use_arena_for_zlib(&stream, arena);
    int status = deflateInit(&stream, Z_DEFAULT_COMPRESSION);
    while (status == Z_OK) {
        stream.next_out = piece;
        stream.avail_out = sizeof piece;
        status = deflate(&stream, Z_FINISH);
        absorb(digest, piece, sizeof piece - stream.avail_out);
    }
    deflateEnd(&stream);
    return status == Z_STREAM_END;
}

static void deflate_fits_in_384_kib(void **state)
{
    struct trial trial = prepare(deflate_job, map_file(LARGE_XML), 1);

    (void)state;
    assert_true(attempt(&trial, (gsv_options){.limit = 384 * KIB}));
    assert_true(attempt(&trial, (gsv_options){.limit = 384 * KIB, .recycle = true}));
}

#define SESSION(library, rounds, file)                                                             \
    {                                                                                              \
        .name = #library,                                                                          \
        .test_func = recycling_follows_malloc_and_stays_flat,                                      \
        .initial_state = &(struct session){library##_job, rounds, file},                           \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        SESSION(nghttp2, 100000, nullptr), SESSION(lua, 5000, nullptr),
        SESSION(sqlite, 2000, nullptr),    SESSION(libxml2, 1, LARGE_XML),
        SESSION(zstd, 1, LARGE_XML),       cmocka_unit_test(deflate_fits_in_384_kib),
    };

    if (RUNNING_ON_VALGRIND)
        return 77; /* skipped: it replaces this program's malloc, and adds red zones */
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
