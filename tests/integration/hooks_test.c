/* The hooks' own contract, without a library in front of them. */
#include "support.h"

#include <gsvheap/gsvheap.h>
#include <gsvheap/hooks.h>

#include <errno.h>
#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

static gsv_arena arena, other, recycling;

static int set_up(void **state)
{
    (void)state;
    return gsv_arena_init(&arena, NULL) || gsv_arena_init(&other, NULL) ||
           gsv_arena_init(&recycling, &(gsv_options){.recycle = true});
}

static int tear_down(void **state)
{
    (void)state;
    gsv_hook_bind(NULL);
    gsv_arena_destroy(&arena);
    gsv_arena_destroy(&other);
    gsv_arena_destroy(&recycling);
    return 0;
}

static void *filled(void *object, size_t size, unsigned char value)
{
    assert_non_null(object);
    assert_int_equal((uintptr_t)object % _Alignof(max_align_t), 0);
    return memset(object, value, size);
}

static void start_unbound(void *context, size_t index)
{
    (void)index;
    REQUIRE(gsv_hook_bind(context) == NULL);
}

static void binding_nests_and_belongs_to_the_thread(void **state)
{
    (void)state;
    assert_null(gsv_hook_bind(&arena));
    assert_ptr_equal(gsv_hook_bind(&other), &arena);
    assert_true(gsv_arena_owns(&other, gsv_hook_malloc(1)));
    assert_ptr_equal(gsv_hook_bind(&arena), &other);
    run_threads(2, start_unbound, &other);
    assert_true(gsv_arena_owns(&arena, gsv_hook_calloc(1, 1)));
    assert_true(gsv_arena_owns(&arena, gsv_hook_realloc(NULL, 1)));
    assert_true(gsv_arena_owns(&other, gsv_hook_malloc_with(&other, 1)));
}

static void realloc_and_free_follow_the_owner(void **state)
{
    char *on_heap = filled(gsv_hook_malloc(40), 40, 1);
    char *in_arena = filled(gsv_hook_malloc_with(&arena, 40), 40, 2);

    (void)state;
    gsv_hook_bind(&other);
    on_heap = gsv_hook_realloc(on_heap, 100 * KIB);
    in_arena = gsv_hook_realloc(in_arena, 100 * KIB);
    in_arena = gsv_hook_realloc_with(NULL, in_arena, MIB);
    assert_true(all_bytes_are(on_heap, 40, 1) && all_bytes_are(in_arena, 40, 2));
    assert_true(gsv_arena_owns(&arena, in_arena) && !gsv_arena_owns(&arena, on_heap));
    assert_int_equal(gsv_arena_total_size(&other), 0);
    gsv_hook_free(on_heap);
    gsv_hook_free_with(NULL, in_arena);
    gsv_hook_free(NULL);
}

static void free_leaves_a_destroyed_lane_alone(void **state)
{
    gsv_shared *shared = gsv_shared_create(NULL);
    gsv_arena *lane = malloc(sizeof *lane);

    (void)state;
    gsv_arena_attach(lane, shared);
    char *object = filled(gsv_hook_malloc_with(lane, 40), 40, 3);
    gsv_arena_destroy(lane);
    memset(lane, 0xee, sizeof *lane);
    gsv_hook_free(object);
    assert_true(all_bytes_are(lane, sizeof *lane, 0xee) && all_bytes_are(object, 40, 3));
    free(lane);
    gsv_shared_unref(shared);
}

static void zero_bytes_are_an_object(void **state)
{
    gsv_arena *const owners[] = {&arena, &recycling, NULL};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        void *first = gsv_hook_malloc_with(owners[i], 0);
        void *second = gsv_hook_realloc(gsv_hook_calloc_with(owners[i], 1, 9), 0);

        assert_true(first && second && first != second);
        gsv_hook_free(first);
        gsv_hook_free(second);
    }
}

static void calloc_clears_reused_memory(void **state)
{
    (void)state;
    filled(gsv_hook_malloc_with(&arena, 600), 600, 0xff);
    gsv_arena_reset(&arena);
    assert_true(all_bytes_are(gsv_hook_calloc_with(&arena, 20, 30), 600, 0));
}

