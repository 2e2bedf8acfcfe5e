#include "sizes.h"

#include "quantity.h"
#include "random.h"

#include <stdio.h>
#include <string.h>

enum { MAX_BANDS = 16 };

struct band {
    double least, most, weight;
};

static const char *expand(const char *mix)
{
    static const char *const named[][2] = {
        {"tiny", "1-16"},
        {"mixed", "8-40:70,41-128:25,129-512:5"},
        {"large", "2k-48k:97,64k-256k:3"},
        {"wild", "1-64:800,65-4k:180,4k-128k:19,128k-4M:1"},
    };

    for (size_t i = 0; i < sizeof named / sizeof *named; i++)
        if (strcmp(mix, named[i][0]) == 0)
            return named[i][1];
    return mix;
}

/* LEAST[-MOST][:WEIGHT] */
static bool parse_band(char *weight, struct band *band)
{
    char *most = strsep(&weight, ":");
    char *least = strsep(&most, "-");

    return parse_quantity(least, BYTES, 1, 64 * MIB, &band->least) &&
           parse_quantity(most ? most : least, BYTES, band->least, 64 * MIB, &band->most) &&
           parse_quantity(weight ? weight : "1", COUNT, 1, 1e6, &band->weight);
}

bool sizes_draw(struct sizes *sizes, const char *mix, uint64_t seed)
{
    struct band bands[MAX_BANDS];
    char copy[512], *rest = copy;
    size_t weights = 0, sum = 0;

    if ((size_t)snprintf(copy, sizeof copy, "%s", expand(mix)) >= sizeof copy)
        return false;
    for (struct band *band = bands; rest; band++) {
        if (band == bands + MAX_BANDS || !parse_band(strsep(&rest, ","), band))
            return false;
        weights += (size_t)band->weight;
    }
    for (size_t i = 0; i < SIZE_COUNT; i++) {
        const struct band *band = bands;
        for (size_t lot = random_below(&seed, weights); lot >= (size_t)band->weight; band++)
            lot -= (size_t)band->weight;
        size_t width = (size_t)(band->most - band->least) + 1;
        sizes->table[i] = (uint32_t)((size_t)band->least + random_below(&seed, width));
        sum += sizes->table[i];
    }
    sizes->footprint = sum / SIZE_COUNT;
    return true;
}

size_t sizes_fit(const struct sizes *sizes, size_t bytes, size_t most)
{
    size_t count = bytes / sizes->footprint;

    if (count > most)
        return most;
    return count ? count : 1;
}
