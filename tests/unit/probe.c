/* Right and wrong uses of the library, for reports.sh to run under the debugging tools.
 * Usage: probe CASE KIND[+OPTION] */
#include "subject.h"

#include <gsvheap/hooks.h>

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Exported, so that main can find it by name. */
#define CASE(name)                                                                                 \
    void name(void);                                                                               \
    void name(void)

static subject arena;
static arena_kind kind;
static gsv_options chosen;

static volatile char *take(size_t size)
{
    char *object = subject_alloc(&arena, size);
    REQUIRE(object);
    return memset(object, 1, size);
}

CASE(overrun)
{
    volatile char *object = take(13);
    object[13] = 0;
}

CASE(overrun_into_neighbour)
{
    volatile char *object = take(32);
    take(32);
    object[32] = 0;
}

CASE(overrun_large)
{
    volatile char *object = take(MIB);
    object[MIB] = 0;
}

CASE(use_after_shrink)
{
    volatile char *object = CALL(&arena, resize, subject_alloc(&arena, 100), 100, 10);
    object[50] = 0;
}

static void *hook_context(subject *it)
{
    return has_arena(it) ? &it->arena : gsv_hook_shared_context(it->shared);
}

/* An object of 48 bytes from the hooks, which has been resized unless it began as that. */
static volatile char *hooked(size_t first_size)
{
    void *object = gsv_hook_malloc_with(hook_context(&arena), first_size);
    take(48);
    object = first_size == 48 ? object : gsv_hook_realloc(object, 48);
    take(48);
    return memset(object, 1, 48);
}

CASE(overrun_hooked)
{
    hooked(48)[48] = 0;
}

CASE(overrun_grown_by_hook)
{
    hooked(8)[48] = 0;
}

CASE(overrun_shrunk_by_hook)
{
    hooked(200)[48] = 0;
}

CASE(use_after_reset)
{
    volatile char *object = take(32);
    subject_reset(&arena);
    printf("%d\n", object[0]);
}

CASE(use_after_rewind)
{
    take(32);
    gsv_mark mark = gsv_arena_mark(&arena.arena);
    volatile char *object = take(32);
    gsv_arena_rewind(&arena.arena, mark);
    printf("%d\n", object[0]);
}

CASE(use_after_destroy)
{
    volatile char *object = take(32);
    subject_close(&arena);
    printf("%d\n", object[0]);
}

/* Without a tool, it would print the second user's data. */
CASE(use_in_next_cycle)
{
    subject_reset(&arena);
    volatile char *object = take(32);
    subject_reset(&arena);
    take(32);
    printf("%d\n", object[0]);
}

CASE(use_in_next_arena)
{
    volatile char *object = take(32);
    subject_close(&arena);
    REQUIRE(subject_open(&arena, kind, &chosen));
    take(32);
    printf("%d\n", object[0]);
}

CASE(use_in_next_cycle_of_created)
{
    gsv_arena *created = gsv_arena_create(&chosen);
    volatile char *object = gsv_strdup(created, "first");
    gsv_arena_reset(created);
    gsv_strdup(created, "second");
    printf("%d\n", object[0]);
}

CASE(use_in_next_child)
{
    gsv_arena *child = subject_child(&arena, nullptr);
    volatile char *object = gsv_strdup(child, "first");
    gsv_arena_destroy(child);
    gsv_strdup(subject_child(&arena, nullptr), "second");
    printf("%d\n", object[0]);
}

/* An object that is not the newest, so that freeing it does not just move the free pointer. */
static volatile char *freed(size_t size, int times)
{
    void *object = subject_alloc(&arena, size);
    take(size);
    while (times--)
        gsv_free(&arena.arena, object, size);
    return object;
}

static volatile char *freed_by_hook(int times)
{
    void *object = gsv_hook_malloc_with(hook_context(&arena), 100);
    take(100);
    while (times--)
        gsv_hook_free(object);
    return object;
}

/* The checked build finds the write when the memory is next handed out. */
CASE(use_after_free)
{
    freed(100, 1)[50] = 0;
    take(100);
}

CASE(use_after_large_free)
{
    freed(MIB, 1)[50] = 0;
}

CASE(use_after_hook_free)
{
    freed_by_hook(1)[50] = 0;
    gsv_hook_malloc_with(&arena.arena, 100);
}

CASE(double_free)
{
    freed(100, 2);
}

