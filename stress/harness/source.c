/* The counters are relaxed, and pair with nothing: any ordering here would hide the library's
 * races from ThreadSanitizer. */
#include "source.h"

#include "isolate.h"
#include "random.h"

#include <sys/mman.h>

static size_t add(atomic_size_t *counter, size_t amount)
{
    return atomic_fetch_add_explicit(counter, amount, memory_order_relaxed) + amount;
}

static bool fails(struct source *source)
{
    uint64_t random = random_stream(source->seed, add(&source->calls, 1));
    bool failure = (double)random_below(&random, 1000000) < source->failure_rate * 1e6;

    add(&source->failures, failure);
    return failure;
}

static void *acquire(void *context, size_t size)
{
    struct source *source = context;

    if (fails(source))
        return nullptr;
    void *block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    needed(block == MAP_FAILED ? nullptr : block);
    size_t held = add(&source->held, size);
    REQUIRE(!source->limit || held <= source->limit,
            "the pool took %zu bytes, over its limit of %zu", held, source->limit);
    return block;
}

static int release(void *context, void *block, size_t size)
{
    struct source *source = context;

    if (fails(source) || munmap(block, size) != 0)
        return -1;
    add(&source->held, -size);
    return 0;
}

gsv_source source_hooks(struct source *source)
{
    return (gsv_source){acquire, release, source};
}
