/* Calls that allocate, resize and free: plainly, through the hooks, and as text. */
#include "calls.h"

#include <gsvheap/hooks.h>

#include <errno.h>

#define LONGEST_STRING (300 * KIB)

static size_t choose_any_size(void)
{
    return one_in(64) ? SIZE_MAX - choose(256) : choose_size();
}

static const char *string_of(unsigned char fill, size_t length)
{
    static char string[LONGEST_STRING];

    string[length] = '\0';
    return memset(string, fill, length);
}

/* Often the newest, which is the only one that some calls treat specially. NULL if it has none. */
static object_record *choose_object(const slot *it, object_kind kind)
{
    object_record *found[MOST_OBJECTS], *newest = nullptr;
    size_t count = 0;

    for (object_record *next = ledger.objects; next < ledger.objects + ledger.object_count;
         next++) {
        if (next->owner == it && next->kind == kind) {
            found[count++] = next;
            newest = newest && newest->serial > next->serial ? newest : next;
        }
    }
    object_record *chosen = count && one_in(2) ? found[choose(256) % count] : newest;
    if (chosen)
        trace("   object %zu, of %zu", chosen->serial, chosen->now.size);
    return chosen;
}

static size_t choose_new_size(const object_record *object)
{
    size_t size = object->now.size;

    switch (choose(6)) {
    case 0:
    case 1:
        return size + choose(256);
    case 2:
        return size < 4 * MIB ? size + size / 256 * choose(256) : size;
    case 3:
        return size * choose(16) / 16;
    default:
        return choose_any_size();
    }
}

static void allocate(slot *it)
{
    size_t size = choose_any_size(), way = choose(4), held = stats_of(it).held;
    void *data;

    ledger_ask(it, size, 1);
    if (way == 3 && it->shared)
        data = gsv_shared_alloc_direct(it->shared, size);
    else if (way == 3 && size)
        data = gsv_hook_lua(it->arena, nullptr, choose(9), size);
    else
        data = way == 2 ? ON(it, resize, nullptr, 0, size) : ON(it, alloc, size);
    ledger_check_fresh(it, data, size);
    ledger_allocated(it, PLAIN, data, size, 1);
    if (it->options.max_size && size < 4 * KIB)
        REQUIRE(stats_of(it).held <= held + it->options.max_size);
}

static void allocate_aligned(slot *it)
{
    size_t size = choose_size();
    size_t align = one_in(16) ? choose(256) : (size_t)1 << choose(one_in(4) ? 18 : 9);

    ledger_ask(it, size, align);
    ledger_allocated(it, PLAIN, ON(it, alloc_aligned, size, align), size, align);
}

static void allocate_zero(slot *it)
{
    size_t count = choose(4), size = choose_size();

    ledger_ask(it, count * size, 1);
    void *data = ON(it, alloc_zero, count, size);
    REQUIRE(!data || all_bytes_are(data, count * size, 0));
    ledger_allocated(it, PLAIN, data, count * size, 1);
}

static void copy_or_format(slot *it)
{
    size_t length = choose_size() % LONGEST_STRING;
    const char *string = string_of(ledger_next_fill(it), length);

    ledger_ask(it, length + 1, 1);
    char *copy = one_in(3) ? ON(it, strdup, string) : ON(it, printf, "%s", string);
    REQUIRE(!copy || memcmp(copy, string, length + 1) == 0);
    ledger_allocated(it, PLAIN, copy, length + 1, 1);
}

static void resize(slot *it)
{
    object_record *object = choose_object(it, PLAIN);

    if (!object)
        return;
    size_t size = choose_new_size(object);
    place old = object->now;

    ledger_ask(it, size, 1);
    ledger_resized(object,
                   it->arena && size && one_in(4)
                       ? gsv_hook_lua(it->arena, old.data, old.size, size)
                       : ON(it, resize, old.data, old.size, size),
                   size);
}

static void free_object(slot *it)
{
    object_record *object = choose_object(it, PLAIN);

    if (!object)
        return;
    REQUIRE(all_bytes_are(object->now.data, object->now.size, object->fill));
    if (one_in(4))
        REQUIRE(!gsv_hook_lua(it->arena, object->now.data, object->now.size, 0));
    else
        gsv_free(it->arena, object->now.data, object->now.size);
    ledger_forget(object, true);
}

/* The newest object's memory is used again, so after a first round this takes no more. */
static void allocate_and_free(slot *it)
{
    size_t size = choose_size(), used = 0;

    for (size_t round = 0; round < 4; round++) {
        ledger_ask(it, size, 1);
        object_record *object = ledger_allocated(it, PLAIN, gsv_alloc(it->arena, size), size, 1);

        if (!object)
            return;
        gsv_free(it->arena, object->now.data, size);
        ledger_forget(object, true);
        REQUIRE(round < 2 || gsv_arena_used(it->arena) <= used + 2 * it->options.align);
        used = gsv_arena_used(it->arena);
    }
}

static void reserve_and_commit(slot *it)
{
    size_t size = choose_any_size();

    ledger_ask(it, size, 1);
    gsv_space space = gsv_reserve(it->arena, size);
    ledger_check_fresh(it, space.data, space.size);
    object_record *object = ledger_allocated(it, PLAIN, space.data, space.size, 1);
    if (!object)
        return;

    size_t used = space.size * choose(256) / 254;
    REQUIRE(space.size >= size);
    ledger_ask(it, used, used <= space.size);
    ledger_resized(object, gsv_commit(it->arena, space, used), used);
}

