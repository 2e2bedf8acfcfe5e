#include "recipes.h"

#include <libxml/catalog.h>
#include <libxml/xmlreader.h>

void install_libxml2_hooks(void)
{
    xmlMemSetup(gsv_hook_free, gsv_hook_malloc, gsv_hook_realloc, gsv_hook_strdup);
    /* Its tables would otherwise be made in the first request's arena. */
    xmlInitParser();
    /* So would the process's catalog, which any document can ask for. */
    xmlCatalogSetDefaults(XML_CATA_ALLOW_NONE);
}

bool read_with_libxml2(gsv_arena *arena, input_fn *input, node_fn *on_node, void *data)
{
    const int options = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING;
    gsv_arena *previous = gsv_hook_bind(arena);
    xmlTextReader *reader = xmlReaderForIO(input, nullptr, data, nullptr, nullptr, options);
    int status = -1;

    while (reader && (status = xmlTextReaderRead(reader)) == 1)
        on_node(data, reader);
    /* The reader may hold an iconv converter, which is not in the arena. */
    xmlFreeTextReader(reader);
    /* The thread's last error is, and the next error would free it. */
    xmlResetLastError();
    gsv_hook_bind(previous);
    /* libxml2 passes over some failed allocations, and leaves out what it could not store. */
    return status == 0 && gsv_arena_failure(arena) == GSV_OK;
}
