/* Formatted strings, and the string builder. */
#include "../arena/single.h"

#include <gsvheap/text.h>

#include <stdio.h>

/* Generous, because the finish gives back what is left. */
constexpr size_t FIRST_CAPACITY = 512;

/* Most strings are formatted once, here, and then copied. Longer ones are formatted again once
 * their length is known. */
typedef struct text_draft {
    const char *format;
    va_list arguments;
    size_t length;
    gsv_failure why;
    int error; /* errno at the start, for %m */
    char text[512];
} text_draft;

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

/* When the C library runs out of memory, it may say so only in errno, and write less than it
 * should. Returns the length, or sets `why`. */
static size_t format_into(text_draft *draft, char *target, size_t size, va_list arguments)
{
    errno = draft->error == ENOMEM && !strstr(draft->format, "%m") ? 0 : draft->error;
    int before = errno, length = vsnprintf(target, size, draft->format, arguments);

    if (errno == ENOMEM && (length < 0 || before != ENOMEM))
        draft->why = GSV_NO_MEMORY;
    else if (length < 0)
        draft->why = GSV_INVALID;
    errno = draft->error;
    return (size_t)length;
}

// NOLINTBEGIN(clang-analyzer-security.VAList): it does not follow a list into a draft

/* Returns false if the C library cannot format it. finish_draft must follow in either case. */
static bool start_draft(text_draft *draft, const char *format, va_list arguments)
{
    draft->format = format;
    draft->error = errno;
    draft->why = format ? GSV_OK : GSV_INVALID;
    va_copy(draft->arguments, arguments);
    draft->length = format ? format_into(draft, draft->text, sizeof draft->text, arguments) : 0;
    return draft->why == GSV_OK;
}

/* Writes the string and its terminator to `target`, unless that is NULL. Returns `target`, or NULL
 * if the draft has failed. */
static char *finish_draft(text_draft *draft, char *target, const gsv_owner *owner)
{
    if (target && draft->length < sizeof draft->text)
        memcpy(target, draft->text, draft->length + 1);
    else if (target &&
             format_into(draft, target, draft->length + 1, draft->arguments) != draft->length &&
             draft->why == GSV_OK)
        draft->why = GSV_INVALID; /* an argument changed in between */
    va_end(draft->arguments);
    if (owner->rules.mode & SECRET)
        explicit_bzero(draft->text, sizeof draft->text);
    return draft->why == GSV_OK ? target : nullptr;
}

/* These refuse only once the draft is wiped, since on_failure may not return. */

char *gsv_vprintf(gsv_arena *arena, const char *format, va_list arguments)
{
    gsv_single *single = single_of(arena);
    text_draft draft;
    char *room = start_draft(&draft, format, arguments)
                     ? gsv_single_try(single, draft.length + 1, 1, &draft.why)
                     : nullptr;

    draft.why = room ? GSV_OK : draft.why;
    if (finish_draft(&draft, room, &single->owner))
        return room;
    gsv_free(arena, room, draft.length + 1);
    return gsv_detail_refuse(arena, draft.why);
}

char *gsv_shared_vprintf(gsv_shared *shared, const char *format, va_list arguments)
{
    text_draft draft;
    char *room = start_draft(&draft, format, arguments)
                     ? gsv_shared_try(shared, draft.length + 1, 1, &draft.why)
                     : nullptr;

    draft.why = room ? GSV_OK : draft.why;
    return finish_draft(&draft, room, &shared->owner) ? room
                                                      : gsv_detail_shared_refuse(shared, draft.why);
}

/* Leaves no capacity, so that every later append comes to the library and fails. Until the finish,
 * that hides how large the buffer is; it stays until the arena frees it. */
bool gsv_detail_text_fail(gsv_text *text, gsv_failure why)
{
    fail_with(why);
    text->error = text->error ? text->error : errno;
    text->capacity = text->length;
    gsv_detail_refuse(text->arena, why);
    return false;
}

/* Resizes the text by moving the free pointer, if it is the newest object and older than no mark.
 */
static ALWAYS_INLINE bool extend(gsv_text *text, size_t capacity)
{
    gsv_detail_arena *head = gsv_detail_head(text->arena);
    bool extends =
        text->depth >= head->depth &&
        (text->data ? gsv_detail_resize_newest(text->arena, text->data, text->capacity, capacity)
                    : gsv_detail_cut(&head->range, capacity, 1, &text->data));

    if (extends)
        text->capacity = capacity;
    return extends;
}

