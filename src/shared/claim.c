/* The lock-free core: a fetch-add claims memory, and a CAS publishes a new block. Nobody waits for
 * an installer: each thread that finds the block full brings one itself. Only one of them brings
 * the large one, and the others' losers give theirs back. docs/design.md has the argument. */
#include "refill.h"

/* A failed add closes its block, and no request up to this size can leave much behind. */
constexpr size_t SMALL_REQUEST = 1024;

/* The fetch-add. Its result alone decides who owns which bytes (I2). */
static ALWAYS_INLINE gsv_span add(gsv_shared *shared, gsv_shared_block *block, size_t least,
                                  size_t most)
{
    size_t capacity = block->capacity;
    char *start = block->start;
    /* Acquire: pairs with the release in gsv_shared_unclaim. */
    size_t offset = atomic_fetch_add_explicit(&block->cursor, most, memory_order_acquire);

    INVARIANT(I3, offset < 4 * MAX_REQUEST);
    if (likely(offset + least <= capacity))
        return (gsv_span){start + offset, min_of(most, capacity - offset)};
    if (offset < capacity) {
        /* This add closed the block, so nobody else has what was left. */
        sub_relaxed(&shared->owner.used, capacity - offset);
        /* Release: pairs with the fence in gsv_shared_claim. Whoever claims the rest may get bytes
         * that a lane returned, whose release the add above acquired. */
        atomic_store_explicit(&block->rest, offset, memory_order_release);
    }
    return (gsv_span){};
}

/* Looks before it adds, so that refused requests cannot carry a cursor round (I3). */
static ALWAYS_INLINE gsv_span claim_open(gsv_shared *shared, gsv_shared_block *block,
                                         const gsv_request *want)
{
    if (load_relaxed(&block->cursor) + want->least > block->capacity)
        return (gsv_span){};
    gsv_span span = add(shared, block, want->least, want->most);

    echo_acquire(&block->cursor);
    return span;
}

/* A retry means that another thread claimed. `rest` only grows from here on, so there is no ABA. */
static gsv_span claim_rest(gsv_shared *shared, gsv_shared_block *block, const gsv_request *want)
{
    for (size_t offset = load_relaxed(&block->rest); offset + want->least <= block->capacity;) {
        size_t size = min_of(want->most, block->capacity - offset);

        if (cas_relaxed(&block->rest, &offset, offset + size)) {
            echo_acquire(&block->cursor);
            add_relaxed(&shared->owner.used, size);
            return (gsv_span){block->start + offset, size};
        }
    }
    return (gsv_span){};
}

/* The publishing CAS. It sets the total too, so that a block counts against the limit only once it
 * can be used (I4). No block leaves the chain while calls can overlap, so there is no ABA. */
static bool publish(gsv_shared *shared, gsv_shared_block *block, size_t total, size_t size)
{
    uintptr_t expected[2] = {(uintptr_t)block->header.older, total};
    uintptr_t desired[2] = {(uintptr_t)block, total + size};

    return cas_pair_release(&shared->owner, expected, desired); /* pairs with load_newest */
}

/* Each retry follows another thread's change to the chain or the total. Returns false if the block
 * is no longer wanted, or no longer fits. */
static bool join_chain(gsv_shared *shared, gsv_shared_block *block, const gsv_shared_block *full,
                       enum gsv_role role)
{
    size_t size = is_borrowed(&block->header) ? 0 : block->header.size;

    for (;;) {
        gsv_shared_block *newest = load_newest(shared), *current = newest->current;
        size_t total = load_relaxed(&shared->owner.total);

        if (size > excess(load_relaxed(&shared->owner.limit), total) ||
            (current != full && role < ELECTED))
            return false;
        if (!is_aside(role) && current->capacity &&
            load_relaxed(&current->cursor) <= current->capacity)
            add(shared, current, current->capacity + 1, current->capacity + 1); /* closes it */
        link_after(block, newest, role);
        if (publish(shared, block, total, size))
            return true;
    }
}

/* The installer takes its own bytes before anyone can see the block, so a successful CAS always
 * completes a call. */
static ALWAYS_INLINE gsv_span install(gsv_shared *shared, gsv_block *header,
                                      const gsv_shared_block *full, const gsv_request *want,
                                      enum gsv_role role)
{
    gsv_shared_block *block = as_shared(header);

