/* Follows C11: relaxed accesses order nothing without fences, an update continues a release
 * sequence, and any other write ends it. Sequential consistency counts as acquire and release. */
#include "races.h"

#include <string.h>

#define MAX_RECORDS 65536

struct clock {
    uint16_t of[THREADS];
};

/* A thread's latest access of one kind to certain bytes of a word. */
struct record {
    struct record *next;
    const void *code;
    enum access_kind kind;
    unsigned thread, bytes;
    uint16_t time;
};

static struct cell {
    struct record *records;
    struct clock released[WORD]; /* what acquiring the atomic at each offset makes known */
} cells[MAX_CELLS];

static struct thread {
    struct clock known;
    struct clock fenced;  /* known at the last release fence */
    struct clock pending; /* will be known at the next acquire fence */
} threads[THREADS];

static struct record records[MAX_RECORDS];
static size_t cell_count, record_count;

void races_start(void)
{
    memset(cells, 0, cell_count * sizeof *cells);
    memset(threads, 0, sizeof threads);
    cell_count = record_count = 0;
    for (unsigned i = 0; i < THREADS; i++)
        threads[i].known.of[i] = 1;
}

static void join(struct clock *into, const struct clock *from)
{
    for (unsigned i = 0; i < THREADS; i++)
        if (into->of[i] < from->of[i])
            into->of[i] = from->of[i];
}

static bool acquires(int order)
{
    return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE;
}

static bool releases(int order)
{
    return order >= __ATOMIC_RELEASE;
}

static bool is_atomic(enum access_kind kind)
{
    return kind != READ && kind != WRITE;
}

static bool writes(enum access_kind kind)
{
    return kind == WRITE || kind == STORE || kind == UPDATE;
}

static void check_and_record(struct cell *cell, const struct access *access, unsigned thread)
{
    const struct clock *known = &threads[thread].known;
    unsigned bytes = ((1U << access->size) - 1) << access->offset;
    struct record *own = NULL;

    for (struct record *earlier = cell->records; earlier; earlier = earlier->next) {
        if (earlier->thread == thread && earlier->kind == access->kind && earlier->bytes == bytes)
            own = earlier;
        if ((earlier->bytes & bytes) && earlier->time > known->of[earlier->thread] &&
            (writes(earlier->kind) || writes(access->kind)) &&
            !(is_atomic(earlier->kind) && is_atomic(access->kind))) {
            print_access(earlier->thread, earlier->kind, earlier->code);
            print_access(thread, access->kind, access->code);
            fail("data race: nothing orders these two accesses");
        }
    }
    if (!own) {
        REQUIRE(record_count < MAX_RECORDS);
        own = &records[record_count++];
        *own = (struct record){cell->records, NULL, access->kind, thread, bytes, 0};
        cell->records = own;
    }
    own->code = access->code;
    own->time = known->of[thread];
}

void races_access(const struct access *access)
{
    unsigned number = thread_number();
    struct thread *thread = &threads[number];
    struct cell *cell = &cells[access->cell];
    struct clock *released = &cell->released[access->offset];

    if (access->cell >= cell_count)
        cell_count = access->cell + 1;
    if (is_atomic(access->kind) && access->kind != STORE)
        join(acquires(access->order) ? &thread->known : &thread->pending, released);
    check_and_record(cell, access, number);
    if (access->kind == WRITE || access->kind == STORE)
        memset(released, 0, access->size * sizeof *released);
    if (access->kind == STORE || access->kind == UPDATE) {
        join(released, releases(access->order) ? &thread->known : &thread->fenced);
        thread->known.of[number]++;
    }
}

void races_fence(int order)
{
    struct thread *thread = &threads[thread_number()];

    if (acquires(order))
        join(&thread->known, &thread->pending);
    if (releases(order)) {
        thread->fenced = thread->known;
        thread->known.of[thread_number()]++;
    }
}
