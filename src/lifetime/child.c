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
    start_blank(arena, CHILD_ARENA, parent->rules);
    rules->small_steps = rules->unusual = true;
    rules->keeps_first = false;
    arena->owner.next = answerable(parent);
    arena->owner.level = (unsigned char)min_size(parent->level + 1U, COUNTED_LEVELS);
    take_options(&arena->owner, &mask, options);
    set_alignment(arena, mask);
    hold_pool(rules->pool);

    /* A start would take from the child's limit, or be neither hidden nor secret with the child. */
    bool can_start = !(rules->mode & WATCHED) && !((rules->mode ^ parent->rules.mode) & SECRET) &&
                     !(options && (options->limit || options->min_size));
    if (unlikely(options && options->buffer))
        gsv_single_start_in_buffer(arena, options);
    else if (likely(can_start))
        start_in(arena, &child->start, CHILD_START, BORROWED);
    return public_of(arena);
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
    return start_child(add_node(single, CHILD_NODE), &single->owner, mask_of(single), options);
}

gsv_arena *gsv_shared_child(gsv_shared *parent, const gsv_options *options)
{
    if (unlikely(!are_valid(options, &parent->owner)))
        return gsv_detail_shared_refuse(parent, GSV_INVALID);
    return start_child(gsv_shared_node_add(parent, CHILD_NODE), &parent->owner, parent->mask,
                       options);
}
