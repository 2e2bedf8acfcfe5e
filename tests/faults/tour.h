/* A tour calls one part of the interface, with requests that each need new memory, and checks that
 * whatever is refused is refused cleanly. A run is one tour in one setting. */
#ifndef TEST_TOUR_H
#define TEST_TOUR_H

#include "support.h"

#include <gsvheap/gsvheap.h>

/* Larger than an ordinary block, unless growth is boosted. */
#define BIG (66 * KIB)

typedef void tour_fn(const gsv_options *options);
tour_fn tour_arena, tour_shared, tour_lane, tour_pool, tour_hooks, tour_rolling;

/* Evaluates a call that gives a pointer or true; or else NULL or false, in which case it must have
 * set errno and have met a failure itself. */
#define TRY(call) (begin_try(), end_try((uintptr_t)(call)))

/* The same for a call that returns 0 or an errno value; true for 0. */
#define TRY_STATUS(call) (begin_try(), (bool)end_try(!set_errno(call)))

void begin_try(void);
void *end_try(uintptr_t result);
int set_errno(int error);

/* How many tries have been refused since the process started. */
size_t refusals(void);

/* Marks an object, unless it is NULL, and returns it. The marks are checked after each refusal. */
void *hold(void *object, size_t size);

/* Checks the marks, and forgets the objects but for the first `count`. */
void let_go(size_t count);
size_t held(void);

/* Resizes an object that has to keep its contents whatever happens, in steps small and large. */
typedef void *resize_fn(void *owner, void *object, size_t old_size, size_t new_size);
void *grow(resize_fn *resize, void *owner);

/* A cleanup callback. Each that was registered and not cancelled must run once. */
gsv_cleanup_fn pay;
gsv_cleanup *owe(gsv_cleanup *cleanup);
void cancel(gsv_cleanup *cleanup);

/* Calls `sweep` for each run of the tour that the command line names. `sweep` returns how many
 * times it called `perform`, which makes the run, heals, and checks for leaks. */
int sweep_tour(const char *name, size_t (*sweep)(void));
void perform(void);

/* Whether the OS itself may refuse, so that no injected failure need explain a refusal. */
extern bool really_short;

/* Says what is being tried, should the process crash. */
void describe(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
