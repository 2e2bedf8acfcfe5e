/* Describes arena memory to AddressSanitizer, LeakSanitizer, ThreadSanitizer and Valgrind. They
 * are found at run time, so the ordinary library serves an instrumented program. */
#ifndef GSV_WATCH_H
#define GSV_WATCH_H

#include "base.h"

extern INTERNAL _Atomic bool gsv_watch_found_no_tool;

bool gsv_watch_look_for_tools(void);

/* Whether AddressSanitizer or Memcheck is checking accesses. */
static inline bool tool_is_watching(void)
{
    return unlikely(!load_relaxed(&gsv_watch_found_no_tool)) && gsv_watch_look_for_tools();
}

/* Whether some tool is checking malloc's memory: one of those, or LeakSanitizer alone. */
bool gsv_watch_checks_malloc(void);

/* Memcheck calls a piece from malloc possibly lost if nothing points to its start. Between these,
 * it takes `memory`, which is within one and zeroed, for the piece. */
void gsv_watch_start_block(const void *memory, size_t size);
void gsv_watch_end_block(const void *memory);

/* Has the tool report this byte if it is hidden. */
void gsv_watch_probe(const void *memory);

/* Accesses to hidden memory are reported. Revealed memory counts as uninitialised. */
void gsv_watch_hide(const void *memory, size_t size);
void gsv_watch_reveal(const void *memory, size_t size);

/* Between these, the leak checker follows pointers that are stored in memory that is not from
 * malloc. It takes time for each such range. */
void gsv_watch_add_root(const void *memory, size_t size);
void gsv_watch_remove_root(const void *memory, size_t size);

__attribute__((weak)) void __tsan_acquire(void *address);
__attribute__((weak)) void __tsan_release(void *address);

/* For ordering that ThreadSanitizer can never see: Concurrency Kit's assembly. */
static inline void tell_tsan_acquire(void *address)
{
    if (unlikely(__tsan_acquire))
        __tsan_acquire(address);
}

static inline void tell_tsan_release(void *address)
{
    if (unlikely(__tsan_release))
        __tsan_release(address);
}

/* The echoes are for the library's own atomics. When it is instrumented they say nothing, so that
 * they cannot cover for an ordering that is too weak.
 *
 * ThreadSanitizer ignores a thread's reads and writes while it looks away. An attribute would not
 * reach into the functions that are called. */
#if __has_feature(thread_sanitizer)
__attribute__((weak)) void AnnotateIgnoreWritesBegin(const char *file, int line);
__attribute__((weak)) void AnnotateIgnoreWritesEnd(const char *file, int line);
#define tsan_needs_echoes() false
#define echo_acquire(address) ((void)0)
#define echo_release(address) ((void)0)
#define tsan_look_away() (AnnotateIgnoreWritesBegin ? AnnotateIgnoreWritesBegin("", 0) : (void)0)
#define tsan_look_back() (AnnotateIgnoreWritesEnd ? AnnotateIgnoreWritesEnd("", 0) : (void)0)
#else
#define tsan_needs_echoes() (__tsan_acquire != nullptr)
#define echo_acquire(address) tell_tsan_acquire((void *)(uintptr_t)(address))
#define echo_release(address) tell_tsan_release((void *)(uintptr_t)(address))
#define tsan_look_away() ((void)0)
#define tsan_look_back() ((void)0)
#endif

#endif
