#include "settings.h"

#include "quantity.h"
#include "run.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <popt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// clang-format off
enum option {
    SCENARIO = 1, THREADS, DURATION, GENERATIONS, SEED, SIZES, WAY, FAIL, THOROUGH, NO_MALLOC,
    SOAK, PATIENCE, JSON, MIN_SIZE, ALIGN, GROWTH, LIMIT, SMALL_START, SECRET, RECYCLE, KEEP,
    NO_HUGE_PAGES, VERSION, HELP,
};

#define VALUE(name, letter, id, value, help) {name, letter, POPT_ARG_STRING, nullptr, id, help, value}
#define FLAG(name, letter, id, help) {name, letter, POPT_ARG_NONE, nullptr, id, help, nullptr}

/* In the order of the enum. */
static const struct poptOption options[] = {
    VALUE("scenario", 's', SCENARIO, "NAMES", "which to run, with commas between (all)"),
    VALUE("threads", 't', THREADS, "N", "1 to 1024 (one for each CPU)"),
    VALUE("seconds", 'd', DURATION, "TIME", "for each run: 2.5, 200ms, 30m (1)"),
    VALUE("generations", 0, GENERATIONS, "N", "end `rolling` after this many (10000)"),
    VALUE("seed", 0, SEED, "N", "of every random choice (a new one)"),
    VALUE("sizes", 0, SIZES, "MIX", "tiny, mixed, large, wild, or a list: 8-40:70,41-1k:30"),
    VALUE("way", 0, WAY, "WAY", "into shared arenas: all, inline, direct or lane"),
    VALUE("fail", 0, FAIL, "RATE", "refuse this share of calls for blocks: 1%, 0.01"),
    FLAG("thorough", 0, THOROUGH, "check every byte in every cycle"),
    FLAG("no-malloc", 0, NO_MALLOC, "skip the runs on malloc"),
    FLAG("soak", 0, SOAK, "all scenarios in turn, in one process, for 30 minutes"),
    VALUE("patience", 0, PATIENCE, "TIME", "how long without progress is a hang (60)"),
    FLAG("json", 0, JSON, "report in JSON"),
    VALUE("min-size", 0, MIN_SIZE, "SIZE", "the arenas' smallest block (64k)"),
    VALUE("align", 0, ALIGN, "SIZE", "the arenas' alignment (malloc's)"),
    VALUE("growth", 0, GROWTH, "RULE", "boost or linear"),
    VALUE("limit", 0, LIMIT, "SIZE", "each arena's limit (none)"),
    FLAG("small-start", 0, SMALL_START, "start arenas on small blocks"),
    FLAG("secret", 0, SECRET, "make every arena secret"),
    FLAG("recycle", 0, RECYCLE, "make every arena use freed objects again"),
    VALUE("keep", 0, KEEP, "SIZE", "what the pool may keep (64M)"),
    FLAG("no-huge-pages", 0, NO_HUGE_PAGES, "turn them off in the pool"),
    FLAG("version", 0, VERSION, "show the library's version"),
    FLAG("help", 'h', HELP, "show this"),
    POPT_TABLEEND,
};
// clang-format on

struct argument {
    enum option option;
    char *text;
};

[[noreturn]] static void reject(struct argument argument, const char *expected)
{
    errx(EXIT_CANNOT_RUN, "--%s: '%s' is not %s", options[argument.option - 1].longName,
         argument.text, expected);
}

static double quantity(struct argument argument, enum dimension dimension, double least,
                       double most, const char *expected)
{
    double value;

    if (!parse_quantity(argument.text, dimension, least, most, &value))
        reject(argument, expected);
    return value;
}

static size_t size(struct argument argument)
{
    return (size_t)quantity(argument, BYTES, 0, 0x1p36,
                            "a size such as 4096, 64k or 1MiB, up to 64G");
}

static double duration(struct argument argument)
{
    return quantity(argument, SECONDS, 1e-3, 1e7, "a time such as 2.5, 200ms or 30m");
}

static size_t choice(struct argument argument, const char *const *names, const char *expected)
{
    for (size_t i = 0; names[i]; i++)
        if (strcmp(argument.text, names[i]) == 0)
            return i;
    reject(argument, expected);
}

static uint64_t seed(struct argument argument)
{
    char *end;

    errno = 0;
    uint64_t value = strtoull(argument.text, &end, strchr(argument.text, 'x') ? 16 : 10);
    if (!isdigit((unsigned char)argument.text[0]) || *end || errno)
        reject(argument, "a whole number below 2^64");
    return value;
}

static const char *size_mix(struct argument argument)
{
    static char mix[512];
    struct sizes trial;

    if (!sizes_draw(&trial, argument.text, 0))
        reject(argument, "tiny, mixed, large, wild, or sizes from 1 to 64M as in 8-40:70,1k:30");
    snprintf(mix, sizeof mix, "%s", argument.text);
    return mix;
}

