/* What freeze.c stops, and what goes on meanwhile. scenes.c and rolling.c each provide a stage. */
#ifndef TEST_STAGE_H
#define TEST_STAGE_H

#include "step.h"
#include "support.h"

/* Makes a call, in a manner that depends on the test. */
typedef void runner_fn(call_fn *call);

/* A lock-free call that is stopped at every step. `prepare` runs first, on the same thread. */
struct scene {
    const char *name;
    int setting;
    call_fn *prepare, *call; /* no call means the thread's exit */
};

extern const struct stage {
    const struct scene *scenes;
    size_t scene_count;
    void (*open)(const struct scene *scene);
    void (*close)(void); /* on the victim's thread, after its call; checks everything */
    void (*play_rival)(runner_fn *run);
    void (*play_handler)(runner_fn *run); /* NULL if a signal handler may make no call */
} stage;

#endif
