/* Everything that the library gets memory from, made to fail: the OS, a block source and malloc. */
#ifndef TEST_INJECT_H
#define TEST_INJECT_H

#include "fake_os.h"

/* Further kinds of call, beside fake_os.h's. */
enum {
    FAKE_ACQUIRE = FAKE_ANY + 1,
    FAKE_RELEASE = FAKE_ACQUIRE * 2,
    FAKE_MALLOC = FAKE_ACQUIRE * 4, /* and calloc, realloc and aligned_alloc */
};

extern const gsv_source failing_source;

/* As fake_os_fail, but `kinds` may instead be these. No kinds heals. */
void inject(unsigned kinds, size_t skip, size_t count);

/* How many calls were made to fail since the process started. */
size_t injected(void);

/* Bytes that the source has handed out and not taken back. */
size_t source_outstanding(void);

/* Requires that every malloc and source block has been given back. A source's block is
 * excused, and freed here, if the source refused it the last time that it was offered. */
void require_no_leak(void);

#endif