static void *context_of(const slot *it)
{
    return it->arena ? it->arena : gsv_hook_shared_context(it->shared);
}

/* A closed slot stands for the heap. */
static void bind(const slot *it)
{
    if (it->shared)
        gsv_hook_bind_shared(it->shared);
    else
        gsv_hook_bind(it->arena);
}

static void hook_allocate(slot *it)
{
    size_t way = choose(7),
           size = way == 6 ? choose_size() % LONGEST_STRING + 1 : choose_any_size();
    void *data, *context = context_of(it);

    /* A context takes the place of whatever is bound. */
    bind(way % 2 ? choose_slot() : it);
    ledger_ask(it, size, 1);
    if (way < 2) {
        data = way % 2 ? gsv_hook_malloc_with(context, size) : gsv_hook_malloc(size);
        ledger_check_fresh(it, data, size);
    } else if (way < 4) {
        data = way % 2 ? gsv_hook_calloc_with(context, 1, size) : gsv_hook_calloc(size, 1);
        REQUIRE(!data || all_bytes_are(data, size, 0));
    } else if (way < 6) {
        data = way % 2 ? gsv_hook_realloc_with(context, nullptr, size)
                       : gsv_hook_realloc(nullptr, size);
    } else {
        const char *string = string_of(ledger_next_fill(it), size - 1);

        data = gsv_hook_strdup(string);
        REQUIRE(!data || memcmp(data, string, size) == 0);
    }
    ledger_allocated(it, HOOKED, data, size, 1);
}

/* These two go by the object's owner, whatever is bound or passed. */

static void hook_reallocate(slot *it)
{
    object_record *object = choose_object(it, HOOKED);

    if (!object)
        return;
    size_t size = choose_new_size(object);

    bind(choose_slot());
    ledger_ask(it, size, 1);
    ledger_resized(object,
                   one_in(2) ? gsv_hook_realloc(object->now.data, size)
                             : gsv_hook_realloc_with(nullptr, object->now.data, size),
                   size);
}

static void hook_free(slot *it)
{
    object_record *object = choose_object(it, HOOKED);

    if (!object)
        return;
    REQUIRE(all_bytes_are(object->now.data, object->now.size, object->fill));
    REQUIRE(gsv_hook_size(object->now.data) == object->now.size);
    if (one_in(2))
        gsv_hook_free(object->now.data);
    else
        gsv_hook_free_with(nullptr, object->now.data);
    ledger_forget(object, it->arena && it->options.recycle);
}

static void start_text(slot *it)
{
    ledger_allocated(it, TEXT, nullptr, 0, 1)->text = gsv_text_start(it->arena);
}

static void append_text(slot *it)
{
    object_record *object = choose_object(it, TEXT);

    if (!object)
        return;
    gsv_text *text = &object->text;
    bool had_failed = text->error, is_own = text->length && text->length < MIB && one_in(4);
    size_t size =
        is_own ? text->length - choose(256) % text->length : choose_size() % LONGEST_STRING;
    const char *bytes = is_own ? text->data + text->length - size : string_of(object->fill, size);
    size_t length = text->length + size;
    bool formats = one_in(2);

    trace("   %s %zu%s", formats ? "formats" : "appends", size, is_own ? " of its own" : "");
    /* What is formatted may need a block of its own, beside the text's old and new places. */
    ledger_ask(it, formats ? length + size + GSV_BLOCK_SIZE : length, 1);
    if (formats ? gsv_text_printf(text, "%.*s", (int)size, bytes)
                : gsv_text_append(text, bytes, size)) {
        REQUIRE(!had_failed);
        ledger_text_grew(object, length);
    } else if (had_failed) {
        REQUIRE(errno == ENOMEM);
    } else {
        ledger_refused();
    }
}

static void finish_text(slot *it)
{
    object_record *object = choose_object(it, TEXT);

    if (!object)
        return;
    bool had_failed = object->text.error;

    ledger_ask(it, object->now.size + 1, 1);
    char *string = gsv_text_finish(&object->text);
    if (string) {
        REQUIRE(!had_failed);
        ledger_text_finished(object, string);
        return;
    }
    if (had_failed)
        REQUIRE(errno == ENOMEM);
    else
        ledger_refused();
    ledger_forget(object, false);
}

const operation object_operations[] = {
    OPERATION(allocate, 50),
    OPERATION(allocate_aligned, 14),
    OPERATION(allocate_zero, 6),
    OPERATION(copy_or_format, 6),
    OPERATION(resize, 40),
    ARENA_OPERATION(free_object, 40),
    ARENA_OPERATION(allocate_and_free, 4),
    ARENA_OPERATION(reserve_and_commit, 8),
    OPERATION(hook_allocate, 16),
    OPERATION(hook_reallocate, 20),
    OPERATION(hook_free, 10),
    ARENA_OPERATION(start_text, 8),
    ARENA_OPERATION(append_text, 24),
    ARENA_OPERATION(finish_text, 7),
    {},
};