CASE(double_large_free)
{
    freed(MIB, 2);
}

CASE(double_hook_free)
{
    freed_by_hook(2);
}

static subject many[1000];

__attribute__((noinline)) static void open_many([[maybe_unused]] void *context,
                                                [[maybe_unused]] size_t index)
{
    for (size_t i = 0; i < COUNT_OF(many); i++)
        REQUIRE(subject_open(&many[i], kind, &chosen) && subject_alloc(&many[i], 100));
}

CASE(leak_arenas)
{
    run_threads(1, open_many, nullptr);
    explicit_bzero(many, sizeof many);
}

static void fill_every_kind_of_block([[maybe_unused]] void *context, size_t index)
{
    open_many(nullptr, index);
    for (size_t size = 1; size < 4 * MIB; size *= 4) {
        void *pointer = malloc(100);
        memcpy(subject_alloc(&arena, sizeof pointer + size), &pointer, sizeof pointer);
        REQUIRE(gsv_alloc(subject_child(&arena, nullptr), size));
    }
}

CASE(keep_arenas)
{
    run_threads(1, fill_every_kind_of_block, nullptr);
}

CASE(print_padding)
{
    volatile char *first = take(16);
    printf("%td bytes between objects\n", take(16) - first - 16);
}

CASE(print_report)
{
    take(1);
    printf("secure %lu\n", getauxval(AT_SECURE));
    REQUIRE(fflush(stdout) == 0 && gsv_report(STDOUT_FILENO) == 0);
}

CASE(use_uninitialised)
{
    take(32);
    subject_reset(&arena);
    puts(*(char *)subject_alloc(&arena, 32) ? "set" : "clear");
}

static void store_heap_pointer([[maybe_unused]] void *context, [[maybe_unused]] size_t index)
{
    void *pointer = malloc(100);
    REQUIRE(CALL(&arena, alloc_copy, &pointer, sizeof pointer));
}

/* On a thread, so that no copy of the pointer is left in a register or on the stack. */
CASE(reachable_from_arena)
{
    run_threads(1, store_heap_pointer, nullptr);
}

CASE(leak_after_reset)
{
    reachable_from_arena();
    subject_reset(&arena);
}

static void use_correctly(subject *it)
{
    char *grown = nullptr;

    for (size_t size = 1, old_size = 0; size < 300 * KIB; old_size = size, size += 1 + size / 2) {
        grown = CALL(it, resize, grown, old_size, size);
        REQUIRE(all_bytes_are(grown, old_size, 1));
        memset(grown, 1, size);
        memset(subject_alloc(it, size), 2, size);
        REQUIRE(all_bytes_are(CALL(it, alloc_zero, 1, size), size, 0));
        REQUIRE(strlen(CALL(it, printf, "%*d", (int)size, 1)) == size);
    }
    REQUIRE(CALL(it, add_cleanup, free, malloc(10)));
    REQUIRE(gsv_strdup(subject_child(it, nullptr), "child"));
    void *context = hook_context(it);
    gsv_hook_free(memset(gsv_hook_realloc(gsv_hook_malloc_with(context, 13), 50), 4, 50));
    gsv_hook_free(gsv_hook_malloc_with(context, 0));
    if (has_arena(it)) {
        gsv_free(&it->arena, memset(subject_alloc(it, 100), 5, 100), 100);
        GSV_SCOPE(&it->arena);
        gsv_space space = gsv_reserve(&it->arena, 100 * KIB);
        memset(space.data, 3, space.size);
        gsv_text text = gsv_text_start(&it->arena);
        gsv_text_append(&text, gsv_commit(&it->arena, space, 3), 3);
        REQUIRE(strcmp(gsv_text_finish(&text), "\3\3\3") == 0);
    }
}

/* Blocks pass between threads through the pool, and through unmapping and mapping again. */
static void use_own_and_common_arenas([[maybe_unused]] void *context, size_t index)
{
    for (size_t round = 0; round < 6; round++) {
        char buffer[500];
        gsv_options options = {.align = 1, .secret = round == 1, .recycle = round == 2};
        subject own;
        if (kind == SINGLE && round >= 4)
            options = (gsv_options){.buffer = buffer, .buffer_size = 500, .small_start = index % 2};
        REQUIRE(subject_open(&own, kind, &options));
        use_correctly(&own);
        subject_reset(&own);
        use_correctly(&own);
        subject_close(&own);
        memset(buffer, 0, sizeof buffer);
        __asm__ volatile("" : : "r"(buffer) : "memory");
        if (round % 2)
            gsv_pool_trim(nullptr, 0);
    }
    if (arena.shared) {
        subject way_in;
        subject_join(&way_in, kind, arena.shared);
        use_correctly(&way_in);
        subject_close(&way_in);
    }
}

