/* Each run has a process of its own, so that its peak memory is its own and so that a crash is
 * reported like any other violation. */
#ifndef STRESS_ISOLATE_H
#define STRESS_ISOLATE_H

#include <stddef.h>

enum { EXIT_VIOLATION = 1, EXIT_CANNOT_RUN = 2, EXIT_INTERRUPTED = 130 };

/* Call once, first. From then on SIGINT and SIGTERM, to any of the processes, only set a flag. */
void isolate_setup(void);
bool interrupted(void);

/* Zeroed memory that a child and its parent both see. */
void *map_shared(size_t size);

/* Runs `body` in a child. Returns NULL if it went well, or else what went wrong. */
const char *isolate(void (*body)(void *), void *context);

/* Ends the child, from any of its threads. */
[[noreturn]] void violation(const char *format, ...) __attribute__((format(printf, 1, 2), cold));
#define REQUIRE(condition, ...) ((condition) ? (void)0 : violation(__VA_ARGS__))

/* For the harness's own needs: these exit with EXIT_CANNOT_RUN rather than return a failure. */
void *needed(void *memory);
void succeed(int error, const char *what);

#endif
