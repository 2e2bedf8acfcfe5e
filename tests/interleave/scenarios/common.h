/* What most scenarios begin and end with. */
#ifndef INTERLEAVE_COMMON_H
#define INTERLEAVE_COMMON_H

#include <scenario.h>

#include <gsvheap/gsvheap.h>

#define BLOCK GSV_BLOCK_SIZE

extern const struct scenario claim_scenarios[], lifetime_scenarios[], limit_scenarios[],
    os_scenarios[], pool_scenarios[], resize_scenarios[];

extern gsv_pool *pool; /* NULL for the default pool */
extern gsv_shared *shared;

void create_pool(gsv_pool_options options);
/* Each of its blocks is a mapping, so that allow_mapping can check what it holds. */
void create_exact_pool(gsv_pool_options options);
void stock_pool(size_t block_size, size_t count);
/* From then on, having more than this mapped besides fails the schedule. */
void allow_mapping(size_t size);

/* In `pool`. */
void create_shared(gsv_options options);
/* Allocates all but `size` bytes of the current block. */
void leave_room(size_t size);

void prepare_nothing(void);
void prepare_empty_arena(void);
void prepare_full_arena(void);

/* Each allocates an object, which must succeed, and records it. */
void *take_direct(size_t size);
void *take_from_range(size_t size);
void *take_from_lane(gsv_arena *lane, size_t size);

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
/* Of the size that goes through the thread's front, or in another pool its slot. */
void two_requests(void);

/* Reads the shared arena's statistics, which must add up whatever else goes on. */
void monitor_arena(void);

/* Each checks something and goes on to the next. */
void verify_exact_use(void); /* the arena's statistics count the recorded objects and no more */
void verify_arena(void);     /* the objects are intact; then drops the arena */
void verify_pool(void);      /* no block is in use, and the counts agree; then destroys the pool */
void verify_all_returned(void);

#endif
