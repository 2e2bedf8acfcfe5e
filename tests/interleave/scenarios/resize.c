/* The shared arena's index: objects with headroom, and objects and lanes with blocks of their own.
 */
#include "common.h"

static gsv_arena old_lane;
static void *mapping;

/* Only the first bytes are said to be in use, since the machine watches each one that is copied. */
static void *resize(void *object, size_t old_size, size_t new_size)
{
    size_t kept = old_size < KIB ? old_size : 64;

    object_remove(object);
    *(unsigned *)object = thread_number();
    REQUIRE(gsv_shared_resize(shared, object, old_size, kept) == object);
    unsigned *moved = gsv_shared_resize(shared, object, kept, new_size);
    REQUIRE(moved && *moved == thread_number() && gsv_shared_owns(shared, moved));
    return object_add(moved, new_size);
}

/* The first small step moves the object to a place with headroom, where the second finds it. */
static void grow_in_steps(void)
{
    void *object = resize(take_direct(320), 320, 336);

    REQUIRE(resize(object, 336, 352) == object);
}

static void grow_in_range(void)
{
    void *object = take_from_range(16);

    REQUIRE(resize(object, 16, 64) == object);
    take_from_range(16);
}

/* The first block goes back, and another thread's object may get its address and its entry. */
static void outgrow_own_block(void)
{
    resize(resize(take_direct(64), 64, 40 * KIB), 40 * KIB, 100 * KIB);
}

/* The same, but the address comes back from the OS. */
static void outgrow_mapping(void)
{
    resize(resize(take_direct(64), 64, MIB), MIB, MIB + MIB / 2);
}

/* Each thread's first block has gone. */
static void verify_own_blocks(void)
{
    REQUIRE(gsv_shared_stats(shared).blocks == 3);
    verify_arena();
}

/* The second object outlives the lane. */
static void large_in_lane(void)
{
    gsv_arena lane;

    gsv_arena_attach(&lane, shared);
    void *object = take_from_lane(&lane, 40 * KIB);
    object_remove(object);
    gsv_free(&lane, object, 40 * KIB);
    object = take_from_lane(&lane, 80 * KIB);
    gsv_arena_destroy(&lane);
    REQUIRE(gsv_shared_owns(shared, object));
}

static void prepare_lanes_mapping(void)
{
    prepare_empty_arena();
    gsv_arena_attach(&old_lane, shared);
    REQUIRE((mapping = gsv_alloc(&old_lane, 3 * MIB)));
}

/* A mapping that shrinks stays where it is, so the entry that was got ready for it is left spare.
 * It lies in bytes that this thread has just written to. */
static void shrink_mapping(void)
{
    use_lane_and_leave_nothing();
    REQUIRE(object_add(gsv_resize(&old_lane, mapping, 3 * MIB, KIB), KIB) == mapping);
    gsv_arena_destroy(&old_lane);
}

// clang-format off
const struct scenario resize_scenarios[] = {
    {"resize/in-range", prepare_empty_arena, {grow_in_range, grow_in_range}, verify_exact_use},
    {"resize/headroom", prepare_empty_arena, {grow_in_steps, grow_in_steps}, verify_arena},
    {"resize/own-blocks", prepare_empty_arena, {outgrow_own_block, outgrow_own_block},
     verify_own_blocks},
    {"resize/remap", prepare_empty_arena, {outgrow_mapping, outgrow_mapping}, verify_own_blocks},
    {"resize/lanes", prepare_empty_arena, {large_in_lane, large_in_lane}, verify_own_blocks},
    {"resize/spare-entry", prepare_lanes_mapping, {shrink_mapping, large_in_lane}, verify_arena},
    {"resize/stats", prepare_empty_arena, {outgrow_own_block, monitor_arena}, verify_arena},
    {0},
};
