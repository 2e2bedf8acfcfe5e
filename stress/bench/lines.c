/* Counts writes to shared cache lines. The library and one adapter are compiled with
 * -fsanitize=thread, which calls a function at each access, and this is linked in place of the
 * sanitizer's runtime.
 *
 * A write counts if a second thread reads or writes its line at any time between the same two
 * resets. With the workload "lockstep", that is how many could collide if every thread had a core.
 * The benchmark's own write to each object is included; the reset, on one thread, is not. */
#include "bench.h"

#include <pthread.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* only the compiler calls these */

enum { CACHE_LINE = 64, SLOT_BITS = 22, SLOTS = 1 << SLOT_BITS };

struct line {
    uintptr_t number;
    size_t phase;
    pthread_t first;
    size_t writes; /* not yet counted, because only the first thread has been here */
    bool shared;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct line *lines;
static size_t known_lines;
static size_t shared_writes;
static size_t phase = 1; /* changed only while the other threads wait at the barrier */

int __real_gsv_shared_reset(void *shared);

int __wrap_gsv_shared_reset(void *shared)
{
    phase++;
    int error = __real_gsv_shared_reset(shared);
    phase++;
    return error;
}

__attribute__((destructor)) static void print_count(void)
{
    printf("shared_writes %zu\n", shared_writes);
}

static struct line *find(uintptr_t number)
{
    size_t slot = number * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);

    if (!lines)
        lines = map_pages(SLOTS * sizeof *lines);
    while (lines[slot].number && lines[slot].number != number)
        slot = (slot + 1) % SLOTS;
    if (!lines[slot].number && ++known_lines > SLOTS / 2)
        fail("too many cache lines to keep count of");
    return &lines[slot];
}

static void touch(const volatile void *address, size_t size, bool write)
{
    uintptr_t last = ((uintptr_t)address + size - 1) / CACHE_LINE;

    pthread_mutex_lock(&mutex);
    for (uintptr_t number = (uintptr_t)address / CACHE_LINE; number <= last; number++) {
        struct line *line = find(number);
        if (line->phase != phase)
            *line = (struct line){.number = number, .phase = phase, .first = pthread_self()};
        line->shared |= !pthread_equal(line->first, pthread_self());
        line->writes += write;
        if (line->shared) {
            shared_writes += line->writes;
            line->writes = 0;
        }
    }
    pthread_mutex_unlock(&mutex);
}

/* clang-format off */
void __tsan_init(void) {}
void __tsan_func_entry(UNUSED void *caller) {}
void __tsan_func_exit(void) {}
void __tsan_read_range(void *address, size_t size) { touch(address, size, false); }
void __tsan_write_range(void *address, size_t size) { touch(address, size, true); }
void __tsan_atomic_thread_fence(UNUSED int order) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(UNUSED int order) {}

/* Concurrency Kit's assembly is not instrumented, but the library marks each push and pop. They
 * are all taken as writes to one stack. */
static char pool_stack OWN_LINES;
void __tsan_acquire(UNUSED void *node) { touch(&pool_stack, 1, true); }
void __tsan_release(UNUSED void *node) { touch(&pool_stack, 1, true); }

#define PLAIN(size)                                                                                \
    void __tsan_read##size(void *address) { touch(address, size, false); }                         \
    void __tsan_write##size(void *address) { touch(address, size, true); }                         \
    void __tsan_unaligned_read##size(void *address) { touch(address, size, false); }               \
    void __tsan_unaligned_write##size(void *address) { touch(address, size, true); }

#define UPDATE(bits, name, builtin)                                                                \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t value)          \
    {                                                                                              \
        touch(at, sizeof *at, true);                                                               \
        return builtin(at, value, __ATOMIC_SEQ_CST);                                               \
    }

/* gcc calls the strong and weak forms, and clang the one that returns the value. */
#define COMPARE(bits, name)                                                                        \
    bool __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t *expected,                \
                                      uint##bits##_t value)                                        \
    {                                                                                              \
        uint##bits##_t wanted = *expected;                                                         \
        *expected = __tsan_atomic##bits##_compare_exchange_val(at, wanted, value);                 \
        return *expected == wanted;                                                                \
    }

/* The memory orders, which follow these parameters, are ignored in favour of the strongest. */
#define ATOMIC(bits)                                                                               \
    uint##bits##_t __tsan_atomic##bits##_load(const uint##bits##_t *at)                            \
    {                                                                                              \
        touch(at, sizeof *at, false);                                                              \
        return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                              \
    }                                                                                              \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                     \
        uint##bits##_t *at, uint##bits##_t expected, uint##bits##_t value)                         \
    {                                                                                              \
        touch(at, sizeof *at, true);                                                               \
        return __sync_val_compare_and_swap(at, expected, value);                                   \
    }                                                                                              \
    COMPARE(bits, compare_exchange_strong)                                                         \
    COMPARE(bits, compare_exchange_weak)                                                           \
    UPDATE(bits, store, __atomic_exchange_n)                                                       \
    UPDATE(bits, exchange, __atomic_exchange_n)                                                    \
    UPDATE(bits, fetch_add, __atomic_fetch_add)                                                    \
    UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                                    \
    UPDATE(bits, fetch_and, __atomic_fetch_and)                                                    \
    UPDATE(bits, fetch_or, __atomic_fetch_or)

PLAIN(1) PLAIN(2) PLAIN(4) PLAIN(8) PLAIN(16)
ATOMIC(8) ATOMIC(16) ATOMIC(32) ATOMIC(64)
    /* clang-format on */
