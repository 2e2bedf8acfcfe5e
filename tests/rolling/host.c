/* The library never hangs its host in a fork or an exit. Each case has a process of its own. */
#include "fixture.h"

#include <dlfcn.h>
#include <unistd.h>

#include <urcu/urcu-bp.h>

static gsv_rolling *rolling;

static void run_in_process(void (*body)(void))
{
    pid_t child = start_process();

    if (child == 0) {
        REQUIRE((rolling = gsv_rolling_create(nullptr)));
        body();
        _exit(0);
    }
    require_success(child);
}

#define CASE(name)                                                                                 \
    static void name##_body(void);                                                                 \
    TEST(name, ONCE)                                                                               \
    {                                                                                              \
        run_in_process(name##_body);                                                               \
    }                                                                                              \
    static void name##_body(void)

static void *visit(void *unused)
{
    gsv_rolling_enter(rolling);
    gsv_rolling_leave(rolling);
    return unused;
}

CASE(pthread_exit_ends_the_process)
{
    REQUIRE(gsv_rolling_swap(rolling, nullptr, nullptr) == 0 && gsv_rolling_destroy(rolling) == 0);
    pthread_exit(nullptr);
}

CASE(pthread_exit_ends_it_without_a_destroy)
{
    REQUIRE(gsv_rolling_swap(rolling, nullptr, nullptr) == 0);
    pthread_exit(nullptr);
}

CASE(a_barrier_returns_in_the_child)
{
    REQUIRE(gsv_rolling_swap(rolling, nullptr, nullptr) == 0);
    pid_t child = start_process();
    if (child == 0)
        urcu_bp_barrier();
    else
        require_success(child);
}

static pthread_mutex_t host_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool stop;
static bool early_handlers_are_on;

static void lock(void)
{
    pthread_mutex_lock(&host_lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&host_lock);
}

static void *lock_inside_sections(void *unused)
{
    while (!stop) {
        gsv_rolling_enter(rolling);
        lock();
        unlock();
        gsv_rolling_leave(rolling);
    }
    return unused;
}

static void *enter_first_under_the_lock(void *unused)
{
    lock();
    sleep_ms(1);
    visit(nullptr);
    unlock();
    return unused;
}

static void *keep_rolling(void *unused)
{
    while (!stop) {
        REQUIRE(gsv_rolling_swap(rolling, nullptr, nullptr) == 0);
        join_thread(start_thread(enter_first_under_the_lock, nullptr));
    }
    return unused;
}

static void fork_among_threads_that_lock(void)
{
    pthread_t threads[7];

    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = start_thread(i ? lock_inside_sections : keep_rolling, nullptr);
    for (int round = 0; round < (test_long() ? 1000 : 30); round++) {
        pid_t child = start_process();
        if (child == 0)
            _exit(gsv_rolling_reset(rolling));
        require_success(child);
    }
    stop = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        join_thread(threads[i]);
}

CASE(the_hosts_fork_handlers_come_later)
{
    REQUIRE(pthread_atfork(lock, unlock, unlock) == 0);
    fork_among_threads_that_lock();
}

static void early_lock(void)
{
    if (early_handlers_are_on)
        lock();
}

static void early_unlock(void)
{
    if (early_handlers_are_on)
        unlock();
}

static void register_early_handlers(void)
{
    REQUIRE(pthread_atfork(early_lock, early_unlock, early_unlock) == 0);
}

/* glibc runs this before the libraries' constructors, as if they were loaded by dlopen. */
#ifdef __GLIBC__
__attribute__((section(".preinit_array"), used))
#else
__attribute__((section(".init_array"), used))
#endif
static void (*early)(void) = register_early_handlers;

CASE(the_hosts_fork_handlers_come_first)
{
    early_handlers_are_on = true;
    fork_among_threads_that_lock();
}

static thread_local int unlocks_until_delay;
static atomic_bool delayed;

/* Replaces the C library's, to keep a thread inside a chosen critical section for a while. */
int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    static int (*_Atomic real)(pthread_mutex_t *);

    if (!real)
        real = __extension__(int (*)(pthread_mutex_t *)) dlsym(RTLD_NEXT, "pthread_mutex_unlock");
    if (unlocks_until_delay && --unlocks_until_delay == 0) {
        delayed = true;
        sleep_ms(30);
    }
    return real(mutex);
}

static void *visit_with_delay(void *which)
{
    unlocks_until_delay = *(int *)which;
    return visit(nullptr);
}

/* Forks in each critical section of a thread's life. */
CASE(a_fork_meets_a_thread_that_enters_or_exits)
{
    for (int which = 1;; which++) {
        delayed = false;
        pthread_t thread = start_thread(visit_with_delay, &which);
        while (!delayed)
            if (pthread_tryjoin_np(thread, nullptr) == 0) {
                REQUIRE(which > 4); /* liburcu alone has four */
                return;
            }
        pid_t child = start_process();
        if (child == 0) {
            join_thread(start_thread(visit, nullptr));
            exit(gsv_rolling_reset(rolling));
        }
        require_success(child);
        join_thread(thread);
    }
}

static pthread_key_t late_key;

static void visit_again(void *again)
{
    visit(nullptr);
    pthread_setspecific(late_key, again);
}

static void *visit_in_every_destructor_round(void *unused)
{
    visit_again(&late_key);
    return unused;
}

/* The last section comes after the library's last chance to forget the thread. */
CASE(threads_may_enter_while_they_exit)
{
    REQUIRE(pthread_key_create(&late_key, visit_again) == 0);
    for (int round = 0; round < 3; round++) {
        join_thread(start_thread(visit_in_every_destructor_round, nullptr));
        pid_t child = start_process();
        REQUIRE(gsv_rolling_reset(rolling) == 0);
        if (child == 0)
            exit(0);
        require_success(child);
    }
}
