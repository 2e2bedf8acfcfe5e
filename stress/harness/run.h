/* A run: one scenario, on one allocator, worked by a crew of threads. */
#ifndef STRESS_RUN_H
#define STRESS_RUN_H

#include "isolate.h"
#include "measure.h"
#include "quantity.h"
#include "random.h"
#include "ring.h"
#include "settings.h"
#include "sizes.h"
#include "source.h"

#include <pthread.h>

struct run;

/* A prime, so that the timed allocations fall on every position in a cycle. */
enum { TIME_EVERY = 251 };

/* A number left in memory that is about to be freed. It can be read for as long as the mapping
 * exists, whatever the library's statistics say. */
struct witness {
    const void *address;
    uint64_t number;
};

struct worker {
    alignas(128) struct run *run; /* a cache line apart from the next worker */
    size_t index;
    pthread_t thread;
    uint64_t random;
    atomic_size_t cycles;
    bool thorough;  /* this cycle checks every byte, and the totals */
    size_t untimed; /* allocations left before the next timed one */
    struct witness witness;
    struct tally tally;
    struct ring ring; /* of the work that it offers to others */
};

struct scenario {
    const char *name;
    const char *summary;
    bool runs_on_malloc;
    bool has_generations;
    bool has_common_arena;
    size_t batch_objects, batch_bytes; /* the bounds of the run's `objects`, if it uses that */
    void (*adjust)(struct run *run);   /* changes the settings or the source; may be NULL */
    void (*start)(struct run *run);    /* before the workers start; may be NULL */
    void (*work)(struct worker *worker);
    void (*finish)(struct run *run); /* after they have ended; may be NULL */
};

extern const struct scenario request_scenario, shared_scenario, storm_scenario, fanout_scenario,
    churn_scenario, sessions_scenario, children_scenario, limits_scenario, rolling_scenario;
extern const struct scenario *const scenarios[]; /* ends with NULL */

/* Runs add to it. */
struct result {
    const struct scenario *scenario;
    bool on_malloc;
    size_t threads;
    double seconds;
    size_t generations;
    size_t injected_failures;
    size_t peak_resident;
    struct trend resident;
    struct tally tally;
};

static inline const char *heap_name(const struct result *result)
{
    return result->on_malloc ? "malloc" : "gsvheap";
}

struct run {
    struct settings settings; /* complete, by the time that the scenario starts */
    struct result *result;
    bool on_malloc;
    bool may_refuse; /* a limit or injected failures can make an allocation fail */
    bool own_source; /* the pool draws on `source` */
    struct source source;
    struct sizes sizes;
    size_t objects;     /* in a batch, going by their average size */
    gsv_shared *common; /* NULL on malloc, or if the scenario has none */
    struct worker *workers;
    pthread_barrier_t barrier;
    double start;
    atomic_bool stop;
    atomic_size_t working;
    atomic_size_t generations;
};

/* Runs the result's scenario on its allocator. `label` begins the line of progress. */
void run_scenario(const struct settings *settings, struct result *result, const char *label);

/* From 0 to 1, by the time or by the generations, whichever will end it. */
double run_progress(const struct run *run);

void begin_cycle(struct worker *worker);

/* Begins a cycle, unless the run is over. There is always a first. */
bool next_cycle(struct worker *worker);

/* Sleeps until every worker has come. Returns true in one of them. */
bool meet(struct run *run);

/* At random. It is the worker itself only if there is no other. */
struct worker *another_worker(struct worker *worker);

/* True one time in `times`. */
static inline bool one_in(struct worker *worker, size_t times)
{
    return random_below(&worker->random, times) == 0;
}

#endif
