#include "watch.h"

#include <signal.h>
#include <string.h>

#if __has_include(<valgrind/memcheck.h>) && !defined(NVALGRIND)
#include <valgrind/memcheck.h>
#else
#define VALGRIND_GET_VBITS(memory, bits, size) ((void)(memory), (void)(bits), 0)
#define VALGRIND_MAKE_MEM_NOACCESS(memory, size) 0
#define VALGRIND_MAKE_MEM_UNDEFINED(memory, size) 0
#define VALGRIND_MALLOCLIKE_BLOCK(memory, size, red_zone, zeroed) ((void)(memory), (void)(size))
#define VALGRIND_FREELIKE_BLOCK(memory, red_zone) ((void)(memory))
#endif

__attribute__((weak)) void __asan_poison_memory_region(const volatile void *memory, size_t size);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *memory, size_t size);
__attribute__((weak)) void __lsan_register_root_region(const void *memory, size_t size);
__attribute__((weak)) void __lsan_unregister_root_region(const void *memory, size_t size);

_Atomic bool gsv_watch_found_no_tool;

/* Of Valgrind's tools, only Memcheck answers this. The profilers must see the usual paths. */
static bool under_memcheck(void)
{
    char byte = 0, bits = 0;

    return VALGRIND_GET_VBITS(&byte, &bits, 1) == 1;
}

bool gsv_watch_checks_malloc(void)
{
    return __asan_poison_memory_region || __lsan_register_root_region || under_memcheck();
}

void gsv_watch_start_block(const void *memory, size_t size)
{
    if (under_memcheck())
        VALGRIND_MALLOCLIKE_BLOCK(memory, size, 0, true);
}

void gsv_watch_end_block(const void *memory)
{
    if (under_memcheck())
        VALGRIND_FREELIKE_BLOCK(memory, 0);
}

bool gsv_watch_look_for_tools(void)
{
    if (__asan_poison_memory_region || under_memcheck())
        return true;
    store_relaxed(&gsv_watch_found_no_tool, true);
    return false;
}

void gsv_watch_probe(const void *memory)
{
    /* A real call, which AddressSanitizer intercepts even if this library is not instrumented. */
    static void *(*const volatile copy)(void *, const void *, size_t) = memcpy;
    char byte;

    copy(&byte, memory, 1);
}

void gsv_watch_hide(const void *memory, size_t size)
{
    if (__asan_poison_memory_region)
        __asan_poison_memory_region(memory, size);
    (void)VALGRIND_MAKE_MEM_NOACCESS(memory, size);
}

void gsv_watch_reveal(const void *memory, size_t size)
{
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(memory, size);
    (void)VALGRIND_MAKE_MEM_UNDEFINED(memory, size);
}

/* The leak checker takes a lock, which a signal handler that allocates must not find held. */
static void tell_leak_checker(void (*tell)(const void *, size_t), const void *memory, size_t size)
{
    sigset_t all, before;

    if (!tell)
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    tell(memory, size);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void gsv_watch_add_root(const void *memory, size_t size)
{
    tell_leak_checker(__lsan_register_root_region, memory, size);
}

void gsv_watch_remove_root(const void *memory, size_t size)
{
    tell_leak_checker(__lsan_unregister_root_region, memory, size);
}
