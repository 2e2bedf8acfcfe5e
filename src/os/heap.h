/* malloc and free, for memory of which a sanitizer should say who allocated or freed it. */
#ifndef GSV_HEAP_H
#define GSV_HEAP_H

#include "base.h"

#include <stdlib.h>

__attribute__((weak)) void __lsan_do_leak_check(void);

typedef void gsv_heap_fn(void);

/* Calls one of malloc's family, with as many of these arguments as it takes. */
void *gsv_heap_call(uintptr_t first, uintptr_t second, gsv_heap_fn *function);

/* Sanitizers record a stack by its frame pointers, which only x86's compilers leave out. */
#if defined(__x86_64__) && defined(__GCC_HAVE_DWARF2_CFI_ASM)
#define HEAP_CALL(function, first, second, plainly)                                                \
    (unlikely(__lsan_do_leak_check)                                                                \
         ? gsv_heap_call((uintptr_t)(first), second, (gsv_heap_fn *)(function))                    \
         : (plainly))
#else
#define HEAP_CALL(function, first, second, plainly) (plainly)
#endif

static inline void *heap_alloc(size_t size)
{
    return HEAP_CALL(malloc, size, 0, malloc(size));
}

static inline void *heap_alloc_aligned(size_t align, size_t size)
{
    return HEAP_CALL(aligned_alloc, align, size, aligned_alloc(align, size));
}

static inline void heap_free(void *memory)
{
    (void)HEAP_CALL(free, memory, 0, (free(memory), nullptr));
}

#endif
