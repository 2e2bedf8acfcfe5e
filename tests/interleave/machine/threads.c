/* What each simulated thread has to itself. All run on one real thread, so a switch exchanges the
 * contents of the library's thread-local storage, and the library's assembly finds it as usual. */
#include "machine.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#define MAX_KEYS 2

struct thread {
    char variables[256];
    void *key_values[MAX_KEYS];
    int error;
};

static struct keys {
    unsigned count;
    void (*destructors[MAX_KEYS])(void *);
} keys, saved_keys;
static struct thread threads[THREADS + 1], new_thread, saved_main;
static unsigned current = MAIN_THREAD;
static void *variables;
static size_t variables_size;

static void put_away(struct thread *thread)
{
    memcpy(thread->variables, variables, variables_size);
    thread->error = errno;
}

static void become(const struct thread *thread)
{
    threads[current] = *thread;
    memcpy(variables, thread->variables, variables_size);
    errno = thread->error;
}

void threads_start(void *storage, size_t size)
{
    REQUIRE(storage && size <= sizeof new_thread.variables);
    variables = storage;
    variables_size = size;
    put_away(&new_thread);
}

void threads_save(void)
{
    put_away(&threads[MAIN_THREAD]);
    saved_main = threads[MAIN_THREAD];
    saved_keys = keys;
}

void threads_restore(void)
{
    for (unsigned i = 0; i < THREADS; i++)
        threads[i] = new_thread;
    keys = saved_keys;
    current = MAIN_THREAD;
    become(&saved_main);
}

void thread_enter(unsigned thread)
{
    if (thread == current)
        return;
    put_away(&threads[current]);
    current = thread;
    become(&threads[thread]);
}

unsigned thread_number(void)
{
    return current;
}

void thread_abandon(void)
{
    become(&new_thread);
}

void thread_exit(void)
{
    for (unsigned key = 0; key < keys.count; key++) {
        void *value = threads[current].key_values[key];
        threads[current].key_values[key] = nullptr;
        if (value)
            keys.destructors[key](value);
    }
    thread_abandon();
}

int __wrap_pthread_key_create(pthread_key_t *key, void (*destructor)(void *));
int __wrap_pthread_key_create(pthread_key_t *key, void (*destructor)(void *))
{
    REQUIRE(keys.count < MAX_KEYS);
    keys.destructors[keys.count] = destructor;
    *key = keys.count++;
    return 0;
}

int __wrap_pthread_setspecific(pthread_key_t key, void *value);
int __wrap_pthread_setspecific(pthread_key_t key, void *value)
{
    REQUIRE(key < keys.count);
    threads[current].key_values[key] = value;
    return 0;
}
