/* What the command line asks for. */
#ifndef STRESS_SETTINGS_H
#define STRESS_SETTINGS_H

#include <gsvheap/gsvheap.h>

enum { MAX_THREADS = 1024, MAX_SCENARIOS = 16 };

/* The ways into a shared arena. */
enum way { WAY_ALL, WAY_INLINE, WAY_DIRECT, WAY_LANE };

/* Zero or NULL leaves the choice to the scenario. */
struct settings {
    const struct scenario *scenarios[MAX_SCENARIOS];
    size_t scenario_count;
    size_t threads;
    double seconds;
    size_t generations;
    uint64_t seed;
    bool seed_given;
    const char *sizes;
    enum way way;
    double failure_rate;
    double patience; /* in seconds without progress */
    gsv_options arena;
    gsv_pool_options pool;
    bool thorough, no_malloc, soak, json;
};

/* The limit that lets an arena hold the objects that set a scenario up, and a few more. Each can
 * take three times the alignment, in a block of its own. */
static inline size_t setup_room(const gsv_options *arena)
{
    return 32 * arena->align;
}

/* Exits with a message if the command line is wrong. */
void settings_parse(struct settings *settings, int argc, char **argv);

#endif
