#include "fixture.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct history history;
static gsv_rolling *current;

static void record_recycling(void *number)
{
    *(size_t *)number = 0;
    history.recycled++;
}

int build_numbered(gsv_shared *generation, void **root, [[maybe_unused]] void *context)
{
    size_t *number = GSV_SHARED_NEW(generation, size_t);

    if (!number || !gsv_shared_add_cleanup(generation, record_recycling, number))
        return errno;
    *number = ++history.built;
    *root = number;
    return history.refusal;
}

gsv_rolling *open_rolling(gsv_rolling_options options)
{
    close_rolling();
    options.build = options.build ? options.build : build_numbered;
    REQUIRE(current = gsv_rolling_create_with(&options));
    return current;
}

void close_rolling(void)
{
    REQUIRE(gsv_rolling_destroy(current) == 0 && history.recycled == history.built);
    current = nullptr;
    history = (struct history){};
}

size_t number_of(const gsv_shared *generation)
{
    return *(const size_t *)gsv_rolling_root(generation);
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
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, nullptr);
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;

    REQUIRE(pthread_create(&thread, nullptr, run, argument) == 0);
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
    return nullptr;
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
    return nullptr;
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
    return nanosleep(&(struct timespec){.tv_nsec = 1000L * useconds}, nullptr);
}

void await_a_held_up_waiter(void)
{
    size_t before = atomic_load_explicit(&sleeps, memory_order_relaxed);

    AWAIT(atomic_load_explicit(&sleeps, memory_order_relaxed) > before + 3 || history.recycled);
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
        REQUIRE(timer_settime(timer, 0, &limit, nullptr) == 0);
    }
    return child;
}

void require_success(pid_t child)
{
    int status;

    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}