    reveal_header(shared, block);
    gsv_span span = open_block(block, shared->mask, want->most);
    if (is_aside(role)) {
        store_relaxed(&block->rest, span.size);
        store_relaxed(&block->cursor, block->capacity + 1);
    }
    block->is_a_users = role == FOR_USER;
    if (unlikely(!join_chain(shared, block, full, role)))
        return (gsv_span){};
    if (is_aside(role))
        add_relaxed(&shared->owner.used, span.size);
    if (want->is_zero)
        *want->is_zero = is_zeroed(header);
    if (role == FOR_USER)
        take_aside(shared, want->user, block);
    return span;
}

/* Specifies the block for a request that `full` could not serve, and says what it is for. */
static enum gsv_role plan(gsv_shared *shared, const gsv_shared_block *full, const gsv_request *want,
                          size_t least, gsv_spec *spec)
{
    gsv_owner *owner = &shared->owner;
    size_t aside_size = want->user ? want->user->aside_size : 0;
    gsv_need need = {.size = least,
                     .grown = aside_size ? aside_size : full->grown,
                     .has_current = full->capacity != 0,
                     .for_one_user = aside_size != 0};

    if (want->is_zero || !(*spec = gsv_plan_block(owner, &need)).size) {
        *spec = gsv_plan_own_block(owner, least);
        return FOR_OBJECT;
    }
    if (aside_size)
        return FOR_USER;
    size_t smallest = gsv_racers_block(owner, least);
    if (spec->size <= smallest)
        return NEXT;
    size_t elected = load_relaxed(&shared->elected);
    if (elected <= full->grown && cas_relaxed(&shared->elected, &elected, full->grown + 1))
        return ELECTED;
    *spec = (gsv_spec){.size = smallest, .kind = kind_for(&owner->rules)};
    return STOPGAP;
}

enum outcome { GREW, REFUSED, LOST_RACE };

/* The slow path. Sets `span` if it grew, and `why` if it was refused. */
static enum outcome grow(gsv_shared *shared, const gsv_shared_block *full, const gsv_request *want,
                         gsv_span *span, gsv_failure *why)
{
    size_t least = block_need(sizeof(gsv_shared_block), want->least, shared->mask);
    bool is_first = !load_relaxed(&shared->owner.total) && want->user && !want->user->aside_size;
    gsv_block *header =
        is_first ? take_usual_block(&shared->owner, own_row(shared->owner.rules.pool), least)
                 : nullptr;
    enum gsv_role role = NEXT;

    if (!header) {
        gsv_spec spec;

        role = plan(shared, full, want, least, &spec);
        spec.reentrant = want->reentrant;
        header = gsv_block_obtain(&shared->owner, &spec, least, why);
    }
    if (header && (*span = install(shared, header, full, want, role)).start)
        return GREW;
    if (header)
        gsv_block_release(&shared->owner, header, want->reentrant);
    if (role == ELECTED)
        store_relaxed(&shared->elected, 0);
    return header ? LOST_RACE : REFUSED;
}

/* Makes a piece of the current block a user's block aside. It joins the chain, so that others can
 * claim from it rather than be refused, but adds nothing to the total. */
static gsv_span claim_piece(gsv_shared *shared, const gsv_request *want, size_t size)
{
    size_t least = block_need(sizeof(gsv_shared_block) + CACHE_LINE, want->least, shared->mask);
    gsv_request whole = {.least = round_up(least, shared->mask), .most = size & ~shared->mask};
    gsv_span piece = whole.least <= whole.most
                         ? claim_open(shared, load_newest(shared)->current, &whole)
                         : (gsv_span){};

    want->user->aside_size = 0;
    if (!piece.start)
        return piece;
    sub_relaxed(&shared->owner.used, piece.size);
    gsv_block *header = make_piece(&shared->owner.rules, piece.start, piece.size, CACHE_LINE - 1);
    return install(shared, header, nullptr, want, FOR_USER);
}

/* Goes round the chain for a closed block with room. Two hints, which last until the chain grows,
 * keep an arena that is at its limit from taking that walk for every request. They can hide the
 * remainder of a block that a stalled thread is closing. */
static gsv_span claim_remainder(gsv_shared *shared, gsv_shared_block *newest,
                                const gsv_request *want)
{
    gsv_shared_block *first = load_relaxed(&newest->last_served), *block = first;
    gsv_span span = claim_rest(shared, newest->current, want);

    if (span.start || want->least >= load_relaxed(&newest->least_refused))
        return span;
    do {
        if ((span = claim_rest(shared, block, want)).start) {
            store_relaxed(&newest->last_served, block);
            return span;
        }
        block = block->header.older ? as_shared(block->header.older) : newest;
    } while (block != first);
    store_relaxed(&newest->least_refused, want->least);
    return span;
}

