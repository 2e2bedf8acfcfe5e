/* A simple model of the library, checked against it call by call. The property test feeds it
 * seeded random bytes, and the fuzzer its own. */
#ifndef TEST_MODEL_H
#define TEST_MODEL_H

#include <stddef.h>
#include <stdint.h>

/* Reads the bytes as a program of calls, and aborts where the library and the model differ.
 * Returns how many calls it made. */
size_t model_run(const uint8_t *program, size_t size);

#endif
