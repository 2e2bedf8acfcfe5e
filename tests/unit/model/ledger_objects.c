#include "ledger.h"

#include <gsvheap/hooks.h>

#define SECRET 0xa5
#define HOOK_HEADER (2 * sizeof(void *))

/* From the last, so that the loop may forget the one that it is at. */
#define EACH_OBJECT(object)                                                                        \
    for (object_record * (object) = ledger.objects + ledger.object_count;                          \
         (object) > ledger.objects && (object)--;)

static bool owns(const slot *it, const void *pointer)
{
    return (it->arena ? gsv_arena_owns(it->arena, pointer)
                      : gsv_shared_owns(it->shared, pointer)) &&
           (!it->is_lane || owns(it->above, pointer));
}

bool holds_a_secret(const void *data, size_t size)
{
    static const unsigned char secret[] = {SECRET, SECRET, SECRET, SECRET, SECRET, SECRET, SECRET};

    return size >= sizeof secret && memmem(data, size, secret, sizeof secret);
}

void ledger_check_fresh(const slot *it, const void *data, size_t size)
{
    /* What malloc gives a small start may hold anything, such as the fuzzer's input. */
    if (data && !watched() && !it->options.small_start)
        REQUIRE(!holds_a_secret(data, size));
}

/* Memory that the arena has given up cannot be read, and is checked when it is next handed out. */
static void check_wiped(const slot *it, const char *data, size_t size)
{
    if (it->options.secret && size && !watched() && owns(it, data) && owns(it, data + size - 1))
        REQUIRE(!holds_a_secret(data, size));
}

static void check_contents(const object_record *object)
{
    bool is_intact = all_bytes_are(object->now.data, object->now.size, object->fill);

    if (!is_intact)
        trace("   object %zu is damaged", object->serial);
    REQUIRE(is_intact);
}

void ledger_check_contents(const slot *it)
{
    EACH_OBJECT(object)
    if (!it || object->owner == it)
        check_contents(object);
}

static place extent_of(const object_record *object)
{
    size_t header = object->kind == HOOKED ? HOOK_HEADER : 0;

    return header ? (place){object->now.data - header, header + object->now.size} : object->now;
}

static void check_place(const object_record *object)
{
    place own = extent_of(object);

    trace("   object %zu: %zu at %p", object->serial, object->now.size, (void *)object->now.data);
    if (object->kind == HOOKED)
        REQUIRE(is_aligned(object->now.data, alignof(max_align_t)) &&
                gsv_hook_size(object->now.data) == object->now.size);
    else if (object->now.data)
        REQUIRE(is_aligned(own.data, object->owner->options.align));
    if (own.size == 0)
        return;

    REQUIRE(owns(object->owner, own.data) && owns(object->owner, own.data + own.size - 1));
    EACH_OBJECT(other)
    {
        place its = extent_of(other);
        bool overlaps = other != object && its.size && its.data < own.data + own.size &&
                        own.data < its.data + its.size;

        if (overlaps)
            trace("   it overlaps object %zu", other->serial);
        REQUIRE(!overlaps);
    }
}

unsigned char ledger_next_fill(const slot *it)
{
    return it->options.secret ? SECRET : (unsigned char)(1 + ledger.serial % 127);
}

object_record *ledger_allocated(slot *it, object_kind kind, void *data, size_t size, size_t align)
{
    if (!data && kind != TEXT) {
        ledger_refused();
        return nullptr;
    }
    REQUIRE(ledger.object_count < MOST_OBJECTS);
    object_record *object = &ledger.objects[ledger.object_count++];

    *object = (object_record){it, kind, .fill = ledger_next_fill(it), .now = {data, size}};
    object->serial = ++ledger.serial;
    if (data) {
        ledger_served();
        REQUIRE(is_aligned(data, align));
        check_place(object);
        memset(data, object->fill, size);
    }
    return object;
}

void ledger_resized(object_record *object, void *data, size_t size)
{
    place old = object->now;

    if (!data) {
        REQUIRE(size > old.size);
        ledger_refused();
        check_contents(object);
        return;
    }
    ledger_served();
    REQUIRE(size > old.size || data == old.data || old.size == 0);
    object->now = (place){data, size};
    check_place(object);
    REQUIRE(all_bytes_are(data, size < old.size ? size : old.size, object->fill));
    memset(data, object->fill, size);
    if (size >= old.size)
        return;

    check_wiped(object->owner, old.data + size, old.size - size);
    /* A rewind takes back what it gains, but does not restore what it loses. */
    for (place *then = object->at_mark; then < object->at_mark + MOST_MARKS; then++)
        if (then->data == data && then->size > size)
            then->size = size;
}

void ledger_text_grew(object_record *object, size_t length)
{
    ledger_served();
    REQUIRE(object->text.length == length);
    object->now = (place){object->text.data, length};
    check_place(object);
    check_contents(object);
}

void ledger_text_finished(object_record *object, char *string)
{
    size_t length = object->now.size;

    ledger_text_grew(object, length);
    REQUIRE(all_bytes_are(string, length, object->fill) && string[length] == '\0');
    object->kind = PLAIN;
    object->now = (place){string, length + 1};
    check_place(object);
    string[length] = (char)object->fill;
    /* It lasts as long as an object allocated at its start would. */
    for (size_t i = 0; i < object->owner->mark_count; i++)
        object->at_mark[i] = object->now;
}

void ledger_forget(object_record *object, bool is_freed)
{
    if (is_freed)
        check_wiped(object->owner, object->now.data, object->now.size);
    *object = ledger.objects[--ledger.object_count];
}

void ledger_marked(slot *it, gsv_mark mark)
{
    EACH_OBJECT(object)
    if (object->owner == it)
        object->at_mark[it->mark_count] = object->now;
    it->marks[it->mark_count++] = (mark_record){++ledger.serial, mark};
}

/* The size in a hooked object's header may be one that it grew to, if the room is still its own. */
static void believe_header(object_record *object)
{
    size_t size = gsv_hook_size(object->now.data);

    REQUIRE(size >= object->now.size);
    object->now.size = size;
    check_place(object);
    memset(object->now.data, object->fill, size);
}

void ledger_rewound(slot *it, size_t mark)
{
    EACH_OBJECT(object)
    {
        if (object->owner != it)
            continue;
        if (object->serial > it->marks[mark].serial) {
            ledger_forget(object, true);
        } else if (object->kind != TEXT) {
            if (object->now.data != object->at_mark[mark].data)
                check_wiped(it, object->now.data, object->now.size);
            object->now = object->at_mark[mark];
        }
    }
    ledger_check_contents(it);
    EACH_OBJECT(object)
    if (object->owner == it && object->kind == HOOKED)
        believe_header(object);
    it->mark_count = mark + 1;
}

void ledger_emptied(slot *it)
{
    EACH_OBJECT(object)
    if (object->owner == it)
        ledger_forget(object, true);
    it->mark_count = 0;
    it->failure = GSV_OK;
}

void ledger_closed(slot *it)
{
    EACH_OBJECT(object)
    {
        if (object->owner == it && it->is_lane) {
            if (object->kind == HOOKED && it->above->holders > 1)
                REQUIRE(gsv_hook_size(object->now.data) == object->now.size);
            object->owner = it->above;
            object->kind = object->kind == PLAIN ? PLAIN : INERT;
        } else if (object->owner == it) {
            ledger_forget(object, false);
        }
    }
    it->arena = nullptr;
    it->shared = nullptr;
}
