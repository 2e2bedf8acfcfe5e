#include "metrics.h"

#include <gsvheap/report.h>

#include <stdio.h>
#include <stdlib.h>

/* A member of a row. The format wants all the samples of one metric together. */
struct metric {
    const char *name, *type, *help;
    size_t offset;
    const char *cause;
};

#define OF_NAME(member) .offset = offsetof(gsv_name_report, member)
#define OF_POOL(member) .offset = offsetof(gsv_pool_report, member)

static const struct metric of_names[] = {
    {"arenas", "gauge", "Arenas that hold memory.", OF_NAME(arenas)},
    {"held_bytes", "gauge", "What they hold.", OF_NAME(held)},
    {"peak_bytes", "gauge", "The most that they have held together.", OF_NAME(peak)},
    {"largest_cycle_bytes", "gauge", "The most that one has held.", OF_NAME(largest_cycle)},
    {"refusals_total", "counter", "Failed allocations.", OF_NAME(refusals[GSV_ARENA_LIMIT]),
     "arena_limit"},
    {"refusals_total", OF_NAME(refusals[GSV_TOO_LARGE]), "too_large"},
    {"refusals_total", OF_NAME(refusals[GSV_POOL_LIMIT]), "pool_limit"},
    {"refusals_total", OF_NAME(refusals[GSV_NO_MEMORY]), "no_memory"},
    {"refusals_total", OF_NAME(refusals[GSV_INVALID]), "invalid"},
    {},
};

static const struct metric of_pools[] = {
    {"pool_used_bytes", "gauge", "Blocks that arenas have.", OF_POOL(stats.used)},
    {"pool_kept_bytes", "gauge", "Free blocks, to be used again.", OF_POOL(stats.kept)},
    {"pool_stuck_bytes", "gauge", "Free blocks that the OS refused.", OF_POOL(stats.stuck)},
    {"pool_peak_bytes", "gauge", "The most of those three together.", OF_POOL(stats.peak)},
    {"pool_limit_bytes", "gauge", "The limit, or 0 for none.", OF_POOL(limit)},
    {"pool_os_calls_total", "counter", "Calls to the OS.", OF_POOL(stats.os_calls)},
    {},
};

static void write_heading(FILE *out, const struct metric *metric)
{
    if (metric->type)
        fprintf(out, "# HELP gsvheap_%s %s\n# TYPE gsvheap_%s %s\n", metric->name, metric->help,
                metric->name, metric->type);
}

/* The format wants names in UTF-8, as this server's are. Pools may share one, but not an id. */
static void write_sample(FILE *out, const struct metric *metric, const void *row, const char *name,
                         const size_t *id)
{
    fprintf(out, "gsvheap_%s{name=\"", metric->name);
    for (; *name; name++) {
        if (*name == '"' || *name == '\\' || *name == '\n')
            fputc('\\', out);
        fputc(*name == '\n' ? 'n' : *name, out);
    }
    if (metric->cause)
        fprintf(out, "\",cause=\"%s", metric->cause);
    if (id)
        fprintf(out, "\",id=\"%zu", *id);
    fprintf(out, "\"} %zu\n", *(const size_t *)(const void *)((const char *)row + metric->offset));
}

char *metrics_text(void)
{
    char *text = nullptr;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    gsv_name_report name;
    gsv_pool_report pool;

    if (!out)
        return nullptr;
    for (const struct metric *metric = of_names; metric->name; metric++) {
        write_heading(out, metric);
        for (size_t cursor = 0; gsv_report_next_name(&cursor, &name);)
            write_sample(out, metric, &name, name.name, nullptr);
    }
    for (const struct metric *metric = of_pools; metric->name; metric++) {
        write_heading(out, metric);
        for (size_t cursor = 0; gsv_report_next_pool(&cursor, &pool);)
            write_sample(out, metric, &pool, pool.name, &pool.id);
    }
    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed)
        return text;
    free(text);
    return nullptr;
}
