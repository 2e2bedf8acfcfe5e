/* The steps that a program is made of. Each takes what else it needs from the program's bytes. */
#ifndef TEST_CALLS_H
#define TEST_CALLS_H

#include "ledger.h"

/* ON(it, alloc, size) is gsv_alloc or gsv_shared_alloc. */
#define ON(it, name, ...)                                                                          \
    ((it)->arena ? gsv_##name((it)->arena, __VA_ARGS__)                                            \
                 : gsv_shared_##name((it)->shared, __VA_ARGS__))

/* The same, for gsv_arena_child and the like. */
#define ON_ARENA(it, name, ...)                                                                    \
    ((it)->arena ? gsv_arena_##name((it)->arena, __VA_ARGS__)                                      \
                 : gsv_shared_##name((it)->shared, __VA_ARGS__))

/* A number below `bound`, which is at most 256. */
size_t choose(size_t bound);
bool one_in(size_t chances);
size_t choose_size(void);
size_t choose_limit(void);
gsv_options choose_options(slot *it);

/* How deep this program nests marks. */
size_t most_marks(void);

/* Any of the slots that this program uses. */
slot *choose_slot(void);

typedef struct operation {
    const char *name; /* NULL ends a list */
    void (*call)(slot *it);
    size_t weight;
    bool needs_arena; /* not for a shared arena */
} operation;

#define OPERATION(call, weight) {#call, call, weight, false}
#define ARENA_OPERATION(call, weight) {#call, call, weight, true}

extern const operation arena_operations[], object_operations[], pool_operations[];

void open_slot(slot *it);
void close_slot(slot *it);

void create_pools(void);
void destroy_pools(void);

/* Every arena's on_failure. It returns, or jumps out of the step. */
gsv_failure_fn fail_step;

#endif
