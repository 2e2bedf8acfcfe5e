/* The shared arena's insides. claim.c has the lock-free core, refill.h the rule by which threads
 * and lanes reserve ahead, ranges.h the threads' ranges, resize.c the objects that grow, and
 * cycle.c creation, reset and statistics. */
#ifndef GSV_SHARED_H
#define GSV_SHARED_H

#include "../block/index.h"
#include "../block/supply.h"

#include <gsvheap/shared.h>

/* Nobody reserves more than this ahead of need. */
constexpr size_t MAX_RANGE = 64 * 1024;

/* A block's header describes the chain as of the moment when it joined, so the pointer to the
 * newest block is all that a thread needs to load (I1).
 *
 * The current block is open: its bytes are claimed by a fetch-add on `cursor`. The add that passes
 * the end closes it, and moves the free pointer to `rest`, where bytes are claimed by CAS. A block
 * aside, which one thread or one large object asked for, is closed from the start. */
typedef struct gsv_shared_block {
    gsv_block header;
    struct gsv_shared_block *current;
    char *start;
    size_t capacity;
    size_t grown; /* the sum of the ordinary blocks */

    /* These are written often, so they have the second cache line. */
    _Atomic size_t cursor;
    _Atomic size_t rest;
    _Atomic(struct gsv_shared_block *) last_served; /* these two: see claim_remainder */
    _Atomic size_t least_refused;
    size_t before;   /* the capacity of the blocks that were current earlier */
    bool is_a_users; /* aside, for one thread or lane to refill from */
    char rest_of_line[CACHE_LINE - 5 * sizeof(size_t) - sizeof(bool)];
} gsv_shared_block;

/* A thread or a lane, as the refill rule knows it. */
typedef struct gsv_user {
    gsv_shared_block *block; /* where it refills from, instead of the current block; or NULL */
    uint32_t allowance;      /* what it may reserve ahead before it has used anything */
    uint32_t aside_size;     /* of its next block aside; 0 if it is to take none */
} gsv_user;

/* One lane, in `holders`. Each lane also counts as a reference. */
constexpr uint64_t ONE_LANE = (uint64_t)1 << 32;

/* The groups begin on cache lines, so that what every allocation reads is seldom written. */
struct gsv_shared {
    gsv_detail_shared head;
    size_t mask;                      /* the alignment, less one */
    bool is_from_malloc;              /* this struct is */
    _Atomic unsigned char table_bits; /* log2 of the newest table's length, or the coming one's */
    _Atomic uint32_t add_up_to; /* direct requests up to this size go straight to the fetch-add */
    uint32_t last_share;        /* what each user took in the last cycle */
    uint32_t last_users;
    void *index;
    _Atomic(gsv_entry *) entries;
    _Atomic(gsv_entry *) spare_entry;
    _Atomic size_t elected; /* the `grown` whose successor some thread is bringing */

    _Atomic uint64_t holders;
    _Atomic uint32_t users;      /* but for lanes that left nothing behind */
    _Atomic uint32_t most_users; /* before such a lane left */
    gsv_owner owner;
    _Atomic size_t serial; /* these two: see lifetime/cleanup.c */
    gsv_stack withdrawn[NODE_TYPES];

    gsv_shared_block base; /* ends the chain; a small start follows it, or else nothing */
};

typedef struct gsv_span {
    char *start; /* NULL on failure */
    size_t size;
} gsv_span;

typedef struct gsv_request {
    size_t least; /* both are multiples of the arena's alignment */
    size_t most;
    gsv_user *user; /* or NULL */
    size_t taken;   /* by that user so far */
    bool *is_zero;  /* if given, it has no user and asks for an own block; set if that is zero */
    bool reentrant; /* perhaps in a signal handler; it has no user */
} gsv_request;

/* The source of all the arena's memory. Lock-free; and async-signal-safe if `reentrant`. */
gsv_span gsv_shared_claim(gsv_shared *shared, const gsv_request *want, gsv_failure *why);

/* Undoes the claim of `size` bytes that end at `end`, if nobody has claimed since. */
bool gsv_shared_unclaim(gsv_shared *shared, const char *end, size_t size);

/* One object, by a claim of its own. These only report a failure: the caller may have another way.
 */
void *gsv_shared_try_direct(gsv_shared *shared, gsv_request *want, size_t size, size_t align,
                            gsv_failure *why);

