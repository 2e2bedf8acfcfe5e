#include "measure.h"

#include "isolate.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

uint64_t now_ns(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

double now_seconds(void)
{
    return (double)now_ns() / 1e9;
}

void sleep_us(long microseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000}, nullptr);
}

void tally_latency(struct tally *tally, uint64_t ns)
{
    size_t halvings = 0;

    for (; ns >= 2 * LATENCY_STEPS; ns /= 2)
        halvings++;
    size_t bucket = halvings * LATENCY_STEPS + ns;
    tally->latencies[bucket < LATENCY_BUCKETS ? bucket : LATENCY_BUCKETS - 1]++;
}

static uint64_t least_in_bucket(size_t bucket)
{
    size_t halvings = bucket < LATENCY_STEPS ? 0 : bucket / LATENCY_STEPS - 1;

    return (uint64_t)(bucket - halvings * LATENCY_STEPS) << halvings;
}

void tally_add(struct tally *sum, const struct tally *part)
{
    sum->allocations += part->allocations;
    sum->refusals += part->refusals;
    sum->bytes_asked += part->bytes_asked;
    sum->bytes_taken += part->bytes_taken;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++)
        sum->latencies[i] += part->latencies[i];
}

uint64_t tally_percentile(const struct tally *tally, double percent)
{
    uint64_t samples = 0;
    size_t bucket = 0;

    for (size_t i = 0; i < LATENCY_BUCKETS; i++)
        samples += tally->latencies[i];
    uint64_t rank = (uint64_t)ceil((double)samples * (percent / 100));
    while (rank > tally->latencies[bucket])
        rank -= tally->latencies[bucket++];
    return least_in_bucket(bucket);
}

size_t peak_resident_bytes(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_maxrss * 1024;
}

static size_t resident_bytes(void)
{
    char pages[128] = ""; /* the second number is the resident ones */
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);

    if (fd < 0 || read(fd, pages, sizeof pages - 1) < 0)
        succeed(errno, "read /proc/self/statm");
    close(fd);
    return strtoul(pages + strcspn(pages, " "), nullptr, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

void trend_sample(struct trend *trend, double progress)
{
    struct third *third = progress < 0.5 ? &trend->first : &trend->last;

    if (progress <= 1.0 / 3 || progress >= 2.0 / 3) {
        third->sum += resident_bytes();
        third->samples++;
    }
}

size_t third_mean(const struct third *third)
{
    return third->samples ? third->sum / third->samples : 0;
}

void trend_require_flat(const struct trend *trend, size_t allowance)
{
    size_t first = third_mean(&trend->first), last = third_mean(&trend->last);

    /* A sanitizer's own memory grows. */
    REQUIRE(SANITIZED || !first || last <= first + allowance,
            "resident memory grew from %zu KiB to %zu KiB", first / 1024, last / 1024);
}
