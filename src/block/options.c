#include "options.h"

#include "../pool/accounts.h"

static size_t rounded_min_size(const gsv_options *options)
{
    return round_up(max_size(options->min_size, 1), GSV_BLOCK_SIZE - 1);
}

static const char *start_error(const gsv_options *options, enum gsv_owner_type type)
{
    if (options->buffer && type == SHARED_ARENA)
        return "a shared arena takes no buffer: its last reference may outlive one";
    if (options->limit && options->limit < 2 * MIN_BUFFER && type == SHARED_ARENA)
        return "limit is below the 256 bytes that a shared arena's small start needs";
    if (options->buffer ? options->buffer_size < MIN_BUFFER : options->buffer_size != 0)
        return "buffer and buffer_size go together, and buffer_size must be at least 128";
    if (options->start_size && !options->small_start)
        return "start_size is the size of a small start: set small_start too";
    if (options->start_size >= GSV_BLOCK_SIZE)
        return "start_size must be below 64 KiB: for a larger first block, set min_size";
    if (options->secret && (options->buffer || options->small_start))
        return "secret cannot keep a buffer or a small start out of core dumps";
    return NULL;
}

const char *gsv_options_error(const gsv_options *options, enum gsv_owner_type type)
{
    if (!options)
        return NULL;
    bool starts_small =
        options->buffer || options->small_start || (type == CHILD_ARENA && !options->min_size);

    if (any_set(options->reserved))
        return FROM_A_LATER_VERSION;
    if (options->align & (options->align - 1))
        return "align is not a power of two";
    if (max_size(max_size(options->align, options->min_size), options->buffer_size) > MAX_REQUEST)
        return "align, min_size or buffer_size is larger than any address space";
    if (options->growth != GSV_BOOST && options->growth != GSV_LINEAR)
        return "growth is neither GSV_BOOST nor GSV_LINEAR";
    if (options->max_size && options->max_size < rounded_min_size(options))
        return "max_size is below one block (min_size, at least 64 KiB)";
    if (options->limit && options->limit < options->buffer_size)
        return "limit is below buffer_size";
    if (options->limit && options->limit < rounded_min_size(options) && !starts_small)
        return "limit is below one block (min_size, at least 64 KiB): raise it, or set small_start";
    return start_error(options, type);
}

static void apply_sizes(gsv_rules *rules, const gsv_options *options)
{
    if (options->min_size) {
        /* No address space holds a block that this cuts short. */
        rules->min_blocks = (uint32_t)min_size(rounded_min_size(options) / GSV_BLOCK_SIZE, ~0U);
        rules->keeps_first = true;
        rules->small_steps = rules->from_malloc = false;
    }
    if (options->max_size) {
        size_t size = min_size(options->max_size & -GSV_BLOCK_SIZE, (size_t)1 << 40);

        rules->max_class = (unsigned char)(block_class(size + 1) - 1);
    }
    if (options->start_size)
        rules->start_class = (unsigned char)class_of(options->start_size, OBJECT_CLASS_SHIFT);
    if (options->small_start)
        rules->small_steps = rules->from_malloc = true;
    if (options->secret)
        rules->from_malloc = false;
    rules->linear |= options->growth == GSV_LINEAR;
}

bool gsv_options_apply(gsv_owner *owner, const gsv_options *options)
{
    gsv_rules *rules = &owner->rules;

    if (gsv_options_error(options, owner->type))
        return false;
    apply_sizes(rules, options);
    rules->mode |= (options->secret ? SECRET : 0) | (options->recycle ? RECYCLE : 0);
    rules->pool = options->pool ? options->pool : rules->pool;
    if (options->name)
        rules->account = gsv_account_find(rules->pool->accounts, options->name);
    rules->on_failure = options->on_failure ? options->on_failure : rules->on_failure;
    rules->context = options->context ? options->context : rules->context;
    rules->unusual |= rules->keeps_first || rules->small_steps || rules->mode || rules->account;
    return true;
}

const char *gsv_arena_options_error(const gsv_options *options)
{
    return gsv_options_error(options, EMBEDDED_ARENA);
}

const char *gsv_shared_options_error(const gsv_options *options)
{
    return gsv_options_error(options, SHARED_ARENA);
}
