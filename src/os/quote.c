#include "quote.h"

/* The length of the printable character at `text`, or 0. */
static size_t printable(const unsigned char *text, size_t left)
{
    static const uint32_t least[] = {0, ' ', 0xa0, 0x800, 0x10000};
    size_t length = *text < 0x7f ? 1 : *text < 0xc0 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    uint32_t code = *text & (0xffU >> length); /* above 0xf7, it will be too large */

    for (size_t i = 1; i < length; i++) {
        if (i >= left || (text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool is_valid = code >= least[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    /* These end a line, or reverse the rest of it. */
    bool is_layout = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return is_valid && !is_layout ? length : 0;
}

char *gsv_quote(char *to, const char *text, size_t length)
{
    const unsigned char *at = (const unsigned char *)text, *end = at + length;

    *to++ = '"';
    while (at < end) {
        size_t size = printable(at, (size_t)(end - at));

        if (!size || *at == '"' || *at == '\\')
            *to++ = '\\';
        if (!size) {
            *to++ = 'x';
            *to++ = "0123456789abcdef"[*at / 16];
            *to++ = "0123456789abcdef"[*at++ % 16];
        }
        while (size--)
            *to++ = (char)*at++;
    }
    *to++ = '"';
    return to;
}
