/* What the user reads: a table, row by row as the runs end, or JSON at the end. */
#ifndef STRESS_REPORT_H
#define STRESS_REPORT_H

#include "run.h"

/* Lives in memory that the runs' processes share. */
struct report {
    struct settings settings;
    struct result results[2 * MAX_SCENARIOS];
    size_t count;          /* of the results that have been begun */
    size_t printed;        /* of those */
    size_t current;        /* the one being worked on */
    struct trend soak;     /* resident memory between a soak's laps */
    const char *violation; /* or NULL */
};

void report_begin(const struct report *report);
void report_new_results(struct report *report);

/* `argv` is the command line, to be shown again after a violation. */
void report_end(const struct report *report, char **argv);

#endif