static OUT_OF_LINE char *resize(gsv_text *text, size_t capacity, gsv_failure *why)
{
    gsv_single *arena = single_of(text->arena);
    gsv_object buffer = {text->data, text->capacity, 1, min_of(text->depth, arena->head.depth),
                         false};

    if (!text->data && buffer.depth == arena->head.depth)
        return gsv_single_try(arena, capacity, 1, why);
    return gsv_single_resize(arena, buffer, capacity, why);
}

/* Makes room for `more` bytes and a terminator. A large buffer grows without being copied, or gets
 * headroom when it is, so smaller steps do for it. */
static ALWAYS_INLINE gsv_failure grow(gsv_text *text, size_t more)
{
    if (more < text->capacity - text->length)
        return GSV_OK;
    if (more > MAX_REQUEST)
        return GSV_TOO_LARGE;

    size_t least = text->length + more + 1;
    size_t step = text->capacity < LARGE ? text->capacity : text->capacity / 16;
    size_t capacity = max_of(least, max_of(FIRST_CAPACITY, text->capacity + step));
    gsv_failure why;

    if (likely(extend(text, capacity)))
        return GSV_OK;
    char *data = resize(text, capacity, &why);

    /* Near a limit, the step may be refused where the text itself fits. */
    if (!data && least < capacity)
        data = resize(text, capacity = least, &why);
    if (!data)
        return why;
    text->data = data;
    text->capacity = capacity;
    return GSV_OK;
}

static bool has_failed(const gsv_text *text)
{
    if (text->error)
        errno = text->error;
    return text->error != 0;
}

static ALWAYS_INLINE gsv_failure append(gsv_text *text, const void *bytes, size_t size)
{
    /* Growing frees the old buffer, and the bytes may be in it. */
    size_t offset = (uintptr_t)bytes - (uintptr_t)text->data;
    bool is_own = offset < text->length;
    gsv_failure why = grow(text, size);

    if (why == GSV_OK && size) {
        memcpy(text->data + text->length, is_own ? text->data + offset : bytes, size);
        text->length += size;
    }
    return why;
}

bool gsv_detail_text_append(gsv_text *text, const void *bytes, size_t size)
{
    if (has_failed(text))
        return false;
    gsv_failure why = append(text, bytes, size);

    return why == GSV_OK || gsv_detail_text_fail(text, why);
}

/* Room for a long string. The arguments may be in the text, so that cannot move before they have
 * been read for the last time. If it would, the string is formatted in a scratch block instead. */
static char *room_for_draft(gsv_text *text, text_draft *draft, gsv_entry **scratch)
{
    gsv_single *arena = single_of(text->arena);
    gsv_object object = {.size = draft->length + 1, .align = 1, .depth = arena->head.depth};

    if (object.size <= text->capacity - text->length || !text->length ||
        extend(text, text->length + object.size)) {
        draft->why = grow(text, draft->length);
        return draft->why == GSV_OK ? text->data + text->length : nullptr;
    }
    if (!(*scratch = gsv_own_create(arena, &object, 0, &draft->why)))
        return nullptr;
    draft->why = GSV_OK;
    reveal(&arena->owner.rules, (*scratch)->object, object.size);
    return (*scratch)->object;
}

static void append_draft(gsv_text *text, text_draft *draft)
{
    gsv_entry *scratch = nullptr;
    char *room = nullptr;

    if (draft->why == GSV_OK && draft->length < sizeof draft->text)
        draft->why = append(text, draft->text, draft->length);
    else if (draft->why == GSV_OK)
        room = room_for_draft(text, draft, &scratch);
    room = finish_draft(draft, room, &single_of(text->arena)->owner);
    if (room && scratch)
        draft->why = append(text, room, draft->length);
    else if (room)
        text->length += draft->length;
    if (scratch)
        gsv_entry_drop(single_of(text->arena), scratch);
}

bool gsv_text_vprintf(gsv_text *text, const char *format, va_list arguments)
{
    text_draft draft;

    if (has_failed(text))
        return false;
    start_draft(&draft, format, arguments);
    append_draft(text, &draft);
    return draft.why == GSV_OK || gsv_detail_text_fail(text, draft.why);
}

// NOLINTEND(clang-analyzer-security.VAList)

char *gsv_text_finish(gsv_text *text)
{
    gsv_failure why;

    if (!gsv_text_append(text, "", 0))
        return nullptr;
    text->data[text->length] = '\0';
    if (!extend(text, text->length + 1))
        resize(text, text->length + 1, &why);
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
