/* The shared arena's index: objects with headroom, and objects and lanes with blocks of their own.
 */
#include "common.h"

static gsv_arena old_lane;
static void *mapping;

/* Only the first bytes are said to be in use, since the machine watches each one that is copied. */
static void *resize(void *object, size_t old_size, size_t new_size)
{
    size_t in_use = old_size < KIB ? old_size : 64;

    object_remove(object);
    *(unsigned *)object = thread_number();
    REQUIRE(gsv_shared_resize(shared, object, old_size, in_use) == object);
    unsigned *moved = gsv_shared_resize(shared, object, in_use, new_size);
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

/* The second object outlives the lane. */
static void large_in_lane(void)
{
    gsv_arena lane;

    gsv_arena_attach(&lane, shared);
    void *object = take_from(&lane, 40 * KIB);
    object_remove(object);
    gsv_free(&lane, object, 40 * KIB);
    object = take_from(&lane, 80 * KIB);
    gsv_arena_destroy(&lane);
    REQUIRE(gsv_shared_owns(shared, object));
}

static void prepare_lanes_mapping(void)
{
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
const struct row resize_rows[] = {
    {"resize/in-range", {grow_in_range, grow_in_range}, .arena = ARENA(0)},
    {"resize/headroom", {grow_in_steps, grow_in_steps}, .arena = ARENA(0), .has_overhead = true},
    {"resize/spare-entry", {shrink_mapping, large_in_lane}, .arena = ARENA(0),
     .prepare = prepare_lanes_mapping, .has_overhead = true},
    {"resize/stats", {outgrow_own_block, monitor_arena}, .arena = ARENA(0), .has_overhead = true},

    /* Each thread's first block has gone by the end. */
    {"resize/own-blocks", {outgrow_own_block, outgrow_own_block}, .arena = ARENA(0), .blocks = 3,
     .has_overhead = true},
    {"resize/remap", {outgrow_mapping, outgrow_mapping}, .arena = ARENA(0), .blocks = 3,
     .has_overhead = true},
    {"resize/lanes", {large_in_lane, large_in_lane}, .arena = ARENA(0), .blocks = 3,
     .has_overhead = true},
    {},
};
