#include "world.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

gsv_options options;
gsv_shared *arena;
thread_local gsv_arena lane;
thread_local struct object made;

static struct object objects[512];
static atomic_size_t object_count;
static gsv_cleanup *contested;
static gsv_arena ballast;
static atomic_int cleanups_owed;
static bool overtaking, sticking, pool_is_limited;
static long clock_ms = 1000000;

/* Takes the place of libc's, for the library too. */
int clock_gettime(clockid_t clock, struct timespec *now) // NOLINT(readability-inconsistent-*)
{
    (void)clock;
    *now = (struct timespec){clock_ms / 1000, clock_ms % 1000 * 1000000};
    return 0;
}

void pass_time(long milliseconds)
{
    clock_ms += milliseconds;
}

static void *acquire(void *context, size_t size)
{
    if (overtaking) {
        overtaking = false;
        REQUIRE(gsv_shared_alloc_direct(arena, PIECE));
    }
    void *block = mmap(context, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return block == MAP_FAILED ? nullptr : block;
}

static int release(void *context, void *block, size_t size)
{
    (void)context;
    if (!sticking)
        return munmap(block, size);
    sticking = false;
    return ENOMEM;
}

static gsv_pool *pool_for(enum setting setting)
{
    switch (setting) {
    case TIGHT_POOL:
        return gsv_pool_create(&(gsv_pool_options){.keep = 2 * GSV_BLOCK_SIZE});
    case TENANT:
        return gsv_pool_create(
            &(gsv_pool_options){.limit = 64 * MIB, .parent = gsv_pool_default()});
    case OVERTAKEN:
    case STICKY:
        return gsv_pool_create(&(gsv_pool_options){.source = {acquire, release, nullptr}});
    default:
        return gsv_pool_default();
    }
}

static void pay_cleanup(void *unused)
{
    (void)unused;
    cleanups_owed--;
}

void open_world(enum setting setting)
{
    options = (gsv_options){
        .growth = setting == BOOSTED ? GSV_BOOST : GSV_LINEAR,
        .limit = setting == ARENA_LIMIT ? 3 * GSV_BLOCK_SIZE : 0,
        .pool = pool_for(setting),
        .secret = setting == SECRET,
    };
    REQUIRE(options.pool && (arena = gsv_shared_create(&options)));
    REQUIRE((contested = gsv_shared_add_cleanup(arena, pay_cleanup, nullptr)));
    cleanups_owed = 1;
    pool_is_limited = setting == POOL_LIMIT;
    if (pool_is_limited) {
        /* Under a limit as small as the room, no front would open. */
        REQUIRE(gsv_pool_set_limit(nullptr, 64 * GSV_BLOCK_SIZE) == 0);
        REQUIRE(gsv_arena_init(&ballast, &(gsv_options){.min_size = 60 * GSV_BLOCK_SIZE}) == 0);
        REQUIRE(gsv_alloc(&ballast, 1));
    }
    overtaking = setting == OVERTAKEN;
    sticking = setting == STICKY;
}

/* A stopped installer must not make an arena's limit refuse a block that would fit. A pool's limit
 * does count the block. */
static bool may_refuse(size_t size)
{
    return pool_is_limited ||
           (options.limit && gsv_shared_total_size(arena) + size >= options.limit);
}

void keep(void)
{
    struct object object = made;

    made = (struct object){};
    if (!object.start) {
        REQUIRE(!object.size || may_refuse(object.size));
        return;
    }

    size_t index = object_count++;
    REQUIRE(index < COUNT_OF(objects));
    objects[index] = object;
    object.start[0] = object.start[object.size - 1] = (unsigned char)index;
}

static void check_objects(void)
{
    for (size_t i = 0; i < object_count; i++) {
        const unsigned char *first = objects[i].start, *last = first + objects[i].size - 1;

        REQUIRE(gsv_shared_owns(arena, first) && gsv_shared_owns(arena, last));
        REQUIRE(*first == (unsigned char)i && *last == (unsigned char)i);
        for (size_t j = 0; j < i; j++)
            REQUIRE(last < objects[j].start || objects[j].start + objects[j].size <= first);
    }
}

void close_world(void)
{
    gsv_arena_destroy(&ballast);
    keep();
    destroy_lane();
    check_objects();
    REQUIRE(!options.limit || gsv_shared_total_size(arena) <= options.limit);
    gsv_shared_unref(arena);
    REQUIRE(cleanups_owed == 0);
    sticking = false;
    gsv_pool_trim(options.pool, 0);
    gsv_pool_trim(nullptr, 0);
    REQUIRE(gsv_pool_stats(options.pool).held == 0 && gsv_pool_stats(nullptr).held == 0);
}

#define ALLOCATION(name, function, from, size)                                                     \
    void name(void)                                                                                \
    {                                                                                              \
        made = (struct object){function(from, size), size};                                        \
    }

ALLOCATION(alloc_small, gsv_shared_alloc, arena, 24)
ALLOCATION(alloc_piece, gsv_shared_alloc, arena, PIECE)
ALLOCATION(alloc_oversize, gsv_shared_alloc, arena, GSV_BLOCK_SIZE)
ALLOCATION(direct_small, gsv_shared_alloc_direct, arena, 24)
ALLOCATION(direct_piece, gsv_shared_alloc_direct, arena, PIECE)
ALLOCATION(direct_oversize, gsv_shared_alloc_direct, arena, GSV_BLOCK_SIZE)
ALLOCATION(lane_piece, gsv_alloc, &lane, PIECE)

void attach_lane(void)
{
    gsv_arena_attach(&lane, arena);
}

void destroy_lane(void)
{
    gsv_arena_destroy(&lane);
}

void add_cleanup(void)
{
    if (gsv_shared_add_cleanup(arena, pay_cleanup, nullptr))
        cleanups_owed++;
    else
        REQUIRE(may_refuse(1));
}

void cancel_cleanup(void)
{
    if (gsv_cleanup_cancel(contested))
        cleanups_owed--;
}

void remove_cleanup(void)
{
    gsv_shared_cleanup_remove(arena, gsv_shared_add_cleanup(arena, pay_cleanup, nullptr));
}

/* Into a block of its own, and then out of that into another. */
void grow_large(void)
{
    void *object = gsv_shared_alloc_direct(arena, 8);

    for (size_t size = 40 * KIB; object && size <= 80 * KIB; size *= 2)
        object = gsv_shared_resize(arena, object, 8, size);
    made = (struct object){object, 80 * KIB};
}

void cycle_child(void)
{
    gsv_arena *child = gsv_shared_child(arena, nullptr);

    REQUIRE((child && gsv_alloc(child, PIECE)) || may_refuse(2 * PIECE));
    gsv_arena_destroy(child);
}

void ref_and_unref(void)
{
    gsv_shared_unref(gsv_shared_ref(arena));
}

void read_arena(void)
{
    gsv_stats stats = gsv_shared_stats(arena);

    REQUIRE(stats.held == stats.used + stats.wasted + stats.available && stats.wasted < stats.held);
    REQUIRE(gsv_shared_used(arena) > 0 && gsv_shared_owns(arena, contested));
    REQUIRE(gsv_shared_failure(arena) == GSV_OK || may_refuse(MIB));
}

void read_pool(void)
{
    gsv_pool_statistics stats = gsv_pool_stats(options.pool);

    REQUIRE(stats.held == stats.used + stats.kept + stats.stuck && stats.used <= stats.held);
}

void trim_pool(void)
{
    gsv_pool_trim(options.pool, 0);
}

void cycle_single_arena(void)
{
    gsv_arena single;

    REQUIRE(gsv_arena_init(&single, &options) == 0);
    REQUIRE(gsv_alloc(&single, 1) || pool_is_limited);
    gsv_arena_destroy(&single);
}

static void play(call_fn *const *calls, size_t count, runner_fn *run)
{
    for (size_t i = 0; i < count; i++) {
        run(calls[i]);
        keep();
    }
}

void play_rival(runner_fn *run)
{
    static call_fn *const calls[] = {
        alloc_small,    direct_piece,   cycle_single_arena, direct_piece,       alloc_piece,
        attach_lane,    lane_piece,     destroy_lane,       direct_piece,       add_cleanup,
        direct_piece,   cancel_cleanup, direct_piece,       alloc_oversize,     direct_piece,
        ref_and_unref,  direct_piece,   direct_piece,       cycle_single_arena, direct_piece,
        remove_cleanup, grow_large,     cycle_child,        read_arena,         read_pool,
        trim_pool,      direct_small,
    };
    size_t before = gsv_shared_total_size(arena);

    play(calls, COUNT_OF(calls), run);
    REQUIRE(gsv_shared_total_size(arena) >= before + 3 * GSV_BLOCK_SIZE || may_refuse(MIB) ||
            options.growth == GSV_BOOST);
}

void play_handler(runner_fn *run)
{
    static call_fn *const calls[] = {
        direct_small, direct_piece, direct_piece, direct_piece, direct_oversize,
        direct_piece, direct_piece, direct_piece, direct_small,
    };
    struct object unfinished = made;

    made = (struct object){};
    play(calls, COUNT_OF(calls), run);
    made = unfinished;
}
