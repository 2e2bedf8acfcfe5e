/* Each worker keeps starting short threads, which make and destroy arenas of both kinds. They also
 * leave objects in an arena that outlives them, whose ranges the next thread inherits. */
#include "batch.h"

#include <stdlib.h>

enum { OBJECTS = 32, ARENAS_PER_THREAD = 32, THREADS_PER_LEGACY = 8 };

struct family {
    struct worker *worker; /* lent to one thread at a time */
    size_t count;
    struct batch *scratch;
    gsv_shared *legacy;
    struct batch *inheritance;
};

static void use_arena(struct worker *worker, struct batch *batch, size_t count)
{
    gsv_arena arena;

    arena_open(worker->run, &arena);
    batch_fill(worker, batch, &arena, count);
    audit_arena(worker, &arena, batch_retire(worker, batch));
    arena_close(worker->run, &arena);
}

static void use_shared(struct worker *worker, struct batch *batch, size_t count)
{
    gsv_shared *shared = shared_open(worker->run);

    batch_fill_shared(worker, batch, shared, count);
    audit_shared(worker, shared, batch_retire(worker, batch));
    gsv_shared_unref(shared);
}

static void *live_briefly(void *context)
{
    struct family *family = context;

    for (size_t i = 0; i < ARENAS_PER_THREAD; i += 2) {
        use_arena(family->worker, family->scratch, family->count);
        use_shared(family->worker, family->scratch, family->count);
    }
    batch_fill_shared(family->worker, family->inheritance, family->legacy, family->count);
    return NULL;
}

static void work(struct worker *worker)
{
    size_t count = sizes_fit(&worker->run->sizes, 128 * KIB, OBJECTS);
    struct family family = {worker, count, batch_new(count), NULL,
                            batch_new(count * THREADS_PER_LEGACY)};

    for (bool going = true; going;) {
        family.legacy = shared_open(worker->run);
        for (size_t i = 0; i < THREADS_PER_LEGACY && (going = next_cycle(worker)); i++) {
            pthread_t thread;
            succeed(pthread_create(&thread, NULL, live_briefly, &family), "start a thread");
            pthread_join(thread, NULL);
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
    .work = work,
};
