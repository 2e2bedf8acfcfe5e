#include "driver.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

/* Each power of two is divided into STEPS buckets. */
enum { STEP_BITS = 5, STEPS = 1 << STEP_BITS, BUCKETS = 64 * STEPS };

static uint64_t (*histograms)[BUCKETS];

uint64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static size_t bucket_of(uint64_t duration)
{
    size_t shift = (size_t)(63 - STEP_BITS - __builtin_clzll(duration | STEPS));
    return shift * STEPS + (duration >> shift);
}

static uint64_t start_of(size_t bucket)
{
    return bucket < STEPS ? bucket : (uint64_t)(STEPS + bucket % STEPS) << (bucket / STEPS - 1);
}

void latency_start(void)
{
    histograms = map_pages(job.threads * sizeof *histograms);
}

void record_latency(size_t thread, uint64_t duration)
{
    histograms[thread][bucket_of(duration)]++;
}

void latency_clear(void)
{
    for (size_t thread = 0; thread < job.threads; thread++)
        for (size_t bucket = 0; bucket < BUCKETS; bucket++)
            histograms[thread][bucket] = 0;
}

void latency_print(void)
{
    static const struct {
        const char *name;
        double share;
    } percentiles[] = {{"p50", 0.5}, {"p99", 0.99}, {"p99.9", 0.999}, {"p99.99", 0.9999}};
    static uint64_t up_to[BUCKETS];
    uint64_t total = 0;

    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        for (size_t thread = 0; thread < job.threads; thread++)
            total += histograms[thread][bucket];
        up_to[bucket] = total;
    }
    for (size_t i = 0, bucket = 0; total && i < sizeof percentiles / sizeof *percentiles; i++) {
        while ((double)up_to[bucket] < percentiles[i].share * (double)total)
            bucket++;
        printf("%s %" PRIu64 "\n", percentiles[i].name, start_of(bucket));
    }
}
