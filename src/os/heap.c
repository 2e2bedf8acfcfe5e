/* A sanitizer's stack for an allocation would end at the first function of this library, which has
 * no frame pointers: they would slow it by 2 to 4%, and the program may have none. So the stack is
 * read from the unwind tables, and written out as a chain of frames for the sanitizer to follow. */
#include "heap.h"

#if defined(__x86_64__) && defined(__GCC_HAVE_DWARF2_CFI_ASM)

constexpr int MAX_FRAMES = 30; /* what the sanitizers keep by default */

__attribute__((weak)) int backtrace(void **addresses, int most); /* glibc's */

typedef struct frame {
    const struct frame *caller;
    void *return_address;
} frame;

/* Takes gsv_heap_call's arguments, and calls the function with the last as the frame pointer. */
__attribute__((naked, noinline, no_profile_instrument_function)) static void *
call_with(uintptr_t, uintptr_t, gsv_heap_fn *, const frame *)
{
    __asm__("push %rbp\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset %rbp, 0\n"
            "mov %rcx, %rbp\n"
            "call *%rdx\n"
            "pop %rbp\n.cfi_adjust_cfa_offset -8\n.cfi_restore %rbp\n"
            "ret");
}

/* Not instrumented, so that the chain is on the real stack. */
__attribute__((no_sanitize_address)) void *gsv_heap_call(uintptr_t first, uintptr_t second,
                                                         gsv_heap_fn *function)
{
    static typeof(&call_with) const volatile call = call_with; /* keeps the convention */
    void *addresses[MAX_FRAMES];
    frame chain[MAX_FRAMES + 1] = {};
    int count = backtrace ? backtrace(addresses, MAX_FRAMES) : 0, start = 0;

    while (start < count && addresses[start] != __builtin_return_address(0))
        start++;
    for (int i = 0; start + i < count; i++)
        chain[i] = (frame){&chain[i + 1], addresses[start + i]};
    return call(first, second, function, chain);
}

#endif
