/* Many threads, their exit, and fork, against the shared library as programs link it. */
#include "unit.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

/* A list of stamped objects: any overlap with another's spoils a stamp. */
struct link {
    struct link *previous;
    size_t stamp;
};

static struct link *extend(struct link *list, void *memory, size_t stamp)
{
    REQUIRE(memory);
    return memcpy(memory, &(struct link){list, stamp}, sizeof *list);
}

static size_t verified_length(const struct link *list, size_t stamp)
{
    size_t length = 0;
    for (; list; list = list->previous, length++)
        REQUIRE(list->stamp == stamp);
    return length;
}

static void allocate_together(void *context, size_t index)
{
    const subject *arena = context;
    struct link *list = nullptr;
    subject own;

    subject_join(&own, arena->kind, arena->shared);
    for (size_t i = 0; i < 300; i++) {
        list = extend(list, subject_alloc(&own, sizeof *list + i % 100), index);
        if (i == 0)
            wait_for_others();
    }
    subject_close(&own);
    wait_for_others();
    REQUIRE(verified_length(list, index) == 300);
}

TEST(hundreds_of_threads_allocate_together, ON_WAYS_IN)
{
    /* The longer mode has more threads than the library has ids, too. */
    const unsigned threads = test_long() && !watched() ? 4200 : 326;
    subject *arena = OPEN(.align = 4);

    for (int cycle = 0; cycle < 2; cycle++) {
        run_threads(threads, allocate_together, arena);
        gsv_stats stats = subject_stats(arena);
        assert_true(adds_up(stats));
        assert_at_least(stats.used, threads * 300 * 64);
        assert_at_most(stats.slack, stats.used / 2 + threads * 256 + 32 * KIB);
        subject_reset(arena);
    }
}

static void be_refused_together(void *shared, [[maybe_unused]] size_t index)
{
    REQUIRE(!gsv_shared_alloc(shared, 16) && errno == ENOMEM);
    wait_for_others();
}

TEST(a_full_arena_refuses_threads_that_it_has_no_record_of, ON_DIRECT)
{
    subject *arena = OPEN(.limit = 64 * KIB);

    exhaust(arena, 1);
    run_threads(258, be_refused_together, arena->shared);
}

static pthread_key_t exit_key;
static gsv_shared *exit_arena;
static struct leaver {
    struct link *list;
    size_t rounds;
} leavers[8];

/* Sets its key again, so that it runs both before and after the library's destructor. */
static void allocate_while_exiting(void *argument)
{
    struct leaver *leaver = argument;
    size_t stamp = (size_t)(leaver - leavers);
    gsv_arena arena;

    gsv_arena_init(&arena, nullptr);
    REQUIRE(gsv_alloc(&arena, 100));
    gsv_arena_destroy(&arena);
    for (int i = 0; i < 500; i++)
        leaver->list = extend(leaver->list, gsv_shared_alloc(exit_arena, 32), stamp);
    if (++leaver->rounds < 3)
        pthread_setspecific(exit_key, leaver);
}

static void leave([[maybe_unused]] void *context, size_t index)
{
    leavers[index] = (struct leaver){};
    if (index % 2)
        REQUIRE(gsv_shared_alloc(exit_arena, 32));
    pthread_setspecific(exit_key, &leavers[index]);
}

TEST(thread_exit_destructors_may_allocate, ON_SHARED)
{
    exit_arena = OPEN(0)->shared;
    assert_int_equal(pthread_key_create(&exit_key, allocate_while_exiting), 0);
    for (int round = 0; round < 40; round++) {
        run_threads(COUNT_OF(leavers), leave, nullptr);
        for (size_t i = 0; i < COUNT_OF(leavers); i++)
            assert_int_equal(verified_length(leavers[i].list, i), 1500);
    }
    pthread_key_delete(exit_key);
}

static atomic_bool forking;

static void use_every_kind(gsv_shared *inherited, size_t stamp)
{
    for (arena_kind kind = SINGLE; kind <= DIRECT; kind++) {
        struct link *list = nullptr;
        subject arena;
        REQUIRE(subject_open(&arena, kind, nullptr));
        for (int i = 0; i < 100; i++)
            list = extend(list, subject_alloc(&arena, 3000), stamp);
        list = extend(list, gsv_shared_alloc(inherited, sizeof *list), stamp);
        REQUIRE(verified_length(list, stamp) == 101);
        subject_close(&arena);
    }
    gsv_pool_trim(nullptr, 256 * KIB);
}

static void fork_or_work(void *shared, size_t index)
{
    while (index > 0 && forking) {
        use_every_kind(shared, index);
        sched_yield();
    }
    for (int i = 0; index == 0 && i < 40; i++) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            use_every_kind(shared, 0);
            raise(SIGKILL); /* an exit would have leak checkers look for the lost threads */
        }
        REQUIRE(waitpid(child, &status, 0) == child);
        REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    }
    forking = false;
}

TEST(fault_the_child_of_a_fork_inherits_half_done_state, ON_SHARED)
{
    if (SANITIZED)
        skip(); /* the sanitizers' own locks do not survive a fork of several threads */
    forking = true;
    run_threads(4, fork_or_work, OPEN(0)->shared);
}
