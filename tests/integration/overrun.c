/* Writes the last byte of an object from the hooks, or the byte after it.
 * Usage: overrun malloc|grown|shrunk inside|past */
#include <gsvheap/gsvheap.h>
#include <gsvheap/hooks.h>

int main(int argc, char **argv)
{
    const size_t size = 48;
    gsv_arena arena;

    if (argc != 3 || gsv_arena_init(&arena, NULL) != 0)
        return 2;
    gsv_hook_bind(&arena);

    bool resized = strcmp(argv[1], "malloc") != 0;
    char *object = resized ? gsv_hook_malloc(strcmp(argv[1], "grown") == 0 ? 8 : 200) : NULL;

    gsv_hook_malloc(size);
    object = resized ? gsv_hook_realloc(object, size) : gsv_hook_malloc(size);
    gsv_hook_malloc(size);
    ((volatile char *)object)[strcmp(argv[2], "past") == 0 ? size : size - 1] = 1;
    gsv_arena_destroy(&arena);
    return 0;
}
