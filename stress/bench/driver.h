/* What the driver's own files know of each other. */
#ifndef DRIVER_H
#define DRIVER_H

#include "bench.h"

/* Fills in `job`, or exits with a message. */
const struct workload *read_job(int argc, const char **argv);

/* Of the first `count` sizes in the ring, after alignment. */
size_t sum_of_sizes(size_t count);

/* Each thread has a histogram of durations, exact to about 3%. */
void latency_start(void);

/* Forgets the warm-up. */
void latency_clear(void);

/* Prints the percentiles, if anything was recorded. */
void latency_print(void);

#endif
