/* Workloads in which a library allocates and frees for a long time: the integration tests' jobs, on
 * the process's malloc or, with the setting "recycle", in an arena that is reset after each. */
#include "bench.h"
#include "jobs.h"

static gsv_arena *arena;
static struct work work;

static void begin(void)
{
    if (job.threads != 1)
        fail("the libraries run on one thread");
    work.rounds = job.count;
    if (setting_is("recycle") && !(arena = gsv_arena_create(&(gsv_options){.recycle = true})))
        fail("cannot create an arena");
}

static void begin_with_document(void)
{
    begin();
    work.text.bytes = read_document(&work.text.length);
}

static void repeat(job_fn *library, size_t cycles)
{
    for (uint64_t digest = 0; cycles; cycles--) {
        if (!library(arena, work, &digest))
            fail("the job failed");
        if (arena)
            gsv_arena_reset(arena);
    }
}

#define DEFINE(library)                                                                            \
    static void with_##library([[maybe_unused]] size_t thread, size_t cycles)                      \
    {                                                                                              \
        repeat(library##_job, cycles);                                                             \
    }

DEFINE(nghttp2)
DEFINE(lua)
DEFINE(sqlite)
DEFINE(libxml2)
DEFINE(zstd)

const struct workload workloads[] = {
    {"nghttp2", begin, with_nghttp2, false},
    {"lua", begin, with_lua, false},
    {"sqlite", begin, with_sqlite, false},
    {"libxml2", begin_with_document, with_libxml2, false},
    {"zstd", begin_with_document, with_zstd, false},
    {nullptr, nullptr, nullptr, false},
};
