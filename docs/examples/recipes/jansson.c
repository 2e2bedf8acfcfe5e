#include "recipes.h"

#include <jansson.h>
#include <setjmp.h>

static _Thread_local jmp_buf *way_out;

/* jansson's lexer ignores a failed allocation, and then loses a character or aborts. So a parse
 * that runs out jumps away instead. Nothing leaks, because all of its memory is the arena's. */
static void *allocate(size_t size)
{
    void *memory = gsv_hook_malloc(size);
    if (!memory && way_out)
        longjmp(*way_out, 1);
    return memory;
}

void install_jansson_hooks(void)
{
    json_set_alloc_funcs(allocate, gsv_hook_free);
}

json_t *parse_with_jansson(gsv_arena *arena, const char *text, size_t length, json_error_t *error)
{
    gsv_arena *previous = gsv_hook_bind(arena);
    json_t *volatile document = NULL;
    jmp_buf out_of_memory;

    way_out = &out_of_memory;
    if (setjmp(out_of_memory) == 0)
        document = json_loadb(text, length, 0, error);
    way_out = NULL;
    gsv_hook_bind(previous);
    return document;
}
