#include "batch.h"

#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <stdlib.h>

/* How many objects come through one way into a shared arena before the next is chosen. */
enum { SLICE = 512 };

enum call { CALL_MALLOC, CALL_ARENA, CALL_SHARED, CALL_DIRECT };

/* So that each call gets a loop of its own, as it would have in a program. */
#define SPECIALISED static inline __attribute__((always_inline))

struct batch *batch_new(size_t capacity)
{
    struct batch *batch = needed(malloc(batch_size(capacity)));

    batch->count = batch->bytes = 0;
    return batch;
}

SPECIALISED void *allocate(enum call call, void *arena, size_t size, size_t align)
{
    switch (call) {
    case CALL_ARENA:
        return gsv_alloc(arena, size);
    case CALL_SHARED:
        return gsv_shared_alloc(arena, size);
    case CALL_DIRECT:
        return gsv_shared_alloc_direct(arena, size);
    default:
        if (align <= _Alignof(max_align_t))
            return malloc(size);
        return aligned_alloc(align, (size + align - 1) & -align);
    }
}

SPECIALISED struct object mark(unsigned char *data, size_t size, size_t align, uint64_t random,
                               bool whole)
{
    unsigned char byte = (unsigned char)(random >> 40 | 0x80);

    REQUIRE(((uintptr_t)data & (align - 1)) == 0, "misaligned: %p is not a multiple of %zu",
            (void *)data, align);
    if (whole)
        memset(data, byte, size);
    else
        data[0] = data[size - 1] = byte;
    return (struct object){data, (uint32_t)size, byte, whole};
}

SPECIALISED void fill(struct worker *worker, struct batch *batch, enum call call, void *arena,
                      size_t count)
{
    /* Copies, which the compiler need not load again after each mark. */
    const struct sizes *sizes = &worker->run->sizes;
    size_t align = worker->run->settings.arena.align, untimed = worker->untimed, bytes = 0;
    struct object *first = batch->objects + batch->count, *next = first;
    uint64_t random = worker->random;
    bool whole = worker->thorough;

    while (count--) {
        size_t size = sizes_pick(sizes, random_next(&random));
        unsigned char *data;
        if (__builtin_expect(untimed-- != 0, 1)) {
            data = allocate(call, arena, size, align);
        } else {
            uint64_t start = now_ns();
            data = allocate(call, arena, size, align);
            tally_latency(&worker->tally, now_ns() - start);
            untimed = TIME_EVERY - 1;
        }
        if (__builtin_expect(data != nullptr, 1)) {
            /* Some mallocs align small objects less. */
            *next++ = mark(data, size, call == CALL_MALLOC ? 1 : align, random, whole);
            bytes += size;
        } else if (call == CALL_MALLOC) {
            needed(data);
        } else {
            audit_refusal(worker, call == CALL_ARENA ? gsv_arena_failure(arena)
                                                     : gsv_shared_failure(arena));
        }
    }
    batch->count += (size_t)(next - first);
    batch->bytes += bytes;
    worker->tally.allocations += (size_t)(next - first);
    worker->random = random;
    worker->untimed = untimed;
}

void batch_fill(struct worker *worker, struct batch *batch, gsv_arena *arena, size_t count)
{
    if (worker->run->on_malloc)
        fill(worker, batch, CALL_MALLOC, nullptr, count);
    else
        fill(worker, batch, CALL_ARENA, arena, count);
}

/* The direct way is for signal handlers, and rare in programs too. */
static enum way choose_way(struct worker *worker)
{
    if (worker->run->settings.way != WAY_ALL)
        return worker->run->settings.way;
    if (one_in(worker, 32))
        return WAY_DIRECT;
    return one_in(worker, 3) ? WAY_LANE : WAY_INLINE;
}

void batch_fill_shared(struct worker *worker, struct batch *batch, gsv_shared *shared, size_t count)
{
    for (size_t slice; count; count -= slice) {
        enum way way = choose_way(worker);
        slice = count < SLICE ? count : SLICE;
        if (worker->run->on_malloc) {
            batch_fill(worker, batch, nullptr, slice);
        } else if (way == WAY_INLINE) {
            fill(worker, batch, CALL_SHARED, shared, slice);
        } else if (way == WAY_DIRECT) {
            fill(worker, batch, CALL_DIRECT, shared, slice);
        } else {
            gsv_arena lane;
            gsv_arena_attach(&lane, shared);
            batch_fill(worker, batch, &lane, slice);
            gsv_arena_destroy(&lane);
        }
    }
}

