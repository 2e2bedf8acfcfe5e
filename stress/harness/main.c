/* gsv-stress: runs scenarios on gsvheap and on malloc, checks the memory that they get, and
 * reports. Begin with run.h and batch.h, then any file in scenarios/. */
#include "report.h"

#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

constexpr int LEAST_LAPS = 3;
constexpr int LONGEST_TURN_SECONDS = 2;
constexpr size_t SOAK_ALLOWANCE = 4 * MIB;

static void begin_result(struct report *report, const struct scenario *scenario, bool on_malloc)
{
    report->current = report->count++;
    report->results[report->current].scenario = scenario;
    report->results[report->current].on_malloc = on_malloc;
}

static void run_current(void *context)
{
    struct report *report = context;

    run_scenario(&report->settings, &report->results[report->current], "");
}

static void run_alone(struct report *report, const struct scenario *scenario, bool on_malloc)
{
    if (report->violation || interrupted())
        return;
    begin_result(report, scenario, on_malloc);
    report->violation = isolate(run_current, report);
    report_new_results(report);
}

static void compare(struct report *report)
{
    for (size_t i = 0; i < report->settings.scenario_count; i++) {
        const struct scenario *scenario = report->settings.scenarios[i];
        run_alone(report, scenario, false);
        if (scenario->runs_on_malloc && !report->settings.no_malloc)
            run_alone(report, scenario, true);
    }
}

/* Gives back what the harness itself has freed. glibc can do that fully only for its main heap. */
static void trim_malloc(void)
{
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 1);
    malloc_trim(0);
#endif
}

/* Between laps every arena has gone, so whatever memory has been gained there is a leak. */
static void soak(void *context)
{
    struct report *report = context;
    struct settings turn = report->settings;
    double start = now_seconds(), seconds = turn.seconds, progress = 0;
    char label[48];

    trim_malloc();
    turn.generations = 0;
    turn.seconds = fmin(LONGEST_TURN_SECONDS, seconds / LEAST_LAPS / (double)report->count);
    for (size_t lap = 1; progress < 1 && !interrupted(); lap++, turn.seed++) {
        for (size_t i = 0; i < report->count && !interrupted(); i++) {
            report->current = i;
            report->results[i].resident = (struct trend){};
            snprintf(label, sizeof label, "%.0f of %.0f s, ", now_seconds() - start, seconds);
            run_scenario(&turn, &report->results[i], label);
        }
        progress = fmin((now_seconds() - start) / seconds, (double)lap / LEAST_LAPS);
        trim_malloc();
        trend_sample(&report->soak, progress);
    }
    trend_require_flat(&report->soak, SOAK_ALLOWANCE);
}

int main(int argc, char **argv)
{
    struct report *report = map_shared(sizeof *report);

    settings_parse(&report->settings, argc, argv);
    isolate_setup();
    report_begin(report);
    if (report->settings.soak) {
        for (size_t i = 0; i < report->settings.scenario_count; i++)
            begin_result(report, report->settings.scenarios[i], false);
        report->violation = isolate(soak, report);
        report_new_results(report);
    } else {
        compare(report);
    }
    report_end(report, argv);
    if (report->violation)
        return EXIT_VIOLATION;
    return interrupted() ? EXIT_INTERRUPTED : EXIT_SUCCESS;
}
