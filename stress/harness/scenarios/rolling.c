/* Threads add to the current generation and read what others added, while they roll it over in
 * every way. A generation poisons itself as it is recycled, so a reader still inside it notices. */
#include "batch.h"

#include <gsvheap/rolling.h>

#include <errno.h>
#include <sched.h>

enum { VISITS_PER_GENERATION = 24, VISITS_READ = 3 };
enum { BACK_OFF_US = 2000, SAMPLE_EVERY = 32 };

struct visit {
    struct visit *earlier;
    struct batch *batch;
};

struct root {
    size_t number; /* differs between generations at one address; 0 once poisoned */
    atomic_size_t visitors;
    struct visit *_Atomic latest;
};

static gsv_rolling *rolling;
static size_t limit;
static size_t built;         /* builds never overlap */
static atomic_size_t living; /* relaxed; pairs with nothing, as it is read after the destroy */

static void adjust(struct run *run)
{
    struct settings *settings = &run->settings;

    if (!settings->threads)
        settings->threads = 64;
    if (settings->seconds == 0 && !settings->generations)
        settings->generations = 10000;
    run->may_refuse = true;
}

static void poison(void *data)
{
    struct root *root = data;

    root->number = 0;
    for (struct visit *visit = root->latest; visit; visit = visit->earlier) {
        batch_check(visit->batch);
        for (size_t i = 0; i < visit->batch->count; i++)
            memset(visit->batch->objects[i].data, POISON, visit->batch->objects[i].size);
    }
    atomic_fetch_sub_explicit(&living, 1, memory_order_relaxed);
}

static int build(gsv_shared *generation, void **result, void *context)
{
    struct root *root = GSV_SHARED_NEW(generation, struct root);

    (void)context;
    if (!root)
        return ENOMEM;
    *root = (struct root){.number = ++built};
    if (!gsv_shared_add_cleanup(generation, poison, root))
        return ENOMEM;
    atomic_fetch_add_explicit(&living, 1, memory_order_relaxed);
    *result = root;
    return 0;
}

/* The limit is what keeps memory flat: a grace period lasts 10 ms or more, and hundreds of
 * generations can retire in one. */
static void start(struct run *run)
{
    gsv_rolling_options options = {.arena = run->settings.arena, .build = build};

    limit =
        16 * MIB + 8 * (options.arena.min_size + options.arena.limit + setup_room(&options.arena));
    options.generation_limit = options.arena.limit;
    options.arena.limit = limit;
    options.arena.small_start = false;
    while (!(rolling = gsv_rolling_create_with(&options)))
        REQUIRE(errno == ENOMEM && run->settings.failure_rate > 0,
                "a rolling arena was refused without cause: %s", strerror(errno));
}

static void add_visit(struct worker *worker, gsv_shared *generation, struct root *root)
{
    size_t size = sizeof(struct visit) + batch_size(worker->run->objects);
    struct visit *visit = gsv_shared_alloc_aligned(generation, size, _Alignof(max_align_t));

    if (!visit) {
        audit_refusal(worker, gsv_shared_failure(generation));
        return;
    }
    visit->batch = (void *)(visit + 1);
    visit->batch->count = visit->batch->bytes = 0;
    batch_fill_shared(worker, visit->batch, generation, worker->run->objects);
    visit->earlier = root->latest;
    while (!atomic_compare_exchange_weak(&root->latest, &visit->earlier, visit))
        continue; /* another visit was added; none is ever removed */
}

static void read_visits(const struct root *root, size_t number)
{
    const struct visit *visit = root->latest;

    REQUIRE(number && root->number == number, "a generation was recycled with a reader inside");
    for (size_t i = 0; visit && i < VISITS_READ; i++, visit = visit->earlier)
        batch_check(visit->batch);
}

/* Called inside a section, which it leaves. Returns 0, or why the generation was not replaced. */
static int roll(struct worker *worker, gsv_shared *generation)
{
    enum { BY_RESET = 0, BY_STEPS = 1, CHOICES = 256 }; /* the rest do not block */
    size_t how = random_below(&worker->random, CHOICES);
    const struct root *root = gsv_rolling_root(generation);
    size_t number = root->number;
    gsv_shared *retired = nullptr;
    int error = how == BY_RESET ? 0 : gsv_rolling_swap(rolling, generation, &retired);

    gsv_rolling_leave(rolling);
    if (how == BY_RESET)
        return gsv_rolling_reset(rolling);
    if (how == BY_STEPS && retired) {
        REQUIRE(gsv_rolling_wait(rolling) == 0, "a wait outside any section was refused");
        read_visits(root, number);
        gsv_shared_unref(retired);
    } else {
        gsv_rolling_release(rolling, retired);
    }
    return error;
}

static void audit_roll(struct run *run, int error)
{
    gsv_rolling_statistics stats = gsv_rolling_stats(rolling);

    REQUIRE(!error || error == EALREADY || error == EBUSY || error == ENOMEM, "a roll failed: %s",
            strerror(error));
    REQUIRE(stats.held == stats.current + stats.retired && stats.held <= limit,
            "the generations' totals are wrong: held %zu, current %zu, retired %zu, limit %zu",
            stats.held, stats.current, stats.retired, limit);
    if (error)
        return;
    size_t generations = ++run->generations;
    if (generations == run->settings.generations)
        run->stop = true;
    if (generations % SAMPLE_EVERY == 0)
        trend_sample(&run->result->resident, run_progress(run));
}

static void work(struct worker *worker)
{
    while (next_cycle(worker)) {
        gsv_shared *generation = gsv_rolling_enter(rolling);
        struct root *root = gsv_rolling_root(generation);
        size_t number = root->number;
        bool full = root->visitors++ >= VISITS_PER_GENERATION;

        if (!full)
            add_visit(worker, generation, root);
        if (one_in(worker, 64))
            sched_yield(); /* a slow reader, whom the others overtake by many generations */
        read_visits(root, number);
        if (!full) {
            gsv_rolling_leave(rolling);
            continue;
        }
        int error = roll(worker, generation);
        audit_roll(worker->run, error);
        if (error == EBUSY || error == ENOMEM)
            sleep_us(BACK_OFF_US); /* lets the builder, or the slow readers, have a CPU */
    }
}

static void finish(struct run *run)
{
    REQUIRE(gsv_rolling_destroy(rolling) == 0, "a rolling arena could not be destroyed");
    REQUIRE(living == 0, "generations were not each recycled once");
    /* With objects of many sizes, the pool keeps free blocks of many sizes too. */
    size_t held = gsv_pool_stats(run->settings.arena.pool).peak;
    trend_require_flat(&run->result->resident, held > limit ? held : limit);
}

const struct scenario rolling_scenario = {
    .name = "rolling",
    .summary = "64 threads read and allocate through 10,000 generations",
    .has_generations = true,
    .batch_objects = 16,
    .batch_bytes = 16 * KIB,
    .adjust = adjust,
    .start = start,
    .work = work,
    .finish = finish,
};
