#include "checked.h"

#include "base.h"

#include <stdio.h>
#include <stdlib.h>

/* Serials from `first` to `last` were made stale by one rewind. */
typedef struct stale_run {
    uint64_t first;
    uint64_t last;
    struct stale_run *older;
} stale_run;

/* An arena's marks since its last reset. Their serials run from `first` to `last`. */
struct gsv_checks {
    uint64_t first;
    uint64_t last;
    stale_run *stale;
};

/* Each cycle of each arena numbers its marks from a base of its own. */
#define SERIALS_PER_CYCLE ((uint64_t)1 << 32)

/* Given to a mark that could not be recorded. It is taken on trust. */
#define UNRECORDED 1

static _Noreturn void misuse(const char *what)
{
    (void)fprintf(stderr, "gsvheap: %s\n", what);
    abort();
}

void gsv_check_enter(gsv_arena *arena)
{
    /* Relaxed: ordering the callers here would hide their race from ThreadSanitizer. */
    if (__atomic_exchange_n(&arena->busy, 1, __ATOMIC_RELAXED))
        misuse("a single-threaded arena is being used from two threads at once");
}

void gsv_check_leave(gsv_arena *arena)
{
    __atomic_store_n(&arena->busy, 0, __ATOMIC_RELAXED);
}

uint64_t gsv_check_mark(gsv_arena *arena)
{
    static _Atomic uint64_t cycles;
    struct gsv_checks *checks = arena->checks;

    if (!checks) {
        if (!arena->rules.pool || !(checks = calloc(1, sizeof *checks)))
            return UNRECORDED;
        checks->last = (add_relaxed(&cycles, 1) + 1) * SERIALS_PER_CYCLE;
        checks->first = checks->last + 1;
        arena->checks = checks;
    }
    return ++checks->last;
}

static void drop_runs_after(struct gsv_checks *checks, uint64_t serial)
{
    while (checks->stale && checks->stale->first > serial) {
        stale_run *run = checks->stale;

        checks->stale = run->older;
        free(run);
    }
}

void gsv_check_rewind(gsv_arena *arena, uint64_t serial)
{
    struct gsv_checks *checks = arena->checks;

    if (serial == UNRECORDED)
        return;
    if (!checks || serial < checks->first || serial > checks->last)
        misuse("stale mark: it was made before a reset, or on another arena");
    drop_runs_after(checks, serial);
    if (checks->stale && serial <= checks->stale->last)
        misuse("stale mark: the arena was already rewound to an earlier one");

    stale_run *run = serial < checks->last ? malloc(sizeof *run) : NULL;
    if (run) {
        *run = (stale_run){serial + 1, checks->last, checks->stale};
        checks->stale = run;
    }
}

void gsv_check_forget_marks(gsv_arena *arena)
{
    if (arena->checks)
        drop_runs_after(arena->checks, 0);
    free(arena->checks);
    arena->checks = NULL;
}
