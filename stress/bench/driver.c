/* Runs one workload on pinned threads, and prints what it measured as lines of "name value". */
#include "driver.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <valgrind/callgrind.h>

static const struct workload *workload;
static cpu_set_t allowed;
static size_t processors;
static pthread_barrier_t sleeping; /* callgrind would count the spinning */

/* Written by the first thread between barriers. No cycles tells the others to stop. */
static size_t cycles;

void fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _Exit(EXIT_FAILURE);
}

void *map_pages(size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);

    if (pages == MAP_FAILED)
        fail("cannot map %zu bytes: %s", size, strerror(errno));
    return pages;
}

void wait_for_all(void)
{
    static struct OWN_LINES {
        atomic_size_t count;
    } arrivals;
    static thread_local size_t everyone;

    if (job.cycles && job.threads > 1) {
        pthread_barrier_wait(&sleeping);
        return;
    }
    everyone += job.threads;
    /* Each thread's release pairs with every other thread's acquire. */
    atomic_fetch_add_explicit(&arrivals.count, 1, memory_order_release);
    while (atomic_load_explicit(&arrivals.count, memory_order_acquire) < everyone)
        if (job.threads > processors)
            sched_yield();
}

static pthread_t start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    int error = pthread_create(&thread, nullptr, function, argument);

    if (error)
        fail("cannot start a thread: %s", strerror(error));
    return thread;
}

struct crowd {
    void (*work)(void);
    pthread_mutex_t turn;
    pthread_barrier_t all_done;
};

static void *pass_by(void *argument)
{
    struct crowd *crowd = argument;

    pthread_mutex_lock(&crowd->turn);
    crowd->work();
    pthread_mutex_unlock(&crowd->turn);
    pthread_barrier_wait(&crowd->all_done);
    return nullptr;
}

void come_and_go(void (*work)(void))
{
    struct crowd crowd = {.work = work, .turn = PTHREAD_MUTEX_INITIALIZER};
    pthread_t *threads = map_pages(job.departed * sizeof *threads);

    pthread_barrier_init(&crowd.all_done, nullptr, (unsigned)job.departed);
    for (size_t i = 0; i < job.departed; i++)
        threads[i] = start_thread(pass_by, &crowd);
    for (size_t i = 0; i < job.departed; i++)
        pthread_join(threads[i], nullptr);
}

/* Counts down from the last processor, because the first usually takes the most interrupts. */
static void pin(size_t thread)
{
    size_t skip = thread % processors;
    size_t processor = CPU_SETSIZE - 1;
    cpu_set_t only;

    while (!CPU_ISSET(processor, &allowed) || skip--)
        processor--;
    CPU_ZERO(&only);
    CPU_SET(processor, &only);
    if (sched_setaffinity(0, sizeof only, &only) != 0)
        fail("cannot pin a thread: %s", strerror(errno));
}

static void *follow(void *number)
{
    size_t thread = *(size_t *)number;

    pin(thread);
    wait_for_all();
    for (wait_for_all(); cycles; wait_for_all()) {
        workload->run(thread, cycles);
        wait_for_all();
    }
    return nullptr;
}

/* Has every thread run this many cycles, and returns the seconds that they took. */
static double lead(size_t how_many)
{
    cycles = how_many;
    uint64_t start = nanoseconds();
    wait_for_all();
    workload->run(0, how_many);
    wait_for_all();
    return (double)(nanoseconds() - start) / 1e9;
}

/* Returns how many cycles fill the time. */
static size_t warm_up(void)
{
    size_t tried = 1;
    double took;

    if (job.cycles) {
        lead(job.cycles);
        return job.cycles;
    }
    lead(1);
    while ((took = lead(tried)) < job.seconds / 8)
        tried *= 2;
    latency_clear();
    return (size_t)((double)tried * job.seconds / took) + 1;
}

/* From smaps_rollup, which unlike statm is exact. */
static double resident_bytes(void)
{
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    static const char label[] = "Anonymous:";
    char line[256];

    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0) {
            fclose(file);
            return 1024 * strtod(line + strlen(label), nullptr);
        }
    fail("cannot read /proc/self/smaps_rollup");
}

static void measure(void)
{
    size_t timed = workload->once ? 1 : warm_up();
    double before = workload->once ? resident_bytes() : 0;

    CALLGRIND_START_INSTRUMENTATION;
    double took = lead(timed);
    CALLGRIND_STOP_INSTRUMENTATION;

    double per_cycle = (double)(job.count * job.arenas * job.threads);
    double busy = (double)(job.threads < processors ? job.threads : processors);

    if (workload->once) {
        printf("resident %.0f\n", resident_bytes() - before);
        printf("requested %zu\n", sum_of_sizes(job.count * job.arenas) * job.threads);
    }
    printf("ns %.4f\n", 1e9 * took * busy / ((double)timed * per_cycle));
    printf("operations %.0f\n", (double)timed * per_cycle);
    latency_print();
}

static void run_threads(void)
{
    static pthread_t threads[MOST_SEATS];
    static size_t numbers[MOST_SEATS];

    for (size_t i = 1; i < job.threads; i++) {
        numbers[i] = i;
        threads[i] = start_thread(follow, &numbers[i]);
    }
    pin(0);
    wait_for_all();
    measure();
    cycles = 0;
    wait_for_all();
    for (size_t i = 1; i < job.threads; i++)
        pthread_join(threads[i], nullptr);
}

int main(int argc, const char **argv)
{
    workload = read_job(argc, argv);
    pthread_barrier_init(&sleeping, nullptr, (unsigned)job.threads);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        fail("cannot list the processors: %s", strerror(errno));
    processors = (size_t)CPU_COUNT(&allowed);
    latency_start();
    workload->begin();
    run_threads();
    return EXIT_SUCCESS;
}
