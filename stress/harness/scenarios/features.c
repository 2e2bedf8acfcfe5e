/* Nested marks on an arena or a lane, with a random mix of every other feature between them. What
 * was made before a mark must survive the rewind, and what came after must be undone. */
#include "batch.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEPTH = 4, STEPS = 12, PLAIN_OBJECTS = 8, LONGEST = 16 * 1024 };

/* The cleanups that are due, as a stack. */
struct ticket {
    struct session *session;
    struct ticket *below;
};

struct session {
    struct worker *worker;
    gsv_arena *arena;
    struct batch *batch; /* of the innermost mark */
    struct ticket *due;
};

static size_t any_below(struct session *session, size_t bound)
{
    return random_below(&session->worker->random, bound);
}

/* Mostly short, but long often enough to cross into new blocks. */
static size_t any_size(struct session *session)
{
    return 1 + any_below(session, one_in(session->worker, 16) ? LONGEST : 200);
}

static bool granted(struct session *session, const void *object)
{
    if (!object)
        audit_refusal(session->worker, gsv_arena_failure(session->arena));
    return object;
}

static void keep(struct session *session, void *object, size_t size)
{
    REQUIRE(gsv_arena_owns(session->arena, object), "an arena disowns its object at %p", object);
    batch_adopt(session->worker, session->batch, object, size,
                session->worker->run->settings.arena.align);
}

static void plain(struct session *session)
{
    batch_fill(session->worker, session->batch, session->arena,
               sizes_fit(&session->worker->run->sizes, LONGEST, PLAIN_OBJECTS));
}

static void aligned(struct session *session)
{
    size_t size = any_size(session), align = (size_t)1 << any_below(session, 13);
    void *object = gsv_alloc_aligned(session->arena, size, align);

    if (granted(session, object))
        batch_adopt(session->worker, session->batch, object, size, align);
}

static void zeroed(struct session *session)
{
    size_t size = any_size(session);
    void *object = gsv_alloc_zero(session->arena, size, 1);

    if (granted(session, object)) {
        REQUIRE(all_bytes_are(object, size, 0), "zeroed memory at %p is not zero", object);
        keep(session, object, size);
    }
}

static void resized(struct session *session)
{
    void *object = NULL;
    size_t size = 0;

    for (unsigned char pass = 1; pass <= 4; pass++) {
        size_t new_size = any_size(session);
        void *moved = gsv_resize(session->arena, object, size, new_size);
        if (!granted(session, moved))
            break;
        REQUIRE(all_bytes_are(moved, size < new_size ? size : new_size, (unsigned char)(pass - 1)),
                "a resize from %zu to %zu bytes lost the contents", size, new_size);
        object = memset(moved, pass, new_size);
        size = new_size;
        if (pass == 2)
            plain(session); /* so that it is no longer the newest */
    }
    if (object)
        keep(session, object, size);
}

static void reserved(struct session *session)
{
    gsv_space space = gsv_reserve(session->arena, any_size(session));

    if (granted(session, space.data)) {
        size_t used = 1 + any_below(session, space.size);
        memset(space.data, 1, space.size);
        REQUIRE(gsv_commit(session->arena, space, used) == space.data &&
                    all_bytes_are(space.data, used, 1),
                "a commit of %zu bytes out of %zu lost the contents", used, space.size);
        keep(session, space.data, used);
    }
}

static void text(struct session *session)
{
    char expected[1024] = "";
    gsv_text text = gsv_text_start(session->arena);
    size_t length = 0;

    for (size_t words = 1 + any_below(session, 16); words; words--) {
        int width = (int)any_below(session, 50);
        char *word = expected + length;
        length += (size_t)snprintf(word, sizeof expected - length, "%*zu,", width, words);
        if (words % 2)
            gsv_text_printf(&text, "%*zu,", width, words);
        else
            gsv_text_append_string(&text, word);
        if (words == 8)
            plain(session);
    }
    char *built = gsv_text_finish(&text);
    if (!granted(session, built))
        return;
    char *copy =
        length % 2 ? gsv_strdup(session->arena, built) : gsv_printf(session->arena, "%s", built);
    if (!granted(session, copy))
        return;
    REQUIRE(strcmp(copy, expected) == 0, "text came out as '%.40s', not '%.40s'", copy, expected);
    keep(session, copy, length + 1);
}

