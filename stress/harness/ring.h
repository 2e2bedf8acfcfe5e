/* A Concurrency Kit ring of pointers, with one producer and any number of consumers. It is a
 * library of its own, never instrumented: ThreadSanitizer cannot see its ordering, and is told. */
#ifndef STRESS_RING_H
#define STRESS_RING_H

#include <ck_ring.h>

enum { RING_SLOTS = 16 };

struct ring {
    ck_ring_t indices;
    ck_ring_buffer_t slots[RING_SLOTS];
};

void ring_init(struct ring *ring);

/* For the producer, who may push this many. */
size_t ring_room(const struct ring *ring);
void ring_push(struct ring *ring, void *entry);

/* NULL if the ring is empty. */
void *ring_pop(struct ring *ring);

#endif
