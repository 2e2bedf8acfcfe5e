/* gsv_report. It formats its own numbers, as stdio is not async-signal-safe. */
#include "../os/quote.h"

#include <gsvheap/report.h>

#include <string.h>
#include <unistd.h>

constexpr size_t COLUMNS = 9;
constexpr size_t WIDTH = 12;
constexpr size_t MAX_DIGITS = 20;

static int write_all(int fd, const char *text, size_t length)
{
    while (length) {
        ssize_t written = write(fd, text, length);

        if (written < 0 && errno != EINTR)
            return errno;
        text += written > 0 ? written : 0;
        length -= written > 0 ? (size_t)written : 0;
    }
    return 0;
}

/* In one write, so that other threads' output cannot split it. */
static int write_row(int fd, const size_t figures[COLUMNS], const char *name)
{
    char line[COLUMNS * (MAX_DIGITS + 1) + QUOTED_SIZE(GSV_NAME_SIZE) + 1], *end = line;

    for (size_t column = 0; column < COLUMNS; column++) {
        char digits[MAX_DIGITS], *first = digits + MAX_DIGITS;
        size_t rest = figures[column];

        memset(digits, ' ', sizeof digits);
        do
            *--first = (char)('0' + rest % 10);
        while (rest /= 10);
        size_t width = max_of((size_t)(digits + MAX_DIGITS - first), WIDTH - 1);
        end = mempcpy(end, digits + MAX_DIGITS - width, width);
        *end++ = ' ';
    }
    end = gsv_quote(end, name, strlen(name));
    *end++ = '\n';
    return write_all(fd, line, (size_t)(end - line));
}

int gsv_report(int fd)
{
    static const char names[] = "     arenas        held        peak   max_cycle arena_limit"
                                "   too_large  pool_limit   no_memory     invalid name\n";
    static const char pools[] = "\n       pool      parent        held        used        kept"
                                "       stuck        peak       limit    os_calls name\n";
    int saved = errno, error = write_all(fd, names, sizeof names - 1);
    gsv_name_report name;
    gsv_pool_report pool;

    for (size_t cursor = 0; !error && gsv_report_next_name(&cursor, &name);) {
        size_t figures[COLUMNS] = {name.arenas, name.held, name.peak, name.largest_cycle};

        memcpy(figures + 4, name.refusals + GSV_ARENA_LIMIT, (COLUMNS - 4) * sizeof *figures);
        error = write_row(fd, figures, name.name);
    }
    error = error ? error : write_all(fd, pools, sizeof pools - 1);
    for (size_t cursor = 0; !error && gsv_report_next_pool(&cursor, &pool);) {
        const gsv_pool_statistics *has = &pool.stats;
        size_t figures[COLUMNS] = {pool.id,    pool.parent, has->held,  has->used,    has->kept,
                                   has->stuck, has->peak,   pool.limit, has->os_calls};

        error = write_row(fd, figures, pool.name);
    }
    errno = saved;
    return error;
}
