#include "recipes.h"

#include <jansson.h>
#include <setjmp.h>

static thread_local jmp_buf *way_out;

void install_jansson_hooks(void)
{
    json_set_alloc_funcs(gsv_hook_malloc, gsv_hook_free);
}

/* The arena's on_failure. Nothing leaks, because all of a parse's memory is the arena's. */
void leave_jansson(gsv_failure why, void *context)
{
    (void)why, (void)context;
    if (way_out)
        longjmp(*way_out, 1);
}

json_t *parse_with_jansson(gsv_arena *arena, const char *text, size_t length, json_error_t *error)
{
    gsv_arena *previous = gsv_hook_bind(arena);
    json_t *volatile document = nullptr;
    jmp_buf out_of_memory;

    way_out = &out_of_memory;
    if (setjmp(out_of_memory) == 0)
        document = json_loadb(text, length, 0, error);
    way_out = nullptr;
    gsv_hook_bind(previous);
    return document;
}
