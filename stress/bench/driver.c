/* Runs one workload on pinned threads, and prints what it measured as lines of "name value". */
#include "bench.h"
#include "latency.h"

#include <errno.h>
#include <popt.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct job job OWN_LINES = {.setting = ""};

static const struct workload *workload;
static double seconds = 0.02;
static cpu_set_t allowed;
static size_t processors;

/* Written by the first thread between barriers. No cycles tells the others to stop. */
static size_t cycles;
static size_t all_cycles;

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

bool setting_is(const char *name)
{
    return strcmp(job.setting, name) == 0;
}

void *map_pages(size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);

    if (pages == MAP_FAILED)
        fail("cannot map %zu bytes: %s", size, strerror(errno));
    return pages;
}

void wait_for_all(void)
{
    static struct OWN_LINES {
        atomic_size_t count;
    } arrivals;
    static _Thread_local size_t everyone;

    everyone += job.threads;
    /* Each thread's release pairs with every other thread's acquire. */
    atomic_fetch_add_explicit(&arrivals.count, 1, memory_order_release);
    while (atomic_load_explicit(&arrivals.count, memory_order_acquire) < everyone)
        if (job.threads > processors)
            sched_yield();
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
    return NULL;
}

/* Has every thread run this many cycles, and returns the seconds that they took. */
static double lead(size_t how_many)
{
    cycles = how_many;
    all_cycles += how_many;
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

    lead(2);
    while ((took = lead(tried)) < seconds / 8)
        tried *= 2;
    latency_clear();
    return (size_t)((double)tried * seconds / took) + 1;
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
            return 1024 * strtod(line + strlen(label), NULL);
        }
    fail("cannot read /proc/self/smaps_rollup");
}

static size_t sum_of_sizes(size_t count)
{
    size_t sum = 0;

    for (size_t i = 0; i < SIZE_COUNT; i++)
        sum += aligned_size(job.sizes[i]) * (count / SIZE_COUNT + (i < count % SIZE_COUNT));
    return sum;
}

static void measure(void)
{
    size_t timed = workload->once ? 1 : warm_up();
    double before = workload->once ? resident_bytes() : 0;
    double took = lead(timed);
    double per_cycle = (double)(job.count * job.arenas * job.threads);
    double busy = (double)(job.threads < processors ? job.threads : processors);

    if (workload->once) {
        printf("resident %.0f\n", resident_bytes() - before);
        printf("requested %zu\n", sum_of_sizes(job.count * job.arenas) * job.threads);
    }
    printf("ns %.4f\n", 1e9 * took * busy / ((double)timed * per_cycle));
    printf("operations %.0f\n", (double)all_cycles * per_cycle);
    latency_print();
}

static void run_threads(void)
{
    static pthread_t threads[MOST_SEATS];
    static size_t numbers[MOST_SEATS];

    for (size_t i = 1; i < job.threads; i++) {
        numbers[i] = i;
        int error = pthread_create(&threads[i], NULL, follow, &numbers[i]);
        if (error)
            fail("cannot start a thread: %s", strerror(error));
    }
    pin(0);
    wait_for_all();
    measure();
    cycles = 0;
    wait_for_all();
    for (size_t i = 1; i < job.threads; i++)
        pthread_join(threads[i], NULL);
}

static uint32_t between(long low, long high)
{
    return (uint32_t)(low + lrand48() % (high - low + 1));
}

static uint32_t mixed_size(void)
{
    uint32_t percent = between(1, 100);

    if (percent <= 70)
        return between(8, 40);
    return percent <= 95 ? between(41, 128) : between(129, LARGEST_MIXED);
}

static void choose_sizes(size_t fixed, long seed)
{
    srand48(seed);
    for (size_t i = 0; i < SIZE_COUNT; i++)
        job.sizes[i] = fixed ? (uint32_t)fixed : mixed_size();

    size_t all_largest = job.count * aligned_size(fixed ? fixed : LARGEST_MIXED);
    size_t one_lap_more = sum_of_sizes(job.count + SIZE_COUNT);
    job.volume = all_largest < one_lap_more ? all_largest : one_lap_more;
}

static size_t in_range(const char *option, long value, long least, long most)
{
    if (value < least || value > most)
        fail("--%s must be from %ld to %ld", option, least, most);
    return (size_t)value;
}

static const struct workload *find_workload(const char *name)
{
    for (const struct workload *each = workloads; each->name; each++)
        if (name && strcmp(each->name, name) == 0)
            return each;
    for (const struct workload *each = workloads; each->name; each++)
        fprintf(stderr, "%s\n", each->name);
    fail("name one of the workloads above");
}

static void read_options(int argc, const char **argv)
{
    long threads = 1, arenas = 1, count = 200, size = 0, block = 0, seed = 1;
    const struct poptOption options[] = {
        {"threads", 0, POPT_ARG_LONG, &threads, 0, "how many threads", "N"},
        {"arenas", 0, POPT_ARG_LONG, &arenas, 0, "how many arenas", "N"},
        {"count", 0, POPT_ARG_LONG, &count, 0, "operations a cycle, thread and arena", "N"},
        {"size", 0, POPT_ARG_LONG, &size, 0, "one size instead of the mix", "BYTES"},
        {"block", 0, POPT_ARG_LONG, &block, 0, "the allocator's block size", "BYTES"},
        {"setting", 0, POPT_ARG_STRING, &job.setting, 0, "an option of the allocator", "NAME"},
        {"document", 0, POPT_ARG_STRING, &job.document, 0, "what the parsers read", "FILE"},
        {"seconds", 0, POPT_ARG_DOUBLE, &seconds, 0, "how long to measure", "S"},
        {"seed", 0, POPT_ARG_LONG, &seed, 0, "of the sizes", "N"},
        POPT_AUTOHELP POPT_TABLEEND};
    poptContext context = poptGetContext(NULL, argc, argv, options, 0);

    poptSetOtherOptionHelp(context, "WORKLOAD [OPTION...]");
    int status = poptGetNextOpt(context);
    if (status != -1)
        fail("%s: %s", poptBadOption(context, 0), poptStrerror(status));
    if (!(seconds > 0 && seconds <= 3600))
        fail("--seconds must be above 0 and at most 3600");
    workload = find_workload(poptGetArg(context));
    job.threads = in_range("threads", threads, 1, MOST_SEATS);
    job.arenas = in_range("arenas", arenas, 1, workload->once ? 1000000 : MOST_SEATS);
    job.count = in_range("count", count, 1, INT32_MAX);
    job.block = in_range("block", block, 0, INT32_MAX);
    choose_sizes(in_range("size", size, 0, INT32_MAX), seed);
    poptFreeContext(context);
}

int main(int argc, const char **argv)
{
    read_options(argc, argv);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        fail("cannot list the processors: %s", strerror(errno));
    processors = (size_t)CPU_COUNT(&allowed);
    latency_start();
    workload->begin();
    run_threads();
    return EXIT_SUCCESS;
}
