/* Child arenas: each lives in a node of its parent's cleanups. */
#include "cleanup.h"

/* Every block is charged to each owner above, which would take quadratic time in a long chain. So
 * from this far down, an arena without a limit leaves its children to the owner above it. */
#define COUNTED_ANCESTORS 32

static inline gsv_owner *answerable(gsv_owner *parent)
{
    if (unlikely(parent->ancestors >= COUNTED_ANCESTORS) &&
        load_relaxed(&parent->limit) == NO_LIMIT)
        return parent->next;
    /* Only before the first child, and so before any other thread can read it. */
    if (unlikely(!parent->contended))
        parent->contended = true;
    return parent;
}

static ALWAYS_INLINE gsv_arena *start_child(gsv_cleanup *node, gsv_owner *parent, size_t mask,
                                            const gsv_options *options)
{
    gsv_child *child = (gsv_child *)node;

    if (!node)
        return NULL;
    gsv_single *arena = &child->arena;
    gsv_rules *rules = &arena->owner.rules;

    node->data = parent;
    start_blank(arena, CHILD_ARENA, &parent->rules);
    rules->small_steps = rules->unusual = true;
    rules->keeps_first = false;
    arena->owner.next = answerable(parent);
    arena->owner.ancestors =
        (unsigned char)(parent->ancestors + (parent->ancestors < COUNTED_ANCESTORS));
    if (options)
        take_options(&arena->owner, &mask, options);
    set_alignment(arena, mask);
    if (unlikely(options && options->buffer))
        gsv_single_start_in_buffer(arena, options);
    else if (likely(node->type == CHILD_WITH_START_NODE && mask < CACHE_LINE))
        start_in(arena, &child->start, CHILD_START, BORROWED);
    hold_pool(rules->pool);
    return public_of(arena);
}

static inline bool limit_is_far_off(const gsv_owner *owner)
{
    return load_relaxed(&owner->total) <= load_relaxed(&owner->limit) / 8;
}

/* A start is neither hidden nor made secret with its child. It may also go unused, which only a
 * limit that is far off can afford. */
static inline enum gsv_node_type node_for(const gsv_owner *parent, const gsv_options *options)
{
    const gsv_owner *above = owner_above(parent);
    bool far_off = limit_is_far_off(parent) && (!above || limit_is_far_off(above));
    bool differs = options && (options->limit || options->min_size || options->buffer ||
                               (options->secret && !(parent->rules.mode & SECRET)));

    return likely(far_off && !differs && !(parent->rules.mode & WATCHED)) ? CHILD_WITH_START_NODE
                                                                          : CHILD_NODE;
}

static bool are_valid(const gsv_options *options, const gsv_owner *parent)
{
    /* A secret child could not keep its caller's buffer, or malloc's memory, out of core dumps. */
    return !options ||
           (!gsv_options_error(options, CHILD_ARENA) &&
            !(parent->rules.mode & SECRET && (options->buffer || options->small_start)));
}

static ALWAYS_INLINE gsv_arena *make_child(gsv_owner *parent, bool is_shared,
                                           const gsv_options *options)
{
    enum gsv_node_type type = node_for(parent, options);

    if (!are_valid(options, parent))
        return gsv_owner_refuse(parent, GSV_INVALID);
    if (is_shared) {
        gsv_shared *shared = CONTAINER_OF(parent, gsv_shared, owner);

        return start_child(gsv_shared_node_add(shared, type), parent, shared->mask, options);
    }
    gsv_single *single = CONTAINER_OF(parent, gsv_single, owner);
    return start_child(add_node(single, type), parent, mask_of(single), options);
}

/* Apart, so that the copies for no options can leave out all that deals with them. */
static OUT_OF_LINE gsv_arena *make_child_with(gsv_owner *parent, const gsv_options *options)
{
    return make_child(parent, parent->type == SHARED_ARENA, options);
}

gsv_arena *gsv_arena_child(gsv_arena *parent, const gsv_options *options)
{
    gsv_owner *owner = &single_of(parent)->owner;

    return options ? make_child_with(owner, options) : make_child(owner, false, NULL);
}

gsv_arena *gsv_shared_child(gsv_shared *parent, const gsv_options *options)
{
    return options ? make_child_with(&parent->owner, options)
                   : make_child(&parent->owner, true, NULL);
}
