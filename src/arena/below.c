#include "below.h"

void gsv_single_start_below(gsv_single *arena, gsv_owner *parent, const gsv_rules *rules, size_t mask,
                            const gsv_options *options, bool has_start)
{
    gsv_owner *owner = &arena->owner;
    bool is_deep = parent->ancestors >= COUNTED_ANCESTORS;

    owner->rules = *rules;
    start_single(arena, CHILD_ARENA, mask, options);
    owner->ancestors = is_deep ? COUNTED_ANCESTORS : parent->ancestors + 1;
    owner->above = is_deep && load_relaxed(&parent->limit) == NO_LIMIT ? parent->above : parent;
    expect_children(owner->above);
    if (has_start)
        start_in(arena, block_after(arena), CHILD_START, PIECE);
}

/* This may be on another thread than the parent's, but reads only what stays the same there for as
 * long as it has a child. */
void gsv_single_complete(gsv_single *arena)
{
    gsv_detail_arena head = arena->head;
    gsv_rules rules = inherited_rules(arena->owner.above);

    gsv_single_start_below(arena, arena->owner.above, &rules, mask_of(arena), NULL, true);
    arena->head = head;
}
