/* Each thread is a connection, whose streams are children of its arena. It offers them on a ring,
 * and other threads use and destroy them while it makes more. Each stream retains the document
 * that was current when it began. One limit, which keeps changing, covers a connection's tree. */
#include "batch.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

enum { STREAMS_PER_CONNECTION = 200, STREAMS_PER_DOCUMENT = 5 };

struct connection {
    gsv_shared *shared; /* the parent, or NULL if that is `arena` */
    gsv_arena arena;
    atomic_size_t open; /* streams */
};

struct document {
    gsv_shared *arena;
    struct batch *content;
    atomic_size_t readers; /* relaxed; pairs with nothing, as the last unref orders it */
};

struct stream {
    gsv_arena *arena;
    struct batch *batch;
    struct document *document; /* NULL if it could not be retained */
    struct connection *connection;
};

static void adjust(struct run *run)
{
    gsv_options *arena = &run->settings.arena;

    if (!arena->limit)
        arena->limit = 2 * (arena->min_size + GSV_BLOCK_SIZE) + setup_room(arena);
}

static gsv_failure failure_of(const struct connection *connection)
{
    return connection->shared ? gsv_shared_failure(connection->shared)
                              : gsv_arena_failure(&connection->arena);
}

static gsv_stats stats_of(const struct connection *connection)
{
    return connection->shared ? gsv_shared_stats(connection->shared)
                              : gsv_arena_stats(&connection->arena);
}

static void end_document(void *data)
{
    struct document *document = data;

    REQUIRE(atomic_load_explicit(&document->readers, memory_order_relaxed) == 0,
            "an arena was freed while another retained it");
    batch_check(document->content);
    free(document->content);
    free(document);
}

/* NULL if it was refused. */
static struct document *begin_document(struct worker *worker)
{
    size_t objects = worker->run->objects;
    struct document *document = needed(malloc(sizeof *document));

    *document = (struct document){.arena = shared_open(worker->run), .content = batch_new(objects)};
    if (gsv_shared_add_cleanup(document->arena, end_document, document)) {
        batch_fill_shared(worker, document->content, document->arena, objects);
        return document;
    }
    audit_refusal(worker, gsv_shared_failure(document->arena));
    gsv_shared_unref(document->arena);
    end_document(document);
    return nullptr;
}

static void begin_stream(struct worker *worker, struct connection *own, struct document *document)
{
    gsv_options options = {.recycle = one_in(worker, 2)};
    gsv_arena *child = own->shared ? gsv_shared_child(own->shared, &options)
                                   : gsv_arena_child(&own->arena, &options);

    if (!child) {
        audit_refusal(worker, failure_of(own));
        return;
    }
    if (document && gsv_arena_retain(child, document->arena) != 0) {
        audit_refusal(worker, gsv_arena_failure(child));
        document = nullptr;
    }
    if (document)
        atomic_fetch_add_explicit(&document->readers, 1, memory_order_relaxed);

    struct stream *stream = needed(malloc(sizeof *stream));
    *stream = (struct stream){child, batch_new(3 * worker->run->objects), document, own};
    batch_fill(worker, stream->batch, child, worker->run->objects);
    own->open++;
    ring_push(&worker->ring, stream);
}

static void use_stream(struct worker *worker, const struct stream *stream)
{
    size_t objects = worker->run->objects;

    batch_free(worker, stream->batch, stream->arena, objects / 2);
    batch_resize(worker, stream->batch, stream->arena, objects / 4);
    batch_fill(worker, stream->batch, stream->arena, objects);

    gsv_arena *grandchild = gsv_arena_child(stream->arena, nullptr);
    if (grandchild)
        batch_fill(worker, stream->batch, grandchild, objects);
    else
        audit_refusal(worker, gsv_arena_failure(stream->arena));
    audit_arena(worker, stream->arena, batch_retire(worker, stream->batch));
}

static bool end_stream(struct worker *worker, struct worker *offerer)
{
    struct stream *stream = ring_pop(&offerer->ring);

    if (!stream)
        return false;
    use_stream(worker, stream);
    if (stream->document) {
        batch_check(stream->document->content);
        atomic_fetch_sub_explicit(&stream->document->readers, 1, memory_order_relaxed);
    }
    gsv_arena_destroy(stream->arena);
    stream->connection->open--;
    free(stream->batch);
    free(stream);
    return true;
}

static void change_limit(struct worker *worker, struct connection *own)
{
    size_t most = worker->run->settings.arena.limit,
           limit = one_in(worker, 4) ? most / 4 * 3 : most;
    int error = own->shared ? gsv_shared_set_limit(own->shared, limit)
                            : gsv_arena_set_limit(&own->arena, limit);

    REQUIRE(!error || (error == EINVAL && limit < most), "a good limit was refused");
    audit_stats(stats_of(own), 0, most);
}

/* Returns whether the run goes on. */
static bool serve(struct worker *worker, struct connection *own)
{
    struct document *document = nullptr;
    bool going = true;

    for (size_t i = 0; i < STREAMS_PER_CONNECTION && (going = next_cycle(worker)); i++) {
        if (i % STREAMS_PER_DOCUMENT == 0) {
            gsv_shared_unref(document ? document->arena : nullptr);
            document = begin_document(worker);
            change_limit(worker, own);
        }
        if (ring_room(&worker->ring))
            begin_stream(worker, own, document);
        else
            end_stream(worker, worker);
        if (one_in(worker, 2))
            end_stream(worker, another_worker(worker));
    }
    gsv_shared_unref(document ? document->arena : nullptr);
    /* Ending a parent must not overlap with a call on its child. */
    while (own->open)
        if (!end_stream(worker, worker))
            sched_yield();
    return going;
}

static void work(struct worker *worker)
{
    const struct run *run = worker->run;

    for (bool going = true; going;) {
        struct connection own = {.shared = one_in(worker, 2) ? shared_open(run) : nullptr};

        arena_open(run, &own.arena);
        going = serve(worker, &own);
        if (own.shared)
            gsv_shared_reset(own.shared);
        gsv_arena_reset(&own.arena);
        size_t held = stats_of(&own).held;
        REQUIRE(held <= run->settings.arena.min_size + GSV_BLOCK_SIZE,
                "a parent still counts %zu bytes after its children have gone", held);
        gsv_shared_unref(own.shared);
        gsv_arena_destroy(&own.arena);
    }
}

const struct scenario children_scenario = {
    .name = "children",
    .summary = "children that other threads use and destroy, under their parent's changing limit",
    .batch_objects = 32,
    .batch_bytes = 16 * KIB,
    .adjust = adjust,
    .work = work,
};
