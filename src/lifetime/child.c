/* Child arenas: each lives in a node of its parent's cleanups. */
#include "cleanup.h"

/* A start is neither hidden nor made secret with its child. */
static inline bool can_use_start(const gsv_owner *parent, size_t mask, const gsv_options *options)
{
    bool differs = options && (options->limit || options->min_size || options->buffer ||
                               (options->secret && !(parent->rules.mode & SECRET)));

    return !differs && mask <= DEFAULT_MASK && !(parent->rules.mode & WATCHED);
}

/* A start may go unused. Near a limit, only the first node can afford that: it serves every child
 * if they come one at a time. */
static inline bool can_afford_start(const gsv_owner *parent)
{
    for (const gsv_owner *at = parent; load_relaxed(&at->total) < load_relaxed(&at->limit) / 16;)
        if (!(at = owner_above(at)))
            return true;
    return !load_relaxed(&parent->cleanups);
}

static gsv_cleanup_node *add_child_node(gsv_owner *parent, size_t flags)
{
    if (parent->type == SHARED_ARENA)
        return gsv_shared_node_add(CONTAINER_OF(parent, gsv_shared, owner), flags);
    return add_node(CONTAINER_OF(parent, gsv_single, owner), flags);
}

static ALWAYS_INLINE gsv_arena *make_bare(gsv_cleanup_node *node, gsv_owner *parent, size_t mask)
{
    gsv_child *child = (gsv_child *)node;

    child->parent = parent;
    init_bare(&child->arena, parent, mask);
    return public_of(&child->arena);
}

static ALWAYS_INLINE gsv_arena *make_child(gsv_owner *parent, size_t mask,
                                           const gsv_options *options)
{
    gsv_rules rules;

    if (options) {
        rules = inherited_rules(parent);
        if (!rules.pool || take_options(&rules, &mask, options, CHILD_ARENA))
            return gsv_owner_refuse(parent, GSV_INVALID);
    }
    bool can_start = can_use_start(parent, mask, options);
    gsv_cleanup_node *node = add_child_node(
        parent, can_start && can_afford_start(parent) ? IS_CHILD | HAS_START : IS_CHILD);
    gsv_child *child = (gsv_child *)node;

    if (!node)
        return nullptr;
    bool has_start = can_start && load_relaxed(&node->state) & HAS_START;
    if (has_start && !options && can_be_bare(parent))
        return make_bare(node, parent, mask);
    if (!options)
        rules = inherited_rules(parent);
    child->parent = parent;
    gsv_single_init_below(&child->arena, parent, &rules, mask, options, has_start);
    return public_of(&child->arena);
}

static OUT_OF_LINE gsv_arena *make_child_of_single(gsv_arena *parent, const gsv_options *options)
{
    gsv_single *single = single_of(parent);

    return make_child(&single->owner, mask_of(single), options);
}

/* The usual child needs no call, and so no stack frame. */
gsv_arena *gsv_arena_child(gsv_arena *parent, const gsv_options *options)
{
    gsv_single *single = as_single(parent);
    gsv_owner *owner = &single->owner;
    size_t mask = mask_of(single);
    gsv_cleanup_node *node = likely(!options && !is_bare(single) && can_be_bare(owner) &&
                                    can_use_start(owner, mask, nullptr) && can_afford_start(owner))
                                 ? add_node_simply(single, IS_CHILD | HAS_START)
                                 : nullptr;

    return likely(node) ? make_bare(node, owner, mask) : make_child_of_single(parent, options);
}

gsv_arena *gsv_shared_child(gsv_shared *parent, const gsv_options *options)
{
    return make_child(&parent->owner, parent->mask, options);
}
