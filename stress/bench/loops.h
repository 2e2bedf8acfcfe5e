/* The workloads, written once. Each adapter includes this last, as C or C++, so that its
 * allocator's inline paths are compiled into the loops. Before that it defines:
 *
 *   arena                          the type of one arena
 *   way                            a pointer through which one thread allocates from it
 *   prepare()                      once in the process, before the clock starts
 *   create(arena *), reset(arena *), destroy(arena *)
 *   join(arena *, seat), leave(way)   around a thread's allocations in each cycle. No two ways in
 *                                     use at once have the same seat
 *   allocate(way, size)
 */
#ifndef LOOPS_H
#define LOOPS_H

#include "operations.h"

enum { BATCH = 16 };

static arena *arenas;
static void **objects; /* those that grow in turn */

/* Leaves without ending the objects' lives. */
INLINE void step_away(way from)
{
    if (!FREES_ON_LEAVING)
        leave(from);
}

static void begin_empty(void)
{
    size_t size = job.lists * sizeof *objects;

    prepare_strings();
    prepare();
    arenas = (arena *)map_pages(job.arenas * sizeof(arena));
    objects = (void **)memset(map_pages(size), 0, size);
}

static void allocate_once(void)
{
    way from = join(arenas, 0);
    do_alloc(from, job.sizes[0]);
    leave(from);
}

static void begin(void)
{
    begin_empty();
    for (size_t i = 0; i < job.arenas; i++)
        create(&arenas[i]);
    if (job.departed) {
        come_and_go(allocate_once);
        reset(arenas);
    }
}

/* `next` runs on from cycle to cycle, so that each cycle has other sizes than the last. */
INLINE void repeat(operation *step, way from, size_t *next, size_t count)
{
    for (size_t end = *next + count; *next != end; ++*next)
        step(from, job.sizes[*next % SIZE_COUNT]);
}

INLINE void visit(operation *step, arena *one, size_t seat, size_t *next, size_t count)
{
    way from = join(one, seat);
    repeat(step, from, next, count);
    leave(from);
}

INLINE size_t first_size(size_t thread)
{
    return thread * 997;
}

INLINE void reset_together(size_t thread)
{
    if (job.threads == 1) {
        reset(arenas);
        return;
    }
    wait_for_all();
    if (thread == 0)
        reset(arenas);
    wait_for_all();
}

/* All threads work in one arena, and then it is reset. */
INLINE void cycle(operation *step, size_t thread, size_t cycles)
{
    for (size_t next = first_size(thread); cycles; cycles--) {
        visit(step, arenas, thread, &next, job.count);
        reset_together(thread);
    }
}

/* The same in timed batches: one allocation alone is shorter than a reading of the clock. */
static void latency(size_t thread, size_t cycles)
{
    for (size_t next = first_size(thread); cycles; cycles--) {
        way from = join(arenas, thread);
        for (size_t done = 0; done < job.count; done += BATCH) {
            uint64_t start = nanoseconds();
            repeat(do_alloc, from, &next, BATCH);
            record_latency(thread, nanoseconds() - start);
        }
        leave(from);
        reset_together(thread);
    }
}

INLINE void live_once(size_t seat, size_t *next)
{
    arena own OWN_LINES;

    create(&own);
    visit(do_alloc, &own, seat, next, job.count);
    destroy(&own);
}

/* Each thread creates, fills and destroys arenas of its own. */
static void lifetime(size_t thread, size_t cycles)
{
    for (size_t next = first_size(thread); cycles; cycles--)
        live_once(thread, &next);
}

/* One thread allocates from each arena in turn, and then resets them all. */
static void many([[maybe_unused]] size_t thread, size_t cycles)
{
    static way ways[MOST_SEATS];
    const size_t count = job.arenas;

    for (size_t next = 0; cycles; cycles--) {
        for (size_t i = 0; i < count; i++)
            ways[i] = join(&arenas[i], i);
        for (size_t turn = 0; turn < job.count; turn++)
            for (size_t i = 0; i < count; i++)
                repeat(do_alloc, ways[i], &next, 1);
        for (size_t i = 0; i < count; i++) {
            leave(ways[i]);
            reset(&arenas[i]);
        }
    }
}

