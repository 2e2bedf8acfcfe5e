/* Address space for blocks below 2 MiB. A run is one mapping of 64 equal units, with a bit for each
 * that is free. A block is some adjacent units of a run, so blocks come and go without splitting
 * mappings, of which the kernel allows only so many. Lock-free and async-signal-safe. */
#ifndef GSV_RUNS_H
#define GSV_RUNS_H

#include "base.h"

constexpr size_t SMALL_UNIT = 1024;

/* Up to here a block is made of small units. Above, it is made of ones that hold 64 KiB, and starts
 * zeroed.
 */
constexpr size_t MAX_IN_SMALL_UNITS = 16 * SMALL_UNIT;

#ifndef RUNS_PER_TABLE
#define RUNS_PER_TABLE 32768
#endif

typedef struct gsv_run {
    _Atomic uint64_t free; /* 0 while there is no mapping, or while it is being removed */
    _Atomic(char *) start;
} gsv_run;

typedef struct gsv_run_table {
    _Atomic size_t count; /* no later run has been used */
    _Atomic size_t hint;  /* a run that lately had room */
    gsv_run runs[RUNS_PER_TABLE];
} gsv_run_table;

typedef struct gsv_runs {
    gsv_run_table tables[2][2]; /* by size of unit, then by whether they are secret */
} gsv_runs;

/* Where some units are, and what getting or freeing them took. */
typedef struct gsv_units {
    char *start;
    size_t size;
    uint16_t run;
    bool secret;
    size_t os_calls; /* added to */
} gsv_units;

/* Sets `start` and `run`. Fails if no run has room and no new one can be mapped. */
bool gsv_runs_take(gsv_runs *runs, gsv_units *units);

/* Gives the pages back to the OS, and unmaps the run if they were its last. Returns false, having
 * changed nothing, if that is refused. */
bool gsv_runs_give(gsv_runs *runs, gsv_units *units);

/* For a small unit that will soon be wanted again: leaves its run to gsv_runs_trim. */
void gsv_runs_put_by(gsv_runs *runs, const gsv_units *units);

/* Unmaps the runs that are empty. */
void gsv_runs_trim(gsv_runs *runs);

#endif
