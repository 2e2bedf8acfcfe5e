/* The calls that are stopped, each set up to take one path through the library. */
#include "world.h"

static gsv_shared *other;
static unsigned char *resized;

static void nothing(void) {}

/* Leaves less than a PIECE in the first block. */
static void fill_block(void)
{
    size_t size = gsv_shared_stats(arena).available - PIECE / 2;

    made = (struct object){gsv_shared_alloc_direct(arena, size), size};
    keep();
    REQUIRE(gsv_shared_total_size(arena) == GSV_BLOCK_SIZE);
}

static void start_range(void)
{
    alloc_small();
    keep();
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
    made = (struct object){gsv_shared_alloc(arena, 600), 600};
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

static void add_child(void)
{
    REQUIRE(gsv_shared_child(arena, NULL));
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

const struct scene scenes[] = {
    {"alloc/first-on-thread", PLAIN, nothing, alloc_small},
    {"alloc/inline", PLAIN, start_range, alloc_small},
    {"alloc/refill", PLAIN, start_range, alloc_past_range},
    {"alloc/aligned", PLAIN, start_range, alloc_aligned},
    {"alloc/filled", PLAIN, start_range, alloc_filled},
    {"alloc/direct", PLAIN, nothing, direct_small},
    {"alloc/resize-in-place", PLAIN, start_resizable, resize},
    {"alloc/resize-moving", PLAIN, start_resizable, resize_moving},
    {"alloc/refused", ARENA_LIMIT, start_range, alloc_refused},

    {"install/direct", PLAIN, fill_block, direct_piece},
    {"install/range", BOOSTED, fill_block_and_range, alloc_piece},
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
    {"life/child", PLAIN, start_range, add_child},
    {"life/reference", PLAIN, nothing, ref_and_unref},
    {"life/statistics", PLAIN, start_range, read_arena},
    {"life/thread-exit", PLAIN, start_range, NULL},

    {"pool/create", PLAIN, stock_pool, create_and_unref},
    {"pool/last-reference", TENANT, start_other, unref_other},
    {"pool/evict", TIGHT_POOL, start_other, reset_other},
    {"pool/thread-slot", PLAIN, cycle_single_arena, cycle_single_arena},
    {"pool/idle", PLAIN, let_pool_idle, cycle_single_arena},
    {"pool/prefault", TIGHT_POOL, nothing, stock_pool},
    {"pool/trim", STICKY, stock_pool, trim_pool},
    {"pool/statistics", PLAIN, stock_pool, read_pool},
};

const size_t scene_count = COUNT_OF(scenes);
