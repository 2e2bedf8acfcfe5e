/* What scenarios may ask of the models. Their bookkeeping is relaxed, and so orders nothing. */
#ifndef INTERLEAVE_ROLLING_MODELS_H
#define INTERLEAVE_ROLLING_MODELS_H

#include <rcu/generation.h>
#include <scenario.h>

/* generation.c: recycling one unmaps it, which races with any section that is not over. */

extern atomic_size_t generations_alive;
extern bool generations_have_cleanups;
extern thread_local size_t cleanups_run_here;

/* liburcu.c */

extern const gsv_flavor host_flavor;

/* Runs the oldest of host_flavor's callbacks after a grace period. Returns false if there is none.
 */
bool run_a_callback(void);

/* Whether some thread holds the mutex that liburcu's fork handlers leave out. */
bool init_lock_is_held(void);

/* threads.c */

/* Runs the thread that was last created. Returns false if there is none. */
bool run_a_created_thread(void);

/* The library's fork handlers. */
extern void (*prepare_fork)(void), (*after_fork)(void);

#endif
