/* One job for each recipe: it puts a library to work, and digests all that comes out. The tests and
 * the benchmark run them. */
#ifndef TEST_JOBS_H
#define TEST_JOBS_H

#include "recipes.h"

#include <zlib.h>

#define SMALL_JSON "/usr/share/iso-codes/json/iso_3166-3.json"
#define LARGE_JSON "/usr/share/iso-codes/json/iso_639-3.json"
#define SMALL_XML "/usr/share/xml/iso-codes/iso_639-5.xml"
#define LARGE_XML "/usr/share/mime/packages/freedesktop.org.xml"

struct text {
    char *bytes;
    size_t length;
};

struct work {
    struct text text;
    size_t rounds;
};

/* Works through the recipe, or on the library's own malloc if `arena` is NULL. Returns whether it
 * finished. */
typedef bool job_fn(gsv_arena *arena, struct work work, uint64_t *digest);

/* Each of these goes through the text once. */
job_fn jansson_job, cjson_job, expat_job, pcre2_job, zlib_job;

/* These free as they go, and need no more memory for more rounds. A round is a stream, a
 * concatenation, a statement, or a pass through the text. */
job_fn nghttp2_job, lua_job, sqlite_job, libxml2_job, zstd_job;

static inline void absorb(uint64_t *digest, const void *bytes, size_t size)
{
    *digest = crc32_z(*digest, bytes, size);
}

static inline void absorb_string(uint64_t *digest, const char *string)
{
    if (string)
        absorb(digest, string, strlen(string) + 1);
}

#endif
