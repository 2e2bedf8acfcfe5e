/* Time, latency and resident memory. */
#ifndef STRESS_MEASURE_H
#define STRESS_MEASURE_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

uint64_t now_ns(void);
double now_seconds(void);
void sleep_us(long microseconds);

/* What one thread, or all of them, counted. Latencies are kept to within a sixteenth. */
enum { LATENCY_STEPS = 16, LATENCY_BUCKETS = 40 * LATENCY_STEPS };
struct tally {
    uint64_t allocations;
    uint64_t refusals;
    uint64_t bytes_asked; /* in the cycles that measure waste */
    uint64_t bytes_taken; /* by the allocator, to serve those */
    uint64_t latencies[LATENCY_BUCKETS];
};

void tally_latency(struct tally *tally, uint64_t ns);
void tally_add(struct tally *sum, const struct tally *part);
uint64_t tally_percentile(const struct tally *tally, double percent);

size_t peak_resident_bytes(void);

/* Mean resident memory over the first and the last third of a run. */
struct trend {
    struct third {
        atomic_size_t sum, samples;
    } first, last;
};

/* `progress` goes from 0 to 1. Calls may overlap. */
void trend_sample(struct trend *trend, double progress);
size_t third_mean(const struct third *third);

/* A violation if memory grew by more than `allowance` bytes. */
void trend_require_flat(const struct trend *trend, size_t allowance);

#endif
