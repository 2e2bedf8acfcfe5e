/* Linked between the harness and the library, to break the allocator in the way that the
 * environment variable BREAK names. */
#include <gsvheap/gsvheap.h>
#include <gsvheap/rolling.h>

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WRAP(name) typeof(name) __real_##name, __wrap_##name
WRAP(gsv_arena_init);
WRAP(gsv_arena_retain);
WRAP(gsv_arena_stats);
WRAP(gsv_detail_alloc);
WRAP(gsv_detail_resize);
WRAP(gsv_pool_create);
WRAP(gsv_rolling_release);
WRAP(gsv_shared_alloc_direct);
WRAP(gsv_shared_create);
WRAP(gsv_shared_unref);

static bool broken(const char *how)
{
    const char *chosen = getenv("BREAK");

    return chosen && strcmp(chosen, how) == 0;
}

/* Memory that no statistic knows of. */
static void lose(size_t size)
{
    if (mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
             0) == MAP_FAILED)
        abort();
}

void *__wrap_gsv_detail_alloc(gsv_arena *arena, size_t size, size_t align)
{
    if (broken("crash"))
        raise(SIGKILL); /* leaves no core file */
    while (broken("hang"))
        pause();
    if (broken("refusal"))
        return nullptr;
    char *object = __real_gsv_detail_alloc(arena, size + 1, align);
    return object + broken("alignment");
}

void *__wrap_gsv_shared_alloc_direct(gsv_shared *shared, size_t size)
{
    static thread_local char *previous;
    char *object = __real_gsv_shared_alloc_direct(shared, 2 * size);

    if (broken("contents") && previous)
        previous[3] = 0; /* neither its first byte nor its last */
    char *result = broken("overlap") && previous ? previous + size / 2 : object;
    previous = previous ? nullptr : object;
    return result;
}

gsv_stats __wrap_gsv_arena_stats(const gsv_arena *arena)
{
    gsv_stats stats = __real_gsv_arena_stats(arena);

    stats.wasted += broken("totals");
    return stats;
}

int __wrap_gsv_arena_init(gsv_arena *arena, const gsv_options *options)
{
    gsv_options changed = *options;

    changed.recycle &= !broken("recycle");
    return __real_gsv_arena_init(arena, &changed);
}

gsv_shared *__wrap_gsv_shared_create(const gsv_options *options)
{
    gsv_options changed = *options;

    if (broken("limit"))
        changed.limit *= 2;
    return __real_gsv_shared_create(&changed);
}

gsv_pool *__wrap_gsv_pool_create(const gsv_pool_options *options)
{
    gsv_pool_options changed = *options;

    if (broken("creep"))
        lose(128 * GSV_BLOCK_SIZE);
    if (broken("pool-limit"))
        changed.limit = 0;
    return __real_gsv_pool_create(&changed);
}

void __wrap_gsv_shared_unref(gsv_shared *shared)
{
    if (!broken("leak"))
        __real_gsv_shared_unref(shared);
}

/* The library's own calls come here, so its statistics know nothing of this. */
int munmap(void *addr, size_t len)
{
    return broken("munmap") ? 0 : (int)syscall(SYS_munmap, addr, len);
}

void *__wrap_gsv_detail_resize(gsv_arena *arena, void *object, size_t old_size, size_t new_size)
{
    if (broken("resize"))
        return gsv_alloc_zero(arena, 1, new_size);
    return __real_gsv_detail_resize(arena, object, old_size, new_size);
}

int __wrap_gsv_arena_retain(gsv_arena *holder, gsv_shared *kept)
{
    return broken("retain") ? 0 : __real_gsv_arena_retain(holder, kept);
}

void __wrap_gsv_rolling_release(gsv_rolling *rolling, gsv_shared *retired)
{
    if (broken("creep") && retired)
        lose(GSV_BLOCK_SIZE);
    if (broken("grace"))
        __real_gsv_shared_unref(retired);
    else
        __real_gsv_rolling_release(rolling, retired);
}
