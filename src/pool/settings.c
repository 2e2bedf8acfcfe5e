/* GSVHEAP_OPTIONS and gsv_configure. Nothing here depends on the locale. */
#include "settings.h"

#include "../os/os.h"
#include "../os/quote.h"
#include "list.h"
#include "pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\"'" /* an environment file may leave its quotes in */
#define SEPARATORS ",;:\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DIGITS "0123456789"
constexpr size_t MAX_SETTING = 64;

struct gsv_settings gsv_settings;

/* `words` is a list with a space on each side of each. */
static bool is_one_of(const char *word, const char *words)
{
    char spaced[MAX_SETTING + 3];

    (void)snprintf(spaced, sizeof spaced, " %s ", word);
    return !strchr(word, ' ') && strstr(words, spaced);
}

static size_t size_unit(const char *unit)
{
    const char *prefixes = "kmgt", *prefix = *unit ? strchr(prefixes, *unit) : nullptr;

    if (!prefix)
        return is_one_of(unit, "  b byte bytes ");
    return (size_t)is_one_of(unit + 1, "  b i ib ") << 10 * (prefix - prefixes + 1);
}

static size_t time_unit(const char *unit)
{
    return is_one_of(unit, " s sec ") ? 1000 : is_one_of(unit, "  ms ");
}

static size_t count_unit(const char *unit)
{
    return is_one_of(unit, " k ") ? 1000 : is_one_of(unit, " m ") ? 1000000 : !*unit;
}

/* A fraction needs a unit, and may not have three digits: to many, 1.000 is a thousand. */
static bool read_number(const char *text, size_t (*unit_of)(const char *), size_t *number)
{
    size_t whole = strspn(text, DIGITS), scale = 1;
    size_t decimals = text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;
    const char *end = text + whole + (decimals ? decimals + 1 : 0);
    size_t unit = unit_of(end + strspn(end, " "));

    *number = 0;
    for (const char *at = text; at < end && *number <= MAX_REQUEST; at++)
        *number = *at == '.' ? *number : 10 * *number + (size_t)(*at - '0');
    if (!(whole + decimals) || !unit || decimals > (unit > 1 ? 2 : 0) ||
        *number > MAX_REQUEST / unit)
        return false;
    while (decimals--)
        scale *= 10;
    *number = *number * unit / scale;
    return true;
}

/* Returns NULL, or what is wrong. */
static const char *apply(const char *key, const char *value)
{
    gsv_pool *pool = &gsv_the_default_pool;
    bool on = is_one_of(value, " 1 on yes true "), off = is_one_of(value, " 0 off no false none ");
    size_t number = 0;

    if (is_one_of(key, " keep limit ") && !off && !read_number(value, size_unit, &number))
        return "expected a size, such as 64M or 1.5GiB";
    if (is_one_of(key, " huge_pages malloc ") && !on && !off)
        return "expected 0 or 1";
    if (number && number < GSV_BLOCK_SIZE)
        return "it is below one block, 64K";

    if (!strcmp(key, "keep"))
        return gsv_default_pool_set_keep(number) ? nullptr : "out of memory";
    if (!strcmp(key, "limit"))
        return gsv_pool_set_limit(pool, number) ? "arenas already hold more" : nullptr;
    if (!strcmp(key, "huge_pages")) {
        pool->options.no_huge_pages = off;
    } else if (!strcmp(key, "idle_ms")) {
        if (strcmp(value, "never") != 0 && !read_number(value, time_unit, &number))
            return "expected a time, such as 500 or 2s, or never";
        pool->options.idle_ms = strcmp(value, "never") != 0 ? number : MAX_REQUEST;
        store_relaxed(&pool->sweep_at, gsv_os_milliseconds() + pool->options.idle_ms);
    } else if (!strcmp(key, "guard")) {
        if (!off && !read_number(value, count_unit, &number))
            return "expected a count, such as 10000 for one cycle in that many";
        gsv_settings.guard = number;
        gsv_pools_close_fronts();
    } else if (!strcmp(key, "malloc")) {
        gsv_settings.malloc_only = on;
        gsv_pools_close_fronts();
    } else {
        return "the settings are keep, limit, idle_ms, huge_pages, guard and malloc";
    }
    return nullptr;
}

/* A blank ends a setting if the next word is a key. A comma between digits does not, so that
 * 10,000 is refused whole and not read as 10. */
static size_t setting_length(const char *text)
{
    for (const char *at = text;; at++) {
        if (!*at || (strchr(SEPARATORS, *at) && !strspn(at + 1, DIGITS)) || strchr("\n#", *at))
            return (size_t)(at - text);
        size_t blanks = strspn(at, BLANKS);
        if (!blanks)
            continue;
        size_t word = strcspn(at + blanks, BLANKS SEPARATORS "=");
        const char *after = at + blanks + word;
        if ((word && after[strspn(after, BLANKS)] == '=') || !at[blanks])
            return (size_t)(at - text);
        at += blanks - 1;
    }
}

/* Copies it in lower case, with no blanks at its ends. */
static void normalise(char *to, const char *text, const char *end)
{
    while (end > text && strchr(BLANKS, end[-1]))
        end--;
    for (text += strspn(text, BLANKS); text < end; text++)
        *to++ = (char)(*text >= 'A' && *text <= 'Z' ? *text + 'a' - 'A'
                       : *text == '-'               ? '_'
                                                    : *text);
    *to = 0;
}

static bool take_setting(const char *origin, const char *text, size_t length)
{
    char key[MAX_SETTING], value[MAX_SETTING], quoted[QUOTED_SIZE(MAX_SETTING) + 1];
    const char *equals = memchr(text, '=', length);
    const char *error = equals ? "it is too long" : "expected NAME=VALUE";

    if (equals && length < MAX_SETTING) {
        normalise(key, text, equals);
        normalise(value, equals + 1, text + length);
        error = apply(key, value);
    }
    if (error) {
        *gsv_quote(quoted, text, min_of(length, MAX_SETTING)) = 0;
        (void)fprintf(stderr, "gsvheap: %s: ignoring %s: %s\n", origin, quoted, error);
    }
    return !error;
}

static int configure(const char *origin, const char *text)
{
    int error = 0;

    if (text && strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    while (text && *(text += strspn(text, BLANKS SEPARATORS))) {
        size_t length = *text == '#' ? strcspn(text, "\n") : setting_length(text);

        if (*text != '#' && !take_setting(origin, text, length))
            error = EINVAL;
        text += length;
    }
    return error;
}

int gsv_configure(const char *settings)
{
    return configure("gsv_configure", settings);
}

__attribute__((constructor(101))) static void configure_from_environment(void)
{
    gsv_settings.malloc_only = gsv_watch_checks_malloc();
    configure("GSVHEAP_OPTIONS", secure_getenv("GSVHEAP_OPTIONS"));
}