static bool all_bytes_are(const void *data, size_t size, unsigned char byte)
{
    const unsigned char *bytes = data;

    return size == 0 || (bytes[0] == byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

[[noreturn]] static void report_damage(struct object object)
{
    size_t offset = 0;

    while (offset < object.size - 1 && object.data[offset] == object.mark)
        offset = object.whole ? offset + 1 : object.size - 1;
    violation("overlapped or overwritten: byte %zu of the %u at %p is 0x%02x, not 0x%02x", offset,
              object.size, (void *)object.data, object.data[offset], object.mark);
}

static inline void check(struct object object)
{
    if (object.data[0] != object.mark || object.data[object.size - 1] != object.mark ||
        (object.whole && !all_bytes_are(object.data, object.size, object.mark)))
        report_damage(object);
}

void batch_check(const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        check(batch->objects[i]);
}

/* An arena's is measured by its audit. */
static void measure_malloc_waste(struct worker *worker, const struct batch *batch)
{
    if (!worker->run->on_malloc || !worker->thorough)
        return;
    worker->tally.bytes_asked += batch->bytes;
    for (size_t i = 0; i < batch->count; i++) /* glibc's header is one word */
        worker->tally.bytes_taken += malloc_usable_size(batch->objects[i].data) + sizeof(size_t);
}

static struct object *pick(struct worker *worker, struct batch *batch)
{
    struct object *object = &batch->objects[random_below(&worker->random, batch->count)];

    check(*object);
    return object;
}

void batch_free(struct worker *worker, struct batch *batch, gsv_arena *arena, size_t count)
{
    measure_malloc_waste(worker, batch);
    for (; count && batch->count; count--) {
        struct object *object = pick(worker, batch);

        if (worker->run->on_malloc)
            free(object->data);
        else
            gsv_free(arena, object->data, object->size);
        batch->bytes -= object->size;
        *object = batch->objects[--batch->count];
    }
}

size_t batch_resize(struct worker *worker, struct batch *batch, gsv_arena *arena, size_t count)
{
    const struct run *run = worker->run;
    size_t most = batch->bytes;

    for (size_t i = 0; i < count && i < batch->count; i++) {
        struct object *object = pick(worker, batch);
        size_t size = sizes_pick(&run->sizes, random_next(&worker->random));
        unsigned char *data = run->on_malloc ? needed(realloc(object->data, size))
                                             : gsv_resize(arena, object->data, object->size, size);

        most = batch->bytes + size > most ? batch->bytes + size : most;
        if (!data) {
            audit_refusal(worker, gsv_arena_failure(arena));
            continue;
        }
        size_t kept = size < object->size ? size : object->size;
        REQUIRE(all_bytes_are(data, object->whole ? kept : 1, object->mark),
                "a resize from %u to %zu bytes lost the contents", object->size, size);
        batch->bytes += size - object->size;
        *object = mark(data, size, run->on_malloc ? 1 : run->settings.arena.align,
                       random_next(&worker->random), worker->thorough);
        worker->tally.allocations++;
    }
    return most;
}

static void leave_witness(struct worker *worker, struct object object)
{
    if (object.size >= sizeof worker->witness.number) {
        worker->witness = (struct witness){object.data, random_next(&worker->random)};
        memcpy(object.data, &worker->witness.number, sizeof worker->witness.number);
    }
}

size_t batch_retire(struct worker *worker, struct batch *batch)
{
    size_t bytes = batch->bytes;

    batch_check(batch);
    measure_malloc_waste(worker, batch);
    if (worker->run->on_malloc)
        for (size_t i = 0; i < batch->count; i++)
            free(batch->objects[i].data);
    else if (batch->count)
        leave_witness(worker, batch->objects[batch->count - 1]);
    batch->count = batch->bytes = 0;
    return bytes;
}

void arena_open(const struct run *run, gsv_arena *arena)
{
    REQUIRE(run->on_malloc || gsv_arena_init(arena, &run->settings.arena) == 0,
            "good options were refused");
}

void arena_reset(const struct run *run, gsv_arena *arena)
{
    if (!run->on_malloc)
        gsv_arena_reset(arena);
}

void arena_close(const struct run *run, gsv_arena *arena)
{
    if (!run->on_malloc)
        gsv_arena_destroy(arena);
}

gsv_shared *shared_open(const struct run *run)
{
    gsv_shared *shared = nullptr;

    while (!run->on_malloc && !(shared = gsv_shared_create(&run->settings.arena))) {
        REQUIRE(run->may_refuse && errno == ENOMEM, "a shared arena was refused without cause: %s",
                strerror(errno));
        sched_yield();
    }
    return shared;
}
