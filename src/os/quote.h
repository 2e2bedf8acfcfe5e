/* Makes any bytes fit to print on one line. Async-signal-safe. */
#ifndef GSV_QUOTE_H
#define GSV_QUOTE_H

#include "base.h"

#define QUOTED_SIZE(length) (4 * (length) + 2)

/* Writes them between double quotes, with no terminator, and returns the end. Printable UTF-8 stays
 * as it is, quotes and backslashes get a backslash, and any other byte becomes \xNN. */
char *gsv_quote(char *to, const char *text, size_t length);

#endif
