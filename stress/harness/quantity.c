#include "quantity.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct unit {
    enum dimension dimension;
    const char *spellings; /* each between bars */
    double scale;
} units[] = {
    {COUNT, "||", 1},
    {COUNT, "|k|", 1e3},
    {COUNT, "|m|", 1e6},
    {BYTES, "||b|byte|bytes|", 1},
    {BYTES, "|k|kb|kib|", 0x1p10},
    {BYTES, "|m|mb|mib|", 0x1p20},
    {BYTES, "|g|gb|gib|", 0x1p30},
    {SECONDS, "|ms|", 1e-3},
    {SECONDS, "||s|sec|secs|second|seconds|", 1},
    {SECONDS, "|m|min|mins|minute|minutes|", 60},
    {SECONDS, "|h|hour|hours|", 3600},
    {FRACTION, "||", 1},
    {FRACTION, "|%|", 0.01},
};

/* Reads a number that may have commas between its thousands. */
static double read_number(const char *text, char **end)
{
    double number = strtod(text, end);

    while (*end != text && **end == ',' && strspn(*end + 1, "0123456789") == 3)
        number = number * 1000 + strtod(*end + 1, end);
    return number;
}

bool parse_quantity(const char *text, enum dimension dimension, double least, double most,
                    double *value)
{
    char *end, spelling[16];
    double number = read_number(text, &end);
    const char *suffix = end + strspn(end, " ");

    if (end == text || strchr(suffix, '|') || strlen(suffix) > sizeof spelling - 3)
        return false;
    snprintf(spelling, sizeof spelling, "|%.13s|", suffix);
    for (const struct unit *unit = units; unit < units + sizeof units / sizeof *units; unit++) {
        if (unit->dimension == dimension && strcasestr(unit->spellings, spelling)) {
            bool may_be_fractional = dimension == SECONDS || dimension == FRACTION;
            *value = number * unit->scale;
            if (!may_be_fractional && unit->scale > 1)
                *value = round(*value); /* 1.1M */
            return *value >= least && *value <= most &&
                   (may_be_fractional || *value == round(*value));
        }
    }
    return false;
}
