/* The objects that scenarios hold. This record is outside the simulated memory, so keeping it
 * orders nothing between threads. */
#include "machine.h"

#include <string.h>

/* Only this much of each end is written, which is enough to hit a header or a neighbour. */
#define EDGE ((size_t)16)

struct object {
    char *start;
    size_t size;
    unsigned char pattern;
};

static struct ledger {
    struct object objects[64];
    size_t count;
    unsigned char serial;
} live, saved;

void objects_save(void)
{
    saved = live;
}

void objects_restore(void)
{
    live = saved;
}

static size_t edge_size(const struct object *object)
{
    return object->size < EDGE ? object->size : EDGE;
}

static char *edge(const struct object *object, bool last)
{
    return last ? object->start + object->size - edge_size(object) : object->start;
}

void *object_add(void *object, size_t size)
{
    struct object added = {object, size, (unsigned char)(0x80 | live.serial++)};

    if (!object)
        fail("an allocation of %zu bytes failed", size);
    for (const struct object *other = live.objects; other < live.objects + live.count; other++)
        if (added.start < other->start + other->size && other->start < added.start + size)
            fail("a new object of %zu bytes overlaps one of %zu", size, other->size);
    for (int last = 0; last < 2; last++) {
        memory_access(edge(&added, last), edge_size(&added), WRITE, CALLER);
        memset(edge(&added, last), added.pattern, edge_size(&added));
    }
    REQUIRE(live.count < COUNT_OF(live.objects));
    live.objects[live.count++] = added;
    return object;
}

static void forget(struct object *object, const void *code)
{
    for (int last = 0; last < 2; last++) {
        memory_access(edge(object, last), edge_size(object), WRITE, code);
        if (!all_bytes_are(edge(object, last), edge_size(object), object->pattern))
            fail("an object of %zu bytes was overwritten", object->size);
    }
    *object = live.objects[--live.count];
}

void object_remove(void *object)
{
    size_t i = 0;

    while (i < live.count && live.objects[i].start != object)
        i++;
    REQUIRE(i < live.count);
    forget(&live.objects[i], CALLER);
}

void objects_remove_all(void)
{
    while (live.count)
        forget(live.objects, CALLER);
}

size_t objects_total_size(void)
{
    size_t total = 0;

    for (size_t i = 0; i < live.count; i++)
        total += live.objects[i].size;
    return total;
}
