#include "ledger.h"

#include "fake_os.h"

#include <errno.h>
#include <stdalign.h>

#define SECRET 0xa5

struct ledger ledger;

static gsv_stats stats_of(const slot *it)
{
    return it->arena ? gsv_arena_stats(it->arena) : gsv_shared_stats(it->shared);
}

static gsv_failure failure_of(const slot *it)
{
    return it->arena ? gsv_arena_failure(it->arena) : gsv_shared_failure(it->shared);
}

static bool owns(const slot *it, const void *pointer)
{
    return (it->arena ? gsv_arena_owns(it->arena, pointer)
                      : gsv_shared_owns(it->shared, pointer)) &&
           (!it->host || owns(it->host, pointer));
}

static void check_contents(const object_record *object)
{
    REQUIRE(all_bytes_are(object->data, object->size, object->fill));
}

static void check_place(const object_record *object)
{
    const char *end = object->data + object->size;

    if (object->size == 0)
        return;

    REQUIRE(owns(object->owner, object->data) && owns(object->owner, end - 1));
    for (const object_record *other = ledger.objects; other < ledger.objects + ledger.object_count;
         other++)
        REQUIRE(other == object || other->size == 0 || end <= other->data ||
                other->data + other->size <= object->data);
}

static size_t alignment_of(const slot *it)
{
    return it->options.align ? it->options.align : alignof(max_align_t);
}

static bool near_limit(size_t held, size_t wanted, size_t limit)
{
    return limit && held + wanted > limit;
}

static bool pool_near_limit(size_t index, size_t wanted)
{
    gsv_pool_statistics stats = gsv_pool_stats(ledger.pools[index]);
    return near_limit(stats.used + stats.stuck, wanted, ledger.pool_limits[index]);
}

/* Whether `why` is a true reason for refusing a request that needs up to `wanted` more bytes. */
static bool is_excuse(const slot *it, gsv_failure why, size_t wanted)
{
    switch (why) {
    case GSV_ARENA_LIMIT:
        return near_limit(stats_of(it).held, wanted, it->options.limit) ||
               (it->host && is_excuse(it->host, why, wanted));
    case GSV_POOL_LIMIT:
        return (it->options.pool == ledger.pools[2] && pool_near_limit(2, wanted)) ||
               (it->options.pool != ledger.pools[0] && pool_near_limit(1, wanted));
    case GSV_NO_MEMORY:
        return fake_os_failures() != ledger.os_failures;
    default:
        return false;
    }
}

void ledger_refused(slot *it, size_t size, size_t align)
{
    bool invalid = align == 0 || (align & (align - 1)) != 0;
    gsv_failure why = failure_of(it);
    bool first = it->failure == GSV_OK;

    REQUIRE(errno == (invalid ? EINVAL : ENOMEM) && why != GSV_OK);
    if (invalid) {
        REQUIRE(!first || why == GSV_INVALID);
    } else if (size > PTRDIFF_MAX) {
        REQUIRE(!first || why == GSV_TOO_LARGE);
    } else {
        size_t wanted = size + align + 4 * alignment_of(it) + it->options.min_size + 65 * KIB;
        bool excused = false;
        for (gsv_failure reason = GSV_ARENA_LIMIT; reason <= GSV_NO_MEMORY; reason++)
            excused |= (!first || reason == why) && is_excuse(it, reason, wanted);
        REQUIRE(excused);
    }
    if (first)
        it->failure = why;
    if (it->host && it->host->failure == GSV_OK)
        REQUIRE((it->host->failure = failure_of(it->host)) != GSV_OK);
}

static void start_life(object_record *object, void *data)
{
    REQUIRE(is_aligned(data, alignment_of(object->owner)));
    object->data = data;
    for (size_t depth = 0; depth < MOST_MARKS; depth++)
        object->size_at_mark[depth] = GONE;
}

void ledger_allocated(slot *it, void *data, size_t size, size_t align)
{
    if (!data) {
        ledger_refused(it, size, align);
        return;
    }
    object_record *object = &ledger.objects[ledger.object_count++];
    unsigned char fill = it->options.secret ? SECRET : (unsigned char)(1 + ledger.serial++ % 127);

    *object = (object_record){.owner = it, .size = size, .fill = fill};
    REQUIRE(align != 0 && (align & (align - 1)) == 0 && is_aligned(data, align));
    start_life(object, data);
    check_place(object);
    memset(data, fill, size);
}

void ledger_resized(object_record *object, void *data, size_t size)
{
    if (!data) {
        REQUIRE(size > object->size || object->size == 0);
        ledger_refused(object->owner, size, 1);
        check_contents(object);
        return;
    }
    REQUIRE(all_bytes_are(data, size < object->size ? size : object->size, object->fill));
    if (data != object->data) {
        REQUIRE(size > object->size || object->size == 0);
        start_life(object, data);
    }
    for (size_t *left = object->size_at_mark; left < object->size_at_mark + MOST_MARKS; left++)
        if (*left != GONE && *left > size)
            *left = size;
    object->size = size;
    check_place(object);
    memset(data, object->fill, size);
}