/* Each retry follows another thread's successful publish. A request is refused only if the chain
 * stood still throughout, and no block in it has the room. */
gsv_span gsv_shared_claim(gsv_shared *shared, const gsv_request *want, gsv_failure *why)
{
    gsv_user *user = want->user;
    gsv_span span = {};

    if (user && user->block && (span = claim_rest(shared, user->block, want)).start)
        return span;
    size_t piece = user ? piece_for(shared, user, want->taken) : 0;
    if (unlikely(piece) && (span = claim_piece(shared, want, piece)).start)
        return span;
    for (;;) {
        gsv_shared_block *newest = load_newest(shared), *current = newest->current;

        if (!want->is_zero && !(user && user->aside_size) &&
            (span = claim_open(shared, current, want)).start)
            return span;
        enum outcome outcome = load_newest(shared)->current == current
                                   ? grow(shared, current, want, &span, why)
                                   : LOST_RACE;
        if (outcome == GREW)
            return span;
        if (outcome == LOST_RACE)
            continue;

        span = claim_open(shared, current, want);
        if (!span.start)
            span = claim_remainder(shared, newest, want);
        /* Pairs with the release in add, for the remainder's bytes; and with the one in publish, so
         * that a total that was seen comes with its block. */
        ck_pr_fence_acquire();
        if (span.start || load_newest_untold(shared) == newest)
            return span;
    }
}

/* ABA is harmless: if the cursor is at `end`, the bytes before it are still the caller's. */
bool gsv_shared_unclaim(gsv_shared *shared, const char *end, size_t size)
{
    gsv_shared_block *block = load_newest(shared)->current;
    size_t offset = (uintptr_t)end - (uintptr_t)block->start;

    echo_release(&block->cursor);
    /* Release: pairs with the acquire in add. The caller may have written to the bytes. */
    return size <= offset && offset <= block->capacity &&
           atomic_compare_exchange_strong_explicit(&block->cursor, &offset, offset - size,
                                                   memory_order_release, memory_order_relaxed);
}

void *gsv_shared_try_direct(gsv_shared *shared, gsv_request *want, size_t size, size_t align,
                            gsv_failure *why)
{
    const gsv_rules *rules = &shared->owner.rules;

    *why = check_request(size, align);
    if (*why != GSV_OK)
        return nullptr;
    if (!size)
        return nowhere(shared->mask | (align - 1));

    want->least = want->most = footprint(rules, size, shared->mask) + ((align - 1) & ~shared->mask);
    gsv_span span = gsv_shared_claim(shared, want, why);
    if (!span.start)
        return nullptr;

    char *object = align_up(span.start, align - 1);
    reveal(rules, object, size);
    return object;
}

void *gsv_shared_try_current(gsv_shared *shared, size_t size)
{
    size_t taken = round_up(size, shared->mask);

    if (size > MAX_REQUEST || shared->owner.rules.mode & WATCHED)
        return nullptr;
    return claim_open(shared, load_newest(shared)->current,
                      &(gsv_request){.least = taken, .most = taken})
        .start;
}

static OUT_OF_LINE void *alloc_direct_slowly(gsv_shared *shared, size_t size)
{
    gsv_failure why;
    void *object = gsv_shared_try_direct(shared, &(gsv_request){.reentrant = true}, size, 1, &why);

    if (!object)
        return gsv_detail_shared_refuse(shared, why);
    /* A tool has to be told of each object, and ThreadSanitizer of the CAS behind the block. */
    if (size && !load_relaxed(&shared->add_up_to) && !(shared->owner.rules.mode & WATCHED) &&
        !__tsan_acquire)
        store_relaxed(&shared->add_up_to, SMALL_REQUEST);
    return object;
}

/* Looking at the cursor first would cost a second trip for its cache line, so a small request just
 * adds. This needs no stack frame either: on x86 the fetch-add waits for every earlier store. */
void *gsv_shared_alloc_direct(gsv_shared *shared, size_t size)
{
    if (unlikely(size - 1 >= load_relaxed(&shared->add_up_to)))
        return alloc_direct_slowly(shared, size);

    size_t taken = round_up(size, shared->mask);
    char *object = add(shared, load_newest_untold(shared)->current, taken, taken).start;

    return likely(object) ? object : alloc_direct_slowly(shared, size);
}

void *gsv_detail_shared_refuse(gsv_shared *shared, gsv_failure why)
{
    /* Until a direct request is served, every one looks first (I3). */
    if (why != GSV_INVALID && load_relaxed(&shared->add_up_to))
        store_relaxed(&shared->add_up_to, 0);
    return gsv_owner_refuse(&shared->owner, why);
}
