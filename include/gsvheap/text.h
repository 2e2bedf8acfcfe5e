/* Formatted strings, and a string builder. Each function overlaps and fails as its arena's plain
 * allocation does, and gives EINVAL for what vsnprintf will not format. Formatting is not
 * lock-free, because the C library may call malloc. */
#ifndef GSVHEAP_TEXT_H
#define GSVHEAP_TEXT_H

#include <gsvheap/fill.h>

#include <stdarg.h>

GSV_DETAIL_BEGIN

GSV_API char *gsv_printf(gsv_arena *arena, const char *format, ...) GSV_DETAIL_PRINTF(2, 3);
GSV_API char *gsv_vprintf(gsv_arena *arena, const char *format, va_list arguments)
    GSV_DETAIL_PRINTF(2, 0);
GSV_API char *gsv_shared_printf(gsv_shared *shared, const char *format, ...)
    GSV_DETAIL_PRINTF(2, 3);
GSV_API char *gsv_shared_vprintf(gsv_shared *shared, const char *format, va_list arguments)
    GSV_DETAIL_PRINTF(2, 0);

/* A string being built in an arena or a lane. Other allocations, and scopes, may come between
 * appends or around them: the text lasts as long as an object allocated at its start would. Once an
 * append has failed the later ones do too, so it is enough to check gsv_text_finish. */
typedef struct gsv_text {
    gsv_arena *arena;
    char *data;      /* may be read until the next append; not terminated before the finish */
    size_t length;   /* may be read */
    size_t capacity; /* exceeds `length`, or equals it if the next append must call the library */
    size_t depth;    /* of the arena's marks at the start */
    int error;       /* the errno of the first failure */
} gsv_text;

GSV_API bool gsv_detail_text_append(gsv_text *text, const void *bytes, size_t size);
GSV_API bool gsv_detail_text_fail(gsv_text *text, gsv_failure why);

/* An empty string. Takes no memory. */
GSV_INLINE gsv_text gsv_text_start(gsv_arena *arena)
{
    gsv_text text = {arena, NULL, 0, 0, gsv_detail_head(arena)->depth, 0};
    return text;
}

/* The appends return whether they succeeded. What they append may be part of the text itself. A
 * NULL string gives EINVAL. */
GSV_INLINE bool gsv_text_append(gsv_text *text, const void *bytes, size_t size)
{
    if (!GSV_DETAIL_LIKELY(size < text->capacity - text->length))
        return gsv_detail_text_append(text, bytes, size);
    char *end = text->data + text->length;
    text->length += size;
    gsv_detail_copy(end, bytes, size);
    return true;
}

GSV_INLINE bool gsv_text_append_string(gsv_text *text, const char *string)
{
    return string ? gsv_text_append(text, string, strlen(string))
                  : gsv_detail_text_fail(text, GSV_INVALID);
}

GSV_API bool gsv_text_printf(gsv_text *text, const char *format, ...) GSV_DETAIL_PRINTF(2, 3);
GSV_API bool gsv_text_vprintf(gsv_text *text, const char *format, va_list arguments)
    GSV_DETAIL_PRINTF(2, 0);

/* Terminates the string, gives back the unused capacity, and returns the string; or NULL, with
 * errno, if any append failed. `length` stays readable. Start again before appending more. */
GSV_API char *gsv_text_finish(gsv_text *text);

GSV_DETAIL_END

#endif
