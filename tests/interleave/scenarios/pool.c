/* Taking blocks from a pool and giving them back. Only blocks of 64 KiB use the threads' slots. */
#include "common.h"

#define IDLE_MS 100

/* Open as the threads start. */
static gsv_arena arenas[THREADS];
static void *objects[THREADS];

static void shelf_request(void)
{
    request(2 * BLOCK);
}

static void shelf_requests(void)
{
    shelf_request();
    shelf_request();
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
    objects[thread_number()] = open_arena(&arenas[thread_number()], 2 * BLOCK);
    REQUIRE(objects[thread_number()]);
}

static void verify_kept_blocks(void)
{
    objects_remove_all();
    for (size_t i = 0; i < THREADS; i++)
        gsv_arena_destroy(&arenas[i]);
    verify_pool();
}

static void prepare_nothing(void) {}

static void prepare_two_spares(void)
{
    stock_pool(2 * BLOCK, 2);
}

static void prepare_aba(void)
{
    open_arenas(1, 3 * BLOCK);
    stock_pool(2 * BLOCK, 3);
}

/* While another thread is about to pop the top node, this brings that node back to the top, moves
 * the one that was below it to another shelf, and unmaps that one's block. */
static void shuffle_and_unmap(void)
{
    gsv_arena top;
    void *object = open_arena(&top, 2 * BLOCK);

    take_and_keep();
    close_arena(&arenas[0], objects[0]);
    close_arena(&top, object);
    gsv_pool_trim(pool, 4 * BLOCK);
}

static void prepare_full_pool(void)
{
    create_pool((gsv_pool_options){.keep = 4 * BLOCK});
    open_arenas(2, 2 * BLOCK);
    stock_pool(BLOCK, 1);
    stock_pool(3 * BLOCK, 1);
}

/* The threads compete for its only node. */
static void prepare_pool_of_one(void)
{
    create_pool((gsv_pool_options){.keep = BLOCK});
    open_arenas(3, BLOCK);
}

static void prepare_no_cache(void)
{
    create_pool((gsv_pool_options){.keep = GSV_KEEP_NOTHING});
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
    create_pool((gsv_pool_options){.keep = 16 * BLOCK, .idle_ms = IDLE_MS});
}

static void prepare_late_sweep(void)
{
    prepare_sweep();
    stock_pool(2 * BLOCK, 1);
    os_advance_clock(2 * IDLE_MS);
}

/* A sweep comes while the block is out of its slot. */
static void slow_request(void)
{
    gsv_arena arena;

    request(BLOCK);
    void *object = open_arena(&arena, BLOCK);
    os_advance_clock(IDLE_MS);
    close_arena(&arena, object);
}

/* The pool may overlook one block, in a slot. And its clock is relaxed, so a sweep can stop it
 * without seeing a block that has just arrived; then the next block to be shelved starts it. */
static void verify_idle_blocks_go(void)
{
    if (weak_memory)
        shelf_request();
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
    slot_requests();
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

// clang-format off
const struct scenario pool_scenarios[] = {
    {"pool/slots", prepare_nothing, {slot_requests, slot_requests}, verify_pool},
    {"pool/slot-trimmed", prepare_nothing, {slot_requests, trim}, verify_pool},
    {"pool/shelves", prepare_nothing, {shelf_requests, shelf_requests}, verify_pool},
    {"pool/take-three", prepare_two_spares, {take_and_keep, take_and_keep, take_and_keep},
     verify_kept_blocks},
    {"pool/trim", prepare_two_spares, {shelf_request, trim}, verify_pool},
    {"pool/aba", prepare_aba, {shelf_request, shuffle_and_unmap}, verify_kept_blocks},
    {"pool/evict", prepare_full_pool, {close_own_arena, close_own_arena}, verify_pool},
    {"pool/one-node", prepare_pool_of_one, {close_own_arena, close_own_arena, close_own_arena},
     verify_pool},
    {"pool/stuck", prepare_refused_unmap, {close_own_arena, close_own_arena, trim}, verify_pool},
    {"pool/sweep", prepare_sweep, {slow_request, slow_request}, verify_idle_blocks_go},
    {"pool/late-sweep", prepare_late_sweep, {shelf_request, tick}, verify_idle_blocks_go},
    {"pool/stats", prepare_nothing, {request_and_trim, monitor}, verify_pool},
    {"pool/destroy", prepare_two_users, {close_own_arena, close_own_arena, destroy_pool},
     verify_all_returned},
    {"pool/destroy-empty", prepare_no_cache, {close_own_arena, close_own_arena, destroy_pool},
     verify_all_returned},
    {0},
};
