/* Writes the last byte of an object from the hooks, or the byte after it; or writes to one before
 * it is freed, or after. Usage: overrun malloc|grown|shrunk|freed inside|past */
#include <gsvheap/gsvheap.h>
#include <gsvheap/hooks.h>

enum { SIZE = 48 };

static void write_around_free(bool past)
{
    char *object = gsv_hook_malloc(SIZE);

    gsv_hook_malloc(SIZE);
    *(volatile char *)object = 1;
    gsv_hook_free(object);
    if (past)
        *(volatile char *)object = 1;
}

static void write_at_end(const char *kind, bool past)
{
    bool resized = strcmp(kind, "malloc") != 0;
    char *object = resized ? gsv_hook_malloc(strcmp(kind, "grown") == 0 ? 8 : 200) : NULL;

    gsv_hook_malloc(SIZE);
    object = resized ? gsv_hook_realloc(object, SIZE) : gsv_hook_malloc(SIZE);
    gsv_hook_malloc(SIZE);
    ((volatile char *)object)[past ? SIZE : SIZE - 1] = 1;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;

    bool freed = strcmp(argv[1], "freed") == 0, past = strcmp(argv[2], "past") == 0;
    gsv_arena arena;

    if (gsv_arena_init(&arena, &(gsv_options){.recycle = freed}) != 0)
        return 2;
    gsv_hook_bind(&arena);
    if (freed)
        write_around_free(past);
    else
        write_at_end(argv[1], past);
    gsv_arena_destroy(&arena);
    return 0;
}