#include "footprints.h"
#include "requests.h"

static bool intact(const unsigned char *object, size_t size, size_t value)
{
    for (size_t byte = sizeof(uint64_t); byte < size; byte++)
        if (object[byte] != (unsigned char)value)
            return false;
    return (uintptr_t)object % ALIGNMENT == 0 && *(const uint64_t *)(const void *)object == size;
}

/* Not a measurement: fails unless objects are aligned and keep their contents, across resets. */
static void verify(size_t thread, [[maybe_unused]] size_t cycles)
{
    void **own = (void **)map_pages(job.count * sizeof *own);

    for (int round = 0; round < 3; round++) {
        way from = join(arenas, thread);
        for (size_t i = 0; i < job.count; i++) {
            size_t size = job.sizes[i % SIZE_COUNT];
            own[i] = written(memset(allocate(from, size), (int)(i + thread), size), size);
            keep(from, own[i]);
        }
        wait_for_all();
        for (size_t i = 0; i < job.count; i++)
            if (!intact((unsigned char *)own[i], job.sizes[i % SIZE_COUNT], i + thread))
                fail("object %zu is misaligned or was overwritten", i);
        leave(from);
        reset_together(thread);
    }
}

#ifdef RESETS_UNDER_TRAFFIC
/* Threads come and go, and each resets the arena now and then without waiting for the others. */
INLINE void sections(bool timed, size_t thread, size_t cycles)
{
    for (size_t next = first_size(thread); cycles; cycles--) {
        for (size_t done = 0; done < job.count; done++) {
            uint64_t start = timed ? nanoseconds() : 0;
            visit(do_alloc, arenas, thread, &next, BATCH);
            if (timed)
                record_latency(thread, nanoseconds() - start);
        }
        reset(arenas);
    }
}

static void untimed_sections(size_t thread, size_t cycles)
{
    sections(false, thread, cycles);
}

static void timed_sections(size_t thread, size_t cycles)
{
    sections(true, thread, cycles);
}
#endif

#define DEFINE_CYCLE(name)                                                                         \
    static void cycle_##name(size_t thread, size_t cycles)                                         \
    {                                                                                              \
        cycle(do_##name, thread, cycles);                                                          \
    }
#define LIST_CYCLE(name) {#name, begin, cycle_##name, false},

EVERY_OPERATION(DEFINE_CYCLE)

/* NOLINTNEXTLINE(misc-definitions-in-headers): a program has one adapter */
const struct workload workloads[] = {
    {"latency", begin, latency, false},
    {"lifetime", begin_empty, lifetime, false},
    {"many", begin, many, false},
    {"long-tail", begin, long_tail, false},
    {"hand-over", begin_hand_over, hand_over, false},
    {"fresh", begin_empty, fresh, true},
    {"fresh-zero", begin_empty, fresh_zero, true},
    {"after-requests", begin_empty, after_requests, true},
    {"keep-alive", begin_empty, keep_alive, true},
    {"spike", begin, cycle_alloc, true},
    {"verify", begin, verify, true},
#ifdef CHILD
    {"fresh-children", begin_empty, fresh_children, true},
#endif
#ifdef RESIZE
    {"lists", begin, grow_lists, true},
#endif
#ifdef FREE
    {"churn", begin_churn, churn, false},
#endif
#ifdef RESETS_UNDER_TRAFFIC
    {"sections", begin, untimed_sections, false},
    {"section-latency", begin, timed_sections, false},
#endif
    EVERY_OPERATION(LIST_CYCLE){nullptr, nullptr, nullptr, false},
};

#endif
