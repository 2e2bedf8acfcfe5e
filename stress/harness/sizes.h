/* A mix of object sizes, drawn in advance so that choosing one costs a load. */
#ifndef STRESS_SIZES_H
#define STRESS_SIZES_H

#include <stddef.h>
#include <stdint.h>

enum { SIZE_BITS = 12, SIZE_COUNT = 1 << SIZE_BITS };

struct sizes {
    uint32_t table[SIZE_COUNT];
    size_t footprint; /* of the average object */
};

/* `mix` is a name, or a list such as "8-40:70,41-1k:30". Returns false if it is neither. */
bool sizes_draw(struct sizes *sizes, const char *mix, uint64_t seed);

static inline size_t sizes_pick(const struct sizes *sizes, uint64_t random)
{
    return sizes->table[random >> (64 - SIZE_BITS)];
}

/* How many objects fit in `bytes` on average: at least one, and no more than `most`. */
size_t sizes_fit(const struct sizes *sizes, size_t bytes, size_t most);

#endif
