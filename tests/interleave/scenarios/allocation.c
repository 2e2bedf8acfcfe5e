/* Allocating from a shared arena, installing its blocks, resizing, and watching its statistics. */
#include "common.h"

static void direct_twice(void)
{
    take_direct(16);
    take_direct(2 * KIB); /* large enough to look before it adds */
}

static void range_and_refill(void)
{
    take_from_range(16);
    take_from_range(16);
    take_from_range(400);
}

static void lane_and_refill(void)
{
    gsv_arena lane;

    gsv_arena_attach(&lane, shared);
    take_from_lane(&lane, 3 * KIB);
    take_from_lane(&lane, 3 * KIB);
    gsv_arena_destroy(&lane);
}

static void prepare_unaligned(void)
{
    create_shared((gsv_options){.align = 1});
}

static void mixed_alignments(void)
{
    for (size_t align = 1; align <= 4096; align *= 8) {
        void *object = object_add(gsv_shared_alloc_aligned(shared, 3, align), 3);
        REQUIRE((uintptr_t)object % align == 0);
    }
}

static void prepare_ten_bytes_left(void)
{
    prepare_unaligned();
    leave_room(10);
}

static void take_owned(size_t size)
{
    char *object = take_direct(size);

    REQUIRE(gsv_shared_owns(shared, object) && gsv_shared_owns(shared, object + size - 1));
}

static void twenty_bytes(void)
{
    take_owned(20);
}

static void three_fives(void)
{
    for (int i = 0; i < 3; i++)
        take_owned(5);
}

/* The losers' blocks went back, and boosted growth advanced once. */
static void verify_one_install(void)
{
    REQUIRE(gsv_shared_total_size(shared) == 2 * BLOCK);
    verify_exact_use();
}

/* Enough for one range to be cut short, but not for two. */
static void prepare_nearly_full(void)
{
    prepare_empty_arena();
    leave_room(256);
}

static void prepare_full_with_spares(void)
{
    prepare_full_arena();
    stock_pool(BLOCK, 2);
}

static void prepare_linear(void)
{
    create_shared((gsv_options){.growth = GSV_LINEAR});
}

static void most_of_two_blocks(void)
{
    take_direct(40 * KIB);
    take_direct(40 * KIB);
}

static void oversize(void)
{
    take_direct(3 * BLOCK - KIB);
}

static void oversize_then_small(void)
{
    oversize();
    use_direct();
}

static void verify_oversize(void)
{
    REQUIRE(gsv_shared_total_size(shared) == (2 + 2 * 3) * BLOCK);
    verify_exact_use();
}

/* Two threads used the last cycle, so the block has two stripes. Leaves 64 bytes in one. */
static void prepare_stripes(size_t left_in_other)
{
    prepare_after_reset();
    size_t stripe = gsv_shared_stats(shared).available / 2;
    char *first = take_direct(stripe - 64), *second = take_direct(stripe - left_in_other);
    REQUIRE(first + stripe == second || second + stripe == first);
}

static void prepare_one_open_stripe(void)
{
    prepare_stripes(16 * KIB);
}

static void prepare_ends_of_stripes(void)
{
    prepare_stripes(128);
}

static void verify_no_install(void)
{
    REQUIRE(gsv_shared_total_size(shared) == BLOCK);
    verify_exact_use();
}

static void monitor(void)
{
    gsv_stats stats = gsv_shared_stats(shared);

    REQUIRE(stats.used <= stats.held && stats.wasted <= stats.held);
    REQUIRE(stats.held == stats.used + stats.wasted + stats.available);
    REQUIRE(stats.slack <= stats.wasted + stats.available);
    REQUIRE(stats.held == stats.blocks * BLOCK && stats.peak == stats.held);
    REQUIRE(gsv_shared_total_size(shared) >= stats.held);
}

/* Small steps move the object to a place with headroom, which is recorded in a shared trie. */
static void grow_in_steps(void)
{
    static const size_t sizes[] = {320, 336, 352, 1024};
    char *object = gsv_shared_alloc_direct(shared, sizes[0]);

    REQUIRE(object);
    object[0] = (char)thread_number();
    for (size_t i = 1; i < COUNT_OF(sizes); i++) {
        char *grown = gsv_shared_resize(shared, object, sizes[i - 1], sizes[i]);
        REQUIRE(grown && grown[0] == (char)thread_number());
        REQUIRE(i != 2 || grown == object);
        object = grown;
    }
    object_add(object, sizes[3]);
}

static void grow_once(void)
{
    object_add(gsv_shared_resize(shared, take_direct(320), 320, 336), 336);
}

static void grow_in_range(void)
{
    void *object = take_from_range(16);

    object_remove(object);
    REQUIRE(gsv_shared_resize(shared, object, 16, 64) == object);
    object_add(object, 64);
    take_from_range(16);
}

// clang-format off
const struct scenario allocation_scenarios[] = {
    {"alloc/direct", prepare_empty_arena, {direct_twice, direct_twice, direct_twice},
     verify_exact_use},
    {"alloc/ranges", prepare_empty_arena, {range_and_refill, range_and_refill}, verify_exact_use},
    {"alloc/lanes", prepare_empty_arena, {lane_and_refill, lane_and_refill}, verify_exact_use},
    {"alloc/three-ways", prepare_empty_arena, {direct_twice, range_and_refill, lane_and_refill},
     verify_exact_use},
    {"alloc/aligned", prepare_unaligned, {mixed_alignments, mixed_alignments}, verify_arena},
    {"alloc/block-end", prepare_ten_bytes_left, {twenty_bytes, three_fives}, verify_one_install},
    {"install/two", prepare_full_arena, {use_direct, use_direct}, verify_one_install},
    {"install/three", prepare_full_arena, {use_direct, use_direct, use_direct}, verify_one_install},
    {"install/three-ways", prepare_nearly_full, {use_direct, use_range, use_lane},
     verify_one_install},
    {"install/ranges", prepare_nearly_full, {range_and_refill, range_and_refill},
     verify_one_install},
    {"install/recycled", prepare_full_with_spares, {use_direct, use_direct}, verify_one_install},
    {"install/repeated", prepare_linear, {most_of_two_blocks, most_of_two_blocks},
     verify_exact_use},
    {"install/oversize", prepare_full_arena, {oversize_then_small, oversize_then_small},
     verify_oversize},
    {"stripes/spill", prepare_one_open_stripe, {direct_twice, range_and_refill, use_lane},
     verify_no_install},
    {"stripes/install", prepare_ends_of_stripes, {direct_twice, range_and_refill},
     verify_one_install},
    {"stripes/stats", prepare_ends_of_stripes, {range_and_refill, monitor}, verify_one_install},
    {"stats/ranges", prepare_nearly_full, {range_and_refill, monitor}, verify_exact_use},
    {"stats/three", prepare_nearly_full, {use_range, use_lane, monitor}, verify_exact_use},
    {"resize/steps", prepare_empty_arena, {grow_in_steps, grow_in_steps}, verify_arena},
    {"resize/three", prepare_empty_arena, {grow_once, grow_once, grow_once}, verify_arena},
    {"resize/in-range", prepare_empty_arena, {grow_in_range, grow_in_range}, verify_exact_use},
    {0},
};
