#include "common.h"

#include <os/os.h>
#include <os/thread.h>

extern THREAD_LOCAL size_t gsv_detail_id;

extern const char __start_concurrency_kit[], __stop_concurrency_kit[];
const char *const concurrency_kit_start = __start_concurrency_kit;
const char *const concurrency_kit_end = __stop_concurrency_kit;

const struct row *row;
gsv_pool *pool;
gsv_shared *shared;
struct kept kept[THREADS];

void take_id(size_t index)
{
    gsv_detail_id = (uintptr_t)&gsv_thread_ids[index];
}

void leave_room(size_t size)
{
    gsv_stats stats = gsv_shared_stats(shared);

    take_direct(stats.available - stats.slack - size);
    REQUIRE(gsv_shared_total_size(shared) == stats.held);
}

void *take_direct(size_t size)
{
    return object_add(gsv_shared_alloc_direct(shared, size), size);
}

void *take_from_range(size_t size)
{
    return object_add(gsv_shared_alloc(shared, size), size);
}

void *take_from(gsv_arena *arena, size_t size)
{
    return object_add(gsv_alloc(arena, size), size);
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
    take_from(&lane, 64);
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
    return object ? object_add(object, most) : nullptr;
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

void one_request(void)
{
    request(row->size);
}

void two_requests(void)
{
    one_request();
    one_request();
}

void monitor_arena(void)
{
    gsv_stats stats = gsv_shared_stats(shared);

    REQUIRE(stats.used <= stats.held && stats.wasted <= stats.held && stats.held <= stats.peak);
    REQUIRE(stats.held == stats.used + stats.wasted + stats.available);
    REQUIRE(stats.slack <= stats.wasted + stats.available);
    REQUIRE(gsv_shared_used(shared) < 32 * MIB && !gsv_shared_owns(shared, &stats));
}

static void *map_block(void *context, size_t size)
{
    (void)context;
    return gsv_os_map(size, false);
}

static int unmap_block(void *context, void *block, size_t size)
{
    (void)context;
    return !gsv_os_unmap(block, size);
}

static void create_pool(gsv_pool_options options)
{
    if (row->maps_each_block)
        options.source = (gsv_source){map_block, unmap_block, nullptr};
    if (row->is_tenant)
        options.parent = gsv_pool_default();
    REQUIRE((pool = gsv_pool_create(&options)));
    if (row->maps_each_block && options.limit)
        os.ceiling = os_mapped_bytes() + options.limit;
}

static void set_up(void)
{
    if (row->pool)
        create_pool(*row->pool);
    if (row->arena) {
        gsv_options options = *row->arena;

        options.pool = pool;
        REQUIRE((shared = gsv_shared_create(&options)));
    }
    if (row->room)
        leave_room(row->room == NONE ? 0 : row->room);
    for (size_t i = 0; i < row->open.count; i++)
        REQUIRE((kept[i].object = open_arena(&kept[i].arena, row->open.size)));
    if (row->spare.count)
        REQUIRE(gsv_pool_prefault(pool, row->spare.size, row->spare.count) == 0);
    if (row->prepare)
        row->prepare();
}

static void verify_arena(void)
{
    gsv_stats stats = gsv_shared_stats(shared);

    REQUIRE(!row->total || gsv_shared_total_size(shared) == row->total);
    REQUIRE(!row->blocks || stats.blocks == row->blocks);
    REQUIRE(row->has_overhead || stats.used == objects_total_size());
    REQUIRE(gsv_shared_total_size(shared) == gsv_pool_stats(pool).used);
}

static void verify_pool(void)
{
    gsv_pool_statistics stats = gsv_pool_stats(pool);
    gsv_name_report name;
    gsv_arena arena;

    REQUIRE(stats.used == 0);
    for (size_t cursor = 0; gsv_report_next_name(&cursor, &name);)
        REQUIRE(name.held == 0 && name.arenas == 0);
    REQUIRE(!pool || !row->pool->keep || stats.kept <= row->pool->keep);
    REQUIRE(!pool || !row->pool->limit || stats.peak <= row->pool->limit);
    REQUIRE(gsv_pool_trim(pool, 0) == stats.held && gsv_pool_stats(pool).blocks == 0);

    /* Statistics never show more kept than held, so a stale count shows only beside a block. */
    REQUIRE(gsv_arena_init(&arena, &(gsv_options){.min_size = 2 * BLOCK, .pool = pool}) == 0);
    REQUIRE(gsv_alloc(&arena, 1) && gsv_pool_stats(pool).kept == 0);
    gsv_arena_destroy(&arena);
}

size_t count_served(void)
{
    size_t count = 0;

    for (size_t i = 0; i < THREADS; i++)
        count += kept[i].object != nullptr;
    return count;
}

static void verify(void)
{
    REQUIRE(!row->served || count_served() == row->served);
    if (row->verify)
        row->verify();
    if (shared)
        verify_arena();
    objects_remove_all();
    gsv_shared_unref(shared);
    for (size_t i = 0; i < THREADS; i++)
        gsv_arena_destroy(&kept[i].arena);
    verify_pool();
    gsv_pool_destroy(pool);
    gsv_pool_trim(nullptr, 0);
    REQUIRE(row->keeps_addresses || os_mapped_bytes() == 0);
}

bool select_scenario(size_t index, struct scenario *scenario)
{
    static const struct row *const tables[] = {os_rows,     pool_rows,  claim_rows,
                                               resize_rows, limit_rows, lifetime_rows};

    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (row = tables[i]; row->name; row++) {
            if (index-- == 0) {
                *scenario = (struct scenario){row->name, set_up, {}, verify};
                for (size_t thread = 0; thread < THREADS; thread++)
                    scenario->threads[thread] = row->threads[thread];
                return true;
            }
        }
    }
    return false;
}
