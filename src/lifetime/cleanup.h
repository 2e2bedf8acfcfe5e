/* Cleanups are a stack of nodes in the arena's own memory, and a child arena is part of such a
 * node. Cancelling or removing one only marks it, so that it can be done from another thread, or
 * from a callback. A removed node is withdrawn: it serves a later cleanup, or child. */
#ifndef GSV_CLEANUP_H
#define GSV_CLEANUP_H

#include "../arena/single.h"
#include "../os/sort.h"

#include <gsvheap/cleanup.h>

struct gsv_cleanup {
    gsv_link older;
    _Atomic(gsv_cleanup_fn *) callback; /* NULL once it is cancelled or has started */
    void *data;                         /* for a child, its parent's owner */
    size_t order;                       /* the depth of marks; in a shared arena, a serial */
    union {
        size_t made;            /* the depth at which its memory was allocated */
        ck_stack_entry_t entry; /* in a shared arena */
    };
    _Atomic bool withdrawn;
    unsigned char type;
    bool for_rewind; /* a reset or destroy does not run the callback */
};

/* Many children hold a few small objects, and a block for each would cost more than they do. */
#define CHILD_START 768

typedef struct gsv_child {
    gsv_cleanup node;
    gsv_single arena;
    gsv_block start;
    char rest_of_start[CHILD_START - sizeof(gsv_block)];
} gsv_child;

#define NODE_ALIGN alignof(gsv_child)

static inline size_t node_size(enum gsv_node_type type)
{
    if (type == CALLBACK_NODE)
        return sizeof(gsv_cleanup);
    return type == CHILD_NODE ? offsetof(gsv_child, start) : sizeof(gsv_child);
}

static inline gsv_cleanup *older_node(const gsv_cleanup *node)
{
    return (gsv_cleanup *)node->older.next;
}

static inline bool is_withdrawn(gsv_cleanup *node)
{
    /* Acquire: pairs with the release in withdraw_node. */
    bool withdrawn = atomic_load_explicit(&node->withdrawn, memory_order_acquire);

    if (withdrawn)
        echo_acquire(node);
    return withdrawn;
}

static inline gsv_cleanup *push_node(gsv_single *arena, gsv_cleanup *node)
{
    node->older.next = (gsv_link *)load_relaxed(&arena->owner.cleanups);
    store_relaxed(&arena->owner.cleanups, node);
    return node;
}

static inline gsv_cleanup *push_new_node(gsv_single *arena, void *memory, enum gsv_node_type type)
{
    gsv_cleanup *node = memory;

    if (!node)
        return NULL;
    node->made = arena->head.depth;
    node->type = (unsigned char)type;
    return push_node(arena, node);
}

gsv_cleanup *gsv_node_add_slowly(gsv_single *arena, enum gsv_node_type type);

/* These put a node on top of the stack, for the caller to fill in; or fail as an allocation does.
 */

static ALWAYS_INLINE gsv_cleanup *add_node(gsv_single *arena, enum gsv_node_type type)
{
    gsv_cleanup *node = load_relaxed(&arena->owner.cleanups);
    char *memory;

    if (!load_relaxed(&arena->owner.any_withdrawn) && !arena->withdrawn[type] &&
        gsv_detail_cut(&arena->head.range, node_size(type), NODE_ALIGN, &memory))
        node = push_new_node(arena, memory, type);
    else if (!(node && node->type == type && is_withdrawn(node)) &&
             !(node = gsv_node_add_slowly(arena, type)))
        return NULL;
    store_relaxed(&node->withdrawn, false);
    node->order = arena->head.depth;
    leave_trace(arena, node->order);
    return node;
}

gsv_cleanup *gsv_shared_node_add(gsv_shared *shared, enum gsv_node_type type);

void gsv_shared_node_withdraw(gsv_shared *shared, gsv_cleanup *node);

static inline void withdraw_node(gsv_owner *owner, gsv_cleanup *node)
{
    if (owner->type == SHARED_ARENA) {
        gsv_shared_node_withdraw(CONTAINER_OF(owner, gsv_shared, owner), node);
        return;
    }
    /* A hint: if a sweep clears it too soon, the node waits for the next withdrawal. */
    store_relaxed(&owner->any_withdrawn, true);
    echo_release(node);
    /* Release: pairs with the acquire in is_withdrawn. A child may end on another thread. */
    atomic_store_explicit(&node->withdrawn, true, memory_order_release);
}

/* After a rewind to `depth`: forgets the withdrawn nodes that it freed, and withdraws those in
 * `ran` that it did not. */
void gsv_nodes_rewind(gsv_single *arena, gsv_cleanup *ran, size_t depth);

/* Puts a shared arena's nodes in order, and stops their reuse until reopen_nodes. */
void gsv_shared_nodes_close(gsv_shared *shared);

static inline void reopen_nodes(gsv_shared *shared)
{
    store_relaxed(&shared->serial, 0);
}

#endif
