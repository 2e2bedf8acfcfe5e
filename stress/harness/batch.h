/* Batches of marked objects, which are how scenarios use an allocator and check it.
 *
 * Each object is given a random byte as its mark: in its first and last bytes, or in every byte in
 * a thorough cycle. Objects that overlap, and an allocator that writes to one, spoil a mark.
 *
 * In a run on malloc these functions do the same work on malloc, and ignore the arenas. */
#ifndef STRESS_BATCH_H
#define STRESS_BATCH_H

#include "audit.h"

/* A mark has its top bit set, so it is never this. */
enum { POISON = 0x5A };

struct object {
    unsigned char *data;
    uint32_t size;
    unsigned char mark;
    bool whole; /* every byte is marked */
};

struct batch {
    size_t count;
    size_t bytes;
    struct object objects[];
};

static inline size_t batch_size(size_t capacity)
{
    return sizeof(struct batch) + capacity * sizeof(struct object);
}

/* An empty batch, to be passed to free. */
struct batch *batch_new(size_t capacity);

/* Each tries `count` allocations, and adds those that succeed. */
void batch_fill(struct worker *worker, struct batch *batch, gsv_arena *arena, size_t count);
void batch_fill_shared(struct worker *worker, struct batch *batch, gsv_shared *shared,
                       size_t count);

/* These take `count` objects at random, or all if it has fewer. The second gives each a new size,
 * and returns the most bytes that the batch had meanwhile. */
void batch_free(struct worker *worker, struct batch *batch, gsv_arena *arena, size_t count);
size_t batch_resize(struct worker *worker, struct batch *batch, gsv_arena *arena, size_t count);

void batch_check(const struct batch *batch);

/* Checks the objects and empties the batch. On malloc it frees them; an arena's are still the
 * caller's to free. Returns the bytes that they had. */
size_t batch_retire(struct worker *worker, struct batch *batch);

/* Arenas with the run's options. On malloc there are none, and the shared one is NULL;
 * otherwise it is tried until it succeeds. */
void arena_open(const struct run *run, gsv_arena *arena);
void arena_reset(const struct run *run, gsv_arena *arena);
void arena_close(const struct run *run, gsv_arena *arena);
gsv_shared *shared_open(const struct run *run);

#endif
