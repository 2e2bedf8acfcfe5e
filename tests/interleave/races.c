/* Follows C11: relaxed accesses order nothing without fences, an update continues a release
 * sequence, and any other write ends it. Stores take effect in the order in which they run, and no
 * load sees a later one; so loads pass earlier stores and loads, but no store passes a load. */
#include "races.h"

#include <string.h>

#define MAX_RECORDS 65536

struct clock {
    uint16_t of[THREADS];    /* what happens before */
    uint16_t shown[THREADS]; /* that, and what a full fence has made visible */
};

/* One of the values that an atomic has had. */
struct version {
    struct version *older;
    uint64_t value;
    struct clock released;     /* what acquiring it makes known */
    uint16_t seen_at[THREADS]; /* when each thread first wrote or read it; or 0 */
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
    struct version *newest[WORD]; /* of the atomic at each offset */
} cells[MAX_CELLS];

static struct thread {
    struct clock known;
    struct clock fenced;  /* known at the last release fence */
    struct clock pending; /* will be known at the next acquire fence */
} threads[THREADS];

static struct record records[MAX_RECORDS];
static struct version versions[4 * MAX_STEPS];
static size_t cell_count, record_count, version_count;

/* What threads knew at their fences. */
static struct fences {
    struct clock full, signal, all;
} fences;

void races_start(void)
{
    memset(cells, 0, cell_count * sizeof *cells);
    memset(threads, 0, sizeof threads);
    fences = (struct fences){};
    cell_count = record_count = version_count = 0;
    for (unsigned i = 0; i < THREADS; i++)
        threads[i].known.of[i] = threads[i].known.shown[i] = 1;
}

static void show(struct clock *into, const struct clock *from)
{
    for (unsigned i = 0; i < THREADS; i++)
        if (into->shown[i] < from->shown[i])
            into->shown[i] = from->shown[i];
}

static void join(struct clock *into, const struct clock *from)
{
    show(into, from);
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
    struct record *own = nullptr;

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
        *own = (struct record){cell->records, nullptr, access->kind, thread, bytes, 0};
        cell->records = own;
    }
    own->code = access->code;
    own->time = known->of[thread];
}

static void tick(struct thread *thread)
{
    thread->known.shown[thread - threads] = ++thread->known.of[thread - threads];
}

static void meet(struct thread *thread, const struct clock *learns, struct clock *tells)
{
    show(&thread->known, learns);
    show(tells, &thread->known);
    tick(thread);
}

static struct version *add_version(struct version **newest, uint64_t value)
{
    REQUIRE(version_count < COUNT_OF(versions));
    versions[version_count] = (struct version){.older = *newest, .value = value};
    return *newest = &versions[version_count++];
}

static bool may_be_missed(const struct version *version, const struct thread *thread)
{
    for (unsigned i = 0; i < THREADS; i++)
        if (version->seen_at[i] && version->seen_at[i] <= thread->known.shown[i])
            return false;
    return version->older != nullptr;
}

uint64_t races_access(const struct access *access, bool (*go_stale)(void))
{
    unsigned number = thread_number();
    struct thread *thread = &threads[number];
    struct cell *cell = &cells[access->cell];
    struct version **newest = &cell->newest[access->offset];

    if (access->cell >= cell_count)
        cell_count = access->cell + 1;
    if (!is_atomic(access->kind)) {
        check_and_record(cell, access, number);
        if (access->kind == WRITE)
            memset(newest, 0, access->size * sizeof(struct version *));
        return 0;
    }

    struct version *seen = *newest ? *newest : add_version(newest, access->before);
    if (access->order == __ATOMIC_SEQ_CST)
        meet(thread, &fences.full, &fences.full);
    while (access->kind == LOAD && may_be_missed(seen, thread) && go_stale())
        seen = seen->older;
    uint64_t value = seen == *newest ? access->before : seen->value;
    if (access->kind != STORE)
        join(acquires(access->order) ? &thread->known : &thread->pending, &seen->released);
    check_and_record(cell, access, number);
    if (writes(access->kind)) {
        seen = add_version(newest, access->after);
        if (access->kind == UPDATE)
            seen->released = seen->older->released;
        join(&seen->released, releases(access->order) ? &thread->known : &thread->fenced);
    }
    if (!seen->seen_at[number])
        seen->seen_at[number] = thread->known.of[number];
    if (access->order == __ATOMIC_SEQ_CST)
        meet(thread, &fences.full, &fences.full);
    else if (writes(access->kind))
        tick(thread);
    return value;
}

void races_fence(int order)
{
    struct thread *thread = &threads[thread_number()];

    if (order <= __ATOMIC_SEQ_CST && acquires(order))
        join(&thread->known, &thread->pending);
    if (order == SIGNAL_FENCE)
        meet(thread, &fences.all, &fences.signal);
    else if (order >= __ATOMIC_SEQ_CST)
        meet(thread, &fences.full, &fences.full);
    if (order == FENCE_ALL)
        meet(thread, &fences.signal, &fences.all);
    if (order <= __ATOMIC_SEQ_CST && releases(order)) {
        thread->fenced = thread->known;
        tick(thread);
    }
}
