/* A request, from its first byte to the end of its reply. It knows nothing of HTTP but statuses. */
#ifndef SERVER_REQUEST_H
#define SERVER_REQUEST_H

#include <gsvheap/rolling.h>

struct request;

struct reply {
    unsigned status;
    const char *json; /* lasts as long as the request */
};

/* Call once, before anything uses jansson. All requests together then hold at most `total` bytes.
 * Without it, they are served from malloc, with no such bound. False with errno on failure. */
bool requests_use_arenas(size_t total);

/* Takes the memory for a body of the announced length, which is 0 if unknown. Returns NULL, or the
 * reply that refuses the request. Either way, end `*result` unless it is NULL. */
const struct reply *request_begin(struct request **result, size_t announced);
void request_receive(struct request *request, const char *bytes, size_t size);
struct reply request_answer(struct request *request, gsv_rolling *keys);
void request_end(struct request *request);

#endif
