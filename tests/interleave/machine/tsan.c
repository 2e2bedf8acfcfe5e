/* The functions that code compiled with -fsanitize=thread calls, in place of the sanitizer's own.
 * Memory always holds the newest value; only an engine knows of older ones. */
#include "machine.h"

#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* only the compiler calls these */

static bool watching(void)
{
    return thread_number() != MAIN_THREAD;
}

static void step(const void *address, const void *code)
{
    if (watching() && memory_touch(address, false, code))
        engine_step(memory_is_contended(address));
}

/* Both of the library's architectures are little-endian. */
static uint64_t newest(const void *address, unsigned size, const void *code)
{
    uint64_t value = 0;

    memory_touch(address, false, code);
    memcpy(&value, address, size);
    return value;
}

static uint64_t perform(enum access_kind kind, void *address, unsigned size, uint64_t after,
                        int order, const void *code)
{
    bool write = kind == STORE || kind == UPDATE;
    struct access access = {.kind = kind,
                            .order = order,
                            .offset = (unsigned)((uintptr_t)address % WORD),
                            .size = size,
                            .before = newest(address, size, code),
                            .after = after,
                            .code = code};

    if (write)
        memcpy(address, &after, size);
    if (!memory_touch(address, write, code) || !watching())
        return access.before;
    access.cell = memory_cell(address, write);
    uint64_t seen = engine_access(&access);
    return kind == LOAD ? seen : access.before;
}

static bool compare_exchange(void *address, void *expected, unsigned size, uint64_t desired,
                             int success, int failure, bool weak, const void *code)
{
    step(address, code);
    memory_touch(address, false, code);
    bool equal = memcmp(address, expected, size) == 0;
    if (equal && !(weak && watching() && engine_fails_spuriously())) {
        perform(UPDATE, address, size, desired, success, code);
        return true;
    }
    uint64_t found = perform(FAILED_UPDATE, address, size, 0, failure, code);
    memory_access(expected, size, WRITE, code);
    memcpy(expected, &found, size);
    return false;
}

#define UPDATE_HOOK(bits, name, result)                                                            \
    uint##bits##_t __tsan_atomic##bits##_##name(void *address, uint##bits##_t value, int order)    \
    {                                                                                              \
        step(address, CALLER);                                                                     \
        uint64_t old = newest(address, sizeof value, CALLER);                                      \
        perform(UPDATE, address, sizeof value, (uint##bits##_t)(result), order, CALLER);           \
        return (uint##bits##_t)old;                                                                \
    }

#define COMPARE_HOOK(bits, strength, weak)                                                         \
    bool __tsan_atomic##bits##_compare_exchange_##strength(                                        \
        void *address, void *expected, uint##bits##_t value, int success, int failure)             \
    {                                                                                              \
        return compare_exchange(address, expected, sizeof value, value, success, failure, weak,    \
                                CALLER);                                                           \
    }

#define ATOMIC_HOOKS(bits)                                                                         \
    uint##bits##_t __tsan_atomic##bits##_load(void *address, int order)                            \
    {                                                                                              \
        if (!watching()) /* a short cut, for the many loads of each schedule's last trim */        \
            return (uint##bits##_t)newest(address, (bits) / 8, CALLER);                            \
        step(address, CALLER);                                                                     \
        return (uint##bits##_t)perform(LOAD, address, (bits) / 8, 0, order, CALLER);               \
    }                                                                                              \
    void __tsan_atomic##bits##_store(void *address, uint##bits##_t value, int order)               \
    {                                                                                              \
        step(address, CALLER);                                                                     \
        perform(STORE, address, sizeof value, value, order, CALLER);                               \
    }                                                                                              \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                     \
        void *address, uint##bits##_t expected, uint##bits##_t value, int success, int failure)    \
    {                                                                                              \
        compare_exchange(address, &expected, sizeof value, value, success, failure, false,         \
                         CALLER);                                                                  \
        return expected;                                                                           \
    }                                                                                              \
    COMPARE_HOOK(bits, strong, false)                                                              \
    COMPARE_HOOK(bits, weak, true)                                                                 \
    UPDATE_HOOK(bits, exchange, value)                                                             \
    UPDATE_HOOK(bits, fetch_add, old + value)                                                      \
    UPDATE_HOOK(bits, fetch_sub, old - value)                                                      \
    UPDATE_HOOK(bits, fetch_and, (old & value))                                                    \
    UPDATE_HOOK(bits, fetch_or, old | value)                                                       \
    UPDATE_HOOK(bits, fetch_xor, old ^ value)

ATOMIC_HOOKS(8)
ATOMIC_HOOKS(16)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)

void __tsan_atomic_thread_fence(int order)
{
    if (watching())
        engine_fence(order);
}

void __tsan_atomic_signal_fence(int order)
{
    if (watching() && order == __ATOMIC_SEQ_CST)
        engine_fence(SIGNAL_FENCE);
}

/* For ck/ck_pr.h: two words, relaxed, in one step. To an engine they are two atomics, so the second
 * is released: a thread that has acquired it cannot find the first unchanged. */
bool machine_compare_exchange_pair(uint64_t *pair, const uint64_t *expected,
                                   const uint64_t *desired, uint64_t *found)
{
    step(pair + (memory_touch(pair, false, CALLER) && memory_is_contended(pair + 1)), CALLER);
    bool equal = newest(pair, WORD, CALLER) == expected[0] && pair[1] == expected[1];
    for (int i = 0; i < 2; i++)
        found[i] = perform(equal ? UPDATE : FAILED_UPDATE, pair + i, WORD, desired[i],
                           equal && i ? __ATOMIC_RELEASE : __ATOMIC_RELAXED, CALLER);
    return equal;
}

/* Concurrency Kit reads links that another thread may be writing, and means to. So its plain
 * accesses are not races, but they are steps, and their memory must be mapped. */
static void plain(const void *address, size_t size, enum access_kind kind, const char *code)
{
    if (!watching() && size <= WORD && (uintptr_t)address % WORD == 0) {
        memory_touch(address, kind == WRITE, code); /* all that memory_access would do */
    } else if (code < concurrency_kit_start || code >= concurrency_kit_end) {
        memory_access(address, size, kind, code);
    } else {
        step(address, code);
        if (memory_touch(address, kind == WRITE, code) && watching())
            memory_cell(address, kind == WRITE);
    }
}

#define PLAIN_HOOK(name, size, kind)                                                               \
    void __tsan_##name(void *address)                                                              \
    {                                                                                              \
        plain(address, size, kind, CALLER);                                                        \
    }

#define PLAIN_HOOKS(size)                                                                          \
    PLAIN_HOOK(read##size, size, READ)                                                             \
    PLAIN_HOOK(write##size, size, WRITE)                                                           \
    PLAIN_HOOK(unaligned_read##size, size, READ)                                                   \
    PLAIN_HOOK(unaligned_write##size, size, WRITE)

PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)

void __tsan_read_range(void *address, size_t size)
{
    plain(address, size, READ, CALLER);
}

void __tsan_write_range(void *address, size_t size)
{
    plain(address, size, WRITE, CALLER);
}

#define IGNORED_HOOK(name)                                                                         \
    void __tsan_##name(void) {}

IGNORED_HOOK(init)
IGNORED_HOOK(func_entry)
IGNORED_HOOK(func_exit)
/* Not __tsan_acquire or __tsan_release: on finding those, the library leaves its usual paths. */
