#include "checked.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void gsv_misuse(const char *what)
{
    (void)fprintf(stderr, "gsvheap: %s\n", what);
    abort();
}

#if GSV_CHECKED

/* The serial of the latest mark at each depth. */
struct gsv_marks {
    size_t count;
    uint64_t serials[];
};

/* Given to a mark that could not be recorded. It is taken on trust. */
constexpr uint64_t UNRECORDED = 1;

void gsv_check_enter(gsv_single *arena)
{
    /* Relaxed: ordering the callers here would hide their race from ThreadSanitizer. */
    if (atomic_exchange_explicit(&arena->busy, true, memory_order_relaxed))
        gsv_misuse("a single-threaded arena is being used from two threads at once");
}

void gsv_check_leave(gsv_single *arena)
{
    store_relaxed(&arena->busy, false);
}

uint64_t gsv_check_new_mark(gsv_single *arena)
{
    static _Atomic uint64_t last_serial = UNRECORDED;
    struct gsv_marks *marks = arena->marks;
    size_t depth = arena->head.depth;

    if (!marks || depth >= marks->count) {
        marks = arena->owner.rules.pool
                    ? realloc(marks, sizeof *marks + 2 * depth * sizeof(uint64_t))
                    : nullptr;
        if (!marks)
            return UNRECORDED;
        marks->count = 2 * depth;
        arena->marks = marks;
    }
    return marks->serials[depth] = add_relaxed(&last_serial, 1) + 1;
}

void gsv_check_mark(gsv_single *arena, size_t depth, uint64_t serial)
{
    if (serial != UNRECORDED &&
        (!arena->marks || depth > arena->head.depth || arena->marks->serials[depth] != serial))
        gsv_misuse("stale mark: it was made before a reset, after a mark that has been rewound "
                   "to, or on another arena");
}

void gsv_check_forget_marks(gsv_single *arena)
{
    free(arena->marks);
    arena->marks = nullptr;
}

void gsv_check_fill(void *memory, size_t size)
{
    if (!tool_is_watching())
        memset(memory, FREED_BYTE, size);
}

void gsv_check_untouched(const void *memory, size_t size)
{
    for (size_t i = 0; i < size && !tool_is_watching(); i++)
        if (((const unsigned char *)memory)[i] != FREED_BYTE)
            gsv_misuse("use after free: an object was written after it was freed");
}

#endif
