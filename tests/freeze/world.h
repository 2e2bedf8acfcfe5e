/* What the threads of a test share: a pool, an arena on it, and a record of all that they did. */
#ifndef TEST_WORLD_H
#define TEST_WORLD_H

#include "stage.h"

#include <gsvheap/gsvheap.h>

/* Comes from an ordinary block, and uses one up in five calls. */
#define PIECE (12 * KIB)

enum setting {
    PLAIN,       /* the default pool, and linear growth so that installs keep coming */
    BOOSTED,     /* the default options */
    SECRET,      /* a secret arena */
    ARENA_LIMIT, /* one that the rivals reach */
    POOL_LIMIT,  /* the same for the default pool, whose fronts then have to make way */
    TIGHT_POOL,  /* keeps two blocks, so it evicts */
    TENANT,      /* a pool with a limit that nobody reaches, drawing on the default pool */
    OVERTAKEN,   /* the first install loses to another, made from inside the block source */
    STICKY,      /* the block source refuses the first block that it is given back */
};

extern gsv_options options;
extern gsv_shared *arena;
extern thread_local gsv_arena lane;

void open_world(enum setting setting);

/* Checks that the objects are disjoint and intact. Then frees everything, and checks that each
 * cleanup ran once and that no block is missing from the pool. */
void close_world(void);

/* The latest allocation of the calling thread, which a call sets and `keep` takes over. That way
 * the test's own bookkeeping is not stepped. */
extern thread_local struct object {
    unsigned char *start;
    size_t size;
} made;

void keep(void);

/* Moves the library's clock, which otherwise stands still so that every run takes the same steps.
 */
void pass_time(long milliseconds);

/* Calls that both the scenes and the rivals make. */
call_fn alloc_small, alloc_piece, alloc_oversize, direct_small, direct_piece, direct_oversize;
call_fn attach_lane, lane_piece, destroy_lane, add_cleanup, cancel_cleanup, ref_and_unref;
call_fn remove_cleanup, grow_large, cycle_child;
call_fn read_arena, read_pool, trim_pool, cycle_single_arena;

/* A thread's turn at every kind of lock-free call, through at least three block installs unless
 * the limit or a boosted block comes first. */
void play_rival(runner_fn *run);

/* What a signal handler may do: gsv_shared_alloc_direct, through at least two installs. */
void play_handler(runner_fn *run);

#endif