void ledger_check_fresh(const slot *it, const void *data, size_t size)
{
    static const unsigned char secret[] = {SECRET, SECRET, SECRET, SECRET, SECRET, SECRET, SECRET};
    /* What malloc gives a small start may hold anything, such as the fuzzer's input. */
    if (data && !watched() && !it->options.small_start)
        REQUIRE(!memmem(data, size, secret, sizeof secret));
}

void ledger_cleanup(void *id)
{
    REQUIRE(ledger.ran_count < COUNT_OF(ledger.ran));
    ledger.ran[ledger.ran_count++] = (size_t)id;
}

static void expect_cleanups(slot *it, size_t left)
{
    while (it->cleanup_count > left) {
        const cleanup_record *cleanup = &it->cleanups[--it->cleanup_count];
        if (cleanup->live && cleanup->child)
            ledger_close(cleanup->child);
        else if (cleanup->live)
            ledger.expected[ledger.expected_count++] = cleanup->id;
    }
}

/* Takes the arena's objects back to a mark. With a depth of GONE they end, or pass to `heir`. */
static void unwind_objects(const slot *it, size_t depth, slot *heir)
{
    for (size_t i = ledger.object_count; i-- > 0;) {
        object_record *object = &ledger.objects[i];
        if (object->owner != it)
            continue;
        check_contents(object);
        if (heir)
            object->owner = heir;
        else if (depth == GONE || object->size_at_mark[depth] == GONE)
            *object = ledger.objects[--ledger.object_count];
        else
            object->size = object->size_at_mark[depth];
    }
}

void ledger_mark(slot *it)
{
    for (size_t i = 0; i < ledger.object_count; i++)
        if (ledger.objects[i].owner == it)
            ledger.objects[i].size_at_mark[it->depth] = ledger.objects[i].size;
    it->cleanups_at_mark[it->depth++] = it->cleanup_count;
}

void ledger_rewind(slot *it, size_t depth)
{
    expect_cleanups(it, it->cleanups_at_mark[depth]);
    unwind_objects(it, depth, NULL);
    it->depth = depth + 1;
}

void ledger_reset(slot *it)
{
    expect_cleanups(it, 0);
    unwind_objects(it, GONE, NULL);
    it->depth = 0;
    it->failure = GSV_OK;
}

void ledger_close(slot *it)
{
    expect_cleanups(it, 0);
    unwind_objects(it, GONE, it->host);
    if (it->tie)
        it->tie->live = false;
    it->arena = NULL;
    it->shared = NULL;
}

/* Returns how much of its pool the arena has. */
static size_t audit_arena(const slot *it)
{
    gsv_stats stats = stats_of(it);
    size_t live = 0;

    for (size_t i = 0; i < ledger.object_count; i++)
        live += ledger.objects[i].owner == it ? ledger.objects[i].size : 0;
    REQUIRE(adds_up(stats) && stats.used >= live);
    REQUIRE(stats.held ==
            (it->arena ? gsv_arena_total_size(it->arena) : gsv_shared_total_size(it->shared)));
    REQUIRE(!near_limit(stats.held, 0, it->options.limit));
    REQUIRE(failure_of(it) == it->failure);
    return it->host ? 0 : stats.held - it->buffer_held;
}

void ledger_audit(void)
{
    size_t used[POOLS] = {0};
    bool small_blocks = false;

    REQUIRE(ledger.ran_count == ledger.expected_count);
    REQUIRE(memcmp(ledger.ran, ledger.expected, ledger.ran_count * sizeof(size_t)) == 0);
    ledger.ran_count = ledger.expected_count = 0;

    for (const slot *it = ledger.slots; it < ledger.slots + SLOTS; it++) {
        small_blocks |=
            is_open(it) && it->options.small_start && it->options.pool == ledger.pools[0];
        for (size_t i = 0; i < POOLS; i++)
            used[i] += is_open(it) && it->options.pool == ledger.pools[i] ? audit_arena(it) : 0;
    }
    used[1] += used[2];
    for (size_t i = 0; i < POOLS; i++) {
        gsv_pool_statistics stats = gsv_pool_stats(ledger.pools[i]);
        REQUIRE(pool_adds_up(stats));
        /* The default pool does not count blocks from malloc. */
        REQUIRE(i == 0 && small_blocks ? stats.used <= used[i] : stats.used == used[i]);
        REQUIRE(!near_limit(stats.peak, 0, ledger.pool_limits[i]));
    }
    ledger.os_failures = fake_os_failures();
    errno = 0;
}
