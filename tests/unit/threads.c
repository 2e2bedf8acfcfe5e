/* Threads, fibers, signals and fork, against the shared library as programs link it. */
#include "unit.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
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

static pthread_barrier_t together;

static void allocate_together(void *context, size_t index)
{
    const subject *arena = context;
    struct link *list = NULL;
    subject own;

    subject_join(&own, arena->kind, arena->shared);
    for (size_t i = 0; i < 300; i++) {
        list = extend(list, subject_alloc(&own, sizeof *list + i % 100), index);
        if (i == 0)
            pthread_barrier_wait(&together);
    }
    subject_close(&own);
    pthread_barrier_wait(&together);
    REQUIRE(verified_length(list, index) == 300);
}

TEST(hundreds_of_threads_allocate_together, ON_WAYS_IN)
{
    /* The longer mode has more threads than the library has ids, too. */
    const unsigned threads = test_long() && !watched() ? 4200 : 326;
    subject *arena = OPEN(.align = 4);

    pthread_barrier_init(&together, NULL, threads);
    for (int cycle = 0; cycle < 2; cycle++) {
        run_threads(threads, allocate_together, arena);
        gsv_stats stats = subject_stats(arena);
        assert_true(adds_up(stats));
        assert_at_least(stats.used, threads * 300 * 64);
        assert_at_most(stats.slack, stats.used / 2 + threads * 256 + 32 * KIB);
        subject_reset(arena);
    }
    pthread_barrier_destroy(&together);
}

static void be_refused_together(void *shared, __attribute__((unused)) size_t index)
{
    REQUIRE(!gsv_shared_alloc(shared, 16) && errno == ENOMEM);
    pthread_barrier_wait(&together);
}

TEST(a_full_arena_refuses_threads_that_it_has_no_record_of, ON_DIRECT)
{
    subject *arena = OPEN(.limit = 64 * KIB);

    exhaust(arena, 1);
    pthread_barrier_init(&together, NULL, 258);
    run_threads(258, be_refused_together, arena->shared);
    pthread_barrier_destroy(&together);
}

static void write_and_let_go(void *shared, size_t index)
{
    for (int i = 0; i < 100; i++)
        extend(NULL, gsv_shared_alloc(shared, 1000), index);
    gsv_shared_unref(shared);
}

TEST(the_last_reference_may_be_dropped_on_any_thread, ONCE)
{
    for (int round = 0; round < 100; round++) {
        gsv_shared *shared = gsv_shared_create(&(gsv_options){.secret = true});
        run_threads(3, write_and_let_go, gsv_shared_ref(gsv_shared_ref(shared)));
        assert_int_equal(gsv_pool_stats(NULL).used, 0);
    }
}

static void take_a_turn(void *arena, __attribute__((unused)) size_t index)
{
    subject_reset(arena);
    filled(arena, 200 * KIB, 0);
    filled(arena, 100, 0);
}

TEST(an_arena_may_pass_between_threads, ON_ALL)
{
    subject *arena = OPEN(0);
    for (int turn = 0; turn < 20; turn++)
        run_threads(1, take_a_turn, arena);
    assert_int_equal(gsv_pool_stats(NULL).used, subject_total(arena));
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

    gsv_arena_init(&arena, NULL);
    REQUIRE(gsv_alloc(&arena, 100));
    gsv_arena_destroy(&arena);
    for (int i = 0; i < 500; i++)
        leaver->list = extend(leaver->list, gsv_shared_alloc(exit_arena, 32), stamp);
    if (++leaver->rounds < 3)
        pthread_setspecific(exit_key, leaver);
}

static void leave(__attribute__((unused)) void *context, size_t index)
{
    leavers[index] = (struct leaver){0};
    if (index % 2)
        REQUIRE(gsv_shared_alloc(exit_arena, 32));
    pthread_setspecific(exit_key, &leavers[index]);
}

TEST(thread_exit_destructors_may_allocate, ON_SHARED)
{
    exit_arena = OPEN(0)->shared;
    assert_int_equal(pthread_key_create(&exit_key, allocate_while_exiting), 0);
    for (int round = 0; round < 40; round++) {
        run_threads(COUNT_OF(leavers), leave, NULL);
        for (size_t i = 0; i < COUNT_OF(leavers); i++)
            assert_int_equal(verified_length(leavers[i].list, i), 1500);
    }
    pthread_key_delete(exit_key);
}

static gsv_shared *_Atomic signal_arena;
static struct link *_Atomic signal_list;
static atomic_size_t signals;

static void allocate_in_handler(__attribute__((unused)) int signal)
{
    size_t size = signals++ % 2 ? 20 * KIB : 32;
    signal_list = extend(signal_list, gsv_shared_alloc_direct(signal_arena, size), 1);
}

TEST(a_signal_handler_may_allocate_directly, ON_WAYS_IN)
{
    subject *arena = OPEN(.growth = GSV_LINEAR);
    struct link *list = NULL;
    size_t length = 0;

    signal_arena = arena->shared;
    signal_list = NULL;
    signals = 0;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = allocate_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (; signals < 200 && length < 2000000; length++)
        list = extend(list, subject_alloc(arena, 32), 2);
    while (signals == 0)
        pause();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    signal(SIGALRM, SIG_IGN);
    assert_int_equal(verified_length(list, 2), length);
    assert_int_equal(verified_length(signal_list, 1), signals);
}

static atomic_bool forking;

static void use_every_kind(gsv_shared *inherited, size_t stamp)
{
    for (arena_kind kind = SINGLE; kind <= DIRECT; kind++) {
        struct link *list = NULL;
        subject arena;
        REQUIRE(subject_open(&arena, kind, NULL));
        for (int i = 0; i < 100; i++)
            list = extend(list, subject_alloc(&arena, 3000), stamp);
        list = extend(list, gsv_shared_alloc(inherited, sizeof *list), stamp);
        REQUIRE(verified_length(list, stamp) == 101);
        subject_close(&arena);
    }
    gsv_pool_trim(NULL, 256 * KIB);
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
