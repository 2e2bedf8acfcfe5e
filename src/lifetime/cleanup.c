/* Adding cleanups, and using withdrawn ones again. end.c runs them. */
#include "cleanup.h"

/* As a shared arena's serial: its cleanups are running, and no node is used again. */
constexpr size_t CLOSED = SIZE_MAX;

/* The depth of its memory, or its serial. */
static size_t upper_state(const gsv_cleanup_node *node)
{
    return load_relaxed(&node->state) >> FLAG_BITS;
}

/* In a list of withdrawn nodes, each knows the deepest memory from there down, so that a rewind
 * knows where to stop looking. */
static void put_by(gsv_single *arena, gsv_cleanup_node *node)
{
    gsv_cleanup_node **list = &arena->withdrawn[node_type(load_relaxed(&node->state))];

    node->deepest = max_of(upper_state(node), *list ? (*list)->deepest : 0);
    node->older.next = (gsv_link *)*list;
    *list = node;
}

/* Takes the withdrawn nodes out of the stack. The next sweep waits for half as many additions as
 * there are nodes left, so sweeping takes constant time for each. */
static void sweep(gsv_single *arena)
{
    gsv_link top = {(gsv_link *)load_relaxed(&arena->owner.cleanups)};
    size_t alive = 0;

    store_relaxed(&arena->any_withdrawn, false);
    for (gsv_link *newer = &top; newer->next;) {
        gsv_cleanup_node *node = (gsv_cleanup_node *)newer->next;

        if (load_state(node) & WITHDRAWN) {
            newer->next = node->older.next;
            put_by(arena, node);
        } else {
            newer = &node->older;
            alive++;
        }
    }
    store_relaxed(&arena->owner.cleanups, (gsv_cleanup_node *)top.next);
    arena->until_sweep = (uint32_t)min_of(alive / 2, UINT32_MAX);
}

gsv_cleanup_node *gsv_node_add_slowly(gsv_single *arena, size_t flags)
{
    gsv_cleanup_node *node, **list = &arena->withdrawn[node_type(flags)];

    if (arena->until_sweep)
        arena->until_sweep--;
    else if (!*list && load_relaxed(&arena->any_withdrawn))
        sweep(arena);
    if (!(node = *list)) {
        node = gsv_alloc_aligned(public_of(arena), node_size(flags), node_align(flags));
        return node ? init_new_node(arena, node, flags) : nullptr;
    }
    *list = older_node(node);
    push_node(arena, node);
    return init_node(arena, node, load_relaxed(&node->state));
}

void gsv_nodes_rewind(gsv_single *arena, gsv_cleanup_node *ran, size_t depth)
{
    for (size_t type = 0; type < NODE_TYPES; type++) {
        for (gsv_cleanup_node *node; (node = arena->withdrawn[type]) && node->deepest >= depth;) {
            arena->withdrawn[type] = older_node(node);
            node->older.next = (gsv_link *)ran;
            ran = node;
        }
    }
    for (gsv_cleanup_node *older; ran; ran = older) {
        older = older_node(ran);
        if (upper_state(ran) < depth)
            put_by(arena, ran);
    }
}

/* A shared arena's node stays in the stack for good, as no thread could safely unlink it. One that
 * is used again is then out of place, so from the first withdrawal on, nodes are numbered. */
static bool is_numbering(size_t serial)
{
    return serial && serial != CLOSED;
}

static size_t numbered(gsv_shared *shared, size_t flags)
{
    return (add_relaxed(&shared->serial, 1) + 1) << FLAG_BITS | flags;
}

static OUT_OF_LINE gsv_cleanup_node *push_shared_node(gsv_shared *shared, size_t flags,
                                                      size_t serial)
{
    gsv_cleanup_node *node = gsv_shared_alloc_aligned(shared, node_size(flags), node_align(flags));

    if (!node)
        return nullptr;
    store_relaxed(&node->state, is_numbering(serial) ? numbered(shared, flags) : flags);
    /* A retry means that another thread pushed. Nothing pops meanwhile, so there is no ABA; and
     * nobody reads a node before the reset or last unref, which is ordered after this call. */
    gsv_cleanup_node *top = load_relaxed(&shared->owner.cleanups);
    do
        node->older.next = (gsv_link *)top;
    while (!cas_relaxed(&shared->owner.cleanups, &top, node));
    return node;
}

