/* A model of the library's contract, checked against it call by call. The property test feeds it
 * seeded random bytes, and the fuzzer its own. With GSV_TEST_TRACE set, it prints each step.
 *
 * model.c turns the bytes into steps, and the calls_ files make each step's calls. They tell the
 * ledger, which aborts if the library's answer is not one that the headers allow. */
#ifndef TEST_MODEL_H
#define TEST_MODEL_H

#include <stddef.h>
#include <stdint.h>

/* Every step reads this many bytes, so that removing one leaves the meaning of the others. */
#define MODEL_STEP 32

/* Runs the bytes as a program. Returns how many steps it took. */
size_t model_run(const uint8_t *program, size_t size);

#endif
