/* An HTTP server that takes JSON by POST and says what is in it. This file is libmicrohttpd and the
 * command line; gsvheap is used in request.c, keys.c and metrics.c. */
#include "keys.h"
#include "metrics.h"
#include "request.h"

#include <arpa/inet.h>
#include <err.h>
#include <microhttpd.h>
#include <popt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, IDLE_SECONDS = 60, CONNECTION_BUFFER = 24 << 10, STACK_SIZE = 8 << 20 };

struct settings {
    struct sockaddr_in address;
    int threads;
    int budget_mib;
    int on_malloc;
};

static enum MHD_Result send_reply(struct MHD_Connection *connection, struct reply reply)
{
    /* Not copied: the request, and so its arena, lasts until the reply has been sent. */
    struct MHD_Response *response = MHD_create_response_from_buffer(
        strlen(reply.json), (void *)(uintptr_t)reply.json, MHD_RESPMEM_PERSISTENT);

    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
    if (reply.status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, MHD_HTTP_METHOD_POST);
    enum MHD_Result result = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result send_metrics(struct MHD_Connection *connection)
{
    char *text = metrics_text();
    struct MHD_Response *response =
        text ? MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY) : nullptr;

    free(text);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    enum MHD_Result result = MHD_queue_response(connection, MHD_HTTP_OK, response);
    MHD_destroy_response(response);
    return result;
}

/* A refusal here is sent at once, in place of "100 Continue", and the body is never read. */
static enum MHD_Result on_headers(struct MHD_Connection *connection, const char *method,
                                  void **state)
{
    if (strcmp(method, MHD_HTTP_METHOD_POST) != 0)
        return send_reply(connection, (struct reply){405, "{\"error\":\"use POST\"}"});

    const char *length =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);
    struct request *request;
    const struct reply *refusal =
        request_begin(&request, length ? strtoul(length, nullptr, 10) : 0);
    *state = request;
    return refusal ? send_reply(connection, *refusal) : MHD_YES;
}

/* Called for the headers, then for each piece of the body, then once more for the reply. */
static enum MHD_Result on_request(void *keys, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *bytes,
                                  size_t *size, void **request)
{
    (void)version;
    if (strcmp(method, MHD_HTTP_METHOD_GET) == 0 && strcmp(url, "/metrics") == 0)
        return send_metrics(connection);
    if (!*request)
        return on_headers(connection, method, request);
    if (*size == 0)
        return send_reply(connection, request_answer(*request, keys));
    request_receive(*request, bytes, *size);
    *size = 0;
    return MHD_YES;
}

/* Called however the request ended, also when the client went away in the middle. */
static void on_completed(void *context, struct MHD_Connection *connection, void **request,
                         enum MHD_RequestTerminationCode why)
{
    (void)context, (void)connection, (void)why;
    if (*request)
        request_end(*request);
    *request = nullptr;
}

static struct settings parse_settings(int argc, char **argv)
{
    struct settings settings = {.address.sin_family = AF_INET,
                                .threads = (int)sysconf(_SC_NPROCESSORS_ONLN),
                                .budget_mib = 256};
    char *address = nullptr;
    int port = 8080;
    const struct poptOption options[] = {
        {"address", 0, POPT_ARG_STRING, &address, 0, "to listen on (127.0.0.1)", "IPV4"},
        {"port", 0, POPT_ARG_INT, &port, 0, "or 0 for any that is free (8080)", "N"},
        {"threads", 0, POPT_ARG_INT, &settings.threads, 0, "in the pool (one for each CPU)", "N"},
        {"budget", 0, POPT_ARG_INT, &settings.budget_mib, 0, "of all requests (256)", "MIB"},
        {"malloc", 0, POPT_ARG_NONE, &settings.on_malloc, 0, "serve requests from malloc", nullptr},
        POPT_AUTOHELP POPT_TABLEEND,
    };
    poptContext context = poptGetContext(nullptr, argc, (void *)argv, options, 0);
    int error = poptGetNextOpt(context);

    if (error < -1)
        errx(EXIT_USAGE, "%s: %s", poptBadOption(context, 0), poptStrerror(error));
    if (poptPeekArg(context))
        errx(EXIT_USAGE, "unexpected '%s'; try --help", poptPeekArg(context));
    if (inet_pton(AF_INET, address ? address : "127.0.0.1", &settings.address.sin_addr) != 1)
        errx(EXIT_USAGE, "--address: '%s' is not an IPv4 address", address);
    if (port < 0 || port > UINT16_MAX)
        errx(EXIT_USAGE, "--port: %d is not from 0 to 65535", port);
    if (settings.threads < 1 || settings.threads > 1024)
        errx(EXIT_USAGE, "--threads: %d is not from 1 to 1024", settings.threads);
    if (settings.budget_mib < 1)
        errx(EXIT_USAGE, "--budget: %d is not 1 MiB or more", settings.budget_mib);
    settings.address.sin_port = htons((uint16_t)port);
    poptFreeContext(context);
    free(address);
    return settings;
}

static struct MHD_Daemon *start_daemon(const struct settings *settings, gsv_rolling *keys)
{
    struct rlimit files;

    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    // clang-format off
    return MHD_start_daemon(
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_TURBO, 0, nullptr, nullptr, on_request, keys,
        MHD_OPTION_SOCK_ADDR, &settings->address,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, nullptr,
        MHD_OPTION_THREAD_POOL_SIZE, (unsigned)settings->threads,
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)STACK_SIZE,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)files.rlim_cur,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BUFFER,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_END);
    // clang-format on
}

int main(int argc, char **argv)
{
    struct settings settings = parse_settings(argc, argv);
    const char *address = inet_ntoa(settings.address.sin_addr);
    sigset_t endings;
    int ending;

    /* Blocked before any thread starts, so that only sigwait takes them. */
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, nullptr);

    if (!settings.on_malloc && !requests_use_arenas((size_t)settings.budget_mib << 20))
        err(EXIT_FAILURE, "cannot create the requests' pool");
    gsv_rolling *keys = keys_create();
    if (!keys)
        err(EXIT_FAILURE, "cannot create the table of keys");
    struct MHD_Daemon *daemon = start_daemon(&settings, keys);
    if (!daemon)
        err(EXIT_FAILURE, "cannot listen on %s:%u", address, ntohs(settings.address.sin_port));
    printf("Listening on http://%s:%u/\n", address,
           MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    fflush(stdout);

    sigwait(&endings, &ending);
    MHD_stop_daemon(daemon);
    gsv_rolling_destroy(keys);
    return EXIT_SUCCESS;
}
