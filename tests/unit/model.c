/* Turns bytes into calls on arenas of every kind, and reports each to the ledger. */
#include "model.h"

#include "fake_os.h"
#include "ledger.h"

#include <errno.h>

#define ON(it, name, ...)                                                                          \
    ((it)->arena ? gsv_##name((it)->arena, __VA_ARGS__)                                            \
                 : gsv_shared_##name((it)->shared, __VA_ARGS__))

static const uint8_t *input, *input_end;

/* A number below `bound`, which is at most 256. */
static size_t choose(size_t bound)
{
    return input < input_end ? *input++ % bound : 0;
}

static bool one_in(size_t chances)
{
    return choose(chances) == chances - 1;
}

/* Mostly small; sometimes near a block's size, or a huge page's. */
static size_t choose_size(void)
{
    size_t class = choose(256);

    if (class < 150)
        return choose(256);
    if (class < 210)
        return choose(256) * 17;
    if (class < 235)
        return choose(256) * 257;
    if (class < 248)
        return (1 + class % 2) * GSV_BLOCK_SIZE - choose(256);
    return class < 255 ? choose(256) * 2 * KIB : 2 * MIB - choose(256);
}

static size_t choose_any_size(void)
{
    return one_in(64) ? SIZE_MAX - choose(256) : choose_size();
}

static size_t choose_limit(void)
{
    return one_in(2) ? 256 * KIB + choose(256) * 9001 : 0;
}

static gsv_options choose_options(void)
{
    gsv_options options = {0};

    options.min_size = one_in(4) ? choose(256) * KIB : 0;
    options.align = one_in(2) ? (size_t)1 << choose(one_in(8) ? 14 : 7) : 0;
    options.growth = one_in(2) ? GSV_LINEAR : GSV_BOOST;
    options.limit = choose_limit();
    options.pool = ledger.pools[choose(POOLS)];
    options.secret = one_in(4);
    return options;
}

static void open_child(slot *it, slot *parent)
{
    gsv_arena *child = parent->arena ? gsv_arena_child(parent->arena, &it->options)
                                     : gsv_shared_child(parent->shared, &it->options);
    if (!child) {
        ledger_refused(parent, 2 * sizeof *child, 16);
        return;
    }
    it->arena = child;
    it->tie = &parent->cleanups[parent->cleanup_count++];
    *it->tie = (cleanup_record){.child = it, .live = true};
}

static void open_slot(slot *it)
{
    slot *other = &ledger.slots[choose(SLOTS)];
    size_t way = choose(4);

    *it = (slot){.options = choose_options()};
    if (way < 2 && other->shared) {
        it->host = other;
        it->options = other->options;
        it->options.limit = 0;
        gsv_arena_attach(it->arena = &it->storage, other->shared);
    } else if (way == 1 || way == 2) {
        it->shared = gsv_shared_create(&it->options);
        REQUIRE(it->shared || (errno == ENOMEM && (it->options.pool != ledger.pools[0] ||
                                                   fake_os_failures() != ledger.os_failures)));
    } else {
        it->options.small_start = one_in(3) && !it->options.secret;
        if (one_in(3) && !it->options.secret) {
            it->options.buffer = it->buffer + choose(64);
            it->options.buffer_size = 128 + 3 * choose(256);
        }
        if (is_open(other) && other->cleanup_count < MOST_CLEANUPS && one_in(2))
            open_child(it, other);
        else
            REQUIRE(gsv_arena_init(it->arena = &it->storage, &it->options) == 0);
        it->buffer_held = it->arena ? gsv_arena_total_size(it->arena) : 0;
        REQUIRE(it->buffer_held <= it->options.buffer_size);
    }
}

static slot *first_lane(const slot *host)
{
    for (slot *it = ledger.slots; it < ledger.slots + SLOTS; it++)
        if (is_open(it) && it->host == host)
            return it;
    return NULL;
}

static void close_slot(slot *it)
{
    for (slot *lane; (lane = first_lane(it));)
        close_slot(lane);

    gsv_arena *arena = it->arena;
    gsv_shared *shared = it->shared;
    ledger_close(it);
    if (arena)
        gsv_arena_destroy(arena);
    gsv_shared_unref(shared);
}

static void reset(slot *it)
{
    if (first_lane(it)) {
        REQUIRE(gsv_shared_reset(it->shared) == EBUSY);
        return;
    }
    ledger_reset(it);
    if (it->arena)
        gsv_arena_reset(it->arena);
    else
        REQUIRE(gsv_shared_reset(it->shared) == 0);
}

static void allocate(slot *it)
{
    size_t size = choose_any_size();
    void *data =
        it->shared && one_in(3) ? gsv_shared_alloc_direct(it->shared, size) : ON(it, alloc, size);
    ledger_check_fresh(it, data, size);
    ledger_allocated(it, data, size, 1);
}

static void allocate_as_worker(void *it, __attribute__((unused)) size_t index)
{
    allocate(it);
}

/* A second thread changes how a shared arena divides its blocks. */
static void allocate_elsewhere(slot *it)
{
    run_threads(1, allocate_as_worker, it);
}

static void allocate_aligned(slot *it)
{
    size_t size = choose_size();
    size_t align = one_in(16) ? choose(256) : (size_t)1 << choose(18);
    ledger_allocated(it, ON(it, alloc_aligned, size, align), size, align);
}

static void allocate_zero(slot *it)
{
    size_t count = choose(4), size = choose_size();
    void *data = ON(it, alloc_zero, count, size);

    REQUIRE(!data || all_bytes_are(data, count * size, 0));
    ledger_allocated(it, data, count * size, 1);
}

static void format(slot *it)
{
    size_t width = choose_size() % (80 * KIB);
    char *text = ON(it, printf, "%*s", (int)width, "");

    REQUIRE(!text || (all_bytes_are(text, width, ' ') && text[width] == '\0'));
    ledger_allocated(it, text, width + 1, 1);
}

static void resize(slot *it)
{
    size_t skip = one_in(2) ? choose(8) : 0;

    for (object_record *object = ledger.objects + ledger.object_count; object > ledger.objects;) {
        if ((--object)->owner != it || skip-- > 0)
            continue;
        size_t size = one_in(2) ? object->size + choose(256) : choose_any_size();
        ledger_resized(object, ON(it, resize, object->data, object->size, size), size);
        return;
    }
}

static void reserve_and_commit(slot *it)
{
    size_t size = choose_any_size();
    gsv_space space = gsv_reserve(it->arena, size);

    ledger_check_fresh(it, space.data, space.size);
    ledger_allocated(it, space.data, space.data ? space.size : size, 1);
    if (!space.data)
        return;
    size_t used = space.size / 255 * choose(256);
    REQUIRE(space.size >= size);
    ledger_resized(&ledger.objects[ledger.object_count - 1], gsv_commit(it->arena, space, used),
                   used);
}

static void build_text(slot *it)
{
    gsv_text text = gsv_text_start(it->arena);
    size_t length = 0;
    bool whole = true;

    for (size_t pieces = choose(6); pieces > 0 && whole; pieces--) {
        size_t width = one_in(2) ? choose_size() % (40 * KIB) : GONE;
        length += width == GONE ? length : width;
        whole = width == GONE ? gsv_text_append(&text, text.data, text.length)
                              : gsv_text_printf(&text, "%*s", (int)width, "");
    }
    char *string = gsv_text_finish(&text);
    REQUIRE(!string || (whole && all_bytes_are(string, length, ' ') && string[length] == '\0'));
    ledger_allocated(it, string, string ? length + 1 : 2 * length, 1);
}

static void mark(slot *it)
{
    if (it->depth == MOST_MARKS)
        return;
    ledger_mark(it);
    it->marks[it->depth - 1] = gsv_arena_mark(it->arena);
}

static void rewind_to_a_mark(slot *it)
{
    if (it->depth == 0)
        return;
    size_t depth = choose(it->depth);
    ledger_rewind(it, depth);
    gsv_arena_rewind(it->arena, it->marks[depth]);
    it->depth -= one_in(2);
}

static void set_limit(slot *it)
{
    size_t limit = choose_limit();
    bool holds_more = limit && gsv_arena_total_size(it->arena) > limit;

    REQUIRE(gsv_arena_set_limit(it->arena, limit) == (holds_more ? EINVAL : 0));
    if (!holds_more)
        it->options.limit = limit;
}

static void add_cleanup(slot *it)
{
    if (it->cleanup_count == MOST_CLEANUPS)
        return;
    size_t id = ledger.serial++;
    gsv_cleanup *handle = ON(it, add_cleanup, ledger_cleanup, (void *)id);

    if (handle)
        it->cleanups[it->cleanup_count++] = (cleanup_record){handle, NULL, id, true};
    else
        ledger_refused(it, 64, 16);
}

static void cancel_cleanup(slot *it)
{
    cleanup_record *cleanup = it->cleanup_count ? &it->cleanups[choose(it->cleanup_count)] : NULL;

    if (!cleanup || !cleanup->handle)
        return;
    REQUIRE(gsv_cleanup_cancel(cleanup->handle) == cleanup->live);
    cleanup->live = false;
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

static void disturb_the_os(__attribute__((unused)) slot *it)
{
    unsigned kinds = (unsigned)choose(FAKE_ANY + 1);
    size_t skip = choose(4);

    fake_os_fail(kinds, skip, choose(6));
    fake_os_advance(choose(256) * 8);
}

static const struct {
    void (*call)(slot *it);
    size_t weight;
    bool needs_arena;
} operations[] = {
    {allocate, 66, false},
    {allocate_elsewhere, 4, false},
    {allocate_aligned, 20, false},
    {allocate_zero, 8, false},
    {format, 8, false},
    {resize, 36, false},
    {reserve_and_commit, 12, true},
    {build_text, 8, true},
    {mark, 16, true},
    {rewind_to_a_mark, 16, true},
    {set_limit, 3, true},
    {add_cleanup, 14, false},
    {cancel_cleanup, 6, false},
    {reset, 10, false},
    {close_slot, 14, false},
    {trim, 4, false},
    {prefault, 3, false},
    {disturb_the_os, 8, false},
};

static void operate(slot *it)
{
    size_t ticket = choose(256), i = 0;

    while (ticket >= operations[i].weight && i < COUNT_OF(operations) - 1)
        ticket -= operations[i++].weight;
    (operations[i].needs_arena && !it->arena ? allocate : operations[i].call)(it);
}

static void create_pools(void)
{
    gsv_pool_options options = {0}, tenant = {0};

    options.keep = one_in(4) ? GSV_KEEP_NOTHING : choose(8) * 200 * KIB;
    options.limit = ledger.pool_limits[1] = choose_limit();
    options.idle_ms = choose(256);
    options.prefault = one_in(8);
    options.no_huge_pages = one_in(2);
    ledger.pools[0] = gsv_pool_default();
    REQUIRE(tenant.parent = ledger.pools[1] = gsv_pool_create(&options));
    tenant.limit = ledger.pool_limits[2] = choose_limit();
    REQUIRE(ledger.pools[2] = gsv_pool_create(&tenant));
}

static void end_everything(void)
{
    fake_os_heal();
    for (slot *it = ledger.slots; it < ledger.slots + SLOTS; it++) {
        if (is_open(it))
            close_slot(it);
        ledger_audit();
    }
    for (size_t i = POOLS; i-- > 0;) {
        gsv_pool_trim(ledger.pools[i], 0);
        REQUIRE(gsv_pool_stats(ledger.pools[i]).held == 0);
        gsv_pool_destroy(ledger.pools[i]);
    }
    REQUIRE(ledger.object_count == 0);
    REQUIRE(fake_os_mapped() <= MIB); /* only the library's bookkeeping */
}

size_t model_run(const uint8_t *program, size_t size)
{
    size_t calls = 0;

    input = program;
    input_end = program + size;
    memset(&ledger, 0, sizeof ledger);
    create_pools();
    for (slot *it = ledger.slots; ledger_audit(), input < input_end; calls++) {
        if (one_in(4))
            it = &ledger.slots[choose(SLOTS)];
        if (!is_open(it))
            open_slot(it);
        else
            (ledger.object_count == MOST_OBJECTS ? close_slot : operate)(it);
    }
    end_everything();
    return calls;
}
