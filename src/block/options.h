/* Turns a program's options into an owner's rules. Inline, because a server may make an arena for
 * each request. */
#ifndef GSV_OPTIONS_H
#define GSV_OPTIONS_H

#include "owner.h"

#define MIN_BUFFER ((size_t)128)
#define DEFAULT_MASK (alignof(max_align_t) - 1)

/* Objects' size classes start at 16 bytes. */
#define OBJECT_CLASS_SHIFT 4

/* A small start holds 576 bytes unless it is told otherwise. */
#define DEFAULT_START_CLASS 24

static inline const gsv_rules *default_rules(void)
{
    static const gsv_rules rules = {
        .pool = &gsv_the_default_pool, .min_blocks = 1, .start_class = DEFAULT_START_CLASS};

    return &rules;
}

static inline size_t smallest_block(const gsv_rules *rules)
{
    return rules->min_blocks * GSV_BLOCK_SIZE;
}

static inline size_t start_size(const gsv_rules *rules)
{
    return class_size(rules->start_class, OBJECT_CLASS_SHIFT);
}

/* NULL if the options are valid for an arena of this type. */
const char *gsv_options_error(const gsv_options *options, enum gsv_owner_type type);

/* Overrides the rules with each option that is set. Returns false if they are not valid. */
bool gsv_options_apply(gsv_owner *owner, const gsv_options *options);

/* Most arenas set an alignment, a limit or a pool at most. */
static inline bool are_plain(const gsv_options *options)
{
    size_t others = options->min_size | options->growth | (uintptr_t)options->buffer |
                    options->buffer_size | options->small_start | options->secret |
                    options->recycle | options->max_size | options->start_size |
                    (uintptr_t)options->name | (uintptr_t)options->on_failure |
                    (uintptr_t)options->context;

    return !others && !any_set(options->reserved) && options->align <= SMALL_PAGE &&
           !(options->align & (options->align - 1)) && options->limit - 1 >= GSV_BLOCK_SIZE - 1;
}

/* Completes an owner that has its type, and default or inherited rules; and likewise its alignment,
 * less one, in `*mask`. Returns false if the options are not valid. */
static ALWAYS_INLINE bool take_options(gsv_owner *owner, size_t *mask, const gsv_options *options)
{
    if (options) {
        if (unlikely(!are_plain(options)) && !gsv_options_apply(owner, options))
            return false;
        if (options->align)
            *mask = options->align - 1;
        if (options->pool)
            owner->rules.pool = options->pool;
        if (options->limit)
            store_relaxed(&owner->limit, options->limit);
    }
    if (tool_is_watching()) {
        owner->rules.mode |= WATCHED;
        owner->rules.unusual = true;
        *mask |= 7; /* AddressSanitizer tracks 8 bytes at a time, so no two objects share them */
    }
    if (unlikely(owner->rules.mode & RECYCLE))
        *mask |= class_size(0, OBJECT_CLASS_SHIFT) - 1;
    return true;
}

#endif
