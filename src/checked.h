/* The checked build's tests for misuse. In other builds they compile to nothing. */
#ifndef GSV_CHECKED_H
#define GSV_CHECKED_H

#include <gsvheap/arena.h>

#ifndef GSV_CHECKED
#define GSV_CHECKED 0
#endif

#define IF_CHECKED(call) (GSV_CHECKED ? (call) : (void)0)

/* Around each change to a single-threaded arena: aborts if another is under way. */
void gsv_check_enter(gsv_arena *arena);
void gsv_check_leave(gsv_arena *arena);

/* Returns a serial for a new mark. */
uint64_t gsv_check_mark(gsv_arena *arena);

/* Aborts if the mark is stale. Marks made after it become so. */
void gsv_check_rewind(gsv_arena *arena, uint64_t serial);

/* Makes every mark stale. */
void gsv_check_forget_marks(gsv_arena *arena);

#endif
