/* Each thread serves requests from an arena of its own. */
#include "batch.h"

#include <stdlib.h>

enum { OBJECTS = 200, REQUESTS_PER_ARENA = 100 };

static void work(struct worker *worker)
{
    const struct run *run = worker->run;
    size_t count = sizes_fit(&run->sizes, MIB, OBJECTS);
    struct batch *batch = batch_new(count);
    gsv_arena arena;

    arena_open(run, &arena);
    while (next_cycle(worker)) {
        batch_fill(worker, batch, &arena, count);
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
    .work = work,
};
