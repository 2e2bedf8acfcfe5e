/* A request's body, its parsed document and its reply all live in one arena. Nothing in it is freed
 * piece by piece, and its limit bounds what any request can cost. The limit of the arenas' pool
 * bounds what all of them cost together. */
#include "request.h"

#include "keys.h"

#include <gsvheap/gsvheap.h>
#include <gsvheap/hooks.h>

#include <jansson.h>
#include <setjmp.h>
#include <stdlib.h>

enum { BODY_LIMIT = 1 << 20, MEMORY_LIMIT = 16 << 20 };

static const struct reply too_large = {413, "{\"error\":\"the document is too large\"}"};
static const struct reply no_memory = {503, "{\"error\":\"out of memory\"}"};

struct request {
    gsv_arena arena;
    char *body;
    size_t length, capacity;
    char *reply;
    const struct reply *refusal; /* once set, the rest of the body is ignored */
};

static gsv_pool *budget; /* NULL if requests are served from malloc */
static thread_local jmp_buf out_of_memory;

/* jansson's lexer misreads its input, or aborts, if an allocation fails. With an arena there is a
 * simple cure: jump out of it, since nothing that it was holding needs to be freed. */
static void *allocate_or_jump(size_t size)
{
    void *object = gsv_hook_malloc(size);

    if (!object)
        longjmp(out_of_memory, 1);
    return object;
}

bool requests_use_arenas(size_t total)
{
    json_set_alloc_funcs(allocate_or_jump, gsv_hook_free);
    budget = gsv_pool_create(&(gsv_pool_options){.name = "requests", .limit = total});
    return budget;
}

static void drop_body(struct request *request)
{
    if (budget)
        gsv_arena_destroy(&request->arena);
    else
        free(request->body);
    request->body = nullptr;
}

static bool make_room(struct request *request, size_t capacity)
{
    char *body = nullptr;

    if (capacity <= request->capacity)
        return true;
    if (capacity <= BODY_LIMIT)
        body = budget ? gsv_resize(&request->arena, request->body, request->capacity, capacity)
                      : realloc(request->body, capacity);
    if (!body) {
        request->refusal = capacity > BODY_LIMIT ? &too_large : &no_memory;
        drop_body(request); /* now: the client may take long over the rest */
        return false;
    }
    request->body = body;
    request->capacity = capacity;
    return true;
}

const struct reply *request_begin(struct request **result, size_t announced)
{
    struct request *request = *result = calloc(1, sizeof *request);

    if (!request)
        return &no_memory;
    if (budget)
        gsv_arena_init(&request->arena,
                       &(gsv_options){.name = "request", .limit = MEMORY_LIMIT, .pool = budget});
    make_room(request, announced);
    return request->refusal;
}

void request_end(struct request *request)
{
    drop_body(request);
    if (!budget)
        free(request->reply);
    free(request);
}

void request_receive(struct request *request, const char *bytes, size_t size)
{
    if (request->refusal || !make_room(request, request->length + size))
        return;
    memcpy(request->body + request->length, bytes, size);
    request->length += size;
}

/* Counts every key under `value` in the table, and returns the number of values. The counts of its
 * own keys are added to `seen`, unless that is NULL. The parser has bounded the depth. */
static size_t survey(json_t *value, gsv_shared *table, json_t *seen)
{
    size_t values = 1, index;
    const char *key;
    json_t *member;

    if (json_is_array(value)) {
        json_array_foreach(value, index, member) values += survey(member, table, nullptr);
    } else if (json_is_object(value)) {
        json_object_foreach(value, key, member)
        {
            size_t count = keys_count(table, key);
            if (seen)
                json_object_set_new(seen, key, json_integer((json_int_t)count));
            values += survey(member, table, nullptr);
        }
    }
    return values;
}

static struct reply process(struct request *request, gsv_shared *table)
{
    json_error_t error;
    json_t *document =
        json_loadb(request->body ? request->body : "", request->length, JSON_DECODE_ANY, &error);
    unsigned status = document ? 200 : 400;
    json_t *reply;

    if (document) {
        json_t *seen = json_object();
        size_t values = survey(document, table, seen);
        reply = json_pack("{sI so}", "values", (json_int_t)values, "seen", seen);
    } else {
        /* The parser's message quotes the input, so it may not be UTF-8, and is then left out. */
        reply = json_pack("{ss so* si}", "error", "bad JSON", "detail", json_string(error.text),
                          "position", error.position);
    }
    request->reply = json_dumps(reply, JSON_COMPACT);
    if (!budget) {
        json_decref(document);
        json_decref(reply);
    }
    return request->reply ? (struct reply){status, request->reply} : no_memory;
}

static struct reply process_or_refuse(struct request *request, gsv_shared *table)
{
    if (setjmp(out_of_memory))
        return gsv_arena_failure(&request->arena) == GSV_ARENA_LIMIT ? too_large : no_memory;
    return process(request, table);
}

struct reply request_answer(struct request *request, gsv_rolling *keys)
{
    if (request->refusal)
        return *request->refusal;

    /* Bound only for now, because this thread serves other requests between our calls. */
    gsv_arena *previous = gsv_hook_bind(&request->arena);
    gsv_shared *table = keys_open(keys);
    struct reply reply = process_or_refuse(request, table);
    keys_close(keys, table);
    gsv_hook_bind(previous);
    return reply;
}
