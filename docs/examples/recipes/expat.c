#include "recipes.h"

#include <expat.h>

bool parse_with_expat(gsv_arena *arena, const char *text, int length, element_fn *on_element,
                      void *data)
{
    static const XML_Memory_Handling_Suite hooks = {gsv_hook_malloc, gsv_hook_realloc,
                                                    gsv_hook_free};
    gsv_arena *previous = gsv_hook_bind(arena);
    XML_Parser parser = XML_ParserCreate_MM(nullptr, &hooks, nullptr);
    bool parsed = false;

    if (parser) {
        XML_SetUserData(parser, data);
        XML_SetStartElementHandler(parser, on_element);
        parsed = XML_Parse(parser, text, length, XML_TRUE) == XML_STATUS_OK;
    }
    gsv_hook_bind(previous);
    return parsed;
}