static void choose_scenarios(struct settings *settings, char *names)
{
    settings->scenario_count = 0;
    while (names) {
        struct argument name = {SCENARIO, strsep(&names, ",")};
        size_t before = settings->scenario_count;
        for (const struct scenario *const *each = scenarios; *each; each++) {
            if (strcmp(name.text, "all") != 0 && strcmp(name.text, (*each)->name) != 0)
                continue;
            if (settings->scenario_count == MAX_SCENARIOS)
                errx(EXIT_CANNOT_RUN, "--scenario: at most %d can be listed", MAX_SCENARIOS);
            settings->scenarios[settings->scenario_count++] = *each;
        }
        if (settings->scenario_count == before)
            reject(name, "one of the scenarios that --help lists");
    }
}

static void print_help(poptContext context)
{
    poptPrintHelp(context, stdout, 0);
    puts("\nScenarios:");
    for (const struct scenario *const *each = scenarios; *each; each++)
        printf("  %-9s %s\n", (*each)->name, (*each)->summary);
}

static void apply(struct settings *settings, struct argument argument, poptContext context)
{
    static const char *const ways[] = {"all", "inline", "direct", "lane", nullptr};
    static const char *const growths[] = {[GSV_BOOST] = "boost", [GSV_LINEAR] = "linear", nullptr};
    gsv_options *arena = &settings->arena;

    // clang-format off
    switch (argument.option) {
    case SCENARIO: choose_scenarios(settings, argument.text); break;
    case THREADS:
        settings->threads = (size_t)quantity(argument, COUNT, 1, MAX_THREADS, "from 1 to 1024");
        break;
    case DURATION: settings->seconds = duration(argument); break;
    case GENERATIONS:
        settings->generations = (size_t)quantity(argument, COUNT, 1, 1e12, "a count from 1 up");
        break;
    case SEED: settings->seed = seed(argument); settings->seed_given = true; break;
    case SIZES: settings->sizes = size_mix(argument); break;
    case WAY: settings->way = (enum way)choice(argument, ways, "all, inline, direct or lane"); break;
    case FAIL: settings->failure_rate = quantity(argument, FRACTION, 0, 0.5, "0% to 50%"); break;
    case THOROUGH: settings->thorough = true; break;
    case NO_MALLOC: settings->no_malloc = true; break;
    case SOAK: settings->soak = true; break;
    case PATIENCE: settings->patience = duration(argument); break;
    case JSON: settings->json = true; break;
    case MIN_SIZE: arena->min_size = size(argument); break;
    case ALIGN: arena->align = size(argument); break;
    case GROWTH: arena->growth = (gsv_growth)choice(argument, growths, "boost or linear"); break;
    case LIMIT: arena->limit = size(argument); break;
    case SMALL_START: arena->small_start = true; break;
    case SECRET: arena->secret = true; break;
    case RECYCLE: arena->recycle = true; break;
    case KEEP: settings->pool.keep = size(argument) ? size(argument) : GSV_KEEP_NOTHING; break;
    case NO_HUGE_PAGES: settings->pool.no_huge_pages = true; break;
    case VERSION: printf("gsv-stress, gsvheap %s\n", gsv_version()); exit(EXIT_SUCCESS);
    case HELP: print_help(context); exit(EXIT_SUCCESS);
    }
    // clang-format on
}

static void check_arena_options(const gsv_options *arena)
{
    const char *error = gsv_shared_options_error(arena);

    if (error)
        errx(EXIT_CANNOT_RUN, "bad arena options: %s", error);
    if (arena->limit && arena->limit < setup_room(arena))
        errx(EXIT_CANNOT_RUN, "--align %zu needs a --limit of at least %zu", arena->align,
             setup_room(arena));
}

static void complete_soak(struct settings *settings)
{
    settings->threads = settings->threads ? settings->threads : 256;
    settings->seconds = settings->seconds > 0 ? settings->seconds : 30 * 60;
    if (settings->failure_rate < 0)
        settings->failure_rate = 0.01;
}

void settings_parse(struct settings *settings, int argc, char **argv)
{
    static poptContext context; /* not a leak, when a bad option ends the program */
    int option;

    context = poptGetContext(nullptr, argc, (void *)argv, options, 0);
    *settings = (struct settings){.patience = 60, .failure_rate = -1};
    settings->seed = (now_ns() ^ (uint64_t)getpid()) % 1000000;
    choose_scenarios(settings, (char[]){"all"});
    while ((option = poptGetNextOpt(context)) > 0) {
        struct argument argument = {(enum option)option, poptGetOptArg(context)};
        apply(settings, argument, context);
        free(argument.text);
    }
    if (option < -1)
        errx(EXIT_CANNOT_RUN, "%s: %s; try --help", poptBadOption(context, 0),
             poptStrerror(option));
    if (poptPeekArg(context))
        errx(EXIT_CANNOT_RUN, "unexpected '%s'; name a scenario with --scenario",
             poptPeekArg(context));
    poptFreeContext(context);

    check_arena_options(&settings->arena);
    if (settings->soak)
        complete_soak(settings);
    if (settings->failure_rate < 0)
        settings->failure_rate = 0;
}
