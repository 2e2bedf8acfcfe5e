#include "recipes.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* PCRE2 passes its context last. */
static void *allocate(size_t size, void *arena)
{
    return gsv_hook_malloc_with(arena, size);
}

static void release(void *pointer, void *arena)
{
    gsv_hook_free_with(arena, pointer);
}

pcre2_general_context *arena_context_for_pcre2(gsv_arena *arena)
{
    return pcre2_general_context_create(allocate, release, arena);
}
