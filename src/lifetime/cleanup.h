/* Cleanups are a stack of nodes in the arena's own memory, each with a callback or a child arena.
 * Cancelling or removing one only marks it, so that it can be done from another thread, or from a
 * callback. A removed node is withdrawn: it serves a later one of its type. */
#ifndef GSV_CLEANUP_H
#define GSV_CLEANUP_H

#include "../arena/below.h"
#include "../os/sort.h"

#include <gsvheap/cleanup.h>

/* The low bits of a node's state. Above them is the depth at which its memory was allocated; or, in
 * a shared arena, its serial. */
enum gsv_node_flag {
    IS_CHILD = CHILD_NODE,
    HAS_START = 2, /* a child's node that is long enough for one */
    WITHDRAWN = 4,
    FLAG_BITS = 3,
};

typedef struct gsv_cleanup_node {
    gsv_link older;
    union {
        size_t depth;           /* of the marks when it was added */
        size_t deepest;         /* once it is put by: see put_by */
        ck_stack_entry_t entry; /* instead, in a shared arena */
    };
    _Atomic size_t state;
} gsv_cleanup_node;

struct gsv_cleanup {
    gsv_cleanup_node node;
    _Atomic(gsv_cleanup_fn *) callback; /* NULL once it is cancelled or has started */
    void *data;
};

typedef struct gsv_child {
    gsv_cleanup_node node;
    gsv_owner *parent;
    gsv_single arena;
    alignas(gsv_block) char start[CHILD_START]; /* only with HAS_START */
} gsv_child;

static inline size_t node_size(size_t flags)
{
    if (!(flags & IS_CHILD))
        return sizeof(gsv_cleanup);
    return flags & HAS_START ? sizeof(gsv_child) : offsetof(gsv_child, start);
}

static inline size_t node_align(size_t flags)
{
    return flags & IS_CHILD ? alignof(gsv_child) : alignof(gsv_cleanup);
}

static inline enum gsv_node_type node_type(size_t flags)
{
    return flags & IS_CHILD;
}

static inline gsv_cleanup_node *older_node(const gsv_cleanup_node *node)
{
    return (gsv_cleanup_node *)node->older.next;
}

static inline size_t load_state(gsv_cleanup_node *node)
{
    /* Acquire: pairs with the release in withdraw_node. */
    size_t state = atomic_load_explicit(&node->state, memory_order_acquire);

    if (state & WITHDRAWN)
        echo_acquire(node);
    return state;
}

static inline void push_node(gsv_single *arena, gsv_cleanup_node *node)
{
    node->older.next = (gsv_link *)load_relaxed(&arena->owner.cleanups);
    store_relaxed(&arena->owner.cleanups, node);
}

/* For a node on top of the stack, of which `lasting` tells the size and the depth of the memory. */
static inline gsv_cleanup_node *init_node(gsv_single *arena, gsv_cleanup_node *node, size_t lasting)
{
    node->depth = arena->head.depth;
    leave_trace(arena, node->depth);
    store_relaxed(&node->state, lasting & ~(size_t)WITHDRAWN);
    return node;
}

static inline gsv_cleanup_node *init_new_node(gsv_single *arena, void *memory, size_t flags)
{
    push_node(arena, memory);
    return init_node(arena, memory, arena->head.depth << FLAG_BITS | flags);
}

/* These put a node on top of the stack, for the caller to fill in. Only a new one goes by
 * HAS_START. The first returns NULL unless that is simple, and the others fail as an allocation
 * does. */

static ALWAYS_INLINE gsv_cleanup_node *add_node_simply(gsv_single *arena, size_t flags)
{
    gsv_cleanup_node *top = load_relaxed(&arena->owner.cleanups);
    char *memory;

    if (!load_relaxed(&arena->any_withdrawn) && !arena->withdrawn[node_type(flags)])
        return gsv_detail_cut(&arena->head.range, node_size(flags), node_align(flags), &memory)
                   ? init_new_node(arena, memory, flags)
                   : nullptr;
    size_t state = top ? load_state(top) : 0;
    return (state & (WITHDRAWN | IS_CHILD | HAS_START)) == (WITHDRAWN | flags)
               ? init_node(arena, top, state)
               : nullptr;
}

gsv_cleanup_node *gsv_node_add_slowly(gsv_single *arena, size_t flags);

static ALWAYS_INLINE gsv_cleanup_node *add_node(gsv_single *arena, size_t flags)
{
    gsv_cleanup_node *node = add_node_simply(arena, flags);

    return likely(node) ? node : gsv_node_add_slowly(arena, flags);
}

gsv_cleanup_node *gsv_shared_node_add(gsv_shared *shared, size_t flags);

void gsv_shared_node_withdraw(gsv_shared *shared, gsv_cleanup_node *node);

static inline void withdraw_node(gsv_owner *owner, gsv_cleanup_node *node)
{
    if (owner->type == SHARED_ARENA) {
        gsv_shared_node_withdraw(CONTAINER_OF(owner, gsv_shared, owner), node);
        return;
    }
    /* A hint: if a sweep clears it too soon, the node waits for the next withdrawal. */
    store_relaxed(&CONTAINER_OF(owner, gsv_single, owner)->any_withdrawn, true);
    echo_release(node);
    /* Release: pairs with the acquire in load_state. A child may end on another thread. */
    atomic_store_explicit(&node->state, load_relaxed(&node->state) | WITHDRAWN,
                          memory_order_release);
}

/* After a rewind to `depth`: forgets the withdrawn nodes that it freed, and withdraws those in
 * `ran` that it did not. */
void gsv_nodes_rewind(gsv_single *arena, gsv_cleanup_node *ran, size_t depth);

/* After a reset has run them all. */
static inline void forget_nodes(gsv_single *arena)
{
    memset(arena->withdrawn, 0, sizeof arena->withdrawn);
    arena->until_sweep = 0;
    store_relaxed(&arena->any_withdrawn, false);
}

/* Puts a shared arena's nodes in order, and stops their reuse until reopen_nodes. */
void gsv_shared_nodes_close(gsv_shared *shared);

static inline void reopen_nodes(gsv_shared *shared)
{
    store_relaxed(&shared->serial, 0);
}

#endif
