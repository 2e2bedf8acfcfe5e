/* printf's commonest conversions, in a third of the C library's time. */
#ifndef GSV_FORMAT_H
#define GSV_FORMAT_H

#include <stdarg.h>
#include <stddef.h>

/* Formats as vsnprintf does and returns the length, if the result fits and has only %%, %c, %s,
 * %.*s, and %d, %i, %u or %x with l, ll or z. Otherwise returns -1. Consumes `arguments`. */
int gsv_format_plainly(char *buffer, size_t size, const char *format, va_list arguments);

#endif
