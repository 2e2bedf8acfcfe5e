#include "options.h"

const char *gsv_take_growth(gsv_rules *rules, const gsv_options *options)
{
    if (options->growth != GSV_BOOST && options->growth != GSV_LINEAR)
        return "growth is neither GSV_BOOST nor GSV_LINEAR";
    if (options->min_size > MAX_REQUEST)
        return "min_size is larger than any address space";
    size_t smallest = round_up(max_of(options->min_size, 1), GSV_BLOCK_SIZE - 1);
    if (options->max_size && options->max_size < smallest)
        return "max_size is below one block (min_size, at least 64 KiB)";

    if (options->growth == GSV_LINEAR)
        rules->linear = true;
    if (options->min_size) {
        /* No address space holds a block that this cuts short. */
        rules->min_blocks = (uint32_t)min_of(smallest / GSV_BLOCK_SIZE, UINT32_MAX);
        rules->keeps_first = true;
        rules->small_steps = rules->small_start = false;
    }
    if (options->max_size) {
        size_t size = min_of(options->max_size & -GSV_BLOCK_SIZE, (size_t)1 << 40);

        rules->max_class = (unsigned char)(block_class(size + 1) - 1);
    }
    return nullptr;
}

const char *gsv_take_modes(gsv_rules *rules, const gsv_options *options)
{
    if (options->secret) {
        rules->mode |= SECRET;
        rules->small_start = false;
    }
    if (rules->mode & SECRET && (options->buffer || options->small_start))
        return "secret cannot keep a buffer or a small start out of core dumps";
    if (options->recycle)
        rules->mode |= RECYCLE;
    if (options->on_failure)
        rules->on_failure = options->on_failure;
    if (options->context)
        rules->context = options->context;
    return nullptr;
}

const char *gsv_buffer_error(const gsv_options *options, enum gsv_owner_type type)
{
    if (options->buffer && type == SHARED_ARENA)
        return "a shared arena takes no buffer: its last reference may outlive one";
    if (options->buffer_size > MAX_REQUEST)
        return "buffer_size is larger than any address space";
    if (options->limit && options->limit < options->buffer_size)
        return "limit is below buffer_size";
    if (!options->buffer || options->buffer_size < MIN_BUFFER)
        return "buffer and buffer_size go together, and buffer_size must be at least 128";
    return nullptr;
}

static const char *options_error(const gsv_options *options, enum gsv_owner_type type)
{
    gsv_options unnamed = options ? *options : (gsv_options){};
    gsv_rules rules = *default_rules();
    size_t mask = DEFAULT_MASK;

    unnamed.name = nullptr; /* asking must not open an account */
    return take_options(&rules, &mask, &unnamed, type);
}

const char *gsv_arena_options_error(const gsv_options *options)
{
    return options_error(options, EMBEDDED_ARENA);
}

const char *gsv_shared_options_error(const gsv_options *options)
{
    return options_error(options, SHARED_ARENA);
}
