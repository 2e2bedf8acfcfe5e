#include "below.h"

static void init_rest_below(gsv_single *arena, gsv_owner *parent, const gsv_options *options)
{
    gsv_owner *owner = &arena->owner;
    bool is_deep = parent->ancestors >= COUNTED_ANCESTORS;

    init_rest(arena, CHILD_ARENA, options);
    owner->ancestors = is_deep ? COUNTED_ANCESTORS : (unsigned char)(parent->ancestors + 1);
    owner->above = is_deep && load_relaxed(&parent->limit) == NO_LIMIT ? parent->above : parent;
}

void gsv_single_init_below(gsv_single *arena, gsv_owner *parent, const gsv_rules *rules,
                           size_t mask, const gsv_options *options, bool has_start)
{
    arena->owner.rules = *rules;
    init_head(arena, mask);
    init_rest_below(arena, parent, options);
    expect_children(arena->owner.above);
    if (options && options->buffer)
        gsv_single_begin_in_buffer(arena, options);
    else if (has_start)
        begin_in(arena, block_after(arena), CHILD_START, PIECE);
}

/* This may be on another thread than the parent's, but reads only what never changes there. */
void gsv_single_complete(gsv_single *arena)
{
    gsv_owner *parent = arena->owner.above;

    arena->owner.rules = inherited_rules(parent);
    init_rest_below(arena, parent, nullptr);
    add_first_block(arena, block_after(arena), CHILD_START, PIECE);
}
