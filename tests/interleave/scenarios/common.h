/* What most scenarios begin and end with. */
#ifndef INTERLEAVE_COMMON_H
#define INTERLEAVE_COMMON_H

#include <scenario.h>

#include <gsvheap/gsvheap.h>

#define BLOCK GSV_BLOCK_SIZE

extern gsv_pool *pool; /* NULL for the default pool */
extern gsv_shared *shared;

/* From then on, going over the pool's limit fails the schedule. */
void create_pool(gsv_pool_options options);
void stock_pool(size_t block_size, size_t count);

/* In `pool`. */
void create_shared(gsv_options options);
/* Allocates all but `size` bytes of the current block. */
void leave_room(size_t size);

void prepare_empty_arena(void);
void prepare_full_arena(void);
/* Two threads have had ranges, and one of them has exited. */
void prepare_old_ranges(void);
void prepare_after_reset(void); /* of such an arena */

/* Each allocates an object, which must succeed, and records it. */
void *take_direct(size_t size);
void *take_from_range(size_t size);
void *take_from_lane(gsv_arena *lane, size_t size);

/* One small object by each of the three ways in. */
void use_direct(void);
void use_range(void);
void use_lane(void);

/* Makes a single-threaded arena in `pool` with one block of `size`. Returns the object that fills
 * it, or NULL if that was refused. */
void *open_arena(gsv_arena *arena, size_t size);
void close_arena(gsv_arena *arena, void *object);

/* Opens such an arena, which must succeed, and closes it. */
void request(size_t size);
/* Two of the size that goes through the thread's slot. */
void slot_requests(void);

/* Each checks something and goes on to the next. */
void verify_exact_use(void); /* the arena's statistics count the recorded objects and no more */
void verify_arena(void);     /* the objects are intact; then drops the arena */
void verify_pool(void);      /* no block is in use, and the counts agree; then destroys the pool */
void verify_all_returned(void);

#endif
