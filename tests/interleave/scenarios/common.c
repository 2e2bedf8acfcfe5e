#include <os/os.h>
#include <pool/pool.h>

/* After those, whose parameters would hide its variables. */
#include "common.h"

extern const char __start_concurrency_kit[], __stop_concurrency_kit[];
const char *const concurrency_kit_start = __start_concurrency_kit;
const char *const concurrency_kit_end = __stop_concurrency_kit;

const struct scenario *const scenario_lists[] = {
    os_scenarios,       pool_scenarios, claim_scenarios, resize_scenarios, limit_scenarios,
    lifetime_scenarios, NULL,
};

gsv_pool *pool;
gsv_shared *shared;

static gsv_pool_options pool_options;

void create_pool(gsv_pool_options options)
{
    pool_options = options;
    pool = gsv_pool_create(&options);
    REQUIRE(pool);
}

static void *acquire(void *context, size_t size)
{
    (void)context;
    return gsv_os_map(size, false);
}

static int release(void *context, void *block, size_t size)
{
    (void)context;
    return !gsv_os_unmap(block, size);
}

void create_exact_pool(gsv_pool_options options)
{
    options.source = (gsv_source){acquire, release, NULL};
    create_pool(options);
}

void allow_mapping(size_t size)
{
    os_set_ceiling(os_mapped_bytes() + size);
}

void stock_pool(size_t block_size, size_t count)
{
    REQUIRE(gsv_pool_prefault(pool, block_size, count) == 0);
}

void create_shared(gsv_options options)
{
    options.pool = pool;
    shared = gsv_shared_create(&options);
    REQUIRE(shared);
}

void leave_room(size_t size)
{
    gsv_stats stats = gsv_shared_stats(shared);

    take_direct(stats.available - stats.slack - size);
    REQUIRE(gsv_shared_total_size(shared) == stats.held);
}

void prepare_nothing(void) {}

void prepare_empty_arena(void)
{
    create_shared((gsv_options){0});
}

void prepare_full_arena(void)
{
    prepare_empty_arena();
    leave_room(0);
}

void *take_direct(size_t size)
{
    return object_add(gsv_shared_alloc_direct(shared, size), size);
}

void *take_from_range(size_t size)
{
    return object_add(gsv_shared_alloc(shared, size), size);
}

void *take_from_lane(gsv_arena *lane, size_t size)
{
    return object_add(gsv_alloc(lane, size), size);
}

void use_direct(void)
{
    take_direct(64);
}

void use_range(void)
{
    take_from_range(64);
}

void use_lane(void)
{
    gsv_arena lane;

    gsv_arena_attach(&lane, shared);
    take_from_lane(&lane, 64);
    gsv_arena_destroy(&lane);
}

void use_lane_and_leave_nothing(void)
{
    gsv_arena lane;

    gsv_arena_attach(&lane, shared);
    REQUIRE(gsv_arena_set_limit(&lane, 128) == 0); /* so that it leaves the block open */
    void *object = gsv_alloc(&lane, 64);
    if (object)
        object_remove(object_add(object, 64));
    gsv_free(&lane, object, 64);
    gsv_arena_destroy(&lane);
}

void *open_arena(gsv_arena *arena, size_t size)
{
    size_t most = size - 256;

    REQUIRE(gsv_arena_init(arena, &(gsv_options){.min_size = size, .pool = pool}) == 0);
    void *object = gsv_alloc(arena, most);
    REQUIRE(gsv_arena_total_size(arena) == (object ? size : 0));
    return object ? object_add(object, most) : NULL;
}

void close_arena(gsv_arena *arena, void *object)
{
    object_remove(object);
    gsv_arena_destroy(arena);
}

void request(size_t size)
{
    gsv_arena arena;
    void *object = open_arena(&arena, size);

    REQUIRE(object);
    close_arena(&arena, object);
}

void two_requests(void)
{
    request(BLOCK);
    request(BLOCK);
}

void monitor_arena(void)
{
    gsv_stats stats = gsv_shared_stats(shared);

    REQUIRE(stats.used <= stats.held && stats.wasted <= stats.held && stats.held <= stats.peak);
    REQUIRE(stats.held == stats.used + stats.wasted + stats.available);
    REQUIRE(stats.slack <= stats.wasted + stats.available);
    REQUIRE(gsv_shared_used(shared) < 32 * MIB && !gsv_shared_owns(shared, &stats));
}

void verify_exact_use(void)
{
    REQUIRE(gsv_shared_stats(shared).used == objects_total_size());
    verify_arena();
}

void verify_arena(void)
{
    REQUIRE(gsv_shared_total_size(shared) == gsv_pool_stats(pool).used);
    objects_remove_all();
    gsv_shared_unref(shared);
    verify_pool();
}

void verify_pool(void)
{
    gsv_pool_statistics stats = gsv_pool_stats(pool);
    gsv_name_report name;

    REQUIRE(stats.used == 0);
    for (size_t cursor = 0; gsv_report_next_name(&cursor, &name);)
        REQUIRE(name.held == 0 && name.arenas == 0);
    REQUIRE(!pool_options.keep || stats.kept <= pool_options.keep);
    REQUIRE(!pool_options.limit || stats.peak <= pool_options.limit);
    REQUIRE(gsv_pool_trim(pool, 0) == stats.held);
    REQUIRE(gsv_pool_stats(pool).blocks == 0 &&
            gsv_pool_kept(pool ? pool : gsv_pool_default()) == 0);
    gsv_pool_destroy(pool);
    verify_all_returned();
}

void verify_all_returned(void)
{
    gsv_pool_trim(NULL, 0);
    REQUIRE(os_mapped_bytes() == 0);
}
