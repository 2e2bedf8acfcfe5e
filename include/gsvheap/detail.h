/* What the inline paths are made of. Nothing here is for programs to use. */
#ifndef GSVHEAP_DETAIL_H
#define GSVHEAP_DETAIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define GSV_DETAIL_BEGIN extern "C" {
#define GSV_DETAIL_END }
#define GSV_DETAIL_ALIGNOF(type) alignof(type)
#else
#define GSV_DETAIL_BEGIN
#define GSV_DETAIL_END
#define GSV_DETAIL_ALIGNOF(type) _Alignof(type)
#endif

#define GSV_API __attribute__((visibility("default")))
#define GSV_DETAIL_INLINE extern __inline__ __attribute__((gnu_inline, always_inline))
#define GSV_DETAIL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define GSV_DETAIL_PRINTF(string, first) __attribute__((format(__printf__, string, first)))

/* Inline in programs. The library defines this as empty once, so that each such function is also
 * a symbol, for dlsym, function pointers and other languages. */
#ifndef GSV_INLINE
#define GSV_INLINE GSV_API GSV_DETAIL_INLINE
#endif

GSV_DETAIL_BEGIN

/* Memory that one thread may hand out. `next` is always a multiple of the arena's alignment. */
typedef struct gsv_detail_range {
    char *next;
    char *end;
} gsv_detail_range;

/* `size` rounded up to the alignment, less one. This form cannot wrap to a small number: zero and
 * sizes near SIZE_MAX give SIZE_MAX, which fits no range and so reaches the library. */
GSV_DETAIL_INLINE size_t gsv_detail_last_byte(size_t size, size_t mask)
{
    return (size - 1) | mask;
}

GSV_DETAIL_INLINE size_t gsv_detail_room(const gsv_detail_range *range)
{
    return (uintptr_t)range->end - (uintptr_t)range->next;
}

/* Cuts `size` bytes from the range. If they fit, `*object` is their address and `*rest` is what
 * the caller stores in `range->next`. `align` is 1 for the arena's own alignment. */
GSV_DETAIL_INLINE bool gsv_detail_cut(const gsv_detail_range *range, size_t mask, size_t size,
                                      size_t align, char **object, char **rest)
{
    size_t last = gsv_detail_last_byte(size, mask);
    size_t room = gsv_detail_room(range);
    size_t padding = -(uintptr_t)range->next & (align - 1);
    bool power_of_two = align != 0 && (align & (align - 1)) == 0;

    if (!GSV_DETAIL_LIKELY(power_of_two && last < room && (padding == 0 || padding < room - last)))
        return false;
    *object = range->next + padding;
    *rest = *object + last + 1;
    if (!*object)
        __builtin_unreachable(); /* lets the compiler drop the caller's test for NULL */
    return true;
}

/* An overflowing product becomes a size that every arena refuses. */
GSV_DETAIL_INLINE size_t gsv_detail_product(size_t count, size_t size)
{
    size_t product;
    return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

/* Threads with an index below this allocate from a shared arena without a call. */
#define GSV_DETAIL_INLINE_THREADS 256

/* The calling thread's index if it is below GSV_DETAIL_INLINE_THREADS, or else 0. */
GSV_API size_t gsv_detail_load_thread_index(void);

/* The same, inline. It is volatile assembly because a compiler may keep a thread-local's address
 * across a call, after which a fiber can be on another thread. Only glibc can dlopen a library
 * that uses this thread-local model. */
GSV_DETAIL_INLINE size_t gsv_detail_thread_index(void)
{
    size_t index;
#if defined(__GLIBC__) && defined(__x86_64__)
    size_t offset;
    __asm__("{movq gsv_detail_thread@gottpoff(%%rip), %0|"
            "mov %0, QWORD PTR gsv_detail_thread@gottpoff[rip]}"
            : "=r"(offset));
    __asm__ __volatile__("{movq %%fs:(%1), %0|mov %0, QWORD PTR fs:[%1]}"
                         : "=r"(index)
                         : "r"(offset));
#elif defined(__GLIBC__) && defined(__aarch64__)
    size_t offset;
    __asm__("adrp %0, :gottprel:gsv_detail_thread\n\t"
            "ldr %0, [%0, #:gottprel_lo12:gsv_detail_thread]"
            : "=r"(offset));
    __asm__ __volatile__("mrs %0, tpidr_el0\n\tldr %0, [%0, %1]" : "=&r"(index) : "r"(offset));
#else
    index = gsv_detail_load_thread_index();
#endif
    return index;
}

GSV_DETAIL_END

#endif
