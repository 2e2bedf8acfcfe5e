/* Numbers with units, as people type them: 64k, 1.5MiB, "2.5 seconds", 30m, 1%, 10,000. */
#ifndef STRESS_QUANTITY_H
#define STRESS_QUANTITY_H

#include <stddef.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

enum dimension { COUNT, BYTES, SECONDS, FRACTION };

/* Whether all of `text` is a quantity from `least` to `most`. Counts and bytes must be whole. */
bool parse_quantity(const char *text, enum dimension dimension, double least, double most,
                    double *value);

#endif
