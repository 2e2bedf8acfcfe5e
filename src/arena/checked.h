/* The checked build's tests for misuse. In other builds they compile to nothing. */
#ifndef GSV_CHECKED_H
#define GSV_CHECKED_H

#include "single.h"

/* What the checked build fills freed objects with. */
#define FREED_BYTE 0xdd

_Noreturn void gsv_misuse(const char *what);

#if GSV_CHECKED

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

#define check_enter gsv_check_enter
#define check_leave gsv_check_leave
#define new_mark gsv_check_new_mark
#define check_mark gsv_check_mark
#define forget_marks gsv_check_forget_marks
#define check_fill gsv_check_fill
#define check_untouched gsv_check_untouched

#else

#define check_enter(arena) ((void)(arena))
#define check_leave(arena) ((void)(arena))
#define new_mark(arena) 0
#define check_mark(arena, depth, serial) ((void)(serial))
#define forget_marks(arena) ((void)(arena))
#define check_fill(memory, size) ((void)(memory))
#define check_untouched(memory, size) ((void)(memory))

#endif
#endif
