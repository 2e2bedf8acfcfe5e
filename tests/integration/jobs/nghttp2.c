/* An HTTP/2 server session. The client's frames are written here, so only the server allocates. */
#include "jobs.h"

#include <nghttp2/nghttp2.h>
#include <stdio.h>

enum { FRAME_HEADER = 9, LONGEST_FRAME = 64, STREAMS_AT_ONCE = 20 };

static nghttp2_nv header(char *name, char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static int respond(nghttp2_session *session, const nghttp2_frame *frame, void *data)
{
    char status[] = ":status", no_content[] = "204", etag[] = "etag", tag[16];

    (void)data;
    if (frame->hd.type != NGHTTP2_HEADERS)
        return 0;
    snprintf(tag, sizeof tag, "\"%x\"", (unsigned)frame->hd.stream_id);

    nghttp2_nv headers[] = {header(status, no_content), header(etag, tag)};
    return nghttp2_submit_response(session, frame->hd.stream_id, headers, 2, nullptr);
}

/* Returns the frame's size. Each request has a new path, which enters the header table. */
static size_t write_request(uint8_t *frame, size_t number)
{
    static const char get_https_from_host[] = "\x82\x87\x01\x04host";
    const size_t stream = 2 * number + 1;
    int length = snprintf((char *)frame + FRAME_HEADER, LONGEST_FRAME - FRAME_HEADER,
                          "%s\x44\x0e/item/%08zu", get_https_from_host, number);

    frame[0] = frame[1] = 0;
    frame[2] = (uint8_t)length;
    frame[3] = NGHTTP2_HEADERS;
    frame[4] = NGHTTP2_FLAG_END_STREAM | NGHTTP2_FLAG_END_HEADERS;
    for (size_t i = 0; i < 4; i++)
        frame[5 + i] = (uint8_t)(stream >> (24 - 8 * i));
    return FRAME_HEADER + (size_t)length;
}

static bool exchange(nghttp2_session *session, const void *input, size_t size, uint64_t *digest)
{
    const uint8_t *output;
    ssize_t sent;

    if (nghttp2_session_mem_recv(session, input, size) != (ssize_t)size)
        return false;
    while ((sent = nghttp2_session_mem_send(session, &output)) > 0)
        absorb(digest, output, (size_t)sent);
    return sent == 0;
}

static bool serve(nghttp2_session *session, size_t streams, uint64_t *digest)
{
    static const char greeting[] = NGHTTP2_CLIENT_MAGIC "\0\0\0\4\0\0\0\0\0";
    static const uint8_t acknowledgement[FRAME_HEADER] = {[3] = NGHTTP2_SETTINGS, NGHTTP2_FLAG_ACK};
    const nghttp2_settings_entry most = {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, 100};
    uint8_t input[STREAMS_AT_ONCE * LONGEST_FRAME];

    if (nghttp2_submit_settings(session, 0, &most, 1) != 0 ||
        !exchange(session, greeting, sizeof greeting - 1, digest) ||
        !exchange(session, acknowledgement, sizeof acknowledgement, digest))
        return false;
    for (size_t number = 0; number < streams;) {
        size_t size = 0;

        for (size_t i = 0; i < STREAMS_AT_ONCE && number < streams; i++)
            size += write_request(input + size, number++);
        if (!exchange(session, input, size, digest))
            return false;
    }
    return (size_t)nghttp2_session_get_last_proc_stream_id(session) == 2 * streams - 1 &&
           nghttp2_session_get_stream_local_close(session, (int32_t)(2 * streams - 1)) != 0 &&
           nghttp2_session_want_read(session);
}

bool nghttp2_job(gsv_arena *arena, struct work work, uint64_t *digest)
{
    nghttp2_session_callbacks *callbacks;
    nghttp2_session *session = nullptr;

    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        return false;
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, respond);
    if (arena)
        session = serve_with_nghttp2(arena, callbacks, nullptr);
    else
        nghttp2_session_server_new(&session, callbacks, nullptr);
    nghttp2_session_callbacks_del(callbacks);

    bool finished = session && serve(session, work.rounds, digest);
    nghttp2_session_del(session);
    return finished;
}