gsv_cleanup_node *gsv_shared_node_add(gsv_shared *shared, size_t flags)
{
    size_t serial = load_relaxed(&shared->serial);
    ck_stack_entry_t *entry =
        is_numbering(serial) ? stack_pop(&shared->withdrawn[node_type(flags)]) : nullptr;

    if (!entry)
        return push_shared_node(shared, flags, serial);
    gsv_cleanup_node *node = CONTAINER_OF(entry, gsv_cleanup_node, entry);

    store_relaxed(&node->state,
                  numbered(shared, load_relaxed(&node->state) & (IS_CHILD | HAS_START)));
    return node;
}

void gsv_shared_node_withdraw(gsv_shared *shared, gsv_cleanup_node *node)
{
    size_t serial = load_relaxed(&shared->serial), state = load_relaxed(&node->state);

    store_relaxed(&node->state, state | WITHDRAWN);
    if (!serial)
        cas_relaxed(&shared->serial, &serial, 1);
    if (serial != CLOSED)
        stack_push(&shared->withdrawn[node_type(state)], &node->entry);
}

static bool is_newer(const gsv_link *one, const gsv_link *other)
{
    return upper_state((const gsv_cleanup_node *)one) >
           upper_state((const gsv_cleanup_node *)other);
}

void gsv_shared_nodes_close(gsv_shared *shared)
{
    gsv_link *top = (gsv_link *)load_relaxed(&shared->owner.cleanups);

    if (load_relaxed(&shared->serial)) {
        store_relaxed(&shared->owner.cleanups, (gsv_cleanup_node *)gsv_sort(top, is_newer));
        memset(shared->withdrawn, 0, sizeof shared->withdrawn);
    }
    store_relaxed(&shared->serial, CLOSED);
}

static inline gsv_cleanup *fill_in(gsv_cleanup_node *node, gsv_cleanup_fn *callback, void *data)
{
    gsv_cleanup *cleanup = (gsv_cleanup *)node;

    if (cleanup) {
        store_relaxed(&cleanup->callback, callback);
        cleanup->data = data;
    }
    return cleanup;
}

gsv_cleanup *gsv_add_cleanup(gsv_arena *arena, gsv_cleanup_fn *callback, void *data)
{
    if (!callback)
        return gsv_detail_refuse(arena, GSV_INVALID);
    return fill_in(add_node(single_of(arena), 0), callback, data);
}

gsv_cleanup *gsv_shared_add_cleanup(gsv_shared *shared, gsv_cleanup_fn *callback, void *data)
{
    if (!callback)
        return gsv_detail_shared_refuse(shared, GSV_INVALID);
    return fill_in(gsv_shared_node_add(shared, 0), callback, data);
}

bool gsv_cleanup_cancel(gsv_cleanup *cleanup)
{
    /* Relaxed, pairs with nothing: the exchange only picks one of the callers. */
    return cleanup && atomic_exchange_explicit(&cleanup->callback, nullptr, memory_order_relaxed);
}

void gsv_cleanup_remove(gsv_arena *arena, gsv_cleanup *cleanup)
{
    if (cleanup)
        withdraw_node(&single_of(arena)->owner, &cleanup->node);
}

void gsv_shared_cleanup_remove(gsv_shared *shared, gsv_cleanup *cleanup)
{
    if (cleanup)
        withdraw_node(&shared->owner, &cleanup->node);
}

static void let_go(void *kept)
{
    gsv_shared_unref(kept);
}

int gsv_arena_retain(gsv_arena *holder, gsv_shared *kept)
{
    if (!gsv_add_cleanup(holder, kept ? let_go : nullptr, kept))
        return errno;
    gsv_shared_ref(kept);
    return 0;
}

int gsv_shared_retain(gsv_shared *holder, gsv_shared *kept)
{
    if (!gsv_shared_add_cleanup(holder, kept && kept != holder ? let_go : nullptr, kept))
        return errno;
    gsv_shared_ref(kept);
    return 0;
}
