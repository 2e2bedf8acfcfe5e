/* Taking blocks from a pool and giving them back. Blocks of 64 KiB go through the threads'
 * fronts or queues. Other powers of two go through their slots, and the rest through the stacks. */
#include "common.h"

#include <string.h>

#define IDLE_MS 1000 /* the default */

/* With no min_size, these take the inline way to the front. */
static void usual_requests(void)
{
    for (int i = 0; i < 2; i++) {
        gsv_arena arena;

        gsv_arena_init(&arena, nullptr);
        close_arena(&arena, take_from(&arena, 64));
    }
}

/* Its record goes through the front too. */
static void shared_requests(void)
{
    for (int i = 0; i < 2; i++) {
        gsv_shared *own = gsv_shared_create(nullptr);

        REQUIRE(own);
        gsv_shared_unref(own);
    }
}

static void trim(void)
{
    gsv_pool_trim(pool, 0);
}

static void verify_trim_leaves_nothing(void)
{
    trim();
    REQUIRE(os_mapped_bytes() == 0);
}

static void close_kept(struct kept *open)
{
    close_arena(&open->arena, open->object);
    *open = (struct kept){};
}

static void close_own(void)
{
    close_kept(&kept[thread_number()]);
}

/* The first thread to ask for an id gets a front that has a block and a record. */
static void prepare_warm_front(void)
{
    shared_requests();
    thread_exit();
}

/* Nothing in this front is unmapped, so the kernel orders nothing between its visitors. */
static void prepare_lent_front(void)
{
    request(BLOCK);
    REQUIRE((kept[0].object = open_arena(&kept[0].arena, BLOCK)));
}

static void prepare_refused_fence(void)
{
    prepare_warm_front();
    os.fences_to_refuse = 1;
}

static void destroy_without_a_fence(void)
{
    os.fences_to_refuse = 2;
    gsv_pool_destroy(pool);
    os.fences_to_refuse = 0;
    pool = nullptr;
}

static void close_and_request(void)
{
    close_own();
    request(BLOCK);
}

static void requests_at_home(void)
{
    take_id(1);
    two_requests();
}

static void shared_requests_at_home(void)
{
    take_id(1);
    shared_requests();
}

static void send_home(void)
{
    take_id(2 + thread_number());
    close_own();
}

static void send_both_home(void)
{
    take_id(2);
    close_kept(&kept[0]);
    close_kept(&kept[1]);
    take_id(1);
}

static void end_shared(void)
{
    take_id(2);
    gsv_shared_unref(shared);
    shared = nullptr;
}

/* While another thread is about to pop the top node, this brings that node back to the top, moves
 * the one that was below it to another stack, and unmaps that one's block. */
static void shuffle_and_unmap(void)
{
    gsv_arena top;
    void *object = open_arena(&top, 3 * BLOCK);

    REQUIRE((kept[1].object = open_arena(&kept[1].arena, 3 * BLOCK)));
    close_kept(&kept[0]);
    close_arena(&top, object);
    gsv_pool_trim(pool, 6 * BLOCK);
}

static void refuse_two_unmaps(void)
{
    os.unmaps_to_refuse = 2;
}

/* Ending any arena makes the pool look for idle blocks. */
static void tick(void)
{
    gsv_arena arena;

    gsv_arena_init(&arena, &(gsv_options){.pool = pool});
    gsv_arena_destroy(&arena);
}

static void let_time_pass(void)
{
    os.milliseconds += IDLE_MS;
}

/* This sweep finds the pool idle, and empties it while blocks arrive. */
static void prepare_late_sweep(void)
{
    request(BLOCK);
    thread_abandon();
    prepare_warm_front();
    REQUIRE(gsv_pool_prefault(pool, 3 * BLOCK, 1) == 0);
    os.milliseconds += 2 * IDLE_MS;
}

/* A sweep comes while the block is out of its slot. */
static void slow_request(void)
{
    gsv_arena arena;

    request(2 * BLOCK);
    void *object = open_arena(&arena, 2 * BLOCK);
    let_time_pass();
    close_arena(&arena, object);
}

/* Ending an arena that had no block must be enough. One smallest block may stay. */
static void verify_idle_blocks_go(void)
{
    for (int period = 0; period < 2; period++) {
        let_time_pass();
        tick();
    }
    REQUIRE(gsv_pool_stats(pool).held <= BLOCK);
}

static void monitor(void)
{
    gsv_pool_statistics stats = gsv_pool_stats(pool);

    REQUIRE(stats.held <= BLOCK && stats.held <= stats.peak);
    REQUIRE(stats.used <= stats.held && stats.held == stats.used + stats.kept + stats.stuck);
    REQUIRE(stats.blocks <= stats.maps && stats.blocks == stats.maps - stats.unmaps);
}

static void request_and_trim(void)
{
    two_requests();
    trim();
}

static void destroy_pool(void)
{
    gsv_pool_destroy(pool);
}

static void forget_pool(void)
{
    REQUIRE(os_mapped_bytes() == 0);
    pool = nullptr;
}

static void named_request(void)
{
    gsv_arena arena;

    REQUIRE(gsv_arena_init(&arena, &(gsv_options){.name = "name"}) == 0 && gsv_alloc(&arena, 1));
    gsv_arena_destroy(&arena);
}

static void read_names(void)
{
    gsv_name_report name;

    for (size_t cursor = 0; gsv_report_next_name(&cursor, &name);)
        REQUIRE(cursor == 1 || (memcmp(name.name, "name", 5) == 0 && name.held <= 2 * BLOCK));
}

