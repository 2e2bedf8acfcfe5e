#include "support.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void test_abort(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: failed: %s (GSV_TEST_SEED=%" PRIu64 ")\n", file, line, condition,
            test_seed());
    abort();
}

uint64_t test_seed(void)
{
    const char *text = getenv("GSV_TEST_SEED");
    if (!text || !*text)
        return 1;

    char *end;
    uint64_t seed = strtoull(text, &end, 0);
    if (*end) {
        fprintf(stderr, "GSV_TEST_SEED must be a number, not '%s'\n", text);
        exit(2);
    }
    return seed;
}

bool test_long(void)
{
    const char *text = getenv("GSV_TEST_LONG");
    return text && strcmp(text, "1") == 0;
}

/* SplitMix64. */
uint64_t random_next(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

size_t random_below(uint64_t *state, size_t bound)
{
    return random_next(state) % bound;
}

bool all_bytes_are(const void *memory, size_t size, unsigned char value)
{
    const unsigned char *bytes = memory;
    return size == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* The figures in /proc/self/statm are cached for each CPU, and can be out by many pages. */
size_t resident_bytes(void)
{
    static const char label[] = "Anonymous:";
    FILE *file = fopen("/proc/self/smaps_rollup", "re");
    char line[256];

    REQUIRE(file);
    do
        REQUIRE(fgets(line, sizeof line, file));
    while (strncmp(line, label, strlen(label)) != 0);
    fclose(file);
    return strtoul(line + strlen(label), nullptr, 10) * KIB;
}

size_t address_space(void)
{
    FILE *file = fopen("/proc/self/statm", "re");
    char line[256];

    REQUIRE(file && fgets(line, sizeof line, file));
    fclose(file);
    return strtoul(line, nullptr, 10) * (size_t)getpagesize();
}

void limit_address_space(size_t bytes)
{
    struct rlimit limit;

    REQUIRE(getrlimit(RLIMIT_AS, &limit) == 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
}

int run_in_child(void (*work)(void *context), void *context)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        work(context);
        _exit(0);
    }
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

struct worker {
    pthread_t thread;
    pthread_barrier_t *start;
    void (*work)(void *context, size_t index);
    void *context;
    size_t index;
};

static thread_local pthread_barrier_t *barrier;

void wait_for_others(void)
{
    pthread_barrier_wait(barrier);
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    barrier = worker->start;
    wait_for_others();
    worker->work(worker->context, worker->index);
    return nullptr;
}

void run_threads(size_t count, void (*work)(void *context, size_t index), void *context)
{
    struct worker *workers = calloc(count, sizeof *workers);
    pthread_barrier_t start;

    REQUIRE(workers);
    REQUIRE(pthread_barrier_init(&start, nullptr, (unsigned)count) == 0);
    for (size_t i = 0; i < count; i++) {
        workers[i] = (struct worker){.start = &start, .work = work, .context = context, .index = i};
        REQUIRE(pthread_create(&workers[i].thread, nullptr, run_worker, &workers[i]) == 0);
    }
    for (size_t i = 0; i < count; i++)
        REQUIRE(pthread_join(workers[i].thread, nullptr) == 0);
    pthread_barrier_destroy(&start);
    free(workers);
}