/* One object from the current block, or NULL if that has no room. */
void *gsv_shared_try_current(gsv_shared *shared, size_t size);

/* One object, from the calling thread's range if that is worth it. */
void *gsv_shared_try(gsv_shared *shared, size_t size, size_t align, gsv_failure *why);

/* Memory for the arena's own use, which does not count as used. */
void *gsv_shared_bookkeeping(gsv_shared *shared, gsv_user *user, size_t size, size_t align,
                             gsv_failure *why);

/* gsv_shared_resize, for an object that must keep an alignment of up to alignof(max_align_t). */
void *gsv_shared_resize_aligned(gsv_shared *shared, void *object, size_t old_size, size_t new_size,
                                size_t align);

/* A lane's own blocks are entered in the index, so that the shared arena can tell that it owns
 * them, and free them in the end. Entering can fail, unless the caller got a spare entry
 * beforehand. */
gsv_entry *gsv_shared_spare_entry(gsv_shared *shared, gsv_failure *why);
bool gsv_shared_enter(gsv_shared *shared, gsv_entry *spare, char *object, gsv_block *block,
                      bool is_a_lanes, gsv_failure *why);
void gsv_shared_strike(gsv_shared *shared, const char *object);

/* These follow the cleanups. */
void gsv_shared_next_cycle(gsv_shared *shared);
void gsv_shared_free(gsv_shared *shared);

static inline gsv_shared_block *as_shared(gsv_block *block)
{
    return (gsv_shared_block *)block;
}

/* Without a word to ThreadSanitizer, which cannot see the CAS behind the block. */
static inline gsv_shared_block *load_newest_untold(const gsv_shared *shared)
{
    /* Acquire: pairs with the release in publish, so the headers of the whole chain are ready. */
    return as_shared(atomic_load_explicit(&shared->owner.newest, memory_order_acquire));
}

static inline gsv_shared_block *load_newest(const gsv_shared *shared)
{
    gsv_shared_block *newest = load_newest_untold(shared);

    tell_tsan_acquire((void *)(uintptr_t)&shared->owner);
    return newest;
}

static inline void reopen_block(gsv_shared_block *block, size_t capacity, size_t claimed)
{
    store_relaxed(&block->cursor, claimed);
    store_relaxed(&block->rest, capacity);
    store_relaxed(&block->last_served, block);
    store_relaxed(&block->least_refused, SIZE_MAX);
}

/* Sets up an open block that nobody else can see yet, and claims up to `most` bytes of it. */
static ALWAYS_INLINE gsv_span open_block(gsv_shared_block *block, size_t mask, size_t most)
{
    char *start = align_up(block + 1, mask);
    size_t capacity = excess((uintptr_t)block_end(&block->header), (uintptr_t)start) & ~mask;
    gsv_span span = {start, min_of(most, capacity)};

    block->header.fill = sizeof *block;
    block->start = start;
    block->capacity = capacity;
    block->is_a_users = false;
    reopen_block(block, capacity, span.size);
    return span;
}

/* Before that, unless it is `base`: Memcheck would forget that its fields are set. */
static inline void reveal_header(const gsv_shared *shared, gsv_shared_block *block)
{
    reveal(&shared->owner.rules, &block->header + 1, sizeof *block - sizeof block->header);
}

/* What a new block is for. */
enum gsv_role {
    NEXT,     /* to be current, unless another thread brings such a block first */
    STOPGAP,  /* the same, while another thread brings a large one; it is no step in the growth */
    ELECTED,  /* that large one: to be current, whichever is by then */
    FOR_USER, /* these two are aside */
    FOR_OBJECT,
};

static inline bool is_aside(enum gsv_role role)
{
    return role >= FOR_USER;
}

/* Describes the chain as it will be if `block` follows `older`. */
static inline void link_after(gsv_shared_block *block, gsv_shared_block *older, enum gsv_role role)
{
    gsv_shared_block *current = older->current;

    block->header.older = &older->header;
    block->current = is_aside(role) ? current : block;
    if (is_aside(role))
        return;
    block->grown = current->grown + (role == STOPGAP ? 0 : block->header.size);
    block->before = current->before + current->capacity;
}

/* How much of a block has been claimed. */
static inline size_t bytes_claimed(const gsv_shared_block *block)
{
    size_t cursor = load_relaxed(&block->cursor);

    return cursor <= block->capacity ? cursor : load_relaxed(&block->rest);
}

#endif
