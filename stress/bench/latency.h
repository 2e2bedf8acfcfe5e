/* A histogram of durations for each thread, exact to about 3%. */
#ifndef LATENCY_H
#define LATENCY_H

void latency_start(void);

/* Forgets the warm-up. */
void latency_clear(void);

/* Prints the percentiles, if anything was recorded. */
void latency_print(void);

#endif
