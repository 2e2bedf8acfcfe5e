#include "audit.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

void audit_stats(gsv_stats stats, size_t asked, size_t limit)
{
    REQUIRE(stats.held == stats.used + stats.wasted + stats.available && stats.used <= stats.held &&
                stats.wasted <= stats.held && stats.available <= stats.held,
            "totals do not add up: held %zu, used %zu, wasted %zu, available %zu", stats.held,
            stats.used, stats.wasted, stats.available);
    REQUIRE(stats.used >= asked, "totals say that %zu bytes are used, but %zu were handed out",
            stats.used, asked);
    REQUIRE(stats.peak >= stats.held, "totals have a peak of %zu, below the %zu held", stats.peak,
            stats.held);
    REQUIRE(!limit || stats.held <= limit, "an arena holds %zu bytes, over its limit of %zu",
            stats.held, limit);
}

void audit_pool(const gsv_pool *pool, size_t limit)
{
    gsv_pool_statistics stats = gsv_pool_stats(pool);

    REQUIRE(stats.held == stats.used + stats.kept + stats.stuck && stats.used <= stats.held,
            "the pool's totals do not add up: held %zu, used %zu, kept %zu, stuck %zu", stats.held,
            stats.used, stats.kept, stats.stuck);
    REQUIRE(!limit || stats.held <= limit, "a pool holds %zu bytes, over its limit of %zu",
            stats.held, limit);
}

static void audit_at_rest(struct worker *worker, gsv_stats stats, size_t total_size, size_t asked)
{
    audit_stats(stats, asked, worker->run->settings.arena.limit);
    REQUIRE(stats.held == total_size, "totals disagree: %zu held, but a total size of %zu",
            stats.held, total_size);
    worker->tally.bytes_asked += asked;
    worker->tally.bytes_taken += stats.used + stats.wasted;
}

void audit_arena(struct worker *worker, const gsv_arena *arena, size_t asked)
{
    if (worker->thorough && !worker->run->on_malloc)
        audit_at_rest(worker, gsv_arena_stats(arena), gsv_arena_total_size(arena), asked);
}

void audit_shared(struct worker *worker, const gsv_shared *shared, size_t asked)
{
    if (worker->thorough && !worker->run->on_malloc)
        audit_at_rest(worker, gsv_shared_stats(shared), gsv_shared_total_size(shared), asked);
}

void audit_refusal(struct worker *worker, gsv_failure recorded)
{
    int error = errno;

    REQUIRE(worker->run->may_refuse, "an allocation was refused without cause: %s",
            gsv_failure_text(recorded));
    REQUIRE(error == ENOMEM && recorded != GSV_OK && recorded != GSV_INVALID,
            "a refusal was misreported: errno %d, and '%s'", error, gsv_failure_text(recorded));
    worker->tally.refusals++;
}

/* Small starts are, and so is every block under a debugging tool. The pool is empty. */
static bool blocks_are_from_malloc(const struct run *run)
{
    gsv_pool *pool = run->settings.arena.pool;
    size_t os_calls = gsv_pool_stats(pool).os_calls;
    gsv_arena arena;

    if (run->settings.arena.small_start)
        return true;
    gsv_arena_init(&arena, &run->settings.arena);
    gsv_alloc(&arena, 1);
    gsv_arena_destroy(&arena);
    gsv_pool_trim(pool, 0);
    return gsv_pool_stats(pool).os_calls == os_calls;
}

/* Through /proc, where reading what is unmapped is an error and not a crash. malloc keeps what it
 * is given back. */
static void require_witnesses_gone(const struct run *run)
{
    int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);

    succeed(memory < 0 ? errno : 0, "open /proc/self/mem");
    for (size_t i = 0; i < run->settings.threads; i++) {
        struct witness witness = run->workers[i].witness;
        uint64_t found;
        REQUIRE(pread(memory, &found, sizeof found, (off_t)(uintptr_t)witness.address) <= 0 ||
                    found != witness.number || blocks_are_from_malloc(run),
                "the mapping at %p was not returned", witness.address);
    }
    close(memory);
}

void audit_all_returned(struct run *run)
{
    gsv_pool *pool = run->settings.arena.pool;

    run->source.failure_rate = 0;
    gsv_pool_trim(pool, 0);
    gsv_pool_statistics stats = gsv_pool_stats(pool);
    REQUIRE(stats.held == 0 && stats.maps == stats.unmaps,
            "blocks were not returned: %zu bytes held after %zu maps and %zu unmaps", stats.held,
            stats.maps, stats.unmaps);
    REQUIRE(run->source.held == 0, "%zu bytes were not returned to the source", run->source.held);
    require_witnesses_gone(run);
}
