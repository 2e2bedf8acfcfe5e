#include "arena.h"
#include "format.h"
#include "shared.h"

#include <gsvheap/text.h>

#include <stdio.h>

/* Generous, because the finish gives back what is left. */
#define FIRST_CAPACITY 256

/* Most strings are formatted once, here, and then copied. Longer ones are formatted again once
 * their length is known. */
typedef struct text_draft {
    const char *format;
    va_list arguments;
    size_t length;
    char text[512];
} text_draft;

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

/* Returns false if the C library cannot format it. Otherwise finish_draft must follow. */
static bool start_draft(text_draft *draft, const char *format, va_list arguments)
{
    if (!format)
        return false;
    va_copy(draft->arguments, arguments);
    int length = gsv_format_plainly(draft->text, sizeof draft->text, format, draft->arguments);
    va_end(draft->arguments);

    va_copy(draft->arguments, arguments);
    if (length < 0)
        length = vsnprintf(draft->text, sizeof draft->text, format, arguments);
    if (length < 0) {
        va_end(draft->arguments);
        explicit_bzero(draft->text, sizeof draft->text);
        return false;
    }
    draft->format = format;
    draft->length = (size_t)length;
    return true;
}

/* Writes the string and its terminator to `target`, unless that is NULL. */
static char *finish_draft(text_draft *draft, char *target, const gsv_rules *rules)
{
    if (target && draft->length < sizeof draft->text)
        memcpy(target, draft->text, draft->length + 1);
    else if (target)
        (void)vsnprintf(target, draft->length + 1, draft->format, draft->arguments);
    va_end(draft->arguments);
    if (rules->secret)
        explicit_bzero(draft->text, sizeof draft->text);
    return target;
}

char *gsv_vprintf(gsv_arena *arena, const char *format, va_list arguments)
{
    text_draft draft;

    if (!start_draft(&draft, format, arguments))
        return gsv_detail_refuse(arena, GSV_INVALID);
    return finish_draft(&draft, gsv_alloc(arena, draft.length + 1), &arena->rules);
}

char *gsv_shared_vprintf(gsv_shared *shared, const char *format, va_list arguments)
{
    text_draft draft;

    if (!start_draft(&draft, format, arguments))
        return gsv_detail_shared_refuse(shared, GSV_INVALID);
    return finish_draft(&draft, gsv_shared_alloc(shared, draft.length + 1), &shared->rules);
}

/* Leaves no capacity, so that every later append comes to gsv_detail_text_grow and fails. */
bool gsv_detail_text_fail(gsv_text *text, gsv_failure why)
{
    gsv_detail_refuse(text->arena, why);
    text->error = text->error ? text->error : errno;
    text->capacity = text->length;
    return false;
}

bool gsv_detail_text_grow(gsv_text *text, size_t more)
{
    if (text->error) {
        errno = text->error;
        return false;
    }
    if (more > MAX_REQUEST)
        return gsv_detail_text_fail(text, GSV_TOO_LARGE);

    size_t least = text->length + more + 1;
    size_t capacity = max_size(least, max_size(FIRST_CAPACITY, 2 * text->capacity));
    gsv_failure why;
    char *data = try_resize(text->arena, text->data, text->capacity, capacity, 1, &why);

    /* Near a limit, doubling may be refused where the text itself fits. */
    if (!data && least < capacity) {
        capacity = least;
        data = try_resize(text->arena, text->data, text->capacity, capacity, 1, &why);
    }
    if (!data)
        return gsv_detail_text_fail(text, why);
    text->data = data;
    text->capacity = capacity;
    return true;
}

static bool make_room(gsv_text *text, size_t more)
{
    return more < text->capacity - text->length || gsv_detail_text_grow(text, more);
}

bool gsv_text_vprintf(gsv_text *text, const char *format, va_list arguments)
{
    text_draft draft;

    if (!start_draft(&draft, format, arguments))
        return gsv_detail_text_fail(text, GSV_INVALID);
    char *end = make_room(text, draft.length) ? text->data + text->length : NULL;
    if (!finish_draft(&draft, end, &text->arena->rules))
        return false;
    text->length += draft.length;
    return true;
}

char *gsv_text_finish(gsv_text *text)
{
    if (!make_room(text, 0))
        return NULL;
    text->data[text->length] = '\0';
    gsv_resize(text->arena, text->data, text->capacity, text->length + 1);
    text->capacity = text->length + 1;
    return text->data;
}

#define FORWARD_ARGUMENTS(type, function, target)                                                  \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    type result = function(target, format, arguments);                                             \
    va_end(arguments);                                                                             \
    return result

char *gsv_printf(gsv_arena *arena, const char *format, ...)
{
    FORWARD_ARGUMENTS(char *, gsv_vprintf, arena);
}

char *gsv_shared_printf(gsv_shared *shared, const char *format, ...)
{
    FORWARD_ARGUMENTS(char *, gsv_shared_vprintf, shared);
}

bool gsv_text_printf(gsv_text *text, const char *format, ...)
{
    FORWARD_ARGUMENTS(bool, gsv_text_vprintf, text);
}
