/* What the inline paths are made of. Nothing here is for programs to use. */
#ifndef GSVHEAP_DETAIL_H
#define GSVHEAP_DETAIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GSV_DETAIL_PRAGMA(text) _Pragma(#text)
#define GSV_DETAIL_PUSH GSV_DETAIL_PRAGMA(GCC diagnostic push)
#define GSV_DETAIL_ALLOW(warning) GSV_DETAIL_PRAGMA(GCC diagnostic ignored warning)
#define GSV_DETAIL_POP GSV_DETAIL_PRAGMA(GCC diagnostic pop)

/* What lies between BEGIN and END is C99, whatever style a program's warnings ask for. A macro is
 * expanded outside them, so it casts with CAST. */
#ifdef __cplusplus
#define GSV_DETAIL_BEGIN                                                                           \
    GSV_DETAIL_PUSH                                                                                \
    GSV_DETAIL_ALLOW("-Wold-style-cast")                                                           \
    GSV_DETAIL_ALLOW("-Wzero-as-null-pointer-constant") extern "C"                                 \
    {
#define GSV_DETAIL_END                                                                             \
    }                                                                                              \
    GSV_DETAIL_POP
#define GSV_DETAIL_CAST(type, value) (static_cast<type>(value))
#else
#define GSV_DETAIL_BEGIN GSV_DETAIL_PUSH GSV_DETAIL_ALLOW("-Wdeclaration-after-statement")
#define GSV_DETAIL_END GSV_DETAIL_POP
#define GSV_DETAIL_CAST(type, value) ((type)(value))
#endif

/* noplt saves a jump in each call. Clang has only a flag for it. */
#ifdef __clang__
#define GSV_API __attribute__((visibility("default")))
#else
#define GSV_API __attribute__((visibility("default"), noplt))
#endif
#define GSV_DETAIL_INLINE extern __inline__ __attribute__((gnu_inline, always_inline))
#define GSV_DETAIL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define GSV_DETAIL_PRINTF(string, first) __attribute__((format(__printf__, string, first)))

/* Inline in programs. The library defines this as empty once, so that each such function is also
 * a symbol, for dlsym, function pointers and other languages. */
#ifndef GSV_INLINE
#define GSV_INLINE GSV_API GSV_DETAIL_INLINE
#endif

GSV_DETAIL_BEGIN

/* Memory that one thread may hand out. Both ends are multiples of the arena's alignment, so a size
 * that fits does so rounded up too; and neither is NULL. */
typedef struct gsv_detail_range {
    char *next; /* the free pointer */
    char *end;
    size_t rounding; /* minus the alignment */
} gsv_detail_range;

/* Where the object after one of `size` bytes would be. */
GSV_DETAIL_INLINE char *gsv_detail_after(const gsv_detail_range *range, char *object, size_t size)
{
    return object + (0 - ((0 - size) & range->rounding));
}

/* Whether an alignment may exceed the arena's, or is not valid. A large constant often does exceed
 * it. For the rest there is one branch, so that the usual allocation does not wait for padding. */
GSV_DETAIL_INLINE bool gsv_detail_may_pad(const gsv_detail_range *range, size_t align)
{
    if (__builtin_constant_p(align) && (align == 1 || align > sizeof(void *)))
        return align != 1;
    return !GSV_DETAIL_LIKELY(((align - 1) & (align | range->rounding)) == 0);
}

/* Whether `size` bytes fit the range; if so, `*object` is their address. The caller moves the free
 * pointer. `align` is 1 for the arena's own alignment. */
GSV_DETAIL_INLINE bool gsv_detail_fit(const gsv_detail_range *range, size_t size, size_t align,
                                      char **object)
{
    char *next = range->next;
    size_t room = (uintptr_t)range->end - (uintptr_t)next;

    if (gsv_detail_may_pad(range, align)) {
        uintptr_t aligned = ((uintptr_t)next + align - 1) & (0 - align);

        /* With a greater alignment that sum could wrap, if pointers have tags. */
        if (!GSV_DETAIL_LIKELY(align - 1 <= UINT32_MAX && (align & (align - 1)) == 0) ||
            !GSV_DETAIL_LIKELY(!__builtin_sub_overflow((uintptr_t)range->end, aligned, &room)))
            return false;
        next += aligned - (uintptr_t)next;
    }
    if (!GSV_DETAIL_LIKELY(size <= room))
        return false;
    if (!next)
        __builtin_unreachable(); /* lets the compiler drop the caller's test for NULL */
    *object = next;
    return true;
}

/* The same, and moves it. */
GSV_DETAIL_INLINE bool gsv_detail_cut(gsv_detail_range *range, size_t size, size_t align,
                                      char **object)
{
    if (!gsv_detail_fit(range, size, align, object))
        return false;
    range->next = gsv_detail_after(range, *object, size);
    /* A tenth faster once a cycle outgrows the first-level cache, and hardly slower before. */
    __builtin_prefetch((void *)((uintptr_t)*object + 768), 1); // NOLINT(performance-no-int-to-ptr)
    return true;
}

/* An overflowing product becomes a size that every arena refuses. */
GSV_DETAIL_INLINE size_t gsv_detail_product(size_t count, size_t size)
{
    size_t product;
    return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

/* Larger objects may get a block of their own, which is often zero already. */
#define GSV_DETAIL_LARGE ((size_t)32 * 1024)

/* A number that no other live thread has, even in another copy of the library; or 0. */
GSV_API size_t gsv_detail_load_thread_id(void);

/* The same, inline. It is volatile assembly because a compiler may keep a thread-local's address
 * across a call, after which a fiber can be on another thread. Only glibc can dlopen a library
 * that uses this thread-local model. */
GSV_DETAIL_INLINE size_t gsv_detail_thread_id(void)
{
    size_t id;
#if defined(__GLIBC__) && defined(__x86_64__)
    size_t offset;
    __asm__("{movq gsv_detail_id@gottpoff(%%rip), %0|"
            "mov %0, QWORD PTR gsv_detail_id@gottpoff[rip]}"
            : "=r"(offset));
    __asm__ __volatile__("{movq %%fs:(%1), %0|mov %0, QWORD PTR fs:[%1]}" : "=r"(id) : "r"(offset));
#elif defined(__GLIBC__) && defined(__aarch64__)
    size_t offset;
    __asm__("adrp %0, :gottprel:gsv_detail_id\n\t"
            "ldr %0, [%0, #:gottprel_lo12:gsv_detail_id]"
            : "=r"(offset));
    __asm__ __volatile__("mrs %0, tpidr_el0\n\tldr %0, [%0, %1]" : "=&r"(id) : "r"(offset));
#else
    id = gsv_detail_load_thread_id();
#endif
    return id;
}

GSV_DETAIL_END

#endif
