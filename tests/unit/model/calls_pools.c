/* Calls on pools, and trouble from the OS. */
#include "calls.h"
#include "fake_os.h"

#include <errno.h>

/* Unlike the OS's, a source's memory need not be zero. */
static void *acquire([[maybe_unused]] void *context, size_t size)
{
    void *block = gsv_os_map(size, false);

    REQUIRE(size % GSV_BLOCK_SIZE == 0);
    return block ? memset(block, 0xee, size) : nullptr;
}

static int release([[maybe_unused]] void *context, void *block, size_t size)
{
    REQUIRE(watched() || !holds_a_secret(block, size));
    return !gsv_os_unmap(block, size);
}

void create_pools(void)
{
    gsv_pool_options options = {}, tenant = {};

    options.keep = one_in(4) ? GSV_KEEP_NOTHING : choose(8) * 200 * KIB;
    options.limit = ledger.pool_limits[1] = choose_limit();
    options.idle_ms = choose(256);
    options.prefault = one_in(8);
    options.no_huge_pages = one_in(2);
    if (one_in(6))
        options.source = (gsv_source){acquire, release, nullptr};
    ledger.pools[0] = gsv_pool_default();
    REQUIRE(tenant.parent = ledger.pools[1] = gsv_pool_create(&options));
    tenant.limit = ledger.pool_limits[2] = choose_limit();
    REQUIRE(ledger.pools[2] = gsv_pool_create(&tenant));
    trace("pool 1 keeps %zu, limit %zu, source %d; pool 2, limit %zu", options.keep, options.limit,
          options.source.acquire != nullptr, tenant.limit);
}

void destroy_pools(void)
{
    REQUIRE(gsv_pool_set_limit(nullptr, 0) == 0);
    for (size_t i = POOLS; i-- > 0;) {
        gsv_pool_trim(ledger.pools[i], 0);
        REQUIRE(gsv_pool_stats(ledger.pools[i]).held == 0);
        gsv_pool_destroy(ledger.pools[i]);
    }
    REQUIRE(fake_os_mapped() <= MIB); /* only the library's bookkeeping */
}

static void trim(slot *it)
{
    size_t keep = choose(8) * 100 * KIB;
    gsv_pool_statistics before = gsv_pool_stats(it->options.pool);
    size_t freed = gsv_pool_trim(it->options.pool, keep);
    gsv_pool_statistics after = gsv_pool_stats(it->options.pool);

    REQUIRE(after.kept <= keep && after.held == before.held - freed);
}

static void prefault(slot *it)
{
    size_t size = 1 + choose(256) * KIB;
    int error = gsv_pool_prefault(it->options.pool, size, choose(3));

    REQUIRE(error == 0 || error == EINVAL || error == ENOMEM);
}

static void set_pool_limit([[maybe_unused]] slot *it)
{
    size_t index = choose(POOLS), limit = choose_limit();
    bool holds_more = limit && gsv_pool_stats(ledger.pools[index]).used > limit;

    trace("   of pool %zu to %zu", index, limit);
    REQUIRE(gsv_pool_set_limit(ledger.pools[index], limit) == (holds_more ? EINVAL : 0));
    if (!holds_more)
        ledger.pool_limits[index] = limit;
}

static void disturb_the_os([[maybe_unused]] slot *it)
{
    unsigned kinds = (unsigned)choose(FAKE_ANY + 1);
    size_t skip = choose(4), count = choose(6);

    trace("   of the calls of kinds %u, %zu pass and %zu fail", kinds, skip, count);
    fake_os_fail(kinds, skip, count);
    fake_os_advance(choose(256) * 8);
}

const operation pool_operations[] = {
    OPERATION(trim, 3),
    OPERATION(prefault, 2),
    OPERATION(set_pool_limit, 3),
    OPERATION(disturb_the_os, 6),
    {},
};
