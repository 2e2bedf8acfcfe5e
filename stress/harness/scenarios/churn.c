/* Each worker keeps starting short threads, which make and destroy arenas of both kinds. They also
 * leave objects in an arena that outlives them, whose ranges the next thread inherits. */
#include "batch.h"

#include <stdlib.h>

enum { ARENAS_PER_THREAD = 32, THREADS_PER_LEGACY = 8 };

struct family {
    struct worker *worker; /* lent to one thread at a time */
    struct batch *scratch;
    gsv_shared *legacy;
    struct batch *inheritance;
};

static void *live_briefly(void *context)
{
    struct family *family = context;
    struct worker *worker = family->worker;
    const struct run *run = worker->run;
    gsv_arena arena;

    for (size_t i = 0; i < ARENAS_PER_THREAD; i += 2) {
        arena_open(run, &arena);
        batch_fill(worker, family->scratch, &arena, run->objects);
        audit_arena(worker, &arena, batch_retire(worker, family->scratch));
        arena_close(run, &arena);

        gsv_shared *shared = shared_open(run);
        batch_fill_shared(worker, family->scratch, shared, run->objects);
        audit_shared(worker, shared, batch_retire(worker, family->scratch));
        gsv_shared_unref(shared);
    }
    batch_fill_shared(worker, family->inheritance, family->legacy, run->objects);
    return nullptr;
}

static void work(struct worker *worker)
{
    size_t count = worker->run->objects;
    struct family family = {worker, batch_new(count), nullptr,
                            batch_new(count * THREADS_PER_LEGACY)};

    for (bool going = true; going;) {
        family.legacy = shared_open(worker->run);
        for (size_t i = 0; i < THREADS_PER_LEGACY && (going = next_cycle(worker)); i++) {
            pthread_t thread;
            succeed(pthread_create(&thread, nullptr, live_briefly, &family), "start a thread");
            pthread_join(thread, nullptr);
        }
        batch_retire(worker, family.inheritance);
        gsv_shared_unref(family.legacy);
    }
    free(family.scratch);
    free(family.inheritance);
}

const struct scenario churn_scenario = {
    .name = "churn",
    .summary = "arenas and threads created and destroyed constantly",
    .runs_on_malloc = true,
    .batch_objects = 32,
    .batch_bytes = 128 * KIB,
    .work = work,
};
