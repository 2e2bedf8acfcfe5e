/* Stops a thread before each instruction of a call on a rolling arena, as freeze.c does for the
 * others. Another thread then reads and rolls, without waiting. The helper thread never runs. */
#include "step.h"
#include "support.h"

#include <gsvheap/gsvheap.h>
#include <gsvheap/rolling.h>

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROOT_SIZE = 64, RIVAL_SWAPS = 3 };

static const struct scene {
    const char *name;
    bool visible;
    call_fn *prepare, *call;
} * scene;

static gsv_pool *pool;
static gsv_rolling *rolling;
static gsv_shared *retired[RIVAL_SWAPS + 4];
static size_t swaps, retired_count;
static uint64_t random_state;
static bool is_copy, counting;

static _Thread_local bool is_player;
static _Thread_local gsv_shared *inside, *replaced;
static _Thread_local int result;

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
    inside = NULL;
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
    result = gsv_rolling_swap_with(rolling, inside, 1, NULL, scene->visible ? &replaced : NULL);
}

static void count_swap(void)
{
    REQUIRE(result == 0 || result == EALREADY || result == EBUSY);
    swaps += result == 0;
    if (replaced)
        retired[retired_count++] = replaced;
    replaced = NULL;
    result = EALREADY;
}

static void release_oldest(void)
{
    gsv_shared *oldest = retired[0];

    retired[0] = NULL;
    gsv_rolling_release(rolling, oldest);
}

static void visit(void)
{
    enter();
    leave();
}

static void roll(void)
{
    swap();
    REQUIRE(result == 0);
    count_swap();
}

static void roll_and_enter(void)
{
    roll();
    enter();
}

static void run(call_fn *call)
{
    if (counting)
        run_stepped(call, NULL);
    else
        run_guarded(call);
}

static void start_playing(void)
{
    is_player = true;
    result = EALREADY;
    visit(); /* a thread's first enter and first allocation may take locks */
    gsv_shared_unref(gsv_shared_create(NULL));
}

static void rival(void *context, size_t index)
{
    (void)context, (void)index;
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

static bool succeeds(pid_t child)
{
    int status;

    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    return status == 0;
}

static bool stop(const unsigned char *instruction)
{
    static bool after_atomic;

    counting = random_below(&random_state, after_atomic ? (test_long() ? 1 : 8) : 1000) == 0;
    after_atomic = is_atomic(instruction);
    pid_t copy = _Fork();
    if (copy == 0) {
        is_copy = true;
        step_set_up();
        run_threads(1, rival, NULL);
    } else if (!succeeds(copy)) {
        report_at("with the victim stopped", instruction);
        _exit(1);
    }
    return !is_copy;
}

static void play_scene(void)
{
    pool = gsv_pool_create(&(gsv_pool_options){.keep = GSV_KEEP_NOTHING});
    rolling = gsv_rolling_create_with(&(gsv_rolling_options){
        .arena.pool = pool, .build = build, .visible_until_released = scene->visible});
    REQUIRE(pool && rolling);
    start_playing();
    REQUIRE(gsv_rolling_swap(rolling, NULL, NULL) == 0); /* starts the helper */
    swaps++;
    step_set_up();
    scene->prepare();

    size_t steps = run_stepped(scene->call, stop);
    count_swap();
    check_generations();
    if (inside)
        leave();
    for (size_t i = 0; i < retired_count; i++)
        gsv_rolling_release(rolling, retired[i]);
    REQUIRE(gsv_rolling_stats(rolling).swaps == swaps && gsv_rolling_destroy(rolling) == 0);
    REQUIRE(gsv_pool_stats(pool).used == 0 && (steps || is_copy));
    if (!is_copy)
        printf("%-24s steps: %zu\n", scene->name, steps);
}

int main(void)
{
    static const struct scene scenes[] = {
        {"enter", false, visit, enter},
        {"enter/new-epoch", false, roll, enter},
        {"leave", false, roll_and_enter, leave},
        {"stats", false, roll, read_stats},
        {"swap", false, enter, swap},
        {"visible/walk", true, roll_and_enter, check_generations},
        {"visible/release", true, roll_and_enter, release_oldest},
    };

    setvbuf(stdout, NULL, _IONBF, 0);
    random_state = test_seed();
    for (scene = scenes; scene < scenes + COUNT_OF(scenes); scene++) {
        pid_t child = fork();
        if (child == 0) {
            play_scene();
            _exit(0);
        }
        if (!succeeds(child)) {
            printf("%-24s FAILED\n", scene->name);
            return 1;
        }
    }
    return 0;
}
