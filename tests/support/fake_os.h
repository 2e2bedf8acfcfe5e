/* A substitute for src/os/os.c that passes calls on to it, counts them, and fails them on request.
 * It aborts if asked to unmap or advise memory that is not mapped. Its clock moves only when told.
 * Everything here is lock-free and async-signal-safe, and orders nothing between threads. */
#ifndef TEST_FAKE_OS_H
#define TEST_FAKE_OS_H

#include "os/os.h"

#include <gsvheap/pool.h>

/* Kinds of call, which can be combined. */
enum {
    FAKE_MAP = 1,
    FAKE_UNMAP = 2,
    FAKE_ADVISE = 4,
    FAKE_PURGE = 8,
    FAKE_REMAP = 16,
    FAKE_ANY = FAKE_MAP | FAKE_UNMAP | FAKE_ADVISE | FAKE_PURGE | FAKE_REMAP,
};

#define FAKE_FOR_GOOD ((size_t)PTRDIFF_MAX)

/* Of the coming calls of these kinds, lets `skip` through and then fails `count`. */
void fake_os_fail(unsigned kinds, size_t skip, size_t count);
void fake_os_heal(void);

/* Totals since the process started. Calls include those that failed. */
size_t fake_os_calls(unsigned kinds);
size_t fake_os_failures(void);

/* Bytes mapped less bytes unmapped. */
size_t fake_os_mapped(void);

void fake_os_advance(uint64_t milliseconds);

/* Has `observer` called at the start of each call, to look at the memory or to pause the caller.
 * `memory` is NULL for a map. Pass NULL to stop. */
typedef void fake_os_observer(unsigned kind, void *memory, size_t size);
void fake_os_observe(fake_os_observer *observer);

/* A block source that maps each block from this OS. */
extern const gsv_source fake_os_source;

/* Heals, and stops observing. */
void fake_os_restore(void);

#endif
