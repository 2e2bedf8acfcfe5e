/* Turns a program's options into an owner's rules. Inline, because a server may make an arena for
 * each request. */
#ifndef GSV_OPTIONS_H
#define GSV_OPTIONS_H

#include "../pool/accounts.h"
#include "owner.h"

constexpr size_t MIN_BUFFER = 128;
constexpr size_t DEFAULT_MASK = alignof(max_align_t) - 1;

/* Objects' size classes start at 16 bytes. */
constexpr unsigned OBJECT_CLASS_SHIFT = 4;

/* A small start holds 576 bytes unless it is told otherwise. */
constexpr size_t DEFAULT_START_CLASS = 24;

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

/* What a small start is to hold, by options that may not be valid. */
static inline size_t wanted_start(const gsv_options *options, size_t by_default)
{
    return options->start_size ? min_of(options->start_size, GSV_BLOCK_SIZE) : by_default;
}

/* These are the parts of take_options that few arenas need. */
const char *gsv_take_growth(gsv_rules *rules, const gsv_options *options);
const char *gsv_take_modes(gsv_rules *rules, const gsv_options *options);
const char *gsv_buffer_error(const gsv_options *options, enum gsv_owner_type type);

static ALWAYS_INLINE const char *take_small_start(gsv_rules *rules, const gsv_options *options,
                                                  enum gsv_owner_type type)
{
    if (unlikely(!options->small_start))
        return "start_size is the size of a small start: set small_start too";
    if (unlikely(options->start_size >= GSV_BLOCK_SIZE))
        return "start_size must be below 64 KiB: for a larger first block, set min_size";
    if (type == SHARED_ARENA && options->limit && options->limit < 2 * MIN_BUFFER)
        return "limit is below the 256 bytes that a shared arena's small start needs";

    if (options->start_size)
        rules->start_class =
            class_of(options->start_size, OBJECT_CLASS_SHIFT) % (1U << START_CLASS_BITS);
    rules->small_steps = rules->small_start = true;
    return nullptr;
}

static ALWAYS_INLINE const char *take_given(gsv_rules *rules, size_t *mask,
                                            const gsv_options *options, enum gsv_owner_type type)
{
    if (unlikely(any_set(options->reserved)))
        return FROM_A_LATER_VERSION;
    if (unlikely(options->align & (options->align - 1)))
        return "align is not a power of two";
    if (unlikely(options->align > MAX_REQUEST))
        return "align is larger than any address space";
    if (options->align)
        *mask = options->align - 1;
    if (options->pool)
        rules->pool = options->pool;

    const char *error = nullptr;
    if (unlikely(options->growth | options->min_size | options->max_size) &&
        (error = gsv_take_growth(rules, options)))
        return error;
    if (unlikely((uintptr_t)options->buffer | options->buffer_size) &&
        (error = gsv_buffer_error(options, type)))
        return error;
    if (options->small_start | options->start_size &&
        (error = take_small_start(rules, options, type)))
        return error;
    if (unlikely(options->secret | options->recycle | (uintptr_t)options->on_failure |
                 (uintptr_t)options->context) ||
        type == CHILD_ARENA) {
        if ((error = gsv_take_modes(rules, options)))
            return error;
        if (rules->mode & RECYCLE)
            *mask |= class_size(0, OBJECT_CLASS_SHIFT) - 1;
    }
    if (options->limit && unlikely(options->limit < smallest_block(rules)) && !rules->small_steps &&
        !options->buffer)
        return "limit is below one block (min_size, at least 64 KiB): raise it, or set small_start";
    /* Last, so that options that are refused open no account. */
    if (unlikely(options->name))
        rules->account =
            gsv_account_find(rules->pool->accounts, options->name) % (1U << ACCOUNT_BITS);
    return nullptr;
}

/* Overrides default or inherited rules with each option that is set; and likewise the alignment,
 * less one, in `*mask`. Returns NULL, or why an arena of this type cannot have these options. */
static ALWAYS_INLINE const char *take_options(gsv_rules *rules, size_t *mask,
                                              const gsv_options *options, enum gsv_owner_type type)
{
    const char *error = options ? take_given(rules, mask, options, type) : nullptr;

    if (tool_is_watching()) {
        rules->mode |= WATCHED;
        *mask |= 7; /* AddressSanitizer tracks 8 bytes at a time, so no two objects share them */
    }
    return error;
}

#endif