static void verify_one_account(void)
{
    gsv_name_report name;
    size_t count = 0;

    for (size_t cursor = 0; gsv_report_next_name(&cursor, &name);)
        count++;
    REQUIRE(count == 2 && name.largest_cycle == BLOCK);
}

static void short_lived_pool(void)
{
    gsv_pool_destroy(gsv_pool_create(&(gsv_pool_options){.keep = GSV_KEEP_NOTHING, .name = "p"}));
}

static void read_pools(void)
{
    gsv_pool_report found;

    for (size_t cursor = 1; gsv_report_next_pool(&cursor, &found);)
        REQUIRE(found.name[0] == 'p' && found.stats.held == 0);
}

/* A pool that was being read is freed when the next takes its place. */
static void verify_pools_freed(void)
{
    gsv_pool *first = gsv_pool_create(nullptr);

    short_lived_pool();
    gsv_pool_destroy(first);
}

// clang-format off
const struct row pool_rows[] = {
    {"front/trim", {two_requests, trim}, .size = BLOCK, .prepare = prepare_warm_front},
    {"front/two-visitors", {one_request, trim, trim}, .size = BLOCK, .prepare = prepare_warm_front},
    {"front/lent", {trim, trim}, .prepare = prepare_lent_front},
    {"front/own-pool", {two_requests, trim}, .size = BLOCK, .pool = POOL(.keep = BLOCK),
     .prepare = prepare_warm_front},
    {"front/cold", {two_requests, request_and_trim}, .size = BLOCK},
    {"front/records", {shared_requests, trim}, .prepare = prepare_warm_front,
     .verify = verify_trim_leaves_nothing},
    {"front/usual", {usual_requests, trim}, .prepare = prepare_warm_front,
     .verify = verify_trim_leaves_nothing},
    {"front/no-fence", {two_requests, trim}, .size = BLOCK, .prepare = prepare_refused_fence},
    {"front/no-fence-destroy", {two_requests, two_requests}, .size = BLOCK, .pool = POOL(0),
     .maps_each_block = true, .verify = destroy_without_a_fence},
    {"front/sweep", {two_requests, tick}, .size = BLOCK, .prepare = prepare_late_sweep,
     .verify = verify_idle_blocks_go},

    {"pool/slot-trimmed", {two_requests, trim}, .size = 2 * BLOCK},
    /* The open blocks, and the shared arena's, return to the thread with the first id. */
    {"queue/two-senders", {send_home, send_home}, .open = {2, BLOCK}},
    {"queue/home", {send_home, requests_at_home}, .size = BLOCK, .open = {1, BLOCK}},
    {"queue/home-and-trim", {requests_at_home, trim}, .size = BLOCK, .open = {2, BLOCK},
     .prepare = send_both_home},
    {"queue/other-thread", {requests_at_home, two_requests}, .size = BLOCK, .open = {2, BLOCK},
     .prepare = send_both_home},
    {"queue/record", {end_shared, shared_requests_at_home}, .arena = ARENA(0),
     .verify = verify_trim_leaves_nothing},
    {"queue/record-trimmed", {end_shared, trim}, .arena = ARENA(0),
     .verify = verify_trim_leaves_nothing},
    /* The blocks are of a thread that has exited, and whose id may be taken at any moment. */
    {"pool/going-home", {close_and_request, close_and_request}, .open = {2, BLOCK},
     .prepare = thread_exit},
    {"pool/stacks", {two_requests, two_requests}, .size = 3 * BLOCK},
    {"pool/aba", {one_request, shuffle_and_unmap}, .size = 3 * BLOCK, .pool = POOL(0),
     .maps_each_block = true, .open = {1, 5 * BLOCK}, .spare = {3, 3 * BLOCK}},
    {"pool/evict", {close_own, close_own}, .pool = POOL(.keep = 4 * BLOCK), .open = {2, 2 * BLOCK},
     .spare = {1, 3 * BLOCK}},
    {"pool/keep-one", {close_own, close_own, close_own}, .pool = POOL(.keep = BLOCK),
     .open = {3, BLOCK}},
    {"pool/stuck", {close_own, close_own, trim}, .pool = POOL(.keep = GSV_KEEP_NOTHING),
     .maps_each_block = true, .open = {2, BLOCK}, .prepare = refuse_two_unmaps},
    {"pool/sweep", {slow_request, one_request}, .size = 3 * BLOCK, .spare = {1, 3 * BLOCK},
     .prepare = let_time_pass, .verify = verify_idle_blocks_go},
    {"pool/late-sweep", {one_request, tick}, .size = 3 * BLOCK, .prepare = prepare_late_sweep,
     .verify = verify_idle_blocks_go},
    {"pool/stats", {request_and_trim, monitor}, .size = BLOCK},
    {"pool/destroy", {close_own, close_own, destroy_pool}, .pool = POOL(.keep = 4 * BLOCK),
     .open = {2, 2 * BLOCK}, .verify = forget_pool},
    {"pool/destroy-empty", {close_own, close_own, destroy_pool},
     .pool = POOL(.keep = GSV_KEEP_NOTHING), .maps_each_block = true, .open = {2, BLOCK},
     .verify = forget_pool},

    {"report/names", {named_request, named_request}, .spare = {2, BLOCK},
     .verify = verify_one_account},
    {"report/new-name", {named_request, read_names}, .spare = {2, BLOCK},
     .verify = verify_one_account},
    {"report/pools", {short_lived_pool, short_lived_pool, read_pools},
     .verify = verify_pools_freed},
    {},
};
