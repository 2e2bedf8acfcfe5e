#include "format.h"

#include "base.h"

#include <string.h>

/* A sign and the digits of the largest number. */
#define LONGEST_NUMBER 21

static ALWAYS_INLINE char *put_number(char *out, uint64_t value, unsigned base)
{
    char *end = out + 1;

    for (uint64_t rest = value; rest >= base; rest /= base)
        end++;
    for (char *digit = end; digit != out; value /= base)
        *--digit = "0123456789abcdef"[value % base];
    return end;
}

static char *put_signed(char *out, int64_t value)
{
    if (value < 0)
        *out++ = '-';
    return put_number(out, value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
}

/* A negative precision means none. Returns NULL to give up. */
static char *put_string(char *out, const char *end, const char *string, int precision)
{
    if (!string)
        return NULL;

    size_t length = precision < 0 ? strlen(string) : strnlen(string, (size_t)precision);
    return length < (size_t)(end - out) ? mempcpy(out, string, length) : NULL;
}

int gsv_format_plainly(char *buffer, size_t size, const char *format, va_list arguments)
{
    const char *end = buffer + size;

    for (char *out = buffer; out && end - out > LONGEST_NUMBER; format++) {
        if (*format != '%') {
            *out++ = *format;
            if (!*format)
                return (int)(out - buffer) - 1;
            continue;
        }
        format++;
        if (format[0] == '.' && format[1] == '*' && format[2] == 's') {
            int precision = va_arg(arguments, int);

            out = put_string(out, end, va_arg(arguments, const char *), precision);
            format += 2;
            continue;
        }

        /* long, long long and size_t are all passed as one 64-bit word. */
        bool wide = *format == 'l' || *format == 'z';
        if (wide)
            format += format[0] == 'l' && format[1] == 'l' ? 2 : 1;

        if (*format == 'd' || *format == 'i') {
            out = put_signed(out, wide ? va_arg(arguments, int64_t) : va_arg(arguments, int));
        } else if (*format == 'u' || *format == 'x') {
            uint64_t value = wide ? va_arg(arguments, uint64_t) : va_arg(arguments, unsigned);

            out = *format == 'u' ? put_number(out, value, 10) : put_number(out, value, 16);
        } else if (*format == 's' && !wide) {
            out = put_string(out, end, va_arg(arguments, const char *), -1);
        } else if ((*format == 'c' || *format == '%') && !wide) {
            *out++ = (char)(*format == 'c' ? va_arg(arguments, int) : '%');
        } else {
            break;
        }
    }
    return -1;
}
