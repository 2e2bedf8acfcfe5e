/* A program that uses gsvheap itself and through two modules. No two objects may overlap, whether
 * each arena stays with the copy that made it or passes between them.
 * Usage: host linked|local|global|deep MODULE MODULE */
#include "copy.h"
#include "support.h"

#include <dlfcn.h>
#include <err.h>
#include <pthread.h>

enum { COPIES = 3, THREADS = 2 * COPIES, OBJECTS = 6000 };

struct object {
    size_t *words;
    size_t count;
};

static struct copy copies[COPIES];
static gsv_shared *arenas[COPIES];
static struct object objects[THREADS][OBJECTS];
static size_t ids[THREADS][COPIES];
static pthread_barrier_t barrier;

/* Each word holds the address of its record, so an overlap changes one object or the other. */
static void keep(struct object *object, void *memory, size_t count)
{
    REQUIRE(memory);
    *object = (struct object){memory, count};
    for (size_t i = 0; i < count; i++)
        object->words[i] = (uintptr_t)object;
}

static void check_objects(size_t thread)
{
    for (struct object *object = objects[thread]; object < objects[thread] + OBJECTS; object++)
        for (size_t i = 0; i < object->count; i++)
            REQUIRE(object->words[i] == (uintptr_t)object);
}

/* Threads that share an id overlap only if they race, but this shows in every run. */
static void check_ids(size_t thread)
{
    for (size_t i = 0; i < COPIES; i++)
        ids[thread][i] = copies[i].thread_id();
    pthread_barrier_wait(&barrier);
    for (size_t other = 0; other < thread; other++)
        for (size_t i = 0; i < (size_t)COPIES * COPIES; i++)
            REQUIRE(!ids[thread][i / COPIES] || ids[thread][i / COPIES] != ids[other][i % COPIES]);
}

/* Threads first meet the library in different copies, half of them in a call that is not inline. */
static void keep_to_each_copy(void *unused, size_t thread)
{
    size_t first = thread % COPIES;

    (void)unused;
    if (thread < COPIES)
        REQUIRE(copies[first].gsv_shared_resize(arenas[first], nullptr, 0, 8));
    for (size_t i = 0; i < OBJECTS; i++) {
        size_t which = (first + i) % COPIES;

        keep(&objects[thread][i], copies[which].inline_alloc(arenas[which], 16), 2);
        if (i == COPIES)
            check_ids(thread);
    }
    pthread_barrier_wait(&barrier);
    check_objects(thread);
}

static const struct copy *any_copy(uint64_t *seed)
{
    return &copies[random_below(seed, COPIES)];
}

static void *allocate_any_way(uint64_t *seed, gsv_arena *single, size_t size)
{
    gsv_shared *shared = arenas[random_below(seed, COPIES)];
    void *object;

    switch (random_below(seed, 6)) {
    case 0:
        return any_copy(seed)->gsv_alloc(single, size);
    case 1:
        object = any_copy(seed)->gsv_hook_malloc_with(single, 8);
        return any_copy(seed)->gsv_hook_realloc(object, size);
    case 2:
        object = any_copy(seed)->inline_alloc(shared, 8);
        return any_copy(seed)->gsv_shared_resize(shared, object, 8, size);
    case 3:
        return any_copy(seed)->gsv_shared_alloc_direct(shared, size);
    default:
        return any_copy(seed)->inline_alloc(shared, size);
    }
}

static void pass_between_copies(void *round, size_t thread)
{
    uint64_t seed = test_seed() + *(size_t *)round * THREADS + thread;
    gsv_arena own, lane,
        *child = any_copy(&seed)->gsv_shared_child(arenas[thread % COPIES], nullptr);
    gsv_arena *singles[] = {&own, &lane, child};

    REQUIRE(child && any_copy(&seed)->gsv_arena_init(&own, nullptr) == 0);
    REQUIRE(any_copy(&seed)->gsv_alloc(&own, 1));
    any_copy(&seed)->gsv_arena_reset(&own);
    any_copy(&seed)->gsv_arena_attach(&lane, arenas[thread % COPIES]);
    for (size_t i = 0; i < OBJECTS; i++) {
        size_t count = i % 2000 == 1000 ? 10000 : 1 + random_below(&seed, 8);
        gsv_arena *single = singles[random_below(&seed, COUNT_OF(singles))];

        keep(&objects[thread][i], allocate_any_way(&seed, single, count * sizeof(size_t)), count);
    }
    check_ids(thread);
    check_objects(thread);
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < COUNT_OF(singles); i++)
        any_copy(&seed)->gsv_arena_destroy(singles[i]);
}

static void load(struct copy *to, const char *path, const char *mode)
{
    int flags = strcmp(mode, "linked") == 0   ? RTLD_NOLOAD
                : strcmp(mode, "global") == 0 ? RTLD_GLOBAL
                : strcmp(mode, "deep") == 0   ? RTLD_DEEPBIND
                                              : RTLD_LOCAL;
    void *module = dlopen(path, RTLD_NOW | flags);

    if (!module)
        errx(1, "cannot load %s: %s", path, dlerror());
    *to = *(const struct copy *)dlsym(module, "copy");
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 4);
    load(&copies[1], argv[2], argv[1]);
    load(&copies[2], argv[3], argv[1]);
    /* The program makes few calls itself, so it takes only part of an archive. */
    copies[0] = copies[1];
    copies[0].inline_alloc = inline_alloc;
    copies[0].thread_id = thread_id;
    copies[0].gsv_shared_create = gsv_shared_create;
    copies[0].gsv_shared_unref = gsv_shared_unref;
    pthread_barrier_init(&barrier, nullptr, THREADS);

    for (size_t i = 0; i < COPIES; i++)
        REQUIRE(arenas[i] = copies[i].gsv_shared_create(nullptr));
    run_threads(THREADS, keep_to_each_copy, nullptr);

    /* Each round's threads inherit the ids of the last round's, and its blocks. */
    gsv_pool *pool = copies[1].gsv_pool_create(nullptr);
    for (size_t round = 0; round < 2; round++) {
        run_threads(THREADS, pass_between_copies, &round);
        REQUIRE(copies[1 + round].gsv_shared_reset(arenas[2]) == 0);
        for (size_t i = 0; i < 2; i++) {
            copies[i + 1].gsv_shared_unref(arenas[i]);
            REQUIRE(arenas[i] =
                        copies[i].gsv_shared_create(&(gsv_options){.pool = i ? nullptr : pool}));
        }
    }
    for (size_t i = 0; i < COPIES; i++)
        copies[(i + 1) % COPIES].gsv_shared_unref(arenas[i]);

    /* Every block went back to the pool that it came from. */
    REQUIRE(copies[2].gsv_pool_stats(pool).used == 0);
    copies[2].gsv_pool_destroy(pool);
    for (size_t i = 1; i < COPIES; i++) {
        copies[i].gsv_pool_trim(nullptr, 0);
        REQUIRE(copies[i].gsv_pool_stats(nullptr).held == 0);
    }
    return 0;
}
