#include "run.h"

#include "batch.h"

#include <err.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { THOROUGH_EVERY = 16, CLOCK_EVERY = 16, TICK_US = 10000, TICKS_PER_PROGRESS_LINE = 20 };

/* Scenarios take fewer objects when they are large, but some cannot go below this a thread. */
enum { LEAST_LIVE_OBJECTS = 20 };

const struct scenario *const scenarios[] = {
    &request_scenario, &shared_scenario,   &storm_scenario,    &fanout_scenario,
    &churn_scenario,   &sessions_scenario, &children_scenario, &limits_scenario,
#if HAVE_ROLLING
    &rolling_scenario,
#endif
    nullptr,
};

/* The counts and `stop` are relaxed, and pair with nothing: any ordering between the workers would
 * hide the library's races from ThreadSanitizer. */
static size_t cycles_of(const struct worker *worker)
{
    return atomic_load_explicit(&worker->cycles, memory_order_relaxed);
}

void begin_cycle(struct worker *worker)
{
    struct run *run = worker->run;
    size_t cycle = cycles_of(worker);

    /* Among hundreds of busy threads, the supervisor can wait seconds for a CPU. */
    if (cycle % CLOCK_EVERY == 1 && run_progress(run) >= 1)
        atomic_store_explicit(&run->stop, true, memory_order_relaxed);
    worker->thorough = run->settings.thorough || cycle % THOROUGH_EVERY == 0;
    atomic_store_explicit(&worker->cycles, cycle + 1, memory_order_relaxed);
}

bool next_cycle(struct worker *worker)
{
    if (cycles_of(worker) && atomic_load_explicit(&worker->run->stop, memory_order_relaxed))
        return false;
    begin_cycle(worker);
    return true;
}

bool meet(struct run *run)
{
    return pthread_barrier_wait(&run->barrier) != 0;
}

struct worker *another_worker(struct worker *worker)
{
    size_t threads = worker->run->settings.threads;
    size_t distance = 1 + random_below(&worker->random, threads - 1);

    return &worker->run->workers[(worker->index + distance) % threads];
}

static size_t default_threads(void)
{
    cpu_set_t cpus;

    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) < 2)
        return 2;
    return (size_t)CPU_COUNT(&cpus);
}

static void complete_settings(struct run *run)
{
    const struct scenario *scenario = run->result->scenario;
    struct settings *settings = &run->settings;

    if (!scenario->has_generations)
        settings->generations = 0;
    if (scenario->adjust)
        scenario->adjust(run);
    if (!settings->threads)
        settings->threads = default_threads();
    if (settings->seconds == 0 && !settings->generations)
        settings->seconds = 1;
    if (!settings->arena.align)
        settings->arena.align = _Alignof(max_align_t);
    sizes_draw(&run->sizes, settings->sizes ? settings->sizes : "mixed", settings->seed);
    run->sizes.footprint += settings->arena.align;
    run->objects = sizes_fit(&run->sizes, scenario->batch_bytes, scenario->batch_objects);
    run->may_refuse |= !run->on_malloc && (settings->arena.limit || settings->failure_rate > 0);
}

static void require_room(const struct run *run)
{
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t each = LEAST_LIVE_OBJECTS * run->sizes.footprint + run->settings.arena.min_size;

    if (run->settings.threads * each > memory / 2)
        errx(EXIT_CANNOT_RUN,
             "%zu threads with these --sizes, --align and --min-size could fill the machine's "
             "memory",
             run->settings.threads);
}

/* The default pool, unless the settings call for another. */
static gsv_pool *open_pool(struct run *run)
{
    gsv_pool_options options = run->settings.pool;

    if (run->settings.failure_rate > 0 && !options.keep)
        options.keep = GSV_KEEP_NOTHING; /* a warm pool would never ask the source */
    if (run->own_source || run->settings.failure_rate > 0) {
        run->source.seed = run->settings.seed;
        run->source.failure_rate = run->settings.failure_rate;
        run->source.limit = options.limit;
        options.source = source_hooks(&run->source);
    }
    if (!options.keep && !options.no_huge_pages && !options.source.acquire)
        return gsv_pool_default();
    return needed(gsv_pool_create(&options));
}

