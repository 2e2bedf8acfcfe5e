/* Calls on a rolling arena. While one is stopped, other threads read and roll, without waiting.
 * The helper thread never runs. */
#include "stage.h"

#include <gsvheap/gsvheap.h>
#include <gsvheap/rolling.h>

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

enum { ROOT_SIZE = 64, RIVAL_SWAPS = 3 };

/* What becomes of a generation that has been replaced. */
enum setting { HIDDEN, VISIBLE };

static const struct scene *scene;
static gsv_pool *pool;
static gsv_rolling *rolling;
static gsv_shared *retired[2 * RIVAL_SWAPS + 4];
static size_t swaps, retired_count;

static thread_local bool is_player;
static thread_local gsv_shared *inside, *replaced;
static thread_local int result = EALREADY;

/* These two replace the C library's. A yield waits for nobody, and only the helper may sleep. */
int sched_yield(void)
{
    return 0;
}

int usleep(useconds_t useconds)
{
    REQUIRE(useconds && !is_player);
    for (;;)
        pause();
}

static int build(gsv_shared *generation, void **root, void *context)
{
    (void)context;
    REQUIRE((*root = gsv_shared_alloc(generation, ROOT_SIZE)));
    memset(*root, 'r', ROOT_SIZE);
    return 0;
}

/* The pool keeps nothing, so a generation that has been recycled is unmapped or zero. */
static void check_generations(void)
{
    for (gsv_shared *each = inside; each; each = gsv_rolling_previous(each))
        REQUIRE(all_bytes_are(gsv_rolling_root(each), ROOT_SIZE, 'r'));
}

static void enter(void)
{
    inside = gsv_rolling_enter(rolling);
}

static void leave(void)
{
    inside = nullptr;
    gsv_rolling_leave(rolling);
}

static void read_stats(void)
{
    gsv_rolling_statistics stats = gsv_rolling_stats(rolling);

    REQUIRE(stats.generations && stats.held == stats.current + stats.retired);
}

/* A release from view may wait for another, so those are left to the victim and to the end. */
static void swap(void)
{
    result = gsv_rolling_swap_with(rolling, inside, 1, nullptr,
                                   scene->setting == VISIBLE ? &replaced : nullptr);
}

static void count_swap(void)
{
    REQUIRE(result == 0 || result == EALREADY || result == EBUSY);
    swaps += result == 0;
    if (replaced)
        retired[retired_count++] = replaced;
    replaced = nullptr;
    result = EALREADY;
}

static void release_oldest(void)
{
    gsv_shared *oldest = retired[0];

    retired[0] = nullptr;
    gsv_rolling_release(rolling, oldest);
}

/* A thread's first enter and first allocation may take locks. */
static void start_playing(void)
{
    is_player = true;
    enter();
    leave();
    gsv_shared_unref(gsv_shared_create(nullptr));
}

static void start_inside(void)
{
    start_playing();
    enter();
}

static void roll(void)
{
    start_playing();
    swap();
    REQUIRE(result == 0);
    count_swap();
}

static void roll_and_enter(void)
{
    roll();
    enter();
}

static void play_rival(runner_fn *run)
{
    start_playing();
    for (int round = 0; round < RIVAL_SWAPS; round++) {
        run(enter);
        run(swap);
        REQUIRE(result == 0 || (result == EBUSY && scene->call == swap));
        count_swap();
        run(check_generations);
        run(leave);
        run(read_stats);
    }
}

static void open_scene(const struct scene *opened)
{
    scene = opened;
    pool = gsv_pool_create(&(gsv_pool_options){.keep = GSV_KEEP_NOTHING});
    rolling = gsv_rolling_create_with(&(gsv_rolling_options){
        .arena.pool = pool, .build = build, .visible_until_released = scene->setting == VISIBLE});
    REQUIRE(pool && rolling);
    REQUIRE(gsv_rolling_swap(rolling, nullptr, nullptr) == 0); /* starts the helper */
    swaps++;
}

static void close_scene(void)
{
    count_swap();
    check_generations();
    if (inside)
        leave();
    for (size_t i = 0; i < retired_count; i++)
        gsv_rolling_release(rolling, retired[i]);
    REQUIRE(gsv_rolling_stats(rolling).swaps == swaps && gsv_rolling_destroy(rolling) == 0);
    REQUIRE(gsv_pool_stats(pool).used == 0);
}

static const struct scene scenes[] = {
    {"enter", HIDDEN, start_playing, enter},
    {"enter/new-epoch", HIDDEN, roll, enter},
    {"leave", HIDDEN, roll_and_enter, leave},
    {"stats", HIDDEN, roll, read_stats},
    {"swap", HIDDEN, start_inside, swap},
    {"visible/walk", VISIBLE, roll_and_enter, check_generations},
    {"visible/release", VISIBLE, roll_and_enter, release_oldest},
};

const struct stage stage = {scenes, COUNT_OF(scenes), open_scene, close_scene, play_rival, nullptr};