static void write_then_unref(void *shared, [[maybe_unused]] size_t index)
{
    REQUIRE(gsv_shared_alloc_zero(shared, 1, 100));
    gsv_shared_unref(shared);
    shared = gsv_shared_create(nullptr);
    REQUIRE(gsv_shared_alloc_zero(shared, 1, 30 * KIB));
    gsv_shared_unref(shared);
}

CASE(correct)
{
    hooked(8)[47] = hooked(48)[47] = hooked(200)[47] = 0;
    run_threads(3, use_own_and_common_arenas, nullptr);
    for (int round = 0; round < 10; round++)
        run_threads(2, write_then_unref, gsv_shared_ref(gsv_shared_create(nullptr)));
    subject_close(&arena);
}

/* In turn, since ThreadSanitizer can miss two writes at the same instant. Relaxed, so that it sees
 * no order. */
static void write_object(void *object, size_t index)
{
    static atomic_size_t turn;

    while (atomic_load_explicit(&turn, memory_order_relaxed) != index)
        continue;
    *(size_t *)object = index;
    atomic_store_explicit(&turn, index + 1, memory_order_relaxed);
}

CASE(race_on_object)
{
    run_threads(2, write_object, subject_alloc(&arena, sizeof(size_t)));
}

CASE(mark_after_reset)
{
    take(32);
    gsv_mark mark = gsv_arena_mark(&arena.arena);
    gsv_arena_reset(&arena.arena);
    take(100);
    gsv_arena_rewind(&arena.arena, mark);
}

CASE(mark_after_outer_rewind)
{
    take(32);
    gsv_mark outer = gsv_arena_mark(&arena.arena);
    take(32);
    gsv_mark inner = gsv_arena_mark(&arena.arena);
    gsv_arena_rewind(&arena.arena, outer);
    take(100);
    gsv_arena_rewind(&arena.arena, inner);
}

CASE(mark_of_another_arena)
{
    subject other;
    REQUIRE(subject_open(&other, kind, nullptr) && subject_alloc(&other, 32));
    take(100);
    gsv_arena_mark(&arena.arena);
    gsv_arena_rewind(&arena.arena, gsv_arena_mark(&other.arena));
}

static void allocate([[maybe_unused]] void *context, [[maybe_unused]] size_t index)
{
    subject_alloc(&arena, 1);
}

/* A block source, which has another thread use the arena while this one is inside it. */
static void *acquire_and_intrude([[maybe_unused]] void *context, size_t size)
{
    if (size > MIB)
        run_threads(1, allocate, nullptr);
    return malloc(size);
}

static int release([[maybe_unused]] void *context, void *block, [[maybe_unused]] size_t size)
{
    free(block);
    return 0;
}

CASE(two_threads_at_once)
{
    gsv_pool *pool =
        gsv_pool_create(&(gsv_pool_options){.source = {acquire_and_intrude, release, nullptr}});
    REQUIRE(subject_open(&arena, kind, &(gsv_options){.pool = pool}));
    take(2 * MIB);
}

int main(int argc, char **argv)
{
    static const char *const kinds[] = {"single", "lane", "shared", "direct"};

    REQUIRE(argc == 3);
    void (*run)(void) = __extension__(void (*)(void)) dlsym(RTLD_DEFAULT, argv[1]);
    REQUIRE(run);
    while (strncmp(argv[2], kinds[kind], strlen(kinds[kind])) != 0)
        REQUIRE(++kind < COUNT_OF(kinds));
    chosen = (gsv_options){.small_start = strstr(argv[2], "+small"),
                           .min_size = strstr(argv[2], "+min_size") ? GSV_BLOCK_SIZE : 0,
                           .secret = strstr(argv[2], "+secret"),
                           .recycle = strstr(argv[2], "+recycle"),
                           .pool = strstr(argv[2], "+pool") ? gsv_pool_create(nullptr) : nullptr};
    REQUIRE(subject_open(&arena, kind, &chosen));
    run();
    return 0;
}
