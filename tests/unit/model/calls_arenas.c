/* Calls that begin and end arenas, or parts of their lives: marks, cleanups and limits. */
#include "calls.h"

#include <errno.h>

/* More than a cleanup or a child takes of its arena. */
#define NODE_SIZE (2 * KIB)

static void choose_start(slot *it, bool may_have_buffer)
{
    gsv_options *options = &it->options;

    if (options->secret || (it->above && it->above->options.secret))
        return;
    options->small_start = one_in(3);
    if (options->small_start && one_in(2))
        options->start_size = 1 + choose(256) * (one_in(4) ? 255 : 7);
    if (may_have_buffer && one_in(4)) {
        options->buffer = it->buffer + choose(64);
        options->buffer_size = 128 + 3 * choose(256);
    }
    if ((options->small_start || options->buffer) && one_in(4))
        options->limit = KIB + choose(256) * 300;
}

static void inherit(gsv_options *options, const gsv_options *from)
{
#define INHERIT(field) options->field = options->field ? options->field : from->field
    INHERIT(min_size);
    INHERIT(max_size);
    INHERIT(align);
    INHERIT(pool);
    INHERIT(small_start);
    INHERIT(secret);
    INHERIT(recycle);
    INHERIT(on_failure);
    INHERIT(context);
#undef INHERIT
}

static void trace_opening(const slot *it, const char *kind)
{
    const gsv_options *options = &it->options;
    ptrdiff_t pool = POOLS - 1;

    while (pool >= 0 && options->pool != ledger.pools[pool])
        pool--;
    trace("%td: %s, above it %td: min_size %zu, max_size %zu, align %zu, growth %d, limit %zu, "
          "pool %td, buffer %zu, small_start %d of %zu, secret %d, recycle %d",
          it - ledger.slots, kind, it->above ? it->above - ledger.slots : -1, options->min_size,
          options->max_size, options->align, options->growth, options->limit, pool,
          options->buffer_size, options->small_start, options->start_size, options->secret,
          options->recycle);
}

static void open_lane(slot *it, slot *host)
{
    it->above = host;
    it->is_lane = true;
    host->holders++;
    trace_opening(it, "lane");
    gsv_arena_attach(it->arena = &it->storage, host->shared);
}

static void open_child(slot *it, slot *parent)
{
    bool has_options = one_in(2);

    it->above = parent;
    if (has_options) {
        it->options = choose_options(it);
        choose_start(it, true);
    }
    trace_opening(it, "child");
    ledger_ask(parent, NODE_SIZE, 1);
    if (!(it->arena = ON_ARENA(parent, child, has_options ? &it->options : nullptr))) {
        ledger_refused();
        return;
    }
    ledger_served();
    ledger_add_cleanup(parent, (cleanup_record){CHILD, .other = it});
    it->borrowed = gsv_arena_total_size(it->arena);
}

static void open_alone(slot *it, size_t way)
{
    gsv_options *options = &it->options;
    enum { INIT, CREATE, SHARE };

    *options = choose_options(it);
    choose_start(it, way != SHARE);
    trace_opening(it, way == INIT ? "init" : way == CREATE ? "create" : "shared");
    ledger_ask(it, options->start_size, 1);
    if (way == INIT)
        REQUIRE(gsv_arena_init(it->arena = &it->storage, options) == 0);
    else if (way == CREATE)
        it->arena = gsv_arena_create(options);
    else
        it->shared = gsv_shared_create(options);

    if (!is_open(it)) {
        REQUIRE(errno == ENOMEM && (ledger_excuses(it, GSV_POOL_LIMIT, options->start_size) ||
                                    ledger_excuses(it, GSV_NO_MEMORY, 0)));
        return;
    }
    it->is_held = way == SHARE;
    it->holders = it->is_held;
    if (way == INIT || options->buffer)
        it->borrowed = stats_of(it).held;
    REQUIRE(it->borrowed <= options->buffer_size);
}

void open_slot(slot *it)
{
    static const gsv_options defaults = {.align = alignof(max_align_t)};
    slot *other = choose_slot();
    size_t way = choose(9);

    *it = (slot){.serial = ++ledger.serial};
    if (way >= 6 && other->shared)
        open_lane(it, other);
    else if (way >= 4 && is_open(other) && other->cleanup_count < MOST_CLEANUPS)
        open_child(it, other);
    else
        open_alone(it, way % 3);
    inherit(&it->options, it->above ? &it->above->options : &defaults);
}

/* A shared arena stays open while a lane or a retainer holds it. */
void close_slot(slot *it)
{
    gsv_arena *arena = it->arena;

    if (!arena && !it->is_held)
        return;
    it->is_held = false;
    ledger_begin_closing(it);
    if (arena)
        gsv_arena_destroy(arena);
    else
        gsv_shared_unref(it->shared);
    ledger_finish_cleanups();
    if (arena == &it->storage)
        gsv_arena_destroy(arena); /* again, which must do nothing */
}

