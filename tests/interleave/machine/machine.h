/* The simulated machine that the library runs on, as an engine sees it. The machine turns the
 * compiler's ThreadSanitizer calls into accesses. The engine decides which thread runs, what a load
 * returns and whether accesses race: explore.c and races.c are one engine, relacy.cpp the other. */
#ifndef INTERLEAVE_MACHINE_H
#define INTERLEAVE_MACHINE_H

#include "scenario.h"

#ifdef __cplusplus
extern "C" {
#endif

#define CALLER __builtin_return_address(0)
#define WORD 8
#define MAX_CELLS 16384
#define MAX_STEPS 5000
#define MAIN_THREAD THREADS /* prepares and verifies, while no other thread runs */

enum access_kind { READ, WRITE, LOAD, STORE, UPDATE, FAILED_UPDATE };

/* Fences besides C's. They limit how stale a load can be, but no plain access may rely on them. */
enum {
    SIGNAL_FENCE = __ATOMIC_SEQ_CST + 1, /* a full fence, but only against the next kind */
    FENCE_ALL,                           /* gsv_os_fence_all */
    KERNEL_LOCK,                         /* which each change to the mappings takes */
};

/* An access to some bytes of one aligned word. */
struct access {
    enum access_kind kind;
    int order;     /* of an atomic access: __ATOMIC_RELAXED and so on */
    unsigned cell; /* words are numbered from 0 as a schedule first touches them */
    unsigned offset, size;
    uint64_t before, after; /* the newest value, around an atomic access */
    const void *code;
};

/* Provided by the engine. */

/* Returns how many schedules it ran; or runs only `replay`, if given, and traces it. */
uint64_t engine_run(const struct scenario *scenario, const char *replay);
void engine_print_replay(void);
/* Comes before each atomic access. Other threads may run, which can only matter if `contended`. */
void engine_step(bool contended);
/* Returns what a LOAD sees. */
uint64_t engine_access(const struct access *access);
void engine_fence(int order);
bool engine_fails_spuriously(void);

/* main.c: a schedule is a start, each thread's body, and a finish. */

void schedule_start(void);
void schedule_finish(const struct scenario *scenario);
unsigned count_threads(const struct scenario *scenario);
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
/* Prints a line that ends with the source position of `code`. */
void print_access(unsigned thread, enum access_kind kind, const void *code);
/* In a replay, prints an atomic access. */
void trace_access(const struct access *access, uint64_t seen);

/* memory.c */

void memory_start(const struct scenario *scenario);
void memory_save(void);
void memory_restore(void);
/* False for memory that is private to a thread. Fails if it is not mapped. */
bool memory_touch(const volatile void *address, bool write, const void *code);
unsigned memory_cell(const volatile void *address, bool write);
/* Whether, in some schedule so far, one thread wrote this word and another used it too. */
bool memory_is_contended(const volatile void *address);
size_t memory_contended_words(void);
void memory_access(const volatile void *address, size_t size, enum access_kind kind,
                   const void *code);

/* threads.c */

void threads_start(void *storage, size_t size);
void threads_save(void);
void threads_restore(void);
/* Must follow every switch of stacks. */
void thread_enter(unsigned thread);

/* objects.c */

void objects_save(void);
void objects_restore(void);

#ifdef __cplusplus
}
#endif

#endif
