/* Rounds in which all threads fill one arena, check it, and have one of them reset it. */
#include "batch.h"

#include <stdlib.h>

enum { OBJECTS_PER_ROUND = 100000, BYTES_PER_ROUND = 16 * MIB };
enum { SLACK_PER_THREAD = 256, SLACK_PER_ARENA = 32 * KIB };

/* Now and then a round is several times larger, so that the pool alone cannot serve it. */
enum { SPIKE = 4, SPIKE_EVERY = 15 };

/* The meetings order every access. */
static struct {
    atomic_size_t asked;
    size_t used_before;
    bool last;
} rounds;

static void audit_slack(const struct run *run)
{
    gsv_stats stats = gsv_shared_stats(run->common);
    size_t used = stats.used > rounds.used_before ? stats.used : rounds.used_before;

    REQUIRE(stats.slack <= used / 2 + SLACK_PER_ARENA + SLACK_PER_THREAD * run->settings.threads,
            "threads have reserved %zu bytes that they did not use, for %zu that they did",
            stats.slack, used);
    rounds.used_before = stats.used;
}

static void end_round(struct worker *worker)
{
    const struct run *run = worker->run;

    audit_shared(worker, run->common, atomic_exchange(&rounds.asked, 0));
    if (run->common) {
        audit_slack(run);
        REQUIRE(gsv_shared_reset(run->common) == 0, "a reset was refused with no lane attached");
    }
    rounds.last = run->stop;
    if (rounds.last)
        rounds.used_before = 0; /* for a soak's next run */
}

static void work(struct worker *worker)
{
    struct run *run = worker->run;
    size_t threads = run->settings.threads;
    size_t count = sizes_fit(&run->sizes, BYTES_PER_ROUND / threads, OBJECTS_PER_ROUND / threads);
    struct batch *batch = batch_new(count * SPIKE);
    size_t round = 0;

    do {
        begin_cycle(worker);
        batch_fill_shared(worker, batch, run->common,
                          ++round % SPIKE_EVERY ? count : count * SPIKE);
        meet(run); /* every overlap has now been written */
        rounds.asked += batch_retire(worker, batch);
        if (meet(run))
            end_round(worker);
        meet(run);
    } while (!rounds.last);
    free(batch);
}

const struct scenario shared_scenario = {
    .name = "shared",
    .summary = "all threads in one arena, through all three ways in",
    .runs_on_malloc = true,
    .has_common_arena = true,
    .work = work,
};

/* Every few objects need a block. */
static void make_stormy(struct run *run)
{
    run->settings.arena.growth = GSV_LINEAR;
    if (!run->settings.sizes)
        run->settings.sizes = "large";
}

const struct scenario storm_scenario = {
    .name = "storm",
    .summary = "the same with large objects and small blocks: races to install them",
    .runs_on_malloc = true,
    .has_common_arena = true,
    .adjust = make_stormy,
    .work = work,
};
