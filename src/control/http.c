#include "control/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "fronthaul/transport/address.h"

enum { MOST_CLIENTS = 64, MOST_FROM_ONE_HOST = 16, IDLE_SECONDS = 10, STALLED_SECONDS = 3 };

static enum MHD_Result send_text(struct MHD_Connection *connection, unsigned status, char *text)
{
    struct MHD_Response *response =
        text ? MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE) : NULL;
    if (!response) {
        free(text);
        return MHD_NO;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* Neither goes by the cells' health: no restart mends a radio, and a standby is as ready as it can be. */
static enum MHD_Result answer_probe(const struct bb_report *report, struct MHD_Connection *connection, bool readiness)
{
    const char *fault = bb_now_ns() - atomic_load(&report->progress_ns) > STALLED_SECONDS * BB_SECOND
                            ? "the engine has stalled\n"
                        : readiness ? atomic_load(&report->unready)
                                    : NULL;
    return send_text(connection, fault ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK, strdup(fault ? fault : "ok\n"));
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url, const char *method,
                              const char *version __attribute__((unused)), const char *body __attribute__((unused)),
                              size_t *body_size __attribute__((unused)), void **state __attribute__((unused)))
{
    const struct bb_report *report = context;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return send_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, strdup("The metrics can only be read.\n"));
    if (strcmp(url, "/healthz") == 0 || strcmp(url, "/readyz") == 0)
        return answer_probe(report, connection, strcmp(url, "/readyz") == 0);
    if (strcmp(url, "/metrics") != 0)
        return send_text(connection, MHD_HTTP_NOT_FOUND,
                         strdup("The metrics are at /metrics. The probes are /healthz and /readyz.\n"));
    bb_live_lock(report->watch.live);
    char *text = bb_report_metrics(report);
    bb_live_unlock(report->watch.live);
    return send_text(connection, MHD_HTTP_OK, text);
}

/* The socket is made here, since the library does not say why it could not. */
static int listen_on(const struct bb_address *address, struct bb_error *error)
{
    int fd = socket(address->socket.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (const struct sockaddr *)&address->socket, address->length) == 0 && listen(fd, MOST_CLIENTS) == 0)
        return fd;
    bb_error_set(error, BB_FAILED, "metrics.listen: cannot listen on %s: %s%s", address->text, strerror(errno),
                 bb_bind_advice(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

struct bb_http *bb_http_open(const struct bb_address *address, const struct bb_report *report, struct bb_error *error)
{
    int fd = listen_on(address, error);
    if (fd < 0)
        return NULL;
    struct MHD_Daemon *server = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, (void *)report, MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CLIENTS, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
        (unsigned)MOST_FROM_ONE_HOST, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!server)
        bb_error_set(error, BB_FAILED, "metrics.listen: cannot start the HTTP server on %s", address->text);
    return (struct bb_http *)server;
}

void bb_http_close(struct bb_http *http)
{
    if (http)
        MHD_stop_daemon((struct MHD_Daemon *)http);
}
