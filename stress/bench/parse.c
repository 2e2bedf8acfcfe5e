/* Workloads that parse a JSON document and dispose of it: on the process's malloc or, with HOOKS,
 * in an arena, where disposing is a reset. */
#include "bench.h"

#include <cjson/cJSON.h>
#include <jansson.h>

#ifdef HOOKS
#include <gsvheap/arena.h>
#include <gsvheap/hooks.h>

static gsv_arena arena;

static void install_hooks(void)
{
    gsv_arena_init(&arena, nullptr);
    gsv_hook_bind(&arena);
    cJSON_InitHooks(&(cJSON_Hooks){gsv_hook_malloc, gsv_hook_free});
    json_set_alloc_funcs(gsv_hook_malloc, gsv_hook_free);
}

#define DISPOSE(function, tree) gsv_arena_reset(&arena)
#else
#define install_hooks() ((void)0)
#define DISPOSE(function, tree) function(tree)
#endif

static char *text;
static size_t length;

static void begin(void)
{
    if (job.threads != 1)
        fail("parsing runs on one thread");
    text = read_document(&length);
    install_hooks();
}

static void with_cjson([[maybe_unused]] size_t thread, size_t cycles)
{
    for (size_t left = cycles * job.count; left; left--) {
        cJSON *tree = cJSON_ParseWithLength(text, length);
        if (!tree)
            fail("cJSON cannot parse %s", job.document);
        DISPOSE(cJSON_Delete, tree);
    }
}

static void with_jansson([[maybe_unused]] size_t thread, size_t cycles)
{
    for (size_t left = cycles * job.count; left; left--) {
        json_t *tree = json_loadb(text, length, 0, nullptr);
        if (!tree)
            fail("jansson cannot parse %s", job.document);
        DISPOSE(json_decref, tree);
    }
}

const struct workload workloads[] = {
    {"cjson", begin, with_cjson, false},
    {"jansson", begin, with_jansson, false},
    {nullptr, nullptr, nullptr, false},
};
