/* A linear congruential generator, because one multiplication is all that an allocation's budget
 * allows. Only the high bits of its results are any good. */
#ifndef STRESS_RANDOM_H
#define STRESS_RANDOM_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t random_next(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state;
}

/* `bound` is at most 2^32. */
static inline size_t random_below(uint64_t *state, size_t bound)
{
    return (size_t)(((random_next(state) >> 32) * bound) >> 32);
}

/* The first state of one of a seed's many streams. */
static inline uint64_t random_stream(uint64_t seed, uint64_t stream)
{
    uint64_t state = random_next(&seed) ^ stream;

    for (int i = 0; i < 3; i++) {
        random_next(&state);
        state ^= state >> 29;
    }
    return state;
}

#endif
