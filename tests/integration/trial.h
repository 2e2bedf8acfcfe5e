/* Runs a job on malloc and then on arenas, and compares the results. */
#ifndef TEST_TRIAL_H
#define TEST_TRIAL_H

#include "jobs.h"

/* A job, its work, and what it gives on malloc. */
struct trial {
    job_fn *job;
    struct work work;
    uint64_t expected;
};

/* Maps the file for good. NULL gives an empty text. */
struct text map_file(const char *path);

struct trial prepare(job_fn *job, struct text text, size_t rounds);

/* The job must give malloc's result, or fail for the limit and leave the arena usable. Returns the
 * arena's peak size, or 0 after such a failure. */
size_t attempt(const struct trial *trial, gsv_options options);

#endif
