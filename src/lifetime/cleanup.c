/* Adding cleanups, and using withdrawn ones again. end.c runs them. */
#include "cleanup.h"

/* As a shared arena's serial: its cleanups are running, and no node is used again. */
#define CLOSED SIZE_MAX

/* In a list of withdrawn nodes, `order` is the greatest `made` from there down, so that a rewind
 * knows where to stop looking. */
static void put_by(gsv_single *arena, gsv_cleanup *node)
{
    gsv_cleanup *below = arena->withdrawn[node->type];

    node->order = max_size(node->made, below ? below->order : 0);
    node->older.next = (gsv_link *)below;
    arena->withdrawn[node->type] = node;
}

/* Takes the withdrawn nodes out of the stack. The next sweep waits for half as many additions as
 * there are nodes left, so sweeping takes constant time for each. */
static void sweep(gsv_single *arena)
{
    gsv_link top = {(gsv_link *)load_relaxed(&arena->owner.cleanups)};
    size_t alive = 0;

    store_relaxed(&arena->owner.any_withdrawn, false);
    for (gsv_link *newer = &top; newer->next;) {
        gsv_cleanup *node = (gsv_cleanup *)newer->next;

        if (is_withdrawn(node)) {
            newer->next = node->older.next;
            put_by(arena, node);
        } else {
            newer = &node->older;
            alive++;
        }
    }
    store_relaxed(&arena->owner.cleanups, (gsv_cleanup *)top.next);
    arena->owner.until_sweep = min_size(alive / 2, 0xffffff) & 0xffffff;
}

gsv_cleanup *gsv_node_add_slowly(gsv_single *arena, enum gsv_node_type type)
{
    gsv_owner *owner = &arena->owner;

    if (owner->until_sweep)
        owner->until_sweep--;
    else if (!arena->withdrawn[type] && load_relaxed(&owner->any_withdrawn))
        sweep(arena);

    gsv_cleanup *node = arena->withdrawn[type];
    if (!node)
        return push_new_node(
            arena, gsv_alloc_aligned(public_of(arena), node_size(type), NODE_ALIGN), type);
    arena->withdrawn[type] = older_node(node);
    return push_node(arena, node);
}

void gsv_nodes_rewind(gsv_single *arena, gsv_cleanup *ran, size_t depth)
{
    for (size_t type = 0; type < NODE_TYPES; type++) {
        for (gsv_cleanup *node; (node = arena->withdrawn[type]) && node->order >= depth;) {
            arena->withdrawn[type] = older_node(node);
            node->older.next = (gsv_link *)ran;
            ran = node;
        }
    }
    for (gsv_cleanup *older; ran; ran = older) {
        older = older_node(ran);
        if (ran->made < depth)
            put_by(arena, ran);
    }
}

/* A shared arena's node stays in the stack for good, as no thread could safely unlink it. One that
 * is used again is then out of place, so from the first withdrawal on, nodes are numbered. */
gsv_cleanup *gsv_shared_node_add(gsv_shared *shared, enum gsv_node_type type)
{
    size_t serial = load_relaxed(&shared->serial);
    bool numbers = serial && serial != CLOSED;
    ck_stack_entry_t *entry = numbers ? stack_pop(&shared->withdrawn[type]) : NULL;
    gsv_cleanup *node = entry ? CONTAINER_OF(entry, gsv_cleanup, entry) : NULL;

    if (!node) {
        if (!(node = gsv_shared_alloc_aligned(shared, node_size(type), NODE_ALIGN)))
            return NULL;
        node->type = (unsigned char)type;
        /* A retry means that another thread pushed. Nothing pops meanwhile, so there is no ABA; and
         * nobody reads a node before the reset or last unref, which is ordered after this call. */
        gsv_cleanup *top = load_relaxed(&shared->owner.cleanups);
        do
            node->older.next = (gsv_link *)top;
        while (!cas_relaxed(&shared->owner.cleanups, &top, node));
    }
    store_relaxed(&node->withdrawn, false);
    node->order = numbers ? add_relaxed(&shared->serial, 1) : 0;
    return node;
}

void gsv_shared_node_withdraw(gsv_shared *shared, gsv_cleanup *node)
{
    size_t serial = load_relaxed(&shared->serial);

    store_relaxed(&node->withdrawn, true);
    if (!serial)
        cas_relaxed(&shared->serial, &serial, 1);
    if (serial != CLOSED)
        stack_push(&shared->withdrawn[node->type], &node->entry);
}

static bool is_newer(const gsv_link *one, const gsv_link *other)
{
    return ((const gsv_cleanup *)one)->order > ((const gsv_cleanup *)other)->order;
}

void gsv_shared_nodes_close(gsv_shared *shared)
{
    gsv_link *top = (gsv_link *)load_relaxed(&shared->owner.cleanups);

    if (load_relaxed(&shared->serial)) {
        store_relaxed(&shared->owner.cleanups, (gsv_cleanup *)gsv_sort(top, is_newer));
        memset(shared->withdrawn, 0, sizeof shared->withdrawn);
    }
    store_relaxed(&shared->serial, CLOSED);
}

static inline gsv_cleanup *fill_in(gsv_cleanup *node, gsv_cleanup_fn *callback, void *data)
{
    if (node) {
        store_relaxed(&node->callback, callback);
        node->data = data;
        node->for_rewind = false;
    }
    return node;
}

gsv_cleanup *gsv_add_cleanup(gsv_arena *arena, gsv_cleanup_fn *callback, void *data)
{
    if (!callback)
        return gsv_detail_refuse(arena, GSV_INVALID);
    return fill_in(add_node(single_of(arena), CALLBACK_NODE), callback, data);
}

gsv_cleanup *gsv_shared_add_cleanup(gsv_shared *shared, gsv_cleanup_fn *callback, void *data)
{
    if (!callback)
        return gsv_detail_shared_refuse(shared, GSV_INVALID);
    return fill_in(gsv_shared_node_add(shared, CALLBACK_NODE), callback, data);
}

bool gsv_cleanup_cancel(gsv_cleanup *cleanup)
{
    /* Relaxed, pairs with nothing: the exchange only picks one of the callers. */
    return cleanup && atomic_exchange_explicit(&cleanup->callback, NULL, memory_order_relaxed);
}

void gsv_cleanup_remove(gsv_arena *arena, gsv_cleanup *cleanup)
{
    if (cleanup)
        withdraw_node(&single_of(arena)->owner, cleanup);
}

void gsv_shared_cleanup_remove(gsv_shared *shared, gsv_cleanup *cleanup)
{
    if (cleanup)
        withdraw_node(&shared->owner, cleanup);
}

static void let_go(void *kept)
{
    gsv_shared_unref(kept);
}

int gsv_arena_retain(gsv_arena *holder, gsv_shared *kept)
{
    if (!gsv_add_cleanup(holder, kept ? let_go : NULL, kept))
        return errno;
    gsv_shared_ref(kept);
    return 0;
}

int gsv_shared_retain(gsv_shared *holder, gsv_shared *kept)
{
    if (!gsv_shared_add_cleanup(holder, kept && kept != holder ? let_go : NULL, kept))
        return errno;
    gsv_shared_ref(kept);
    return 0;
}
