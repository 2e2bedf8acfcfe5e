/* Runs a call one instruction at a time, with x86-64's trap flag. A stepped call fails the test if
 * it exceeds the step budget, enters malloc or a lock, or makes a system call that is not for
 * memory. */
#ifndef TEST_STEP_H
#define TEST_STEP_H

#include <stddef.h>

/* Instructions for one call; also for all threads together between two completed calls. */
#define STEP_BUDGET 100000

typedef void call_fn(void);

/* Called in a signal handler before each instruction. Returns whether to go on stepping; if not,
 * the rest of the call is guarded. It may step or guard calls of its own. */
typedef bool step_fn(const unsigned char *instruction);

/* Needed once in each process, a forked one too. */
void step_set_up(void);

/* Returns how many instructions were stepped. `on_step` may be NULL. */
size_t run_stepped(call_fn *call, step_fn *on_step);

/* Runs at full speed, since a step costs microseconds. A call that a CPU timer finds still running
 * is stepped from there, so one that never ends fails by the budget and a slow machine does not. */
void run_guarded(call_fn *call);

/* The halves of run_stepped, for what is not a call. */
void step_begin(step_fn *on_step);
size_t step_end(void);

bool is_atomic(const unsigned char *instruction);

/* Prints `what`, and the instruction's place in a form that addr2line takes. */
void report_at(const char *what, const void *instruction);

#endif
