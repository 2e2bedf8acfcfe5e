/* An owner of blocks: what every kind of arena has in common. It holds the arena's rules and its
 * figures. A child or a lane has another owner above it, whose figures and limit cover it too. */
#ifndef GSV_OWNER_H
#define GSV_OWNER_H

#include "../pool/pool.h"

/* What makes an arena do more than move a pointer. */
enum gsv_mode {
    SECRET = 1,
    WATCHED = 2, /* by AddressSanitizer or Memcheck */
    RECYCLE = 4,
};

constexpr unsigned START_CLASS_BITS = 7;
constexpr unsigned ACCOUNT_BITS = 10;

/* The options that children and lanes inherit, with the defaults filled in. */
typedef struct gsv_rules {
    gsv_pool *pool; /* NULL in an arena that is destroyed, or was never initialised */
    gsv_failure_fn *on_failure;
    void *context;
    uint32_t min_blocks; /* min_size, in units of GSV_BLOCK_SIZE */
    uint32_t mode : 3;
    uint32_t linear : 1;
    uint32_t small_steps : 1;                /* the first blocks are below 64 KiB... */
    uint32_t small_start : 1;                /* ...and come from malloc */
    uint32_t keeps_first : 1;                /* min_size was set */
    uint32_t start_class : START_CLASS_BITS; /* start_size, as an object class */
    uint32_t max_class : 8;                  /* max_size, as a block class; or 0 */
    uint32_t account : ACCOUNT_BITS;         /* of its name: see pool/accounts.h */
} gsv_rules;

enum gsv_owner_type : unsigned char {
    EMBEDDED_ARENA,
    CREATED_ARENA,
    SHARED_ARENA,
    CHILD_ARENA,
    LANE,
    BARE_CHILD, /* only the type and `above` are set yet: see arena/below.h */
};

/* The nodes of its cleanups: see lifetime/cleanup.h. */
enum gsv_node_type { CALLBACK_NODE, CHILD_NODE, NODE_TYPES };

typedef struct gsv_owner {
    /* A shared arena changes these two with one CAS. */
    _Atomic(gsv_block *) newest;
    _Atomic size_t total;

    _Atomic size_t used;       /* but for what the current block's free pointer tells */
    _Atomic size_t cycle_peak; /* brought up to date only when the total falls */
    _Atomic uint32_t blocks;   /* how many it has from pools, its children's not included */
    _Atomic uint32_t os_calls;
    _Atomic(struct gsv_cleanup_node *) cleanups;

    /* From here on little changes within a cycle, and a shared arena has this on the next line. */
    union {
        struct gsv_owner *above; /* of a child or a lane */
        struct gsv_owner *after; /* of any other whose end is put off: the one to go on with */
    };
    _Atomic size_t limit;
    gsv_rules rules;

    size_t earlier_peak;
    enum gsv_owner_type type;
    unsigned char ancestors; /* how many owners are above, as far as that is counted */
    bool concurrent;         /* other threads may change the figures */
    bool holds_pool;         /* its options named one */
    _Atomic unsigned char failure;

    /* What growth.c has learnt. */
    _Atomic unsigned char large_requests; /* that needed a block in this cycle; it saturates */
    unsigned char history[2]; /* the last cycles' size classes, or 0 if they were small */
} gsv_owner;

/* Sets all but the rules. `options` are valid, or NULL. */
static ALWAYS_INLINE void init_owner(gsv_owner *owner, enum gsv_owner_type type,
                                     const gsv_options *options)
{
    CLEAR_FIELDS(owner, gsv_owner, newest, above);
    CLEAR_FIELDS(owner, gsv_owner, earlier_peak, history);
    atomic_init(&owner->limit, options && unlikely(options->limit) ? options->limit : NO_LIMIT);
    owner->type = type;
    if (options && options->pool) {
        owner->holds_pool = true;
        pool_ref(options->pool);
    }
}

/* The pool that must be let go of, by pool_unref, once the arena has gone; or NULL. */
static inline gsv_pool *held_pool(const gsv_owner *owner)
{
    return unlikely(owner->holds_pool) ? owner->rules.pool : nullptr;
}

static inline gsv_owner *owner_above(const gsv_owner *owner)
{
    return unlikely(owner->type >= CHILD_ARENA) ? owner->above : nullptr;
}

/* Before its memory is freed, so that the gdb script does not take the remains for an arena. */
static inline void mark_dead(gsv_owner *owner)
{
    ((volatile gsv_rules *)&owner->rules)->pool = nullptr;
}

/* Adds to one of the owner's figures, which may wrap. Gives it as it was. */
#define ADD_TO(owner, figure, change)                                                              \
    (unlikely((owner)->concurrent) ? add_relaxed(&(owner)->figure, change)                         \
                                   : add_alone(&(owner)->figure, change))

static inline void add_used(gsv_owner *owner, size_t change)
{
    (void)ADD_TO(owner, used, change);
}

static inline size_t own_room(const gsv_owner *owner)
{
    return excess(load_relaxed(&owner->limit), load_relaxed(&owner->total));
}

/* How much more the limits of the owner and of those above it allow. */
static inline size_t tree_room(const gsv_owner *owner)
{
    size_t room = own_room(owner);

    while ((owner = owner_above(owner)))
        room = min_of(room, own_room(owner));
    return room;
}

/* Adds to this owner's total alone, unless its limit refuses (I4). */
static inline bool add_total(gsv_owner *owner, size_t size)
{
    if (unlikely(owner->concurrent))
        return add_within(&owner->total, size, load_relaxed(&owner->limit));
    if (size > own_room(owner))
        return false;
    add_alone(&owner->total, size);
    return true;
}

/* Ends a cycle in which `used` bytes were handed out, and whose total came to `peak`. */
static ALWAYS_INLINE void end_cycle(gsv_owner *owner, size_t used, size_t peak)
{
    size_t size = min_of(used + used / 64, (size_t)1 << 32); /* with the blocks' ends */

    owner->history[1] = owner->history[0];
    owner->history[0] =
        used > GSV_BLOCK_SIZE - SMALL_PAGE ? (unsigned char)block_class(size + SMALL_PAGE) : 0;
    peak = max_of(peak, load_relaxed(&owner->cycle_peak));
    owner->earlier_peak = max_of(owner->earlier_peak, peak);
    CLEAR_FIELDS(owner, gsv_owner, used, cycle_peak);
    CLEAR_FIELDS(owner, gsv_owner, failure, large_requests);
}

/* Adds to the totals of an owner and of those above it, or to none. */
bool gsv_owner_charge(gsv_owner *owner, size_t size);
void gsv_owner_uncharge(gsv_owner *owner, size_t size);

/* Notes the failure here and above, sets errno, calls on_failure, and returns NULL. */
void *gsv_owner_refuse(gsv_owner *owner, gsv_failure why);

int gsv_owner_set_limit(gsv_owner *owner, size_t limit);

/* All but `blocks` and `slack`. */
gsv_stats gsv_owner_stats(const gsv_owner *owner, size_t used, size_t available);

#endif
