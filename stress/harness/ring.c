#include "ring.h"

void ring_init(struct ring *ring)
{
    ck_ring_init(&ring->indices, RING_SLOTS);
}

size_t ring_room(const struct ring *ring)
{
    return RING_SLOTS - 1 - ck_ring_size(&ring->indices);
}

void ring_push(struct ring *ring, void *entry)
{
    ck_ring_enqueue_spmc(&ring->indices, ring->slots, entry);
}

void *ring_pop(struct ring *ring)
{
    void *entry;

    return ck_ring_dequeue_spmc(&ring->indices, ring->slots, &entry) ? entry : NULL;
}
