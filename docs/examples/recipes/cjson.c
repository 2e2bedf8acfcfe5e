#include "recipes.h"

#include <cJSON.h>

void install_cjson_hooks(void)
{
    cJSON_Hooks hooks = {.malloc_fn = gsv_hook_malloc, .free_fn = gsv_hook_free};
    cJSON_InitHooks(&hooks);
}

cJSON *parse_with_cjson(gsv_arena *arena, const char *text, size_t length)
{
    gsv_arena *previous = gsv_hook_bind(arena);
    cJSON *document = cJSON_ParseWithLength(text, length);

    gsv_hook_bind(previous);
    return document;
}
