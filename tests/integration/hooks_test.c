/* What the model leaves out of the hooks' contract: binding, the heap, and the edges. */
#include "unit.h"

#include <gsvheap/hooks.h>

static void start_unbound(void *context, [[maybe_unused]] size_t index)
{
    REQUIRE(gsv_hook_bind(context) == nullptr);
}

TEST(binding_nests_and_belongs_to_the_thread, ON_LANE)
{
    subject *it = OPEN(0);

    assert_null(gsv_hook_bind(&it->arena));
    assert_ptr_equal(gsv_hook_bind_shared(it->shared), &it->arena);
    assert_ptr_equal(gsv_hook_bind(&it->arena), gsv_hook_shared_context(it->shared));
    run_threads(2, start_unbound, &it->arena);
    assert_ptr_equal(gsv_hook_bind(nullptr), &it->arena);
}

TEST(an_object_from_the_heap_stays_there, ONCE)
{
    subject *it = OPEN(0);
    char *string = gsv_hook_strdup("seven!");

    gsv_hook_bind(&it->arena);
    for (size_t size = 300 * KIB + 1; size > 7; size /= 3) {
        string = gsv_hook_realloc(string, size);
        assert_int_equal(gsv_hook_size(string), size);
        assert_string_equal(string, "seven!");
    }
    gsv_hook_free(string);
    gsv_hook_bind(nullptr);
    assert_int_equal(subject_total(it), 0);
}

TEST(free_leaves_a_destroyed_lane_alone, ON_SHARED)
{
    gsv_arena lane;

    gsv_arena_attach(&lane, OPEN(0)->shared);
    char *object = memset(gsv_hook_malloc_with(&lane, 40), 3, 40);
    gsv_arena_destroy(&lane);
    memset(&lane, 0xee, sizeof lane);
    gsv_hook_free(object);
    assert_filled(&lane, sizeof lane, 0xee);
    assert_filled(object, 40, 3);
}

enum { PLAIN, RECYCLING, HEAP };

static gsv_arena *open_owner(int kind)
{
    return kind == HEAP ? nullptr : &OPEN(.recycle = kind == RECYCLING)->arena;
}

TEST(zero_bytes_are_an_object, ONCE)
{
    for (int kind = PLAIN; kind <= HEAP; kind++) {
        gsv_arena *owner = open_owner(kind);
        void *first = gsv_hook_malloc_with(owner, 0);
        void *second = gsv_hook_realloc(gsv_hook_calloc_with(owner, 1, 9), 0);

        assert_true(first && second && first != second);
        gsv_hook_free(first);
        gsv_hook_free(second);
    }
}

TEST(sizes_that_wrap_are_refused, ONCE)
{
    for (int kind = PLAIN; kind <= HEAP; kind++) {
        gsv_arena *owner = open_owner(kind);
        char *object = memset(gsv_hook_malloc_with(owner, 40), 4, 40);

        for (size_t size = SIZE_MAX - 64; size != 0; size++) {
            assert_refused(gsv_hook_malloc_with(owner, size), ENOMEM);
            assert_refused(gsv_hook_calloc_with(owner, 1, size), ENOMEM);
            assert_refused(gsv_hook_realloc(object, size), ENOMEM);
        }
        assert_refused(gsv_hook_calloc_with(owner, SIZE_MAX / 2 + 2, 2), ENOMEM);
        assert_true(!owner || gsv_arena_failure(owner) == GSV_TOO_LARGE);
        assert_filled(object, 40, 4);
        gsv_hook_free(object);
    }
}

TEST(growing_in_small_steps_stays_linear, ONCE)
{
    const size_t final_size = 2 * MIB;
    gsv_arena *arena = &OPEN(.align = 1, .growth = GSV_LINEAR)->arena;
    char *object = nullptr;
    size_t copied = 0;

    for (size_t size = 512; size <= final_size; size += 512) {
        char *grown = gsv_hook_realloc_with(arena, object, size);

        assert_true(grown && gsv_hook_malloc_with(arena, 1));
        copied += grown == object ? 0 : size;
        object = grown;
    }
    assert_in_range(copied, 1, 8 * final_size);
    assert_in_range(gsv_arena_total_size(arena), final_size, 8 * final_size);
}
