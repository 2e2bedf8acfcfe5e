/* Arithmetic and shorthand that every part uses. */
#ifndef GSV_BASE_H
#define GSV_BASE_H

#include <gsvheap/types.h>

#include <assert.h>
#include <errno.h>
#include <stdatomic.h>

constexpr size_t CACHE_LINE = 64;
constexpr size_t SMALL_PAGE = 4096; /* no page is smaller */
constexpr size_t HUGE_PAGE = 2 << 20;

/* No address space holds more. Sizes and alignments are checked against this on the way in, so
 * that sums of a few of them cannot overflow further down. */
constexpr size_t MAX_REQUEST = (size_t)1 << 56;

constexpr size_t NO_LIMIT = SIZE_MAX;

static_assert(sizeof(size_t) == 8, "gsvheap needs a 64-bit target");

#ifndef GSV_CHECKED
#define GSV_CHECKED 0
#endif

/* The checked build asserts the numbered invariants of docs/design.md. */
#define INVARIANT(number, condition) (GSV_CHECKED ? assert((condition) && #number) : (void)0)

#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer) - offsetof(type, member)))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define INTERNAL __attribute__((visibility("hidden")))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))

/* Initial-exec access never allocates. musl's never does anyway, and cannot dlopen this model. */
#ifdef __GLIBC__
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) thread_local
#else
#define THREAD_LOCAL thread_local
#endif

/* For counters, hints and flags through which no other memory is reached. They pair with nothing.
 * Each acquire and release names its partner. */
#define load_relaxed(atomic) atomic_load_explicit(atomic, memory_order_relaxed)
#define store_relaxed(atomic, value) atomic_store_explicit(atomic, value, memory_order_relaxed)
#define add_relaxed(atomic, value) atomic_fetch_add_explicit(atomic, value, memory_order_relaxed)
#define sub_relaxed(atomic, value) atomic_fetch_sub_explicit(atomic, value, memory_order_relaxed)
#define cas_relaxed(atomic, expected, value)                                                       \
    atomic_compare_exchange_strong_explicit(atomic, expected, value, memory_order_relaxed,         \
                                            memory_order_relaxed)

static inline size_t min_of(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_of(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* a - b, or 0. */
static inline size_t excess(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

/* For a sum of several threads' changes, where a decrease may be seen before its increase. */
static inline size_t at_least_zero(size_t sum)
{
    return sum <= MAX_REQUEST ? sum : 0;
}

/* A `mask` is an alignment less one. */
static inline size_t round_up(size_t size, size_t mask)
{
    return (size + mask) & ~mask;
}

static inline char *align_up(void *pointer, size_t mask)
{
    return (char *)pointer + (-(uintptr_t)pointer & mask);
}

/* `size` is not 0. */
static inline unsigned log2_floor(size_t size)
{
    return 63 ^ (unsigned)__builtin_clzll(size);
}

/* The greatest power of two that is at most `size`, or 1. */
static inline size_t power_floor(size_t size)
{
    return (size_t)1 << log2_floor(size | 1);
}

static inline size_t power_ceiling(size_t size)
{
    return size > 1 ? 2 * power_floor(size - 1) : 1;
}

/* Size classes, from 0: the first eight multiples of 1 << `shift`, and then eight to each doubling,
 * so rounding up adds less than an eighth. `size` is not 0. */
static inline size_t class_of(size_t size, unsigned shift)
{
    size_t units = (size - 1) >> shift;
    unsigned doublings = log2_floor(units | 8) - 3;

    return (units >> doublings) + (size_t)8 * doublings;
}

static inline size_t class_size(size_t class, unsigned shift)
{
    return class < 8 ? (class + 1) << shift : (class % 8 + 9) << (class / 8 - 1 + shift);
}

/* For a small size that is constant. Compilers zero larger pieces with `rep stos`, which takes
 * longer to start than the whole of an arena's cycle does otherwise. */
static ALWAYS_INLINE void clear_small(void *memory, size_t size)
{
#pragma GCC unroll 16
    for (size_t done = 0; done < size; done += CACHE_LINE)
        __builtin_memset((char *)memory + done, 0, min_of(size - done, CACHE_LINE));
}

/* Zeroes the fields of a struct from `first` to `last`. */
#define CLEAR_FIELDS(object, type, first, last)                                                    \
    clear_small((char *)(object) + offsetof(type, first),                                          \
                offsetof(type, last) + sizeof(typeof((object)->last)) - offsetof(type, first))

/* As add_relaxed, for a counter that no other thread writes. */
#define add_alone(atomic, value)                                                                   \
    __extension__({                                                                                \
        auto before_ = load_relaxed(atomic);                                                       \
        store_relaxed(atomic, before_ + (value));                                                  \
        before_;                                                                                   \
    })

/* A retry means that another thread raised it. */
static inline void raise_to(_Atomic size_t *maximum, size_t value)
{
    size_t seen = load_relaxed(maximum);

    while (unlikely(seen < value) && !cas_relaxed(maximum, &seen, value)) {
    }
}

/* Adds `amount` unless the sum would pass `limit`. A retry means that another thread changed the
 * sum; ABA is harmless, as only its value matters. */
static inline bool add_within(_Atomic size_t *sum, size_t amount, size_t limit)
{
    size_t seen = load_relaxed(sum);

    do {
        if (amount > excess(limit, seen))
            return false;
    } while (!cas_relaxed(sum, &seen, seen + amount));
    return true;
}

static inline gsv_failure check_request(size_t size, size_t align)
{
    if (unlikely(align == 0 || (align & (align - 1)) != 0))
        return GSV_INVALID;
    return unlikely(size > MAX_REQUEST || align > MAX_REQUEST) ? GSV_TOO_LARGE : GSV_OK;
}

#define FROM_A_LATER_VERSION "reserved is not zero: zero the options, or use a newer gsvheap"

static inline bool any_set(const size_t reserved[4])
{
    return (reserved[0] | reserved[1] | reserved[2] | reserved[3]) != 0;
}

/* An aligned address that is not NULL, for zero bytes. It is never accessed. */
static inline char *nowhere(size_t mask)
{
    return (char *)(mask + 1);
}

static inline void *fail_with(gsv_failure why)
{
    errno = why == GSV_INVALID ? EINVAL : ENOMEM;
    return nullptr;
}

#endif
