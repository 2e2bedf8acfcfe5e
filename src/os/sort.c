#include "sort.h"

#include <stddef.h>

static gsv_link *merge(gsv_link *earlier, gsv_link *later, gsv_precedes_fn *precedes)
{
    gsv_link *merged = nullptr, **end = &merged;

    while (earlier && later) {
        gsv_link **from = precedes(later, earlier) ? &later : &earlier;

        *end = *from;
        end = &(*from)->next;
        *from = *end;
    }
    *end = earlier ? earlier : later;
    return merged;
}

gsv_link *gsv_sort(gsv_link *list, gsv_precedes_fn *precedes)
{
    gsv_link *sorted[64]; /* [i] is empty or has 2^i links, as the digits of a binary counter */
    size_t digits = 0;

    while (list) {
        gsv_link *carry = list;
        size_t i = 0;

        list = list->next;
        carry->next = nullptr;
        for (; i < digits && sorted[i]; i++) {
            carry = merge(sorted[i], carry, precedes);
            sorted[i] = nullptr;
        }
        sorted[i] = carry;
        digits += i == digits;
    }
    for (size_t i = 0; i < digits; i++)
        list = merge(sorted[i], list, precedes);
    return list;
}