static void assert_refused(const void *result)
{
    assert_null(result);
    assert_int_equal(errno, ENOMEM);
    errno = 0;
}

static void sizes_that_wrap_are_refused(void **state)
{
    gsv_arena *const owners[] = {&arena, &recycling, NULL};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        gsv_hook_bind(owners[i]);
        char *object = filled(gsv_hook_malloc(40), 40, 4);

        for (size_t size = SIZE_MAX - 64; size != 0; size++) {
            assert_refused(gsv_hook_malloc(size));
            assert_refused(gsv_hook_calloc(1, size));
            assert_refused(gsv_hook_realloc(object, size));
        }
        assert_refused(gsv_hook_calloc(SIZE_MAX / 2 + 2, 2));
        assert_true(all_bytes_are(object, 40, 4));
        gsv_hook_free(object);
    }
    assert_int_equal(gsv_arena_failure(&arena), GSV_TOO_LARGE);
}

static void results_are_aligned_as_mallocs_in_any_arena(void **state)
{
    uint64_t random = test_seed();

    (void)state;
    for (size_t align = 1; align <= 256; align *= 2) {
        gsv_arena *child = gsv_arena_child(&arena, &(gsv_options){.align = align});
        char *objects[8] = {NULL};
        size_t sizes[8] = {0};

        for (int round = 0; round < 3000; round++) {
            size_t i = random_below(&random, COUNT_OF(objects));
            size_t size = random_below(&random, round % 100 ? 300 : 100 * KIB);

            assert_non_null(gsv_alloc(child, 1 + random_below(&random, 16)));
            objects[i] = gsv_hook_realloc_with(child, objects[i], size);
            assert_true(all_bytes_are(objects[i], size < sizes[i] ? size : sizes[i], (uint8_t)i));
            filled(objects[i], sizes[i] = size, (uint8_t)i);
        }
    }
}

static void growing_in_small_steps_stays_linear(void **state)
{
    const size_t final_size = 2 * MIB;
    gsv_arena *child = gsv_arena_child(&arena, &(gsv_options){.align = 1, .growth = GSV_LINEAR});
    char *object = NULL;
    size_t copied = 0;

    (void)state;
    for (size_t size = 512; size <= final_size; size += 512) {
        char *grown = gsv_hook_realloc_with(child, object, size);

        assert_true(grown && gsv_hook_malloc_with(child, 1));
        copied += grown == object ? 0 : size;
        object = grown;
    }
    assert_in_range(copied, 1, 8 * final_size);
    assert_in_range(gsv_arena_total_size(child), final_size, 8 * final_size);
}

static void strdup_and_size_work_for_every_owner(void **state)
{
    gsv_arena *const owners[] = {&arena, &recycling, NULL};

    (void)state;
    assert_int_equal(gsv_hook_size(NULL), 0);
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        gsv_hook_bind(owners[i]);
        char *string = gsv_hook_strdup("seven!");

        assert_string_equal(string, "seven!");
        assert_true(!owners[i] || gsv_arena_owns(owners[i], string));
        assert_int_equal(gsv_hook_size(string), 7);
        for (size_t size = 300 * KIB + 1; size > 7; size /= 3) {
            string = gsv_hook_realloc(string, size);
            assert_int_equal(gsv_hook_size(string), size);
            assert_string_equal(string, "seven!");
        }
        gsv_hook_free(string);
    }
}

static void calloc_clears_a_recycled_object(void **state)
{
    (void)state;
    gsv_hook_bind(&recycling);
    for (size_t size = 1; size < MIB; size *= 3) {
        void *dirty = filled(gsv_hook_malloc(size), size, 0xff);

        assert_non_null(gsv_hook_malloc(1));
        gsv_hook_free(dirty);
        assert_true(all_bytes_are(gsv_hook_calloc(1, size), size, 0));
    }
}

