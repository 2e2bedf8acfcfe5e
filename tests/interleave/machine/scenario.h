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

/* The lists of the subject that the engine is linked to, and then NULL. Each list ends with a
 * zeroed scenario. */
extern const struct scenario *const scenario_lists[];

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

/* These count what malloc hands out too. Mapping more than the ceiling fails the schedule. */
size_t os_mapped_bytes(void);
void os_set_ceiling(size_t bytes);
void os_refuse_unmaps(unsigned count);
void os_refuse_fences(unsigned count);
void os_advance_clock(uint64_t milliseconds);

#ifdef __cplusplus
}
#endif

#endif