static void redeem(void *data)
{
    struct ticket *ticket = data;

    REQUIRE(ticket->session->due == ticket,
            "a cleanup ran out of order, or after its cancellation");
    ticket->session->due = ticket->below;
}

/* On the arena, or on a child of it; and sometimes cancelled. */
static void cleanup(struct session *session)
{
    struct ticket *ticket = GSV_NEW(session->arena, struct ticket);

    if (!granted(session, ticket))
        return;
    gsv_arena *owner =
        one_in(session->worker, 8) ? gsv_arena_child(session->arena, NULL) : session->arena;
    if (!granted(session, owner))
        return;
    *ticket = (struct ticket){session, session->due};
    gsv_cleanup *handle = gsv_add_cleanup(owner, redeem, ticket);
    if (!handle)
        audit_refusal(session->worker, gsv_arena_failure(owner));
    else if (one_in(session->worker, 4))
        REQUIRE(gsv_cleanup_cancel(handle), "a cleanup could not be cancelled");
    else
        session->due = ticket;
}

static void take_steps(struct session *session, struct batch **batches, size_t depth);

static void nest(struct session *session, struct batch **batches, size_t depth)
{
    struct ticket *due = session->due;
    size_t used = gsv_arena_stats(session->arena).used;
    {
        GSV_SCOPE(session->arena);
        take_steps(session, batches, depth);
    }
    REQUIRE(session->due == due, "a cleanup did not run in a rewind");
    REQUIRE(gsv_arena_stats(session->arena).used == used, "a rewind did not restore the totals");
}

static void take_steps(struct session *session, struct batch **batches, size_t depth)
{
    static void (*const steps[])(struct session *) = {
        plain, aligned, zeroed, resized, reserved, text, cleanup,
    };
    const size_t kinds = sizeof steps / sizeof *steps;

    for (size_t i = 0; i < STEPS; i++) {
        size_t step = any_below(session, kinds + 1);
        session->batch = batches[depth];
        if (step < kinds)
            steps[step](session);
        else if (depth + 1 < DEPTH)
            nest(session, batches, depth + 1);
    }
    audit_stats(gsv_arena_stats(session->arena), batch_retire(session->worker, batches[depth]),
                session->worker->run->settings.arena.limit);
}

/* A lane, an arena that begins in a buffer, or an ordinary one. */
static void open_any(struct worker *worker, gsv_arena *arena, void *buffer, size_t buffer_size)
{
    if (one_in(worker, 3)) {
        gsv_shared *shared = shared_open(worker->run);
        gsv_arena_attach(arena, shared);
        gsv_shared_unref(shared);
    } else if (one_in(worker, 2) && !worker->run->settings.arena.secret) {
        arena_open(worker->run, arena, buffer, buffer_size);
    } else {
        arena_open(worker->run, arena, NULL, 0);
    }
}

static void work(struct worker *worker)
{
    struct batch *batches[DEPTH];
    char buffer[2048];
    gsv_arena arena;
    struct session session = {.worker = worker, .arena = &arena};

    for (size_t i = 0; i < DEPTH; i++)
        batches[i] = batch_new(STEPS * (PLAIN_OBJECTS + 1));
    while (next_cycle(worker)) {
        open_any(worker, &arena, buffer, sizeof buffer);
        take_steps(&session, batches, 0);
        gsv_arena_reset(&arena);
        REQUIRE(!session.due, "a cleanup did not run in a reset");
        take_steps(&session, batches, 0);
        gsv_arena_destroy(&arena);
        REQUIRE(!session.due, "a cleanup did not run when its arena was destroyed");
    }
    worker->witness = (struct witness){0}; /* it may be in the buffer */
    for (size_t i = 0; i < DEPTH; i++)
        free(batches[i]);
}

const struct scenario features_scenario = {
    .name = "features",
    .summary = "rewind, resize, reserve, text, cleanups and children, on arenas and lanes",
    .work = work,
};