static void *work(void *context)
{
    struct worker *worker = context;

    meet(worker->run); /* or the first workers would starve the thread that starts the rest */
    worker->run->result->scenario->work(worker);
    worker->run->working--;
    return nullptr;
}

static void start_workers(struct run *run)
{
    for (size_t i = 0; i < run->settings.threads; i++) {
        struct worker *worker = &run->workers[i];
        *worker = (struct worker){.run = run, .index = i};
        ring_init(&worker->ring);
        worker->random = random_stream(run->settings.seed, i);
        worker->untimed = random_below(&worker->random, TIME_EVERY);
        run->start = now_seconds(); /* nobody reads it until the last has started */
        succeed(pthread_create(&worker->thread, nullptr, work, worker), "start a thread");
    }
}

static size_t work_done(const struct run *run)
{
    size_t cycles = 0;

    if (run->settings.generations)
        return atomic_load_explicit(&run->generations, memory_order_relaxed);
    for (size_t i = 0; i < run->settings.threads; i++)
        cycles += cycles_of(&run->workers[i]);
    return cycles;
}

double run_progress(const struct run *run)
{
    const struct settings *settings = &run->settings;
    double by_time = settings->seconds > 0 ? (now_seconds() - run->start) / settings->seconds : 0;
    double by_count =
        settings->generations ? (double)work_done(run) / (double)settings->generations : 0;

    return fmin(1, fmax(by_time, by_count));
}

/* Stops the workers when it is time, and returns how long they took to end. */
static double supervise(struct run *run, const char *label)
{
    bool on_terminal = isatty(STDERR_FILENO);
    double elapsed = 0, last_advance = 0;
    size_t done = 0;

    for (size_t tick = 0; run->working; tick++) {
        sleep_us(run->stop ? TICK_US / 10 : TICK_US);
        elapsed = now_seconds() - run->start;
        double progress = run_progress(run);
        if (progress >= 1 || interrupted())
            run->stop = true;

        size_t done_before = done;
        if ((done = work_done(run)) != done_before)
            last_advance = elapsed;
        REQUIRE(elapsed - last_advance < run->settings.patience, "hung: no progress for %g s",
                run->settings.patience);
        if (on_terminal && tick % TICKS_PER_PROGRESS_LINE == 0)
            fprintf(stderr, "\r%s%s on %s: %3.0f%%, %zu %s\033[K", label,
                    run->result->scenario->name, heap_name(run->result), 100 * progress, done,
                    run->settings.generations ? "generations" : "cycles");
    }
    return elapsed;
}

void run_scenario(const struct settings *settings, struct result *result, const char *label)
{
    const struct scenario *scenario = result->scenario;
    struct run run = {.settings = *settings, .result = result, .on_malloc = result->on_malloc};

    complete_settings(&run);
    require_room(&run);
    size_t threads = result->threads = run.settings.threads;
    run.working = threads;
    run.settings.arena.pool = open_pool(&run);
    run.workers = needed(aligned_alloc(_Alignof(struct worker), threads * sizeof *run.workers));
    succeed(pthread_barrier_init(&run.barrier, nullptr, (unsigned)threads), "make a barrier");

    run.common = scenario->has_common_arena ? shared_open(&run) : nullptr;
    if (scenario->start)
        scenario->start(&run);
    start_workers(&run);
    result->seconds += supervise(&run, label);
    for (size_t i = 0; i < threads; i++) {
        pthread_join(run.workers[i].thread, nullptr);
        tally_add(&result->tally, &run.workers[i].tally);
    }
    result->generations += run.generations;
    result->peak_resident = peak_resident_bytes();
    if (scenario->finish)
        scenario->finish(&run);
    gsv_shared_unref(run.common);
    result->injected_failures += run.source.failures;

    audit_all_returned(&run);
    gsv_pool_destroy(run.settings.arena.pool);
    pthread_barrier_destroy(&run.barrier);
    free(run.workers);
}
