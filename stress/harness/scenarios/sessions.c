/* Each thread keeps one recycling arena for the whole run, and frees, resizes and replaces its
 * objects at random. Every other one is a lane of a common arena. */
#include "batch.h"

#include <stdlib.h>

enum { TURNOVER = 8 };

/* An arena may hold this many times the most that was ever alive in it, beyond its first blocks. */
enum { MOST_OVERHEAD = 4, FIRST_BLOCKS = 4 };

/* What a debugging tool may add to each object. */
enum { RED_ZONES = 32 };

static void adjust(struct run *run)
{
    run->settings.arena.recycle = true;
}

static void require_reuse(const struct run *run, const gsv_arena *arena, size_t most_alive)
{
    size_t block = run->settings.arena.min_size + GSV_BLOCK_SIZE + run->settings.arena.align;
    size_t held = gsv_arena_total_size(arena);

    REQUIRE(held <= MOST_OVERHEAD * most_alive + FIRST_BLOCKS * block,
            "freed memory was not used again: %zu bytes held, and at most %zu ever alive", held,
            most_alive);
}

static void work(struct worker *worker)
{
    const struct run *run = worker->run;
    size_t count = run->objects, most_alive = 0;
    struct batch *batch = batch_new(count);
    gsv_arena arena;

    if (run->common && worker->index % 2)
        gsv_arena_attach(&arena, run->common);
    else
        arena_open(run, &arena);
    while (next_cycle(worker)) {
        batch_fill(worker, batch, &arena, count - batch->count);
        size_t alive = batch_resize(worker, batch, &arena, count / TURNOVER / TURNOVER + 1) +
                       batch->count * (2 * run->settings.arena.align + RED_ZONES);

        most_alive = alive > most_alive ? alive : most_alive;
        if (!run->on_malloc)
            require_reuse(run, &arena, most_alive);
        audit_arena(worker, &arena, batch->bytes);
        batch_free(worker, batch, &arena, count / TURNOVER + 1);
    }
    batch_retire(worker, batch);
    arena_close(run, &arena);
    free(batch);
}

const struct scenario sessions_scenario = {
    .name = "sessions",
    .summary = "long-lived arenas and lanes that recycle: objects freed and resized at random",
    .runs_on_malloc = true,
    .has_common_arena = true,
    .batch_objects = 1024,
    .batch_bytes = MIB,
    .adjust = adjust,
    .work = work,
};
