/* Usage: unload LIBRARY
 * Closes the library with a release pending and a thread that used it still running. Links to
 * neither gsvheap nor liburcu. */
#include "support.h"

#include <gsvheap/cleanup.h>
#include <gsvheap/rolling.h>

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

static void *library;
static gsv_rolling *rolling;
static pthread_barrier_t step;

#define LOADED(name) (__extension__(typeof(name) *) dlsym(library, #name))

static void post(void *semaphore)
{
    sem_post(semaphore);
}

/* Exits without leaving, once the library is closed, which ends the grace period. */
static void *read_until_closed(void *recycled)
{
    gsv_shared *generation = LOADED(gsv_rolling_enter)(rolling);

    REQUIRE(LOADED(gsv_shared_add_cleanup)(generation, post, recycled));
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    return nullptr;
}

int main(int argc, char **argv)
{
    pthread_t reader;
    sem_t recycled;
    int status;

    REQUIRE(argc == 2 && (library = dlopen(argv[1], RTLD_NOW)));
    rolling = LOADED(gsv_rolling_create)(nullptr);
    sem_init(&recycled, 0, 0);
    pthread_barrier_init(&step, nullptr, 2);
    REQUIRE(pthread_create(&reader, nullptr, read_until_closed, &recycled) == 0);
    pthread_barrier_wait(&step);
    REQUIRE(LOADED(gsv_rolling_swap)(rolling, nullptr, nullptr) == 0);
    REQUIRE(dlclose(library) == 0);

    pthread_barrier_wait(&step);
    pthread_join(reader, nullptr);
    REQUIRE(sem_wait(&recycled) == 0);

    if (fork() == 0)
        _exit(0);
    REQUIRE(wait(&status) > 0 && status == 0);

    REQUIRE((library = dlopen(argv[1], RTLD_NOW)));
    REQUIRE(LOADED(gsv_rolling_reset)(rolling) == 0);
    REQUIRE(LOADED(gsv_rolling_destroy)(rolling) == 0);
    return dlclose(library);
}
