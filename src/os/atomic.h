/* From Concurrency Kit: a stack, and a CAS of two words. Its operations are relaxed on
 * AArch64 and invisible to ThreadSanitizer, so the fences and the annotations are ours. */
#ifndef GSV_ATOMIC_H
#define GSV_ATOMIC_H

#include "watch.h"

#include <ck_stack.h>

/* A pop reads an entry that another thread may own by then, so entries must last as long as the
 * stack (I7). A retry inside means that another thread pushed or popped; a generation count rules
 * out ABA. */
typedef struct gsv_stack {
    alignas(16) ck_stack_t top;
} gsv_stack;

static inline void stack_push(gsv_stack *stack, ck_stack_entry_t *entry)
{
    tell_tsan_release(entry);
    ck_pr_fence_release(); /* pairs with the fence in stack_pop */
    tsan_look_away();
    ck_stack_push_mpmc(&stack->top, entry);
    tsan_look_back();
}

static inline bool stack_is_empty(gsv_stack *stack)
{
    return !ck_pr_load_ptr(&stack->top.head);
}

static inline ck_stack_entry_t *stack_pop(gsv_stack *stack)
{
    tsan_look_away(); /* it may read an entry that has moved on, and then discards what it read */
    ck_stack_entry_t *entry = ck_stack_pop_mpmc(&stack->top);
    tsan_look_back();

    if (entry) {
        ck_pr_fence_acquire(); /* pairs with the fence in stack_push */
        tell_tsan_acquire(entry);
    }
    return entry;
}

/* On failure, stores what it found in `expected`. */
static inline bool cas_pair_release(void *pair, uintptr_t expected[2], uintptr_t desired[2])
{
    tell_tsan_release(pair);
    ck_pr_fence_release(); /* pairs with an acquiring load of the first word */
    return ck_pr_cas_ptr_2_value(pair, expected, desired, expected);
}

#endif
