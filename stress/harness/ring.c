#include "ring.h"

__attribute__((weak)) void __tsan_acquire(void *address), __tsan_release(void *address);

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
    if (__tsan_release)
        __tsan_release(entry); /* pairs with the acquire in ring_pop */
    ck_ring_enqueue_spmc(&ring->indices, ring->slots, entry);
}

void *ring_pop(struct ring *ring)
{
    void *entry;

    if (!ck_ring_dequeue_spmc(&ring->indices, ring->slots, &entry))
        return nullptr;
    if (__tsan_acquire)
        __tsan_acquire(entry);
    return entry;
}
