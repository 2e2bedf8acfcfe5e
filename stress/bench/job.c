/* The command line, and the sizes that it asks for. */
#include "driver.h"

#include <errno.h>
#include <popt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct job job OWN_LINES = {.setting = "", .seconds = 0.02};

bool setting_is(const char *name)
{
    return strstr(job.setting, name) != nullptr;
}

char *read_document(size_t *length)
{
    enum { LARGEST_DOCUMENT = 1 << 30 };

    if (!job.document)
        fail("this needs a --document");
    FILE *file = fopen(job.document, "r");
    if (!file)
        fail("%s: %s", job.document, strerror(errno));

    char *text = map_pages(LARGEST_DOCUMENT);
    *length = fread(text, 1, LARGEST_DOCUMENT, file);
    fclose(file);
    return text;
}

size_t sum_of_sizes(size_t count)
{
    size_t sum = 0;

    for (size_t i = 0; i < SIZE_COUNT; i++)
        sum += aligned_size(job.sizes[i]) * (count / SIZE_COUNT + (i < count % SIZE_COUNT));
    return sum;
}

static uint32_t between(long low, long high)
{
    return (uint32_t)(low + lrand48() % (high - low + 1));
}

static uint32_t mixed_size(void)
{
    uint32_t percent = between(1, 100);

    if (percent <= 70)
        return between(8, 40);
    return percent <= 95 ? between(41, 128) : between(129, LARGEST_MIXED);
}

static void choose_sizes(size_t fixed)
{
    for (size_t i = 0; i < SIZE_COUNT; i++)
        job.sizes[i] = fixed ? (uint32_t)fixed : mixed_size();

    size_t all_largest = job.count * aligned_size(fixed ? fixed : LARGEST_MIXED);
    size_t one_lap_more = sum_of_sizes(job.count + SIZE_COUNT);
    job.volume = all_largest < one_lap_more ? all_largest : one_lap_more;
}

/* Zipf's law, shuffled: the nth largest request is 1/n of the largest. */
static void choose_requests(void)
{
    double whole = 0;
    size_t left = job.count;

    for (int rank = 1; rank <= REQUEST_COUNT; rank++)
        whole += 1.0 / rank;
    for (int i = 0; i < REQUEST_COUNT; i++) {
        int rank = REQUEST_COUNT - i;
        size_t count = rank == 1 ? left : (size_t)((double)job.count / whole / rank);
        size_t place = between(0, i);

        job.requests[i] = job.requests[place];
        job.requests[place] = (uint32_t)count;
        left -= count;
    }
}

static size_t in_range(const char *option, long value, long least, long most)
{
    if (value < least || value > most)
        fail("--%s must be from %ld to %ld", option, least, most);
    return (size_t)value;
}

static const struct workload *find_workload(const char *name)
{
    for (const struct workload *each = workloads; each->name; each++)
        if (name && strcmp(each->name, name) == 0)
            return each;
    for (const struct workload *each = workloads; each->name; each++)
        fprintf(stderr, "%s\n", each->name);
    fail("name one of the workloads above");
}

const struct workload *read_job(int argc, const char **argv)
{
    long threads = 1, arenas = 1, lists = 1, departed = 0, cycles = 0;
    long count = 200, size = 0, block = 0, seed = 1;
    const struct poptOption options[] = {
        {"threads", 0, POPT_ARG_LONG, &threads, 0, "how many threads", "N"},
        {"arenas", 0, POPT_ARG_LONG, &arenas, 0, "how many arenas", "N"},
        {"lists", 0, POPT_ARG_LONG, &lists, 0, "how many objects grow in turn", "N"},
        {"departed", 0, POPT_ARG_LONG, &departed, 0, "threads that come and go beforehand", "N"},
        {"count", 0, POPT_ARG_LONG, &count, 0, "operations a cycle, thread and arena", "N"},
        {"size", 0, POPT_ARG_LONG, &size, 0, "one size instead of the mix", "BYTES"},
        {"block", 0, POPT_ARG_LONG, &block, 0, "the allocator's block size", "BYTES"},
        {"setting", 0, POPT_ARG_STRING, &job.setting, 0, "options of the allocator", "A,B"},
        {"document", 0, POPT_ARG_STRING, &job.document, 0, "what the parsers read", "FILE"},
        {"seconds", 0, POPT_ARG_DOUBLE, &job.seconds, 0, "how long to measure", "S"},
        {"cycles", 0, POPT_ARG_LONG, &cycles, 0, "run so many instead, for callgrind", "N"},
        {"seed", 0, POPT_ARG_LONG, &seed, 0, "of the sizes", "N"},
        POPT_AUTOHELP POPT_TABLEEND};
    poptContext context = poptGetContext(nullptr, argc, argv, options, 0);

    poptSetOtherOptionHelp(context, "WORKLOAD [OPTION...]");
    int status = poptGetNextOpt(context);
    if (status != -1)
        fail("%s: %s", poptBadOption(context, 0), poptStrerror(status));
    if (!(job.seconds > 0 && job.seconds <= 3600))
        fail("--seconds must be above 0 and at most 3600");

    const struct workload *workload = find_workload(poptGetArg(context));
    job.threads = in_range("threads", threads, 1, MOST_SEATS);
    job.arenas = in_range("arenas", arenas, 1, workload->once ? 1000000 : MOST_SEATS);
    job.lists = in_range("lists", lists, 1, 1000000);
    job.departed = in_range("departed", departed, 0, 100000);
    job.cycles = in_range("cycles", cycles, 0, INT32_MAX);
    job.count = in_range("count", count, 1, INT32_MAX);
    job.block = in_range("block", block, 0, INT32_MAX);
    srand48(seed);
    choose_sizes(in_range("size", size, 0, INT32_MAX));
    choose_requests();
    poptFreeContext(context);
    return workload;
}
