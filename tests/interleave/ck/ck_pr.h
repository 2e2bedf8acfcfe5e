/* Stands in for Concurrency Kit's assembly, under its real ck_stack.h. Every operation is relaxed,
 * as on AArch64. The stack's own fences count for nothing: the library must order its data itself.
 */
#ifndef CK_PR_H
#define CK_PR_H

#include <ck_cc.h>
#include <stdbool.h>
#include <stdint.h>

bool machine_compare_exchange_pair(uint64_t *pair, const uint64_t *expected,
                                   const uint64_t *desired, uint64_t *found);

static inline bool ck_pr_cas_ptr_value(void *target, void *expected, void *desired, void *found)
{
    bool equal = __atomic_compare_exchange_n((void **)target, &expected, desired, false,
                                             __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    *(void **)found = expected;
    return equal;
}

static inline bool ck_pr_cas_ptr(void *target, void *expected, void *desired)
{
    return ck_pr_cas_ptr_value(target, expected, desired, &expected);
}

/* A compare-exchange that fails, and so sees the newest value. That stands for the fences by which
 * the stack keeps its own loads in order. */
static inline void *ck_pr_load_ptr(void *source)
{
    void *found;

    ck_pr_cas_ptr_value(source, (void *)UINTPTR_MAX, NULL, &found);
    return found;
}

#define CK_F_PR_CAS_PTR_2_VALUE
#define ck_pr_cas_ptr_2_value(target, expected, desired, found)                                    \
    machine_compare_exchange_pair((void *)(target), (void *)(expected), (void *)(desired),         \
                                  (void *)(found))
#define ck_pr_store_ptr(target, value) __atomic_store_n(target, value, __ATOMIC_RELAXED)
#define ck_pr_fas_ptr(target, value) __atomic_exchange_n(target, value, __ATOMIC_RELAXED)
#define ck_pr_fence_load() ((void)0)
#define ck_pr_fence_store() ((void)0)
#define ck_pr_fence_store_atomic() ((void)0)

/* Out of line, so that they are instrumented even for a caller that is not. */
__attribute__((unused, noinline)) static void ck_pr_fence_acquire(void)
{
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

__attribute__((unused, noinline)) static void ck_pr_fence_release(void)
{
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

/* The functions of the headers that include this one get a section of their own, by which
 * machine/tsan.c knows their accesses. */
#undef CK_CC_INLINE
#define CK_CC_INLINE __attribute__((unused, noinline, section("concurrency_kit")))

#endif
