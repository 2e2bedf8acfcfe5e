/* A thread begins a job in a new shared arena and offers its tasks on a ring. Other threads take
 * them, read what it wrote and add their own. Whichever drops the last reference frees the lot. */
#include "batch.h"

#include <stdlib.h>

enum { TASKS = 4 };

struct job {
    gsv_shared *arena; /* with a reference for each task */
    struct batch *input;
    struct batch *outputs[TASKS];
    atomic_size_t begun, ended; /* tasks */
};

static struct batch *produce(struct worker *worker, gsv_shared *arena)
{
    struct batch *batch = batch_new(worker->run->objects);

    batch_fill_shared(worker, batch, arena, worker->run->objects);
    return batch;
}

static size_t consume(struct worker *worker, struct batch *batch)
{
    size_t bytes = batch_retire(worker, batch);

    free(batch);
    return bytes;
}

static void begin_job(struct worker *worker)
{
    struct job *job = needed(malloc(sizeof *job));
    gsv_shared *arena = job->arena = shared_open(worker->run);

    job->input = produce(worker, arena);
    atomic_init(&job->begun, 0);
    atomic_init(&job->ended, 0);
    for (size_t i = 0; i < TASKS; i++) {
        if (arena)
            gsv_shared_ref(arena);
        ring_push(&worker->ring, job);
    }
    gsv_shared_unref(arena);
}

static void end_job(struct worker *worker, struct job *job)
{
    size_t asked = consume(worker, job->input);

    for (size_t i = 0; i < TASKS; i++)
        asked += consume(worker, job->outputs[i]);
    audit_shared(worker, job->arena, asked);
    free(job);
}

static bool do_task(struct worker *worker, struct ring *ring)
{
    struct job *job = ring_pop(ring);

    if (!job)
        return false;
    size_t task = job->begun++;
    gsv_shared *arena = job->arena;
    batch_check(job->input);
    job->outputs[task] = produce(worker, arena);
    if (++job->ended == TASKS)
        end_job(worker, job);
    gsv_shared_unref(arena);
    return true;
}

static void work(struct worker *worker)
{
    struct ring *own = &worker->ring;

    /* A worker never waits: with nothing to offer or to take, it does a task of its own. */
    while (next_cycle(worker)) {
        if (ring_room(own) >= TASKS)
            begin_job(worker);
        else if (!do_task(worker, &another_worker(worker)->ring))
            do_task(worker, own);
    }
    while (do_task(worker, own))
        continue;
}

const struct scenario fanout_scenario = {
    .name = "fanout",
    .summary = "an arena for each job, handed between threads and freed by the last",
    .runs_on_malloc = true,
    .batch_objects = 200,
    .batch_bytes = 128 * KIB,
    .work = work,
};
