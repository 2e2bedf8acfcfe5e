/* Child arenas: each lives in a node of its parent's cleanups. */
#include "cleanup.h"

/* Every block is charged to each owner above, which would take quadratic time in a long chain. So
 * from this level down, an arena without a limit leaves its children to the owner above it. */
#define COUNTED_LEVELS 32

static gsv_owner *answerable(gsv_owner *parent)
{
    if (unlikely(parent->level >= COUNTED_LEVELS) && load_relaxed(&parent->limit) == NO_LIMIT)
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
    arena->owner.level = (unsigned char)min_size(parent->level + 1U, COUNTED_LEVELS);
    take_options(&arena->owner, &mask, options);
    set_alignment(arena, mask);
    hold_pool(rules->pool);

    if (unlikely(options && options->buffer))
        gsv_single_start_in_buffer(arena, options);
    else if (likely(node->type == CHILD_WITH_START_NODE))
        start_in(arena, &child->start, CHILD_START, BORROWED);
    return public_of(arena);
}

/* A start is neither hidden nor made secret with its child. It may also go unused, which only a
 * limit that is far off can afford. */
static inline enum gsv_node_type node_for(const gsv_owner *parent, const gsv_options *options)
{
    bool far_off = load_relaxed(&parent->total) <= load_relaxed(&parent->limit) / 8;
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

gsv_arena *gsv_arena_child(gsv_arena *parent, const gsv_options *options)
{
    gsv_single *single = single_of(parent);

    if (unlikely(!are_valid(options, &single->owner)))
        return gsv_detail_refuse(parent, GSV_INVALID);
    return start_child(add_node(single, node_for(&single->owner, options)), &single->owner,
                       mask_of(single), options);
}

gsv_arena *gsv_shared_child(gsv_shared *parent, const gsv_options *options)
{
    if (unlikely(!are_valid(options, &parent->owner)))
        return gsv_detail_shared_refuse(parent, GSV_INVALID);
    return start_child(gsv_shared_node_add(parent, node_for(&parent->owner, options)),
                       &parent->owner, parent->mask, options);
}
