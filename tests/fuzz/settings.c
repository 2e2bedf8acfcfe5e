/* A libFuzzer target: any bytes are settings, and an arena's name. Afterwards the default pool
 * still works, within its limit. */
#include "support.h"

#include <gsvheap/gsvheap.h>

#include <errno.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    gsv_pool_report pool;
    gsv_arena arena;

    REQUIRE(gsv_configure("limit=0,keep=64M,idle_ms=1000,huge_pages=1,guard=0,malloc=0") == 0);
    int error = gsv_configure(text);
    REQUIRE(error == 0 || error == EINVAL);

    gsv_arena_init(&arena, &(gsv_options){.name = text});
    REQUIRE(gsv_strdup(&arena, "one block fits any limit"));
    REQUIRE(gsv_report_next_pool(&(size_t){}, &pool));
    REQUIRE(!pool.limit || pool.stats.held <= pool.limit);
    gsv_arena_destroy(&arena);
    free(text);
    return 0;
}
