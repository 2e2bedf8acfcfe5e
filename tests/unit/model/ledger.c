#include "ledger.h"

#include "fake_os.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* No address space holds this much. */
#define ABSURD ((size_t)1 << 60)

struct ledger ledger;

static bool tracing;

/* The allocation that is under way. */
static struct {
    slot *it;
    size_t size;
    size_t align;
    size_t os_failures; /* before it */
    gsv_failure told;
} request;

void trace(const char *format, ...)
{
    va_list arguments;

    if (!tracing)
        return;
    int error = errno;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    errno = error;
}

void ledger_start(void)
{
    memset(&ledger, 0, sizeof ledger);
    tracing = getenv("GSV_TEST_TRACE") != nullptr;
    trace("a new program");
}

static gsv_failure failure_of(const slot *it)
{
    return it->arena ? gsv_arena_failure(it->arena) : gsv_shared_failure(it->shared);
}

static size_t pool_index(const slot *it)
{
    size_t index = 0;

    while (it->options.pool && it->options.pool != ledger.pools[index])
        index++;
    return index;
}

static bool exceeds(size_t size, size_t limit)
{
    return limit && size > limit;
}

static bool exceeds_pool(size_t index, size_t more)
{
    gsv_pool_statistics stats = gsv_pool_stats(ledger.pools[index]);

    return exceeds(stats.used + stats.stuck + more, ledger.pool_limits[index]) ||
           (index == 2 && exceeds_pool(1, more));
}

bool ledger_excuses(const slot *it, gsv_failure why, size_t size)
{
    /* The request may need a block, of at least min_size, with padding around it. */
    size_t more = size + 4 * it->options.align + it->options.min_size + GSV_BLOCK_SIZE + KIB;

    if (why == GSV_POOL_LIMIT)
        return exceeds_pool(pool_index(it), more);
    if (why == GSV_NO_MEMORY)
        return fake_os_failures() != request.os_failures;
    for (; it && is_open(it) && why == GSV_ARENA_LIMIT; it = it->above)
        if (exceeds(stats_of(it).held + more, it->options.limit))
            return true;
    return false;
}

void ledger_ask(slot *it, size_t size, size_t align)
{
    trace("   asks for %zu at %zu", size, align);
    request.it = it;
    request.size = size;
    request.align = align;
    request.os_failures = fake_os_failures();
    errno = 0;
}

void ledger_told(gsv_failure why, const void *context)
{
    REQUIRE(request.told == GSV_OK && why != GSV_OK);
    REQUIRE(request.it->options.on_failure && context == request.it->options.context);
    request.told = why;
}

static bool is_invalid(void)
{
    return request.align == 0 || (request.align & (request.align - 1)) != 0;
}

void ledger_served(void)
{
    REQUIRE(request.told == GSV_OK && !is_invalid() && request.size < ABSURD);
}

static bool is_reason(gsv_failure why)
{
    if (is_invalid())
        return why == GSV_INVALID;
    if (request.size >= ABSURD)
        return why == GSV_TOO_LARGE;
    return ledger_excuses(request.it, why, request.size + request.align);
}

void ledger_refused(void)
{
    gsv_failure why = request.told;

    REQUIRE(errno == (is_invalid() ? EINVAL : ENOMEM));
    REQUIRE(why != GSV_OK || !request.it->options.on_failure);
    request.told = GSV_OK;
    /* Each arena on the way up remembers only its first failure. */
    for (slot *it = request.it; it; it = it->above) {
        if (it->failure != GSV_OK)
            continue;
        it->failure = failure_of(it);
        why = why == GSV_OK ? it->failure : why;
        REQUIRE(why != GSV_OK && it->failure == why);
    }
    trace("   refused: %s", why == GSV_OK ? "again" : gsv_failure_text(why));

    bool has_reason = false;
    for (gsv_failure reason = GSV_ARENA_LIMIT; reason <= GSV_INVALID; reason++)
        has_reason |= (why == GSV_OK || why == reason) && is_reason(reason);
    REQUIRE(has_reason);
}

/* What its objects and its children certainly take. */
static size_t least_used(const slot *it)
{
    size_t least = 0;

    for (size_t i = 0; i < ledger.object_count; i++)
        least += ledger.objects[i].owner == it ? ledger.objects[i].now.size : 0;
    for (const slot *below = ledger.slots; below < ledger.slots + SLOTS; below++)
        if (is_open(below) && below->above == it)
            least += below->is_lane ? least_used(below) : stats_of(below).held - below->borrowed;
    return least;
}

static void audit_arena(const slot *it)
{
    gsv_stats stats = stats_of(it);

    REQUIRE(adds_up(stats) && stats.held <= stats.cycle_peak && stats.cycle_peak <= stats.peak);
    REQUIRE(stats.used >= least_used(it));
    REQUIRE(!exceeds(stats.held, it->options.limit));
    REQUIRE(failure_of(it) == it->failure);
    if (it->arena) {
        REQUIRE(gsv_arena_total_size(it->arena) == stats.held);
        REQUIRE(gsv_arena_used(it->arena) == stats.used);
        REQUIRE(gsv_arena_recycles(it->arena) == it->options.recycle);
    } else {
        REQUIRE(gsv_shared_total_size(it->shared) == stats.held);
        REQUIRE(gsv_shared_used(it->shared) - stats.used <= (1 + ledger.other_threads) * 64 * KIB);
    }
}

/* An arena's total includes its children's blocks, which may be from other pools. A lane's blocks
 * are its shared arena's. */
static void count_blocks(const slot *it, size_t used[POOLS])
{
    size_t blocks = stats_of(it).held - it->borrowed;

    used[pool_index(it)] += blocks;
    if (it->above)
        used[pool_index(it->above)] -= blocks;
}

void ledger_audit(void)
{
    size_t used[POOLS] = {};

    REQUIRE(request.told == GSV_OK);
    for (const slot *it = ledger.slots; it < ledger.slots + SLOTS; it++) {
        if (is_open(it)) {
            audit_arena(it);
            count_blocks(it, used);
        }
    }
    used[1] += used[2];
    for (size_t i = 0; i < POOLS; i++) {
        gsv_pool_statistics stats = gsv_pool_stats(ledger.pools[i]);

        REQUIRE(pool_adds_up(stats) && stats.used == used[i]);
        /* A limit that was lowered cannot get rid of what the OS will not take back. */
        REQUIRE(!exceeds(stats.held - stats.stuck, ledger.pool_limits[i]));
    }
}
