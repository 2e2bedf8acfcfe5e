/* Models of what the rolling arena asks of the C library, and of its own pause.c. */
#include "models.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* only the linker names these */

/* One spin stands for them all. */
void gsv_pause(size_t *tries)
{
    if (*tries)
        thread_yield();
    *tries = SPINS;
}

/* Other threads may run in these two as anywhere. */
void gsv_yield(void) {}

void gsv_nap(void) {}

int __wrap_pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return atomic_exchange_explicit((atomic_int *)mutex, EBUSY, memory_order_acquire);
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    while (__wrap_pthread_mutex_trylock(mutex) != 0)
        thread_yield();
    return 0;
}

int __wrap_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    atomic_store_explicit((atomic_int *)mutex, 0, memory_order_release);
    return 0;
}

typedef void *thread_fn(void *);
static _Atomic(thread_fn *) created;

int __wrap_pthread_create(pthread_t *thread, const void *attributes, thread_fn *run, void *argument)
{
    *thread = 0;
    REQUIRE(!attributes && !argument);
    REQUIRE(!atomic_exchange_explicit(&created, run, memory_order_release));
    return 0;
}

int __wrap_pthread_detach(void)
{
    return 0;
}

bool run_a_created_thread(void)
{
    thread_fn *run = atomic_exchange_explicit(&created, nullptr, memory_order_acquire);

    if (run)
        run(nullptr);
    return run;
}

pthread_t __wrap_pthread_self(void)
{
    return thread_number() + 1;
}

void (*prepare_fork)(void), (*after_fork)(void);

int __wrap_pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void))
{
    (void)child;
    if (prepare) {
        prepare_fork = prepare;
        after_fork = parent;
    }
    return 0;
}
