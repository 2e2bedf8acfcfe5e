/* The scenarios of the core library are rows of tables. A row says what exists as its threads
 * start, what they do, and what must be so afterwards. Whatever it leaves out is not made, or not
 * checked. Every row ends with its objects intact, the counts in agreement and nothing mapped. */
#ifndef INTERLEAVE_COMMON_H
#define INTERLEAVE_COMMON_H

#include <scenario.h>

#include <gsvheap/gsvheap.h>

#define BLOCK GSV_BLOCK_SIZE
#define NONE SIZE_MAX
#define ARENA(...) (&(const gsv_options){__VA_ARGS__})
#define POOL(...) (&(const gsv_pool_options){__VA_ARGS__})

struct blocks {
    size_t count, size;
};

struct row {
    const char *name;
    void (*threads[THREADS])(void);
    size_t size; /* that the threads ask for, where they do not say */

    /* The set-up, in order. */
    const gsv_pool_options *pool;
    bool maps_each_block;     /* so that the machine can hold the pool to its limit */
    bool is_tenant;           /* of the default pool */
    const gsv_options *arena; /* of `shared` */
    size_t room;              /* that is left in its block, which may be NONE */
    struct blocks open;       /* one for each of the first threads, in its kept arena */
    struct blocks spare;      /* in the pool */
    void (*prepare)(void);

    /* The outcome. */
    void (*verify)(void);
    size_t served;        /* threads that have kept an object */
    size_t total, blocks; /* of `shared` */
    bool has_overhead;    /* it uses more than the recorded objects */
    bool keeps_addresses; /* freed blocks stay mapped */
};

/* Each ends with a zeroed row. */
extern const struct row claim_rows[], lifetime_rows[], limit_rows[], os_rows[], pool_rows[],
    resize_rows[];

extern const struct row *row; /* the one that is running */
extern gsv_pool *pool;        /* NULL for the default pool */
extern gsv_shared *shared;    /* a `verify` clears either of these two if it has gone */

/* What each thread keeps until the end, unless it closes the arena and clears this. */
extern struct kept {
    void *object;
    gsv_arena arena;
} kept[THREADS];

size_t count_served(void);

/* Gives the caller the id of the thread that came `index`th, counting from 1. */
void take_id(size_t index);

/* Allocates all but `size` bytes of the current block. */
void leave_room(size_t size);

/* Each allocates an object, which must succeed, and records it. */
void *take_direct(size_t size);
void *take_from_range(size_t size);
void *take_from(gsv_arena *arena, size_t size);

/* One small object by each of the three ways in. */
void use_direct(void);
void use_range(void);
void use_lane(void);

/* The lane gives back bytes that it has written to, and another thread may claim them at once. */
void use_lane_and_leave_nothing(void);

/* Makes a single-threaded arena in `pool` with one block of `size`. Returns the object that fills
 * it, or NULL if that was refused. */
void *open_arena(gsv_arena *arena, size_t size);
void close_arena(gsv_arena *arena, void *object);

/* Opens such an arena, which must succeed, and closes it. */
void request(size_t size);
void one_request(void);
void two_requests(void);

/* Reads the shared arena's statistics, which must add up whatever else goes on. */
void monitor_arena(void);

#endif
