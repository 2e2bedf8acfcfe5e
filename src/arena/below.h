/* Setting up an arena below another owner, as a child.
 *
 * Many children hold a few small objects and end. A block for each would cost more than those do,
 * so most have a start. So would setting up the whole struct, so most begin bare: with only the
 * head, which is all that the inline paths use. single_of sets up the rest when it is first needed.
 */
#ifndef GSV_BELOW_H
#define GSV_BELOW_H

#include "life.h"

/* The size of a child's start, which follows it. */
constexpr size_t CHILD_START = 768;

/* Every block is charged to each owner above, which would take quadratic time in a long chain. So
 * from this far down, an arena without a limit leaves its children to the owner above it. */
constexpr size_t COUNTED_ANCESTORS = 32;

static inline gsv_rules inherited_rules(const gsv_owner *parent)
{
    gsv_rules rules = parent->rules;

    rules.small_steps = true;
    rules.keeps_first = false;
    return rules;
}

/* `rules` and `mask` have taken the options. A start needs an alignment of at most the default. */
void gsv_single_init_below(gsv_single *arena, gsv_owner *parent, const gsv_rules *rules,
                           size_t mask, const gsv_options *options, bool has_start);

static inline void expect_children(gsv_owner *parent)
{
    /* Only before the first child, and so before any other thread can read it. */
    if (unlikely(!parent->concurrent))
        parent->concurrent = true;
}

/* Whether a child with a start and no options can be bare. */
static inline bool can_be_bare(const gsv_owner *parent)
{
    return !GSV_CHECKED && !parent->rules.mode && parent->ancestors < COUNTED_ANCESTORS;
}

static inline void init_bare(gsv_single *arena, gsv_owner *parent, size_t mask)
{
    char *start = (char *)block_after(arena);

    arena->head =
        (gsv_detail_arena){.range = {start + sizeof(gsv_block), start + CHILD_START, ~mask}};
    arena->owner.above = parent;
    arena->owner.type = BARE_CHILD;
    expect_children(parent);
}

#endif
