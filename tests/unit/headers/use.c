/* Uses every inline function and macro as programs do, so that the optimiser sees the arguments.
 * It is compiled as C and as C++, and never run. */
#include <gsvheap/gsvheap.h>

struct point {
    double x, y;
};

void keep(const void *object);
size_t fill(void *bytes, size_t size);
void use_arena(gsv_arena *arena, size_t size);
void use_shared(gsv_shared *shared, size_t size);
void use_room(gsv_arena *arena, size_t size);
void use_text(gsv_arena *arena, const char *string);

void use_arena(gsv_arena *arena, size_t size)
{
    char word[8] = "word", letters[3] = {'a', 'b', 'c'};

    keep(gsv_alloc(arena, size));
    keep(gsv_alloc_aligned(arena, 0, 64));
    keep(gsv_alloc_array(arena, SIZE_MAX, 8, 8));
    keep(GSV_NEW(arena, struct point));
    keep(GSV_NEW_ARRAY(arena, const int[3], size));
    keep(gsv_alloc_zero(arena, size, 8));
    keep(gsv_alloc_zero(arena, 0, 8));
    keep(gsv_alloc_zero(arena, SIZE_MAX, 8));
    keep(gsv_alloc_copy(arena, letters, sizeof letters));
    keep(gsv_alloc_copy(arena, letters, 0));
    keep(gsv_strdup(arena, ""));
    keep(gsv_strndup(arena, word, 100));
    keep(gsv_strndup(arena, "word", SIZE_MAX));
    keep(gsv_strndup(arena, letters, sizeof letters));
    keep(gsv_wcsdup(arena, L"word"));
}

void use_shared(gsv_shared *shared, size_t size)
{
    char word[8];

    fill(word, sizeof word);
    keep(gsv_shared_alloc(shared, size));
    keep(gsv_shared_alloc_aligned(shared, 0, 64));
    keep(gsv_shared_alloc_array(shared, SIZE_MAX, 8, 8));
    keep(GSV_SHARED_NEW(shared, struct point));
    keep(GSV_SHARED_NEW_ARRAY(shared, char *, size));
    keep(gsv_shared_alloc_zero(shared, size, SIZE_MAX));
    keep(gsv_shared_alloc_copy(shared, word, size));
    keep(gsv_shared_strdup(shared, word));
    keep(gsv_shared_strndup(shared, word, 100));
    keep(gsv_shared_strndup(shared, word, size));
    keep(gsv_shared_wcsdup(shared, L""));
}

void use_room(gsv_arena *arena, size_t size)
{
    GSV_SCOPE(arena);
    gsv_mark mark = gsv_arena_mark(arena);
    gsv_space space = gsv_reserve(arena, GSV_BLOCK_SIZE);
    void *object = gsv_commit(arena, space, fill(space.data, space.size));
    gsv_pool_options options;

    object = gsv_resize(arena, object, size, 2 * size);
    if (gsv_arena_recycles(arena))
        gsv_free(arena, object, 2 * size);
    gsv_arena_rewind(arena, mark);
    gsv_arena_unmark(arena, mark);
    {
        /* clang-format off */
        GSV_SCOPE(arena); GSV_SCOPE(arena);
        /* clang-format on */
        options.keep = GSV_KEEP_NOTHING;
        options.idle_ms = GSV_KEEP_IDLE;
        keep(&options);
    }
}

void use_text(gsv_arena *arena, const char *string)
{
    gsv_text text = gsv_text_start(arena);

    gsv_text_append(&text, "ab", 2);
    gsv_text_append_string(&text, string);
    gsv_text_append_string(&text, GSV_VERSION_STRING);
    gsv_text_printf(&text, "%d", GSV_VERSION_NUMBER);
    keep(gsv_text_finish(&text));
}
