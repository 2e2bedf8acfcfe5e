/* One job for each recipe: it puts a library to work on a text, and digests all that comes out. */
#ifndef TEST_JOBS_H
#define TEST_JOBS_H

#include <gsvheap/arena.h>

struct text {
    char *bytes;
    size_t length;
};

/* Works through the recipe, or on the library's own malloc if `arena` is NULL. Returns whether it
 * finished. */
typedef bool job_fn(gsv_arena *arena, struct text text, uint64_t *digest);

job_fn jansson_job, cjson_job, expat_job, pcre2_job, zlib_job;

#endif
