/* Claiming a shared arena's memory: its blocks, and the threads' ranges and their table. */
#include "common.h"

#include <os/thread.h>

#include <string.h>

extern THREAD_LOCAL size_t gsv_detail_id;

static size_t total_before;

static void direct_twice(void)
{
    take_direct(16);
    take_direct(2 * KIB); /* large enough to look before it adds */
}

static void range_and_refill(void)
{
    take_from_range(16);
    take_from_range(4 * KIB - 16);
    take_from_range(9 * KIB);
}

static void lane_and_refill(void)
{
    gsv_arena lane;

    gsv_arena_attach(&lane, shared);
    take_from_lane(&lane, 64);
    take_from_lane(&lane, 9 * KIB);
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

/* The next block is to be four smallest ones. Only one thread may map it. */
static void prepare_election(void)
{
    create_exact_pool((gsv_pool_options){0});
    prepare_full_arena();
    for (int i = 0; i < 2; i++) {
        use_direct();
        leave_room(0);
    }
    total_before = gsv_shared_total_size(shared);
    REQUIRE(total_before == 4 * BLOCK);
    allow_mapping(total_before + (THREADS - 1) * BLOCK);
}

/* The smallest blocks that others brought meanwhile do not make the next one larger. */
static void verify_boosted_once(void)
{
    size_t total = gsv_shared_total_size(shared);

    REQUIRE(total >= 2 * total_before);
    os_set_ceiling(SIZE_MAX);
    leave_room(0);
    use_direct();
    REQUIRE(gsv_shared_total_size(shared) == total + 2 * total_before);
    verify_exact_use();
}

static void take_id(size_t index)
{
    gsv_detail_id = (uintptr_t)&gsv_thread_ids[index];
}

/* Two threads were busy in the last cycle, so in this one each gets blocks aside. */
static void prepare_busy(gsv_options options)
{
    create_shared(options);
    for (size_t i = 0; i < 16; i++) {
        take_id(2 + i % 2);
        REQUIRE(gsv_shared_alloc(shared, 4 * KIB));
    }
    REQUIRE(gsv_shared_reset(shared) == 0);
}

static void prepare_blocks_aside(void)
{
    prepare_busy((gsv_options){0});
    stock_pool(BLOCK, 2);
}

/* Here they are pieces of the one block. */
static void prepare_pieces(void)
{
    prepare_busy((gsv_options){.min_size = 2 * BLOCK});
}

static void verify_no_install(void)
{
    REQUIRE(gsv_shared_total_size(shared) == 2 * BLOCK && gsv_shared_stats(shared).blocks == 1);
    verify_exact_use();
}

static void busy_again(void)
{
    take_id(2 + thread_number());
    use_range();
}

static void verify_block_each(void)
{
    REQUIRE(gsv_shared_stats(shared).blocks == 3);
    verify_exact_use();
}

/* After a reset there is no block, and one thread's front has one. */
static void prepare_first_blocks(void)
{
    prepare_empty_arena();
    REQUIRE(gsv_shared_reset(shared) == 0);
    thread_exit();
}

static void verify_one_block(void)
{
    REQUIRE(gsv_shared_total_size(shared) == BLOCK);
    verify_exact_use();
}

static void prepare_guarded(void)
{
    REQUIRE(gsv_configure("guard=1") == 0);
    prepare_full_arena();
}

/* The blocks' addresses stay reserved. */
static void verify_guarded(void)
{
    REQUIRE(gsv_shared_total_size(shared) == 2 * BLOCK);
    objects_remove_all();
    gsv_shared_unref(shared);
    REQUIRE(gsv_pool_stats(NULL).held == 0);
}

/* Until a thread takes it, a near range holds whatever the record's last user left. */
static void prepare_used_record(void)
{
    prepare_empty_arena();
    gsv_detail_thread_range *unused = &((gsv_detail_shared *)(void *)shared)->near[2];
    memset(unused->opaque, 1, sizeof unused->opaque);
}

static void monitor_slack(void)
{
    REQUIRE(gsv_shared_stats(shared).slack <= 32 * KIB);
}

static void use_range_as(size_t index)
{
    take_id(index);
    char *first = take_from_range(16);

    /* Wherever its entry has gone, the thread still has its range. */
    REQUIRE(take_from_range(16) == first + 16);
}

/* One gets the near range, and the others make a table. */
static void collide_near(void)
{
    use_range_as(2 + GSV_DETAIL_NEAR_RANGES * thread_number());
}

/* The creator has the near range, and these collide in every table but the largest. */
static void collide_in_tables(void)
{
    use_range_as(1 + 512 * (1 + thread_number()));
}

// clang-format off
const struct scenario claim_scenarios[] = {
    {"claim/direct", prepare_empty_arena, {direct_twice, direct_twice, direct_twice},
     verify_exact_use},
    {"claim/ranges", prepare_empty_arena, {range_and_refill, range_and_refill}, verify_exact_use},
    {"claim/lanes", prepare_empty_arena, {lane_and_refill, lane_and_refill}, verify_exact_use},
    {"claim/aligned", prepare_unaligned, {mixed_alignments, mixed_alignments}, verify_arena},
    {"claim/block-end", prepare_ten_bytes_left, {twenty_bytes, three_fives}, verify_one_install},
    {"install/two", prepare_full_arena, {use_direct, use_direct}, verify_one_install},
    {"install/range-and-lane", prepare_nearly_full, {use_range, use_lane}, verify_one_install},
    {"install/recycled", prepare_full_with_spares, {use_direct, use_direct}, verify_one_install},
    {"install/repeated", prepare_linear, {most_of_two_blocks, most_of_two_blocks},
     verify_exact_use},
    {"install/oversize", prepare_full_arena, {oversize_then_small, oversize_then_small},
     verify_oversize},
    {"install/election", prepare_election, {use_direct, use_direct, use_direct},
     verify_boosted_once},
    {"install/aside", prepare_blocks_aside, {busy_again, busy_again, use_direct},
     verify_block_each},
    {"install/pieces", prepare_pieces, {busy_again, busy_again, use_direct}, verify_no_install},
    {"install/first", prepare_first_blocks, {use_range, use_lane}, verify_one_block},
    {"install/guarded", prepare_guarded, {use_direct, use_direct}, verify_guarded},
    {"install/stats", prepare_nearly_full, {range_and_refill, monitor_arena}, verify_exact_use},
    {"table/near", prepare_empty_arena, {collide_near, collide_near, collide_near},
     verify_exact_use},
    {"table/near-stats", prepare_used_record, {use_range, monitor_slack}, verify_exact_use},
    {"table/growth", prepare_empty_arena, {collide_in_tables, collide_in_tables}, verify_exact_use},
    {"table/stats", prepare_empty_arena, {collide_near, collide_near, monitor_arena},
     verify_exact_use},
    {0},
};
