/* Claiming a shared arena's memory: its blocks, and the threads' ranges and their table. */
#include <shared/shared.h> /* first, as its parameters have the names of common.h's variables */

#include "common.h"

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
    take_from(&lane, 64);
    take_from(&lane, 9 * KIB);
    gsv_arena_destroy(&lane);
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

/* The loser's block went back, and boosted growth advanced once. */
static void verify_one_install(void)
{
    REQUIRE(gsv_shared_total_size(shared) == 2 * BLOCK);
}

static void most_of_two_blocks(void)
{
    take_direct(40 * KIB);
    take_direct(40 * KIB);
}

static void oversize_then_small(void)
{
    take_direct(3 * BLOCK - KIB);
    use_direct();
}

/* The next block is to be four smallest ones. Only one thread may map it. */
static void prepare_election(void)
{
    for (int i = 0; i < 2; i++) {
        use_direct();
        leave_room(0);
    }
    REQUIRE(gsv_shared_total_size(shared) == 4 * BLOCK);
    os.ceiling = os_mapped_bytes() + (4 + THREADS - 1) * BLOCK;
}

/* The smallest blocks that others brought meanwhile do not make the next one larger. */
static void verify_boosted_once(void)
{
    size_t total = gsv_shared_total_size(shared);

    REQUIRE(total >= 8 * BLOCK);
    os.ceiling = SIZE_MAX;
    leave_room(0);
    use_direct();
    REQUIRE(gsv_shared_total_size(shared) == total + 8 * BLOCK);
}

/* Two threads were busy in the last cycle, so in this one each gets blocks aside. */
static void prepare_busy(void)
{
    for (size_t i = 0; i < 16; i++) {
        take_id(2 + i % 2);
        REQUIRE(gsv_shared_alloc(shared, 4 * KIB));
    }
    REQUIRE(gsv_shared_reset(shared) == 0);
}

static void busy_again(void)
{
    take_id(2 + thread_number());
    use_range();
}

/* After a reset there is no block, and one thread's front has one. */
static void prepare_first_blocks(void)
{
    REQUIRE(gsv_shared_reset(shared) == 0);
    thread_exit();
}

static void prepare_guarded(void)
{
    REQUIRE(gsv_configure("guard=1") == 0);
    REQUIRE((shared = gsv_shared_create(nullptr)));
    leave_room(0);
}

/* Until a thread takes it, a near range holds whatever the record's last user left: here, a count
 * of many abandoned bytes. */
static void prepare_used_record(void)
{
    take_id(2);
    while (gsv_shared_stats(shared).slack <= 100 * KIB)
        REQUIRE(gsv_shared_alloc(shared, 1000) && gsv_shared_alloc_direct(shared, 8));
    take_id(1);
    gsv_shared_unref(shared);
    REQUIRE(gsv_shared_create(nullptr) == shared);
    gsv_pool_trim(nullptr, 0);
}

static void monitor_slack(void)
{
    REQUIRE(gsv_shared_stats(shared).slack <= 32 * KIB);
}

static void use_range_as(size_t index)
{
    take_id(index);
    take_from_range(16);
    take_from_range(16);
}

/* Wherever its entry has gone, each thread still has its one range. */
static void verify_two_ranges_at_most(void)
{
    REQUIRE(shared->users <= 1 + 2); /* with the creator's */
}

/* A header, two ranges and the smallest table come to less than two such tables. */
static void verify_one_table(void)
{
    REQUIRE(gsv_shared_stats(shared).wasted < KIB);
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
const struct row claim_rows[] = {
    {"claim/direct", {direct_twice, direct_twice, direct_twice}, .arena = ARENA(0)},
    {"claim/ranges", {range_and_refill, range_and_refill}, .arena = ARENA(0)},
    {"claim/lanes", {lane_and_refill, lane_and_refill}, .arena = ARENA(0)},
    {"claim/block-end", {twenty_bytes, three_fives}, .arena = ARENA(.align = 1), .room = 10,
     .total = 2 * BLOCK},

    {"install/two", {use_direct, use_direct}, .arena = ARENA(0), .room = NONE,
     .verify = verify_one_install},
    {"install/recycled", {use_direct, use_direct}, .arena = ARENA(0), .room = NONE,
     .spare = {2, BLOCK}, .verify = verify_one_install},
    {"install/first", {use_range, use_lane}, .arena = ARENA(0), .prepare = prepare_first_blocks,
     .total = BLOCK},
    {"install/guarded", {use_direct, use_direct}, .prepare = prepare_guarded, .total = 2 * BLOCK,
     .keeps_addresses = true},
    {"install/oversize", {oversize_then_small, oversize_then_small}, .arena = ARENA(0),
     .room = NONE, .total = (2 + 2 * 3) * BLOCK},
    {"install/repeated", {most_of_two_blocks, most_of_two_blocks},
     .arena = ARENA(.growth = GSV_LINEAR)},
    {"install/election", {use_direct, use_direct, use_direct}, .pool = POOL(0),
     .maps_each_block = true, .arena = ARENA(0), .room = NONE, .prepare = prepare_election,
     .verify = verify_boosted_once},
    {"install/aside", {busy_again, busy_again, use_direct}, .arena = ARENA(0), .spare = {4, BLOCK},
     .prepare = prepare_busy, .blocks = 3},
    /* Here the blocks aside are pieces of the one block. */
    {"install/pieces", {busy_again, busy_again, use_direct}, .arena = ARENA(.min_size = 2 * BLOCK),
     .prepare = prepare_busy, .total = 2 * BLOCK, .blocks = 1},
    {"install/stats", {range_and_refill, monitor_arena}, .arena = ARENA(0), .room = 256},

    {"table/near", {collide_near, collide_near, collide_near}, .arena = ARENA(0),
     .verify = verify_one_table},
    {"table/near-stats", {use_range, monitor_slack}, .arena = ARENA(0),
     .prepare = prepare_used_record},
    {"table/growth", {collide_in_tables, collide_in_tables}, .arena = ARENA(0),
     .verify = verify_two_ranges_at_most},
    {"table/stats", {collide_near, collide_near, monitor_arena}, .arena = ARENA(0),
     .verify = verify_two_ranges_at_most},
    {},
};
