/* The checked build's tests for misuse. Calls go through IF_CHECKED, which leaves them out of other
 * builds. */
#ifndef GSV_CHECKED_H
#define GSV_CHECKED_H

#include "single.h"

/* What the checked build fills freed objects with. */
constexpr unsigned char FREED_BYTE = 0xdd;

[[noreturn]] void gsv_misuse(const char *what);

#if GSV_CHECKED
#define IF_CHECKED(call) (call)
#else
#define IF_CHECKED(call) (1 ? (typeof(call))0 : (call))
#endif

/* Around each change to a single-threaded arena: aborts if another is under way. */
void gsv_check_enter(gsv_single *arena);
void gsv_check_leave(gsv_single *arena);

/* A serial for the mark just made. The second aborts if the mark is stale. */
uint64_t gsv_check_new_mark(gsv_single *arena);
void gsv_check_mark(gsv_single *arena, size_t depth, uint64_t serial);
void gsv_check_forget_marks(gsv_single *arena);

/* The second aborts if the memory was written after the first. */
void gsv_check_fill(void *memory, size_t size);
void gsv_check_untouched(const void *memory, size_t size);

#endif
