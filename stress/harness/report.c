#include "report.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static double throughput(const struct result *result)
{
    return (double)result->tally.allocations / result->seconds;
}

/* The share of the memory taken that nobody asked for; negative if it was not measured. */
static double waste(const struct tally *tally)
{
    return tally->bytes_taken ? 1 - (double)tally->bytes_asked / (double)tally->bytes_taken : -1;
}

static double in_mib(size_t bytes)
{
    return (double)bytes / MIB;
}

static bool is_complete(const struct result *result)
{
    return result->peak_resident != 0;
}

void report_begin(const struct report *report)
{
    if (report->settings.json)
        return;
    printf("gsvheap %s, seed %" PRIu64 "\n\n", gsv_version(), report->settings.seed);
    puts("                          million        latency, ns       peak\n"
         "scenario heap    threads allocs/s     p50     p99   p99.9    MiB  waste  refused");
    fflush(stdout);
}

static void print_row(const struct result *result)
{
    const struct tally *tally = &result->tally;
    char wasted[16] = "-";

    if (waste(tally) >= 0)
        snprintf(wasted, sizeof wasted, "%.1f%%", 100 * waste(tally));
    printf("%-8s %-7s %7zu %8.2f %7" PRIu64 " %7" PRIu64 " %7" PRIu64 " %6.1f %6s %8" PRIu64 "\n",
           result->scenario->name, heap_name(result), result->threads, throughput(result) / 1e6,
           tally_percentile(tally, 50), tally_percentile(tally, 99), tally_percentile(tally, 99.9),
           in_mib(result->peak_resident), wasted, tally->refusals);
}

void report_new_results(struct report *report)
{
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr); /* the line of progress */
    for (; report->printed < report->count; report->printed++)
        if (!report->settings.json && is_complete(&report->results[report->printed]))
            print_row(&report->results[report->printed]);
    fflush(stdout);
}

static void print_trend(const struct trend *trend)
{
    if (trend->first.samples && trend->last.samples)
        printf("; resident memory %.1f MiB in the first third, %.1f MiB in the last",
               in_mib(third_mean(&trend->first)), in_mib(third_mean(&trend->last)));
    puts(".");
}

static void print_summary(const struct report *report)
{
    uint64_t allocations = 0;
    size_t injected = 0;
    double seconds = 0;

    puts("");
    for (const struct result *result = report->results; result < report->results + report->count;
         result++) {
        allocations += result->on_malloc ? 0 : result->tally.allocations;
        injected += result->injected_failures;
        seconds += result->seconds;
        if (result->generations) {
            printf("%zu generations", result->generations);
            print_trend(&result->resident);
        }
    }
    if (report->settings.soak) {
        printf("Soaked for %.0f s", seconds);
        print_trend(&report->soak);
    }
    if (injected)
        printf("%zu failures were injected.\n", injected);
    if (!report->violation)
        printf("%s: no violation in %" PRIu64 " allocations from gsvheap.\n",
               interrupted() ? "Interrupted" : "Passed", allocations);
}

static json_t *trend_json(const struct trend *trend)
{
    if (!trend->first.samples || !trend->last.samples)
        return nullptr;
    return json_pack("{sI sI}", "first_third", (json_int_t)third_mean(&trend->first), "last_third",
                     (json_int_t)third_mean(&trend->last));
}

static json_t *result_json(const struct result *result)
{
    const struct tally *tally = &result->tally;

    // clang-format off
    return json_pack("{ss ss sI sf sI sf s{sI sI sI} sI so? sI sI sI so?}",
        "scenario", result->scenario->name,
        "heap", heap_name(result),
        "threads", (json_int_t)result->threads,
        "seconds", result->seconds,
        "allocations", (json_int_t)tally->allocations,
        "allocations_per_second", throughput(result),
        "latency_ns",
            "p50", (json_int_t)tally_percentile(tally, 50),
            "p99", (json_int_t)tally_percentile(tally, 99),
            "p99.9", (json_int_t)tally_percentile(tally, 99.9),
        "peak_resident_bytes", (json_int_t)result->peak_resident,
        "waste", waste(tally) >= 0 ? json_real(waste(tally)) : nullptr,
        "refused", (json_int_t)tally->refusals,
        "injected_failures", (json_int_t)result->injected_failures,
        "generations", (json_int_t)result->generations,
        "resident_bytes", trend_json(&result->resident));
    // clang-format on
}

static void print_json(const struct report *report, const char *command)
{
    json_t *results = json_array();

    for (size_t i = 0; i < report->count; i++)
        if (is_complete(&report->results[i]))
            json_array_append_new(results, result_json(&report->results[i]));
    // clang-format off
    json_t *document = needed(json_pack("{ss so sb ss? so? so so?}",
        "version", gsv_version(),
        "seed", json_sprintf("%" PRIu64, report->settings.seed),
        "interrupted", interrupted(),
        "violation", report->violation,
        "repeat", report->violation ? json_string(command) : nullptr,
        "results", results,
        "soak_resident_bytes", trend_json(&report->soak)));
    // clang-format on
    json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    puts("");
    json_decref(document);
}

/* The command line, narrowed to the last run and its seed. To be passed to free. */
static char *repeating_command(const struct report *report, char **argv)
{
    const struct settings *settings = &report->settings;
    char *command;
    size_t length;
    FILE *stream = needed(open_memstream(&command, &length));

    for (char **word = argv; *word; word++) {
        const char *quote = strchr(*word, ' ') ? "'" : "";
        fprintf(stream, "%s%s%s%s", word == argv ? "" : " ", quote, *word, quote);
    }
    if (settings->scenario_count > 1 && !settings->soak)
        fprintf(stream, " --scenario %s", report->results[report->current].scenario->name);
    if (!settings->seed_given)
        fprintf(stream, " --seed %" PRIu64, settings->seed);
    fclose(stream);
    return command;
}

void report_end(const struct report *report, char **argv)
{
    const struct result *last = &report->results[report->current];
    char *command = report->violation ? repeating_command(report, argv) : nullptr;

    if (report->settings.json)
        print_json(report, command);
    else
        print_summary(report);
    fflush(stdout);
    if (report->violation)
        fprintf(stderr, "VIOLATION in %s on %s, seed %" PRIu64 ": %s\nRepeat with: %s\n",
                last->scenario->name, heap_name(last), report->settings.seed, report->violation,
                command);
    free(command);
}
