/* Small helpers that the test suites share. */
#ifndef TEST_SUPPORT_H
#define TEST_SUPPORT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* For threads, signal handlers and child processes, where cmocka's assertions cannot be used. */
#define REQUIRE(condition) ((condition) ? (void)0 : test_abort(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void test_abort(const char *file, int line, const char *condition);

/* GSV_TEST_SEED, or 1. */
uint64_t test_seed(void);

/* Whether GSV_TEST_LONG is 1. */
bool test_long(void);

/* `state` starts as any seed. */
uint64_t random_next(uint64_t *state);
size_t random_below(uint64_t *state, size_t bound);

bool all_bytes_are(const void *memory, size_t size, unsigned char value);

/* The process's resident anonymous memory, counted exactly. */
size_t resident_bytes(void);

size_t address_space(void);

/* Sets the soft RLIMIT_AS. SIZE_MAX lifts it. */
void limit_address_space(size_t bytes);

/* Calls `work(context)` in a child process, and returns its wait status. */
int run_in_child(void (*work)(void *context), void *context);

/* Calls `work(context, i)` for each i below `count`, on threads that start together. */
void run_threads(size_t count, void (*work)(void *context, size_t index), void *context);

/* A barrier for those threads. */
void wait_for_others(void);

#ifdef __cplusplus
}
#endif

#endif
