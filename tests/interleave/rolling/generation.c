/* In place of the library's generation.c and all beneath it, which have scenarios of their own. */
#include "models.h"

#include <stdlib.h>

struct generation {
    gsv_detail_shared head;
    gsv_generation record;
};

atomic_size_t generations_alive;
bool generations_have_cleanups;
thread_local size_t cleanups_run_here;

int gsv_generation_build(const gsv_rolling_options *options, gsv_shared *previous, void *argument,
                         gsv_shared **built)
{
    struct generation *made = malloc(sizeof *made);
    gsv_shared *shared = (gsv_shared *)(void *)made;

    made->head.generation = &made->record;
    made->record.shared = shared;
    made->record.argument = argument;
    atomic_init(&made->record.previous, options->visible_until_released ? previous : nullptr);
    int error = options->build(shared, &made->record.root, options->context);
    if (error) {
        free(made);
        return error;
    }
    add_relaxed(&generations_alive, 1);
    *built = shared;
    return 0;
}

bool gsv_generation_has_no_cleanups(const gsv_generation *generation)
{
    return generation->shared && !generations_have_cleanups;
}

void gsv_shared_unref(gsv_shared *shared)
{
    cleanups_run_here += generations_have_cleanups;
    free(shared);
    sub_relaxed(&generations_alive, 1);
}

/* One byte, if it is still mapped. */
size_t gsv_shared_used(const gsv_shared *shared)
{
    return gsv_generation_of(shared) != nullptr;
}

const char *gsv_rolling_options_error(const gsv_rolling_options *options)
{
    return options ? nullptr : "the model needs options";
}

gsv_rolling_statistics gsv_generation_stats(const gsv_generation *current)
{
    (void)current;
    return (gsv_rolling_statistics){.generations = load_relaxed(&generations_alive)};
}
