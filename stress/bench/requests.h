/* The part of loops.h that uses arenas as a server does. */
#ifndef REQUESTS_H
#define REQUESTS_H

/* A cycle is a series of requests of very different sizes, with a reset after each. */
static void long_tail(size_t thread, size_t cycles)
{
    for (size_t next = first_size(thread); cycles; cycles--)
        for (size_t i = 0; i < REQUEST_COUNT; i++) {
            visit(do_alloc, arenas, thread, &next, job.requests[i]);
            reset_together(thread);
        }
}

INLINE void start_requests(size_t first, size_t *next)
{
    for (size_t i = first; i < first + job.arenas / 2; i++) {
        create(&arenas[i]);

        way from = join(&arenas[i], i);
        repeat(do_alloc, from, next, job.count);
        step_away(from);
    }
}

INLINE void finish_requests(size_t first, size_t *next)
{
    for (size_t i = first; i < first + job.arenas / 2; i++) {
        visit(do_alloc, &arenas[i], job.arenas + i, next, job.count);
        if (FREES_ON_LEAVING)
            leave(join(&arenas[i], i));
        destroy(&arenas[i]);
    }
}

static void begin_hand_over(void)
{
    size_t next = 0;

    if (job.threads != 2 || job.arenas % 2 || 2 * job.arenas > MOST_SEATS)
        fail("this needs two threads, and an even number of arenas up to %d", MOST_SEATS / 2);
    begin_empty();
    start_requests(job.arenas / 2, &next);
}

/* One thread creates each request's arena and allocates; the other allocates and destroys it. They
 * work on a half of the arenas each, and swap at a barrier. */
static void hand_over(size_t thread, size_t cycles)
{
    const size_t half = job.arenas / 2;

    for (size_t next = first_size(thread), turn = 0; turn < 2 * cycles; turn++) {
        if (thread == 0)
            start_requests(turn % 2 * half, &next);
        else
            finish_requests(half - turn % 2 * half, &next);
        wait_for_all();
    }
}

#ifdef FREE
enum { LIVE_COUNT = 1024 };

/* A size is kept beside its pointer. Reading it from the object would cost a cache miss that only
 * the allocators which ask for sizes pay. */
static struct live {
    void *object;
    size_t size;
} live[LIVE_COUNT];

INLINE void place(way from, struct live *slot, size_t size)
{
    slot->object = written(allocate(from, size), size);
    slot->size = size;
}

static void begin_churn(void)
{
    begin();

    way from = join(arenas, 0);
    for (size_t i = 0; i < LIVE_COUNT; i++)
        place(from, &live[i], job.sizes[i]);
    step_away(from);
}

/* A long-lived arena: each step frees one of the live objects, at random, and allocates another. */
static void churn([[maybe_unused]] size_t thread, size_t cycles)
{
    way from = join(arenas, 0);
    static uint64_t seed;
    uint64_t random = seed;

    for (size_t next = 0, end = cycles * job.count; next < end; next++) {
        random = random * 6364136223846793005U + 1;

        struct live *slot = &live[(random >> 48) % LIVE_COUNT];
        FREE(from, slot->object, slot->size);
        place(from, slot, job.sizes[next % SIZE_COUNT]);
    }
    seed = random;
    step_away(from);
}
#endif

#endif
