/* Secrets are written to secret arenas and freed in every way. None may show in what is allocated
 * next, from any arena of the pool, or in a block that goes back to the source. */
#include "batch.h"

#include <stdlib.h>

enum { OBJECTS = 200, SECRET_SIZE = 8 };

static void require_no_secret(void *memory, size_t size)
{
    unsigned char secret[SECRET_SIZE];

    memset(secret, SECRET_BYTE, sizeof secret);
    void *found = memmem(memory, size, secret, sizeof secret);
    REQUIRE(!found, "a secret was not wiped from %p", found);
}

static void adjust(struct run *run)
{
    run->settings.arena.secret = true;
    run->settings.arena.small_start = false; /* the two cannot be combined */
    if (!run->settings.pool.keep)
        run->settings.pool.keep = 256 * KIB; /* so that some blocks go back */
    run->own_source = true;
    run->source.inspect = require_no_secret;
}

static void write_secrets(struct batch *batch)
{
    batch_check(batch);
    for (size_t i = 0; i < batch->count; i++)
        memset(batch->objects[i].data, SECRET_BYTE, batch->objects[i].size);
    batch->count = batch->bytes = 0;
}

static void pry(struct worker *worker, gsv_arena *arena)
{
    size_t size = 1 + random_below(&worker->random, 16 * KIB);
    void *memory = gsv_alloc(arena, size);

    if (memory)
        require_no_secret(memory, size);
    else
        audit_refusal(worker, gsv_arena_failure(arena));
}

static void free_from_arena(struct worker *worker, struct batch *batch, size_t count)
{
    gsv_arena arena;

    arena_open(worker->run, &arena, NULL, 0);
    for (int pass = 0; pass < 3; pass++) {
        pry(worker, &arena);
        gsv_mark mark = gsv_arena_mark(&arena);
        batch_fill(worker, batch, &arena, count);
        write_secrets(batch);
        if (pass == 0)
            gsv_arena_rewind(&arena, mark);
        else if (pass == 1)
            gsv_arena_reset(&arena);
    }
    gsv_arena_destroy(&arena);
}

static void free_from_shared(struct worker *worker, struct batch *batch, size_t count)
{
    gsv_shared *shared = shared_open(worker->run);

    for (int pass = 0; pass < 2; pass++) {
        gsv_arena lane;
        gsv_shared_reset(shared);
        gsv_arena_attach(&lane, shared);
        pry(worker, &lane);
        gsv_arena_destroy(&lane);
        batch_fill_shared(worker, batch, shared, count);
        write_secrets(batch);
    }
    gsv_shared_unref(shared);
}

static void work(struct worker *worker)
{
    size_t count = sizes_fit(&worker->run->sizes, MIB, OBJECTS);
    struct batch *batch = batch_new(count);
    gsv_options ordinary = {.pool = worker->run->settings.arena.pool};

    while (next_cycle(worker)) {
        gsv_arena stranger;
        if (one_in(worker, 2))
            free_from_arena(worker, batch, count);
        else
            free_from_shared(worker, batch, count);
        gsv_arena_init(&stranger, &ordinary);
        pry(worker, &stranger);
        gsv_arena_destroy(&stranger);
    }
    free(batch);
}

const struct scenario secrets_scenario = {
    .name = "secrets",
    .summary = "secret arenas, whose freed memory is searched for what they held",
    .adjust = adjust,
    .work = work,
};
