/* What the rolling arena's tests share. */
#ifndef TEST_ROLLING_FIXTURE_H
#define TEST_ROLLING_FIXTURE_H

#include "unit.h"

#include <gsvheap/rolling.h>

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

/* Of the running test's arena. */
extern struct history {
    size_t built; /* plain, so that ThreadSanitizer checks that builds are ordered */
    atomic_size_t recycled;
    int refusal; /* what the next builds return */
} history;

/* Gives each generation a number, from 1. Its cleanup sets that to 0. */
gsv_rolling_build_fn build_numbered;

/* The running test's arena, built by build_numbered unless the options say otherwise. The next
 * call, `close_rolling` or the test's end destroys it, and every generation must then be recycled.
 */
gsv_rolling *open_rolling(gsv_rolling_options options);
void close_rolling(void);
#define OPEN_ROLLING(...) open_rolling((gsv_rolling_options){__VA_ARGS__})

size_t number_of(const gsv_shared *generation);
size_t current_number(gsv_rolling *rolling);

/* Allocates until the generation, which must have a limit, refuses. */
void fill(gsv_shared *generation);

void sleep_ms(long milliseconds);

/* The test's time limit catches a condition that never comes true. */
#define AWAIT(condition)                                                                           \
    while (!(condition))                                                                           \
    sleep_ms(1)

pthread_t start_thread(void *(*run)(void *), void *argument);
void *join_thread(pthread_t thread);

/* A thread's body that resets `rolling`. */
void *reset_arena(void *rolling);

/* A thread that stays inside a read section until resumed, and then checks its generation. */
typedef struct stalled_reader {
    gsv_rolling *rolling;
    pthread_t thread;
    atomic_bool inside, resumed;
} stalled_reader;

void stall_reader(stalled_reader *reader, gsv_rolling *rolling);
void resume_reader(stalled_reader *reader);

/* Returns when a grace period is seen to be waiting for a reader, or a generation is recycled. */
void await_a_held_up_waiter(void);

/* As fork, but the child is killed if it hangs. */
pid_t start_process(void);
void require_success(pid_t child);

#endif
