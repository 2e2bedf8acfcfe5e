/* What a scenario is, and what it may ask of the simulated machine. Scenarios are compiled and
 * watched as the library is, so their threads must not race either. */
#ifndef INTERLEAVE_SCENARIO_H
#define INTERLEAVE_SCENARIO_H

#include <support.h>

#ifdef __cplusplus
extern "C" {
#endif

#define THREADS 3 /* the most in a scenario */

/* `prepare` runs once. Each schedule starts from the state that it left, static variables included,
 * and runs the threads, and then `verify`. No thread may wait for another, but by thread_yield. */
struct scenario {
    const char *name;
    void (*prepare)(void);
    void (*threads[THREADS])(void);
    void (*verify)(void);
};

/* Provided by the subject that the engine is linked to. False if `index` is past the last. */
bool select_scenario(size_t index, struct scenario *scenario);

/* The bounds of the section that ck/ck_pr.h names. */
extern const char *const concurrency_kit_start, *const concurrency_kit_end;

/* Records a new object, which must exist and overlap no other, and writes to it. Returns it. */
void *object_add(void *object, size_t size);

/* Checks that the object is intact, writes to it a last time, and forgets it. */
void object_remove(void *object);
void objects_remove_all(void);
size_t objects_total_size(void);

/* Each makes the caller a new thread. The old one exits, or stays alive and does nothing more. */
void thread_exit(void);
void thread_abandon(void);

/* Lets the other threads run, for a loop that waits. If it waits for good, the schedule fails. */
void thread_yield(void);

/* From 0, in the order of the scenario's `threads`. */
unsigned thread_number(void);

/* Counts what malloc hands out too. */
size_t os_mapped_bytes(void);

/* Scenarios may change these at any time. */
extern struct os {
    size_t ceiling; /* mapping more fails the schedule */
    unsigned unmaps_to_refuse, fences_to_refuse;
    uint64_t milliseconds;
} os;

#ifdef __cplusplus
}
#endif

#endif
