/* What the unit tests share: a behaviour that several kinds of arena have is written once, and run
 * on each. Each program takes an optional pattern, such as 'fault_*', that selects its tests. */
#ifndef TEST_UNIT_H
#define TEST_UNIT_H

#include "subject.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* The kinds of arena that a test is run with. */
enum {
    ONCE = 1 << SINGLE,
    ON_SINGLE = 1 << SINGLE,
    ON_LANE = 1 << LANE,
    ON_SHARED = 1 << SHARED,
    ON_DIRECT = 1 << DIRECT,
    ON_ARENAS = ON_SINGLE | ON_LANE,
    ON_OWNERS = ON_SINGLE | ON_SHARED | ON_DIRECT,
    ON_WAYS_IN = ON_LANE | ON_SHARED | ON_DIRECT,
    ON_ALL = ON_SINGLE | ON_WAYS_IN,
};

/* Defines and registers a test. It starts with an empty default pool, and fails unless it leaves
 * that pool able to give back every block. */
#define TEST(name, kinds)                                                                          \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        add_test(#name, name, kinds);                                                              \
    }                                                                                              \
    static void name([[maybe_unused]] void **state)

void add_test(const char *name, CMUnitTestFunction function, unsigned kinds);

/* The running test's arena. It is closed by the next call, by `close_arena`, or after the test. */
subject *open_arena(gsv_options options);
void close_arena(void);
#define OPEN(...) open_arena((gsv_options){__VA_ARGS__})

/* The running test's pool, destroyed after its arena. */
gsv_pool *open_pool(gsv_pool_options options);
#define OPEN_POOL(...) open_pool((gsv_pool_options){__VA_ARGS__})

/* Allocates, which must succeed, and fills with `byte`. */
char *filled(subject *arena, size_t size, unsigned char byte);

/* Makes small allocations until the total size changes, and returns by how much. */
size_t grow(subject *arena);

/* Makes allocations of `size` until one is refused, and returns how many succeeded. */
size_t exhaust(subject *arena, size_t size);

/* A cleanup that adds 1 to a size_t. */
gsv_cleanup_fn count_call;

/* For tests of exact addresses, totals or resident memory. */
#define skip_if_watched()                                                                          \
    if (watched())                                                                                 \
    skip()

#define assert_refused(call, error)                                                                \
    do {                                                                                           \
        errno = 0;                                                                                 \
        assert_null(call);                                                                         \
        assert_int_equal(errno, error);                                                            \
    } while (0)
#define assert_aligned(pointer, align) assert_true(is_aligned(pointer, align))
#define assert_filled(memory, size, byte) assert_true(all_bytes_are(memory, size, byte))
#define assert_at_most(value, most) assert_in_range(value, 0, most)
#define assert_at_least(value, least) assert_in_range(value, least, SIZE_MAX)

#endif
