#include "fixture.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void record_recycling(void *data)
{
    numbered *root = data;

    root->number = 0;
    root->history->recycled++;
}

int build_numbered(gsv_shared *generation, void **root, void *context)
{
    struct history *history = context;
    numbered *fresh = GSV_SHARED_NEW(generation, numbered);

    if (!fresh || !gsv_shared_add_cleanup(generation, record_recycling, fresh))
        return errno;
    *fresh = (numbered){++history->built, history};
    *root = fresh;
    return history->refusal;
}

gsv_rolling *create_numbered(struct history *history, gsv_rolling_options options)
{
    options.build = build_numbered;
    options.context = history;
    gsv_rolling *rolling = gsv_rolling_create_with(&options);
    REQUIRE(rolling);
    return rolling;
}

size_t number_of(const gsv_shared *generation)
{
    return ((const numbered *)gsv_rolling_root(generation))->number;
}

size_t current_number(gsv_rolling *rolling)
{
    size_t number = number_of(gsv_rolling_enter(rolling));

    gsv_rolling_leave(rolling);
    return number;
}

void fill(gsv_shared *generation)
{
    while (gsv_shared_alloc(generation, KIB))
        REQUIRE(gsv_shared_total_size(generation) <= 16 * MIB);
}

void sleep_ms(long milliseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;

    REQUIRE(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

void *join_thread(pthread_t thread)
{
    void *result;

    REQUIRE(pthread_join(thread, &result) == 0);
    return result;
}

void *reset_arena(void *rolling)
{
    REQUIRE(gsv_rolling_reset(rolling) == 0);
    pthread_testcancel();
    return NULL;
}

static void *stall(void *argument)
{
    stalled_reader *reader = argument;
    gsv_shared *generation = gsv_rolling_enter(reader->rolling);
    size_t number = number_of(generation);

    reader->inside = true;
    AWAIT(reader->resumed);
    REQUIRE(number_of(generation) == number);
    gsv_rolling_leave(reader->rolling);
    return NULL;
}

void stall_reader(stalled_reader *reader, gsv_rolling *rolling)
{
    *reader = (stalled_reader){.rolling = rolling};
    reader->thread = start_thread(stall, reader);
    AWAIT(reader->inside);
}

void resume_reader(stalled_reader *reader)
{
    reader->resumed = true;
    join_thread(reader->thread);
}

static atomic_size_t sleeps; /* relaxed, so as to give ThreadSanitizer no ordering */

/* Replaces the C library's, which only the library under test calls. */
int usleep(useconds_t useconds)
{
    atomic_fetch_add_explicit(&sleeps, 1, memory_order_relaxed);
    return nanosleep(&(struct timespec){.tv_nsec = 1000L * useconds}, NULL);
}

void await_a_held_up_waiter(const struct history *history)
{
    size_t before = atomic_load_explicit(&sleeps, memory_order_relaxed);

    AWAIT(atomic_load_explicit(&sleeps, memory_order_relaxed) > before + 3 || history->recycled);
}

pid_t start_process(void)
{
    pid_t child = fork();
    timer_t timer;

    REQUIRE(child >= 0);
    if (child == 0) { /* an alarm would not end a process whose threads block signals */
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
        REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
        struct itimerspec limit = {.it_value.tv_sec = test_long() ? 600 : 20};
        REQUIRE(timer_settime(timer, 0, &limit, NULL) == 0);
    }
    return child;
}

void require_success(pid_t child)
{
    int status;

    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}
