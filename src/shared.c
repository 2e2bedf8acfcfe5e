/* The lock-free core: a fetch-add claims memory, and a CAS publishes a new block. Nobody waits for
 * an installer; each thread that finds the block full installs one itself, and all but the winner
 * give theirs back. docs/design.md has the argument. */
#include "shared.h"

#include "pool.h"

/* A failed add ruins the rest of its stripe, and no request up to this size can ruin much. */
#define SMALL_REQUEST 1024

/* Between `least` and `most` bytes, by preference from this stripe. */
typedef struct request {
    size_t stripe;
    size_t least;
    size_t most;
} request;

/* The fetch-add. Its result alone decides who owns which bytes, so it needs no ordering (I2). */
static ALWAYS_INLINE gsv_span claim(gsv_shared *shared, gsv_shared_block *block, size_t stripe,
                                    const request *want)
{
    size_t size = block->stripe_size;
    char *start = stripe_start(block, stripe);
    size_t offset =
        atomic_fetch_add_explicit(&block->stripes[stripe].cursor, want->most, memory_order_relaxed);

    if (likely(offset + want->least <= size))
        return (gsv_span){start + offset, min_size(want->most, size - offset)};
    if (offset < size)
        add_relaxed(&shared->wasted, size - offset);
    return (gsv_span){0};
}

/* The publishing CAS. `block` carries the new total, so this enforces the limit too (I4). No block
 * leaves the chain while calls can overlap, so there is no ABA. */
static bool publish(gsv_shared *shared, gsv_block *block)
{
    gsv_block *expected = block->older;

    echo_release(&shared->newest);
    /* Release: pairs with the acquire in load_newest. */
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
static gsv_span install(gsv_shared *shared, gsv_block *newest, const request *want,
                        gsv_failure *why)
{
    gsv_need need = {block_need(SHARED_HEADER(1), want->least, shared->mask), .reentrant = true};
    gsv_block *header = gsv_block_obtain(&shared->rules, newest, need, why);

    if (!header)
        return (gsv_span){0};
    if (header->fresh)
        add_relaxed(&shared->os_calls, 1);

    gsv_shared_block *block = as_shared(header);
    gsv_stripes_cut(shared, block, 0, want->least);
    size_t stripe = want->stripe & (block->stripe_count - 1);
    size_t size = is_ordinary(header) ? min_size(want->most, block->stripe_size) : want->least;
    store_relaxed(&block->stripes[stripe].cursor, size);

    do {
        if (publish(shared, header))
            return (gsv_span){stripe_start(block, stripe), size};
    } while (relink_oversize(shared, header));
    gsv_block_release(&shared->rules, header, true);
    return (gsv_span){0};
}

/* Looks at each cursor before adding to it, so a full block's cursors stand still (I3). */
static gsv_span claim_anywhere(gsv_shared *shared, gsv_shared_block *block, const request *want)
{
    for (size_t i = 0; i < block->stripe_count; i++) {
        size_t stripe = (want->stripe + i) & (block->stripe_count - 1);

        if (stripe_fill(block, stripe) + want->least > block->stripe_size)
            continue;
        gsv_span span = claim(shared, block, stripe, want);
        if (!span.start)
            continue;
        if (want->stripe == NO_STRIPE && block->stripe_count > 1)
            store_relaxed(&block->open, stripe);
        return span;
    }
    return (gsv_span){0};
}

/* Each retry follows another thread's successful publish. A request is refused only if the chain
 * stood still throughout, so never because of an install that is under way. */
static OUT_OF_LINE gsv_span reserve_slowly(gsv_shared *shared, size_t stripe, size_t least,
                                           size_t most, gsv_failure *why)
{
    const request want = {stripe, least, most};

    for (gsv_block *newest = newest_block(shared), *tried = NULL; newest != tried;) {
        gsv_span span = claim_anywhere(shared, as_shared(newest->current), &want);

        if (!span.start && load_relaxed(&shared->newest) == newest)
            span = install(shared, newest, &want, why);
        if (span.start)
            return span;
        tried = newest;
        newest = newest_block(shared);
    }
    return (gsv_span){0};
}

/* Looking at a cursor first costs a second trip for its cache line, so a small request just adds.
 * But not in the last block under a limit, where a failed add would ruin what smaller requests
 * could still use; nor after a refusal, when failed adds could go on until it wrapped (I3). */
static inline bool must_look_first(const gsv_shared *shared, const gsv_block *newest, size_t least)
{
    return least > SMALL_REQUEST || newest->total + shared->rules.min_size > shared->rules.limit ||
           load_relaxed(&shared->failure) != GSV_OK;
}

static ALWAYS_INLINE gsv_span claim_quickly(gsv_shared *shared, gsv_block *newest,
                                            const request *want)
{
    gsv_shared_block *block = as_shared(newest->current);

    if (unlikely(must_look_first(shared, newest, want->least)))
        return (gsv_span){0};
    return claim(shared, block,
                 want->stripe == NO_STRIPE ? load_relaxed(&block->open)
                                           : want->stripe & (block->stripe_count - 1),
                 want);
}

gsv_span gsv_shared_reserve(gsv_shared *shared, size_t stripe, size_t least, size_t most,
                            gsv_failure *why)
{
    gsv_span span = claim_quickly(shared, newest_block(shared), &(request){stripe, least, most});

    return likely(span.start) ? span : reserve_slowly(shared, stripe, least, most, why);
}

void *gsv_shared_try_direct(gsv_shared *shared, size_t stripe, size_t size, size_t align,
                            gsv_failure *why)
{
    *why = check_request(size, align);
    if (*why != GSV_OK)
        return NULL;
    if (!size)
        return nowhere(shared->mask | (align - 1));

    size_t taken = footprint(&shared->rules, size, shared->mask) + ((align - 1) & ~shared->mask);
    char *start = gsv_shared_reserve(shared, stripe, taken, taken, why).start;
    if (!start)
        return NULL;

    char *object = align_up(start, align - 1);
    if (unlikely(shared->rules.red_zone))
        gsv_watch_reveal(object, size);
    return object;
}

static OUT_OF_LINE void *alloc_direct_slowly(gsv_shared *shared, size_t size)
{
    gsv_failure why;
    void *object = gsv_shared_try_direct(shared, NO_STRIPE, size, 1, &why);

    return object ? object : gsv_detail_shared_refuse(shared, why);
}

/* The usual case is kept free of calls, so that it needs no stack frame: on x86 the fetch-add
 * waits for every earlier store. */
void *gsv_shared_alloc_direct(gsv_shared *shared, size_t size)
{
    if (unlikely(size - 1 >= SMALL_REQUEST || !shared->plain))
        return alloc_direct_slowly(shared, size);

    size_t taken = round_up(size, shared->mask);
    char *object =
        claim_quickly(shared, load_newest(shared), &(request){NO_STRIPE, taken, taken}).start;

    return likely(object) ? object : alloc_direct_slowly(shared, size);
}

void *gsv_detail_shared_refuse(gsv_shared *shared, gsv_failure why)
{
    unsigned char none = GSV_OK;

    if (load_relaxed(&shared->failure) == GSV_OK)
        cas_relaxed(&shared->failure, &none, (unsigned char)why);
    return fail_with(why);
}
