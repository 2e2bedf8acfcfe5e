/* Taking blocks from a pool and giving them back. In the default pool, 64 KiB blocks go through the
 * threads' fronts. Other powers of two go through their slots, and the rest through the stacks. */
#include "common.h"

#include <string.h>

#define IDLE_MS 1000 /* the default */

/* Open as the threads start. */
static gsv_arena arenas[THREADS];
static void *objects[THREADS];

static void stack_request(void)
{
    request(3 * BLOCK);
}

static void stack_requests(void)
{
    stack_request();
    stack_request();
}

static void one_request(void)
{
    request(BLOCK);
}

static void slot_requests(void)
{
    request(2 * BLOCK);
    request(2 * BLOCK);
}

/* Its record goes through the front too. */
static void shared_requests(void)
{
    for (int i = 0; i < 2; i++) {
        gsv_shared *own = gsv_shared_create(NULL);

        REQUIRE(own);
        gsv_shared_unref(own);
    }
}

static void trim(void)
{
    gsv_pool_trim(pool, 0);
}

static void open_arenas(size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++)
        objects[i] = open_arena(&arenas[i], size);
}

static void close_own_arena(void)
{
    close_arena(&arenas[thread_number()], objects[thread_number()]);
}

static void take_and_keep(void)
{
    objects[thread_number()] = open_arena(&arenas[thread_number()], 3 * BLOCK);
    REQUIRE(objects[thread_number()]);
}

static void verify_kept_blocks(void)
{
    objects_remove_all();
    for (size_t i = 0; i < THREADS; i++)
        gsv_arena_destroy(&arenas[i]);
    verify_pool();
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
    open_arenas(1, BLOCK);
}

static void prepare_refused_fence(void)
{
    prepare_warm_front();
    os_refuse_fences(1);
}

/* The blocks are of a thread that has exited, and whose id may be taken at any moment. */
static void prepare_anothers_blocks(void)
{
    open_arenas(2, BLOCK);
    thread_exit();
}

static void close_and_request(void)
{
    close_own_arena();
    request(BLOCK);
}

static void prepare_two_spares(void)
{
    stock_pool(3 * BLOCK, 2);
}

static void prepare_two_blocks(void)
{
    stock_pool(BLOCK, 2);
}

static void prepare_aba(void)
{
    create_exact_pool((gsv_pool_options){0});
    open_arenas(1, 5 * BLOCK);
    stock_pool(3 * BLOCK, 3);
}

/* While another thread is about to pop the top node, this brings that node back to the top, moves
 * the one that was below it to another stack, and unmaps that one's block. */
static void shuffle_and_unmap(void)
{
    gsv_arena top;
    void *object = open_arena(&top, 3 * BLOCK);

    take_and_keep();
    close_arena(&arenas[0], objects[0]);
    close_arena(&top, object);
    gsv_pool_trim(pool, 6 * BLOCK);
}

static void prepare_full_pool(void)
{
    create_pool((gsv_pool_options){.keep = 4 * BLOCK});
    open_arenas(2, 2 * BLOCK);
    stock_pool(BLOCK, 1);
    stock_pool(3 * BLOCK, 1);
}

static void prepare_pool_of_one(void)
{
    create_pool((gsv_pool_options){.keep = BLOCK});
    open_arenas(3, BLOCK);
}

static void prepare_no_cache(void)
{
    create_exact_pool((gsv_pool_options){.keep = GSV_KEEP_NOTHING});
    open_arenas(2, BLOCK);
}

static void prepare_refused_unmap(void)
{
    prepare_no_cache();
    os_refuse_unmaps(2);
}

/* Ending any arena makes the pool look for idle blocks. */
static void tick(void)
{
    gsv_arena arena;

    gsv_arena_init(&arena, &(gsv_options){.pool = pool});
    gsv_arena_destroy(&arena);
}

static void prepare_sweep(void)
{
    stock_pool(3 * BLOCK, 1);
    os_advance_clock(IDLE_MS);
}

/* This sweep finds the pool idle, and empties it while blocks arrive. */
static void prepare_late_sweep(void)
{
    request(BLOCK);
    thread_abandon();
    prepare_warm_front();
    stock_pool(3 * BLOCK, 1);
    os_advance_clock(2 * IDLE_MS);
}

/* A sweep comes while the block is out of its slot. */
static void slow_request(void)
{
    gsv_arena arena;

    request(2 * BLOCK);
    void *object = open_arena(&arena, 2 * BLOCK);
    os_advance_clock(IDLE_MS);
    close_arena(&arena, object);
}

