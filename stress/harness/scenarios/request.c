/* Each thread serves requests from an arena of its own. */
#include "batch.h"

#include <stdlib.h>

enum { REQUESTS_PER_ARENA = 100 };

static void work(struct worker *worker)
{
    const struct run *run = worker->run;
    struct batch *batch = batch_new(run->objects);
    gsv_arena arena;

    arena_open(run, &arena);
    while (next_cycle(worker)) {
        batch_fill(worker, batch, &arena, run->objects);
        audit_arena(worker, &arena, batch_retire(worker, batch));
        if (one_in(worker, REQUESTS_PER_ARENA)) {
            arena_close(run, &arena);
            arena_open(run, &arena);
        } else {
            arena_reset(run, &arena);
        }
    }
    arena_close(run, &arena);
    free(batch);
}

const struct scenario request_scenario = {
    .name = "request",
    .summary = "an arena for each thread: 200 objects, then a reset",
    .runs_on_malloc = true,
    .batch_objects = 200,
    .batch_bytes = MIB,
    .work = work,
};
