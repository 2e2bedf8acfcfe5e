/* libxml2's streaming reader. */
#include "jobs.h"

#include <libxml/xmlreader.h>
#include <stdlib.h>

struct pass {
    struct text rest;
    uint64_t *digest;
};

/* Changes libxml2's allocator if need be. */
static void choose_allocator(bool hooks)
{
    static bool started, hooked;

    if (started && hooked == hooks)
        return;
    started = true;
    hooked = hooks;
    xmlCleanupParser();
    if (hooks) {
        install_libxml2_hooks();
    } else {
        xmlMemSetup(free, malloc, realloc, strdup);
        xmlInitParser(); /* or the next cleanup does nothing */
    }
}

static void ignore_error(void *data, const char *format, ...)
{
    (void)data, (void)format;
}

static int give_input(void *data, char *buffer, int room)
{
    struct text *rest = &((struct pass *)data)->rest;
    size_t size = rest->length < (size_t)room ? rest->length : (size_t)room;

    memcpy(buffer, rest->bytes, size);
    *rest = (struct text){rest->bytes + size, rest->length - size};
    return (int)size;
}

static void absorb_node(void *data, xmlTextReader *reader)
{
    const struct pass *pass = data;

    absorb_string(pass->digest, (const char *)xmlTextReaderConstLocalName(reader));
    absorb_string(pass->digest, (const char *)xmlTextReaderConstValue(reader));
}

static bool read_on_malloc(struct pass *pass)
{
    xmlTextReader *reader =
        xmlReaderForIO(give_input, nullptr, pass, nullptr, nullptr, XML_PARSE_NONET);
    int status;

    while ((status = xmlTextReaderRead(reader)) == 1)
        absorb_node(pass, reader);
    xmlFreeTextReader(reader);
    return status == 0;
}

bool libxml2_job(gsv_arena *arena, struct work work, uint64_t *digest)
{
    bool finished = true;

    choose_allocator(arena != nullptr);
    /* No parser option keeps it from printing that it ran out of memory. */
    xmlSetGenericErrorFunc(nullptr, ignore_error);
    for (size_t round = 0; round < work.rounds && finished; round++) {
        struct pass pass = {.rest = work.text};

        pass.digest = digest;
        finished = arena ? read_with_libxml2(arena, give_input, absorb_node, &pass)
                         : read_on_malloc(&pass);
    }
    return finished;
}
