/* The lock-free core: a fetch-add claims memory, and a CAS publishes a new block. Nobody waits for
 * an installer; each thread that finds the block full installs one itself, and all but the winner
 * give theirs back. docs/design.md has the argument. */
#include "shared.h"

#include "pool.h"

/* A failed add ruins the rest of its block, and no request up to this size can ruin much. */
#define SMALL_REQUEST 1024

/* The fetch-add. Its result alone decides who owns which bytes, so it needs no ordering (I2). */
static ALWAYS_INLINE gsv_span claim(gsv_shared *shared, gsv_block *block, size_t least, size_t most)
{
    _Atomic size_t *cursor = &as_shared(block)->cursor;

    /* Looking first costs a second trip for the cache line. It is worth that for a large request;
     * and in an arena that is refusing, it keeps the cursor from ever wrapping (I3). */
    if (unlikely(least > SMALL_REQUEST || load_relaxed(&shared->failure) != GSV_OK) &&
        load_relaxed(cursor) + least > block->size)
        return (gsv_span){0};

    size_t offset = atomic_fetch_add_explicit(cursor, most, memory_order_relaxed);
    if (likely(offset + least <= block->size))
        return (gsv_span){(char *)block + offset, min_size(most, block->size - offset)};
    if (offset < block->size)
        add_relaxed(&shared->wasted, block->size - offset);
    return (gsv_span){0};
}

/* The publishing CAS. `block` carries the new total, so this enforces the limit too (I4). No block
 * leaves the chain while calls can overlap, so there is no ABA. */
static bool publish(gsv_shared *shared, gsv_block *block)
{
    gsv_block *expected = block->older;

    echo_release(&shared->newest);
    /* Release: pairs with the acquire in newest_block. */
    return atomic_compare_exchange_strong_explicit(&shared->newest, &expected, block,
                                                   memory_order_release, memory_order_relaxed);
}

/* An oversize block is as good after any other, if the limit still has room for it. */
static bool relink_oversize(gsv_shared *shared, gsv_block *block)
{
    gsv_block *newest = newest_block(shared);

    if (is_ordinary(block) || block->size > shared->rules.limit - newest->total)
        return false;
    link_block(block, newest, false);
    return true;
}

/* The slow path. The installer takes its own bytes before anyone can see the block, so a
 * successful CAS always completes a call. */
static gsv_span install(gsv_shared *shared, gsv_block *newest, size_t least, size_t most,
                        gsv_failure *why)
{
    size_t mask = shared->head.mask;
    gsv_need need = {.size = block_need(sizeof(gsv_shared_block), least, mask), .reentrant = true};
    gsv_block *block = gsv_block_obtain(&shared->rules, newest, need, why);

    if (!block)
        return (gsv_span){0};
    if (block->fresh)
        add_relaxed(&shared->os_calls, 1);

    size_t offset = first_offset(block, sizeof(gsv_shared_block), mask);
    size_t size = is_ordinary(block) ? min_size(most, block->size - offset) : least;
    gsv_watch_reveal(block + 1, sizeof(gsv_shared_block) - sizeof *block);
    atomic_init(&as_shared(block)->cursor, offset + size);

    do {
        if (publish(shared, block))
            return (gsv_span){(char *)block + offset, size};
    } while (relink_oversize(shared, block));
    block->fill = sizeof(gsv_shared_block);
    gsv_block_release(&shared->rules, block, true);
    return (gsv_span){0};
}

/* Each retry follows another thread's successful publish. A request is refused only if the chain
 * stood still throughout, so never because of an install that is under way. */
static OUT_OF_LINE gsv_span reserve_past(gsv_shared *shared, gsv_block *full, size_t least,
                                         size_t most, gsv_failure *why)
{
    for (;;) {
        gsv_span span = {0};

        if (load_relaxed(&shared->newest) == full)
            span = install(shared, full, least, most, why);
        if (span.start)
            return span;

        gsv_block *newest = newest_block(shared);
        if (newest == full)
            return span;
        span = claim(shared, newest->current, least, most);
        if (span.start)
            return span;
        full = newest;
    }
}

static ALWAYS_INLINE gsv_span reserve(gsv_shared *shared, size_t least, size_t most,
                                      gsv_failure *why)
{
    gsv_block *newest = newest_block(shared);
    gsv_span span = claim(shared, newest->current, least, most);

    return likely(span.start) ? span : reserve_past(shared, newest, least, most, why);
}

gsv_span gsv_shared_reserve(gsv_shared *shared, size_t least, size_t most, gsv_failure *why)
{
    return reserve(shared, least, most, why);
}

static ALWAYS_INLINE void *try_direct(gsv_shared *shared, size_t size, size_t align,
                                      gsv_failure *why)
{
    if (unlikely(check_request(size, align) != GSV_OK)) {
        *why = check_request(size, align);
        return NULL;
    }

    size_t mask = shared->head.mask;
    size_t taken = footprint(&shared->rules, size, mask) + ((align - 1) & ~mask);
    char *start = reserve(shared, taken, taken, why).start;
    if (unlikely(!start))
        return NULL;

    char *object = align_up(start, align - 1);
    if (unlikely(shared->rules.red_zone))
        gsv_watch_reveal(object, size);
    return object;
}

void *gsv_shared_try_direct(gsv_shared *shared, size_t size, size_t align, gsv_failure *why)
{
    return try_direct(shared, size, align, why);
}

void *gsv_shared_alloc_direct(gsv_shared *shared, size_t size)
{
    gsv_failure why;
    void *object = try_direct(shared, size, 1, &why);

    return likely(object) ? object : gsv_detail_shared_refuse(shared, why);
}

void *gsv_detail_shared_refuse(gsv_shared *shared, gsv_failure why)
{
    unsigned char none = GSV_OK;

    if (load_relaxed(&shared->failure) == GSV_OK)
        cas_relaxed(&shared->failure, &none, (unsigned char)why);
    return fail_with(why);
}