static void *by_header(void *context, void *pointer, size_t old_size, size_t new_size)
{
    (void)old_size;
    if (new_size)
        return gsv_hook_realloc_with(context, pointer, new_size);
    gsv_hook_free_with(context, pointer);
    return NULL;
}

/* 64 objects of under 1 KiB are alive at most, of 50 MB in all. */
static void an_arena_that_recycles_follows_what_is_alive(void **state)
{
    void *(*const hooks[])(void *, void *, size_t, size_t) = {by_header, gsv_hook_lua};
    uint64_t random = test_seed();

    (void)state;
    for (size_t hook = 0; hook < COUNT_OF(hooks); hook++) {
        char *objects[64] = {NULL};
        size_t sizes[64] = {0};

        for (int round = 0; round < 200000; round++) {
            size_t i = random_below(&random, COUNT_OF(objects));
            size_t size = round % 2 ? 1 + random_below(&random, 1000) : 0;

            /* For a new object, Lua passes its type as the old size. */
            objects[i] = hooks[hook](&recycling, objects[i], objects[i] ? sizes[i] : 5, size);
            assert_true(all_bytes_are(objects[i], size < sizes[i] ? size : sizes[i], (uint8_t)i));
            sizes[i] = size;
            if (size)
                filled(objects[i], size, (uint8_t)i);
            else
                assert_null(objects[i]);
        }
        assert_in_range(gsv_arena_total_size(&recycling), 1, MIB);
        gsv_arena_reset(&recycling);
    }
}

static void a_failed_lua_hook_leaves_the_object(void **state)
{
    char *object = filled(gsv_hook_lua(&recycling, NULL, 0, 40), 40, 5);

    (void)state;
    assert_int_equal(gsv_arena_set_limit(&recycling, MIB), 0);
    assert_refused(gsv_hook_lua(&recycling, object, 40, 2 * MIB));
    assert_true(all_bytes_are(object, 40, 5));
}

static void allocate_from_shared(void *shared, size_t index)
{
    gsv_arena *previous = gsv_hook_bind_shared(shared);
    char *objects[500];

    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        char *object = i % 2 ? gsv_hook_calloc(3, 8)
                             : gsv_hook_calloc_with(gsv_hook_shared_context(shared), 3, 8);

        REQUIRE(object && all_bytes_are(object, 24, 0));
        objects[i] = gsv_hook_realloc(memset(object, (int)index + 1, 24), 24 + i);
        REQUIRE(objects[i] && (uintptr_t)objects[i] % _Alignof(max_align_t) == 0);
    }
    REQUIRE(gsv_hook_bind(previous) == gsv_hook_shared_context(shared));
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        REQUIRE(gsv_shared_owns(shared, objects[i]) && gsv_hook_size(objects[i]) == 24 + i);
        REQUIRE(all_bytes_are(objects[i], 24, (uint8_t)(index + 1)));
        gsv_hook_free(objects[i]);
    }
}

static void threads_may_bind_one_shared_arena(void **state)
{
    gsv_shared *shared = gsv_shared_create(&(gsv_options){.align = 1, .limit = 8 * MIB});

    (void)state;
    run_threads(4, allocate_from_shared, shared);
    assert_refused(gsv_hook_malloc_with(gsv_hook_shared_context(shared), 8 * MIB));
    assert_int_equal(gsv_shared_failure(shared), GSV_ARENA_LIMIT);
    gsv_shared_unref(shared);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(binding_nests_and_belongs_to_the_thread),
        TEST(realloc_and_free_follow_the_owner),
        TEST(free_leaves_a_destroyed_lane_alone),
        TEST(zero_bytes_are_an_object),
        TEST(calloc_clears_reused_memory),
        TEST(sizes_that_wrap_are_refused),
        TEST(results_are_aligned_as_mallocs_in_any_arena),
        TEST(growing_in_small_steps_stays_linear),
        TEST(strdup_and_size_work_for_every_owner),
        TEST(calloc_clears_a_recycled_object),
        TEST(an_arena_that_recycles_follows_what_is_alive),
        TEST(a_failed_lua_hook_leaves_the_object),
        TEST(threads_may_bind_one_shared_arena),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
