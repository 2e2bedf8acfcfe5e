/* The calls that are stopped, each set up to take one path through the library. */
#include "world.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static gsv_shared *other;
static unsigned char *resized;

static void nothing(void) {}

/* Leaves less than a PIECE in the current block. */
static void fill_block(void)
{
    gsv_stats stats = gsv_shared_stats(arena);
    size_t size = stats.available - stats.slack - PIECE / 2;

    made = (struct object){gsv_shared_alloc_direct(arena, size), size};
    keep();
    REQUIRE(gsv_shared_total_size(arena) == stats.held);
}

/* The next block is to be a larger one, which only an elected thread brings. */
static void fill_two_blocks(void)
{
    fill_block();
    direct_piece();
    keep();
    fill_block();
}

static void start_range(void)
{
    alloc_small();
    keep();
}

static void use_up_range(void)
{
    size_t creators = gsv_shared_stats(arena).slack;

    start_range();
    REQUIRE(gsv_shared_alloc(arena, gsv_shared_stats(arena).slack - creators));
}

static void fill_block_and_range(void)
{
    start_range();
    fill_block();
}

static void stock_pool(void)
{
    REQUIRE(gsv_pool_prefault(options.pool, GSV_BLOCK_SIZE, 2) == 0);
}

static void fill_block_and_pool(void)
{
    fill_block();
    stock_pool();
}

static void fill_block_with_lane(void)
{
    fill_block();
    attach_lane();
}

static void use_lane(void)
{
    attach_lane();
    lane_piece();
    keep();
}

static void start_resizable(void)
{
    REQUIRE((resized = gsv_shared_alloc(arena, 100)));
}

static void start_mapping(void)
{
    REQUIRE((resized = gsv_shared_resize(arena, gsv_shared_alloc(arena, 8), 8, MIB)));
}

static void *take_id_and_stay(void *ready)
{
    start_range();
    sem_post(ready);
    for (;;)
        pause();
    return nullptr;
}

/* With the arena's creator they fill its table of ranges. */
static void fill_table(void)
{
    static sem_t ready;
    pthread_t thread;

    REQUIRE(sem_init(&ready, 0, 0) == 0);
    for (int i = 0; i < 15; i++) {
        REQUIRE(pthread_create(&thread, nullptr, take_id_and_stay, &ready) == 0);
        while (sem_wait(&ready) != 0)
            continue;
    }
}

/* Its three blocks are more than TIGHT_POOL keeps. */
static void start_other(void)
{
    REQUIRE((other = gsv_shared_create(&options)));
    for (int i = 0; i < 2; i++)
        REQUIRE(gsv_shared_alloc_direct(other, 62 * KIB));
}

static void let_pool_idle(void)
{
    stock_pool();
    pass_time(5000);
}

static void alloc_past_range(void)
{
    made = (struct object){gsv_shared_alloc(arena, KIB), KIB};
}

static void alloc_aligned(void)
{
    made = (struct object){gsv_shared_alloc_aligned(arena, 24, 4 * KIB), 24};
}

static void alloc_huge(void)
{
    made = (struct object){gsv_shared_alloc(arena, 2 * MIB), 1};
}

static void alloc_refused(void)
{
    REQUIRE(!gsv_shared_alloc(arena, MIB));
}

static void alloc_filled(void)
{
    REQUIRE(gsv_shared_alloc_zero(arena, 2, 4) && gsv_shared_strdup(arena, "ab") &&
            gsv_shared_strndup(arena, "ab", 1) && gsv_shared_wcsdup(arena, L"ab"));
}

static void resize(void)
{
    made = (struct object){gsv_shared_resize(arena, resized, 100, 120), 120};
}

static void resize_moving(void)
{
    direct_small();
    REQUIRE(gsv_shared_alloc(arena, 1));
    resize();
}

static void remap(void)
{
    made = (struct object){gsv_shared_resize(arena, resized, MIB, 3 * MIB), 3 * MIB};
}

static void lane_large(void)
{
    gsv_free(&lane, gsv_alloc(&lane, 40 * KIB), 40 * KIB);
}

static void create_and_unref(void)
{
    gsv_shared_unref(gsv_shared_create(&options));
}

static void unref_other(void)
{
    gsv_shared_unref(other);
}

static void reset_other(void)
{
    REQUIRE(gsv_shared_reset(other) == 0);
    unref_other();
}

static const struct scene scenes[] = {
    {"alloc/first-on-thread", PLAIN, nothing, alloc_small},
    {"alloc/inline", PLAIN, start_range, alloc_small},
    {"alloc/refill", PLAIN, use_up_range, alloc_past_range},
    {"alloc/aligned", PLAIN, start_range, alloc_aligned},
    {"alloc/filled", PLAIN, start_range, alloc_filled},
    {"alloc/resize-in-place", PLAIN, start_resizable, resize},
    {"alloc/resize-moving", PLAIN, start_resizable, resize_moving},
    {"alloc/resize-own-block", PLAIN, start_range, grow_large},
    {"alloc/remap", PLAIN, start_mapping, remap},
    {"alloc/larger-table", PLAIN, fill_table, alloc_small},
    {"alloc/refused", ARENA_LIMIT, start_range, alloc_refused},

    {"install/range", BOOSTED, fill_block_and_range, alloc_piece},
    {"install/elected", BOOSTED, fill_two_blocks, direct_piece},
    {"install/lanes-own", PLAIN, attach_lane, lane_large},
    {"install/lane", PLAIN, fill_block_with_lane, lane_piece},
    {"install/recycled", PLAIN, fill_block_and_pool, direct_piece},
    {"install/oversize", PLAIN, nothing, direct_oversize},
    {"install/huge", PLAIN, start_range, alloc_huge},
    {"install/secret", SECRET, fill_block, direct_piece},
    {"install/arena-limit", ARENA_LIMIT, fill_block, direct_piece},
    {"install/tenant", TENANT, fill_block, direct_piece},
    {"install/loser", OVERTAKEN, fill_block, direct_piece},

    {"life/attach-lane", PLAIN, nothing, attach_lane},
    {"life/destroy-lane", PLAIN, use_lane, destroy_lane},
    {"life/add-cleanup", PLAIN, start_range, add_cleanup},
    {"life/cancel-cleanup", PLAIN, nothing, cancel_cleanup},
    {"life/remove-cleanup", PLAIN, remove_cleanup, remove_cleanup},
    {"life/child", PLAIN, start_range, cycle_child},
    {"life/reference", PLAIN, nothing, ref_and_unref},
    {"life/statistics", PLAIN, start_range, read_arena},
    {"life/thread-exit", PLAIN, start_range, nullptr},

    {"pool/create", PLAIN, stock_pool, create_and_unref},
    {"pool/last-reference", TENANT, start_other, unref_other},
    {"pool/evict", TIGHT_POOL, start_other, reset_other},
    {"pool/front", POOL_LIMIT, cycle_single_arena, cycle_single_arena},
    {"pool/visit", POOL_LIMIT, cycle_single_arena, trim_pool},
    {"pool/idle", PLAIN, let_pool_idle, cycle_single_arena},
    {"pool/prefault", TIGHT_POOL, nothing, stock_pool},
    {"pool/trim", STICKY, stock_pool, trim_pool},
    {"pool/statistics", PLAIN, stock_pool, read_pool},
};

static void open_scene(const struct scene *scene)
{
    open_world((enum setting)scene->setting);
}

const struct stage stage = {scenes,      COUNT_OF(scenes), open_scene,
                            close_world, play_rival,       play_handler};
