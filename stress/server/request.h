/* A request, from its first byte to the end of its reply. It knows nothing of HTTP but statuses. */
#ifndef SERVER_REQUEST_H
#define SERVER_REQUEST_H

#include <gsvheap/rolling.h>

struct reply {
    unsigned status;
    const char *json; /* lasts as long as the request */
};

/* Call once, before anything uses jansson. Without it, requests are served from malloc. */
void requests_use_arenas(void);

/* NULL if there is no memory. */
struct request *request_begin(void);
void request_receive(struct request *request, const char *bytes, size_t size);
struct reply request_answer(struct request *request, gsv_rolling *keys);
void request_end(struct request *request);

#endif
