/* A pool's block source that keeps its own accounts, and can be made to fail. */
#ifndef STRESS_SOURCE_H
#define STRESS_SOURCE_H

#include <gsvheap/pool.h>

#include <stdatomic.h>

struct source {
    uint64_t seed;
    double failure_rate;
    size_t limit; /* holding more is a violation; 0 for none */
    atomic_size_t held, calls, failures;
};

gsv_source source_hooks(struct source *source);

#endif