/* Ending an arena that had no block must be enough. One smallest block may stay. */
static void verify_idle_blocks_go(void)
{
    for (int period = 0; period < 2; period++) {
        os_advance_clock(IDLE_MS);
        tick();
    }
    REQUIRE(gsv_pool_stats(pool).held <= BLOCK);
    verify_pool();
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

static void prepare_two_users(void)
{
    create_pool((gsv_pool_options){.keep = 4 * BLOCK});
    open_arenas(2, 2 * BLOCK);
}

static void destroy_pool(void)
{
    gsv_pool_destroy(pool);
}

static void named_request(void)
{
    gsv_arena arena;

    REQUIRE(gsv_arena_init(&arena, &(gsv_options){.name = "name"}) == 0 && gsv_alloc(&arena, 1));
    gsv_arena_destroy(&arena);
}

static void read_names(void)
{
    gsv_name_report row;

    for (size_t cursor = 0; gsv_report_next_name(&cursor, &row);)
        REQUIRE(cursor == 1 || (memcmp(row.name, "name", 5) == 0 && row.held <= 2 * BLOCK));
}

static void verify_one_account(void)
{
    gsv_name_report row;
    size_t count = 0;

    for (size_t cursor = 0; gsv_report_next_name(&cursor, &row);)
        count++;
    REQUIRE(count == 2 && row.largest_cycle == BLOCK);
    verify_pool();
}

static void short_lived_pool(void)
{
    gsv_pool_destroy(gsv_pool_create(&(gsv_pool_options){.keep = GSV_KEEP_NOTHING, .name = "p"}));
}

static void read_pools(void)
{
    gsv_pool_report row;

    for (size_t cursor = 1; gsv_report_next_pool(&cursor, &row);)
        REQUIRE(row.name[0] == 'p' && row.stats.held == 0);
}

/* A pool that was being read is freed when the next takes its place. */
static void verify_pools_freed(void)
{
    gsv_pool *first = gsv_pool_create(NULL);

    short_lived_pool();
    gsv_pool_destroy(first);
    verify_all_returned();
}

// clang-format off
const struct scenario pool_scenarios[] = {
    {"front/trim", prepare_warm_front, {two_requests, trim}, verify_pool},
    {"front/two-visitors", prepare_warm_front, {one_request, trim, trim}, verify_pool},
    {"front/lent", prepare_lent_front, {trim, trim}, verify_kept_blocks},
    {"front/cold", prepare_nothing, {two_requests, request_and_trim}, verify_pool},
    {"front/records", prepare_warm_front, {shared_requests, trim}, verify_pool},
    {"front/no-fence", prepare_refused_fence, {two_requests, trim}, verify_pool},
    {"front/sweep", prepare_late_sweep, {two_requests, tick}, verify_idle_blocks_go},
    {"pool/slots", prepare_nothing, {slot_requests, slot_requests}, verify_pool},
    {"pool/slot-trimmed", prepare_nothing, {slot_requests, trim}, verify_pool},
    {"pool/going-home", prepare_anothers_blocks, {close_and_request, close_and_request},
     verify_pool},
    {"pool/stacks", prepare_nothing, {stack_requests, stack_requests}, verify_pool},
    {"pool/take-three", prepare_two_spares, {take_and_keep, take_and_keep, take_and_keep},
     verify_kept_blocks},
    {"pool/trim", prepare_two_spares, {stack_request, trim}, verify_pool},
    {"pool/aba", prepare_aba, {stack_request, shuffle_and_unmap}, verify_kept_blocks},
    {"pool/evict", prepare_full_pool, {close_own_arena, close_own_arena}, verify_pool},
    {"pool/keep-one", prepare_pool_of_one, {close_own_arena, close_own_arena, close_own_arena},
     verify_pool},
    {"pool/stuck", prepare_refused_unmap, {close_own_arena, close_own_arena, trim}, verify_pool},
    {"pool/sweep", prepare_sweep, {slow_request, stack_request}, verify_idle_blocks_go},
    {"pool/late-sweep", prepare_late_sweep, {stack_request, tick}, verify_idle_blocks_go},
    {"pool/stats", prepare_nothing, {request_and_trim, monitor}, verify_pool},
    {"pool/destroy", prepare_two_users, {close_own_arena, close_own_arena, destroy_pool},
     verify_all_returned},
    {"pool/destroy-empty", prepare_no_cache, {close_own_arena, close_own_arena, destroy_pool},
     verify_all_returned},
    {"report/names", prepare_two_blocks, {named_request, named_request}, verify_one_account},
    {"report/new-name", prepare_two_blocks, {named_request, read_names}, verify_one_account},
    {"report/pools", prepare_nothing, {short_lived_pool, short_lived_pool, read_pools},
     verify_pools_freed},
    {0},
};