static void reset(slot *it)
{
    for (const slot *lane = ledger.slots; lane < ledger.slots + SLOTS; lane++) {
        if (is_open(lane) && lane->is_lane && lane->above == it) {
            REQUIRE(gsv_shared_reset(it->shared) == EBUSY);
            return;
        }
    }
    ledger_begin_cleanups(it, 0);
    if (it->arena)
        gsv_arena_reset(it->arena);
    else
        REQUIRE(gsv_shared_reset(it->shared) == 0);
    ledger_finish_cleanups();
    ledger_emptied(it);
    REQUIRE(stats_of(it).used == 0);
}

static void mark(slot *it)
{
    if (it->mark_count == most_marks())
        return;
    trace("   mark %zu", it->mark_count);
    ledger_marked(it, gsv_arena_mark(it->arena));
}

/* Marking and unmarking is all that GSV_SCOPE does. */
static void go_back(slot *it, bool unmarks)
{
    if (it->mark_count == 0)
        return;
    size_t index = one_in(3) ? choose(it->mark_count) : it->mark_count - 1;
    mark_record chosen = it->marks[index];

    trace("   mark %zu", index);
    ledger_begin_cleanups(it, chosen.serial);
    if (unmarks)
        gsv_arena_unmark(it->arena, chosen.mark);
    else
        gsv_arena_rewind(it->arena, chosen.mark);
    ledger_finish_cleanups();
    ledger_rewound(it, index);
    it->mark_count -= unmarks;
}

static void rewind_to_mark(slot *it)
{
    go_back(it, false);
}

static void unmark(slot *it)
{
    go_back(it, true);
}

/* It stays valid, but is never used again. */
static void forget_mark(slot *it)
{
    it->mark_count -= it->mark_count != 0;
}

static void set_limit(slot *it)
{
    size_t held = stats_of(it).held, limit = one_in(4) ? held + choose_size() : choose_limit();
    int error = ON_ARENA(it, set_limit, limit);

    trace("   to %zu: error %d", limit, error);
    if (limit && limit < held)
        REQUIRE(error == EINVAL);
    else if (error)
        REQUIRE(error == EINVAL && limit && limit < it->options.min_size + GSV_BLOCK_SIZE);
    else
        it->options.limit = limit;
}

static void add_cleanup(slot *it);

static void cancel_or_remove(slot *it)
{
    cleanup_record *cleanup =
        it->cleanup_count ? &it->cleanups[choose(it->cleanup_count)] : nullptr;

    if (!cleanup || !cleanup->handle)
        return;
    if (one_in(3)) {
        trace("   cancels %zu", cleanup->serial);
        REQUIRE(gsv_cleanup_cancel(cleanup->handle) == (cleanup->kind == CALLBACK));
        cleanup->kind = CANCELLED;
    } else {
        trace("   removes %zu", cleanup->serial);
        ON(it, cleanup_remove, cleanup->handle);
        ledger_remove_cleanup(it, cleanup);
    }
}

/* The program's bytes run out, so a chain of callbacks that add others does too. */
static void run_cleanup(void *serial)
{
    slot *it = ledger_cleanup_runs((size_t)serial);
    size_t deed = choose(8), size = deed == 5 ? choose_size() : 0;

    if (deed == 5) {
        ledger_ask(it, size, 1);
        ledger_allocated(it, PLAIN, ON(it, alloc, size), size, 1);
    } else if (deed == 6) {
        add_cleanup(it);
    } else if (deed == 7) {
        cancel_or_remove(it);
    }
}

static void add_cleanup(slot *it)
{
    if (it->cleanup_count == MOST_CLEANUPS)
        return;
    ledger_ask(it, NODE_SIZE, 1);
    gsv_cleanup *handle = ON(it, add_cleanup, run_cleanup, (void *)(ledger.serial + 1));

    if (!handle) {
        ledger_refused();
        return;
    }
    ledger_served();
    ledger_add_cleanup(it, (cleanup_record){CALLBACK, .handle = handle});
    trace("   cleanup %zu", ledger.serial);
}

/* Only an arena that is older than the holder's whole tree, so that no ring can form. */
static void retain(slot *it)
{
    slot *kept = choose_slot(), *root = it;

    while (root->above && !root->is_lane)
        root = root->above;
    if (!kept->shared || kept->serial >= root->serial || it->cleanup_count == MOST_CLEANUPS)
        return;
    trace("   %td", kept - ledger.slots);
    ledger_ask(it, NODE_SIZE, 1);
    int error = ON_ARENA(it, retain, kept->shared);
    if (error) {
        REQUIRE(error == ENOMEM);
        ledger_refused();
        return;
    }
    ledger_served();
    ledger_add_cleanup(it, (cleanup_record){RETAINED, .other = kept});
    kept->holders++;
}

const operation arena_operations[] = {
    OPERATION(close_slot, 8),
    OPERATION(reset, 6),
    ARENA_OPERATION(mark, 24),
    ARENA_OPERATION(rewind_to_mark, 16),
    ARENA_OPERATION(unmark, 12),
    ARENA_OPERATION(forget_mark, 2),
    OPERATION(set_limit, 3),
    OPERATION(add_cleanup, 12),
    OPERATION(cancel_or_remove, 8),
    OPERATION(retain, 5),
    {},
};
