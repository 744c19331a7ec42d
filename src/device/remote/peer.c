#include "device/remote/peer.h"

#include "base/log.h"
#include "base/text.h"

enum { DEVICE_PATIENCE = 12 }; /* timeouts, for a device whose worker answers to get anything done */

static void name_peer(const struct bb_peer *peer, struct bb_error *error)
{
    bb_error_prefix(error, "the worker at rank %d%s%s: ", peer->connection.rank, peer->host[0] ? " on " : "",
                    peer->host);
}

bool bb_peer_is_lost(const struct bb_peer *peer, int64_t limit_ns, struct bb_error *why)
{
    const struct bb_connection *connection = &peer->connection;
    if (bb_error_check(&connection->error, why) && connection->silent_ns < limit_ns)
        return false;
    if (connection->error.status == BB_OK)
        bb_error_set(why, BB_FAILED, "it has been silent for %.1f s", (double)connection->silent_ns / BB_SECOND);
    name_peer(peer, why);
    return true;
}

static void take_reply(struct bb_peer *peer, const struct bb_reply_record *reply)
{
    struct bb_peer_call *call = peer->call;
    if (reply->verb == BB_CALL_CLOSE)
        peer->proxies[reply->loan]->closed = true;
    if (reply->verb == BB_CALL_PROBE) {
        peer->probe_out = (struct bb_remote_transfer){.manifest = bb_manifest_of_chunks(reply->out_bytes)};
        bb_connection_receive(&peer->connection, &peer->probe_out);
    }
    if (!call || !call->sent_ns || call->request.serial != reply->serial)
        return;
    *call->reply = *reply;
    call->replied = true;
    if (reply->verb == BB_CALL_OPEN)
        call->proxy->base.profile = reply->profile;
}

static void take_record(struct bb_peer *peer, const struct bb_record *record)
{
    const struct bb_hello_record *hello = (const void *)record;
    const struct bb_completion_record *completion = (const void *)record;
    const struct bb_fault_record *fault = (const void *)record;
    struct bb_error error;
    switch (record->type) {
    case BB_RECORD_HELLO:
        bb_text_escape(peer->host, sizeof peer->host, hello->host);
        bb_connection_check_hello(&peer->connection, hello, &peer->refusal);
        break;
    case BB_RECORD_BYE:
        peer->heard_bye = true;
        break;
    case BB_RECORD_OFFER:
        peer->offered = ((const struct bb_offer_record *)record)->devices;
        break;
    case BB_RECORD_REPLY:
        take_reply(peer, (const void *)record);
        break;
    case BB_RECORD_COMPLETION:
        bb_proxy_take(peer->proxies[completion->loan], completion);
        break;
    case BB_RECORD_FAULT:
        error = fault->fault;
        name_peer(peer, &error);
        bb_proxy_stop(peer->proxies[fault->loan], &error);
        break;
    default:
        break;
    }
}

static bool write_call(struct bb_peer *peer, struct bb_call_record *request)
{
    struct bb_call_record *record = bb_connection_write(&peer->connection, BB_RECORD_CALL, sizeof *record);
    if (!record)
        return false;
    request->head = record->head;
    request->serial = ++peer->serial;
    *record = *request;
    return true;
}

static void drop_proxy(struct bb_peer *peer, int loan)
{
    bb_proxy_release(peer->proxies[loan]);
    peer->proxies[loan] = NULL;
    peer->loans &= ~BB_BIT(loan);
}

/* Its worker is told even if it is lost, as one that was only stopped may come back and lend the device again. */
static void close_proxy(struct bb_peer *peer, struct bb_proxy *proxy)
{
    if (!proxy->closing)
        proxy->closing = write_call(peer, &(struct bb_call_record){.verb = BB_CALL_CLOSE, .loan = proxy->loan});
    else if (proxy->closed && !bb_proxy_is_transferring(proxy))
        drop_proxy(peer, proxy->loan);
}

static void watch_proxy(const struct bb_peer *peer, struct bb_proxy *proxy, const struct bb_error *loss)
{
    struct bb_error fault;
    if (loss || atomic_load(&proxy->base.halting)) {
        bb_proxy_stop(proxy, loss);
    } else if (proxy->unfinished > 0 && bb_now_ns() - proxy->progress_ns > DEVICE_PATIENCE * peer->timeout_ns) {
        bb_error_set(&fault, BB_FAILED, "its device hangs: it has completed nothing for %.0f s",
                     (double)(DEVICE_PATIENCE * peer->timeout_ns) / BB_SECOND);
        name_peer(peer, &fault);
        bb_proxy_stop(proxy, &fault);
    }
}

static void report_silence(struct bb_peer *peer)
{
    struct bb_error why;
    bool suspect = !peer->heard_bye && bb_peer_is_lost(peer, BB_SUSPECT_NS, &why);
    if (suspect && !peer->suspect)
        bb_log(BB_LOG_WARNING, "%s; if it has died, " BB_OPEN_MPI_ADVICE, why.message);
    else if (!suspect && peer->suspect)
        bb_log(BB_LOG_INFO, "the worker at rank %d answers again", peer->connection.rank);
    peer->suspect = suspect;
}

void bb_peer_serve(struct bb_peer *peer)
{
    struct bb_error loss;
    bool lost = bb_peer_is_lost(peer, peer->timeout_ns, &loss);
    atomic_store(&peer->lost, lost);
    if (peer->offered > 0)
        report_silence(peer);
    else if (lost && peer->refusal.status == BB_OK)
        peer->refusal = loss;
    BB_EACH_BIT (loan, peer->loans) {
        struct bb_proxy *proxy = peer->proxies[loan];
        watch_proxy(peer, proxy, lost ? &loss : NULL);
        if (atomic_load(&proxy->base.quiet))
            close_proxy(peer, proxy);
        else
            bb_proxy_send(proxy);
    }
    for (const struct bb_record *record; (record = bb_connection_peek(&peer->connection));) {
        take_record(peer, record);
        bb_connection_consume(&peer->connection);
    }
    bb_connection_progress(&peer->connection);
    BB_EACH_BIT (loan, peer->loans)
        if (!atomic_load(&peer->proxies[loan]->base.quiet))
            bb_proxy_complete(peer->proxies[loan]);
}

static void adopt(struct bb_peer *peer, struct bb_proxy *proxy)
{
    atomic_fetch_add(&proxy->owners, 1);
    proxy->connection = &peer->connection;
    proxy->base.shared_bell = peer->bell;
    proxy->base.threads = peer->thread;
    proxy->base.thread_count = 1;
    peer->proxies[proxy->loan] = proxy;
    peer->loans |= BB_BIT(proxy->loan);
}

static void send_call(struct bb_peer_call *call)
{
    struct bb_peer *peer = call->peer;
    if (call->request.verb == BB_CALL_OPEN)
        call->proxy->loan = __builtin_ctzll(~peer->loans);
    call->request.loan = call->proxy ? call->proxy->loan : 0;
    if (!write_call(peer, &call->request))
        return;
    call->sent_ns = bb_now_ns();
    if (call->request.verb == BB_CALL_OPEN)
        adopt(peer, call->proxy);
    if (call->request.verb != BB_CALL_PROBE)
        return;
    peer->probe_in = (struct bb_remote_transfer){.manifest = bb_manifest_of_chunks(call->request.in_bytes)};
    bb_connection_send(&peer->connection, &peer->probe_in);
}

static bool is_hopeless(const struct bb_peer_call *call, struct bb_error *why)
{
    const struct bb_peer *peer = call->peer;
    if (bb_peer_is_lost(peer, peer->timeout_ns, why))
        return true;
    if (call->proxy && atomic_load(&call->proxy->base.failed)) {
        *why = call->proxy->base.fault;
        return true;
    }
    if (peer->said_bye || (call->proxy && atomic_load(&call->proxy->base.quiet)))
        bb_error_set(why, BB_FAILED, "its device is out of the pool");
    else if (call->sent_ns && bb_now_ns() - call->sent_ns > DEVICE_PATIENCE * peer->timeout_ns)
        bb_error_set(why, BB_FAILED, "its device hangs");
    else if (!call->sent_ns && call->request.verb == BB_CALL_OPEN && peer->loans == UINT64_MAX)
        bb_error_set(why, BB_FAILED, "it has %d devices open already", BB_MAX_LOANS);
    else
        return false;
    name_peer(peer, why);
    return true;
}

bool bb_peer_serve_call(struct bb_peer_call *call)
{
    struct bb_peer *peer = call->peer;
    peer->call = NULL;
    if (call->replied && !peer->probe_in.active && !peer->probe_out.active) {
        if (call->reply->error.status != BB_OK)
            name_peer(peer, &call->reply->error);
        return true;
    }
    if (is_hopeless(call, &call->reply->error)) {
        /* Nobody knows any more which cells it has. */
        if (call->proxy && call->sent_ns)
            bb_proxy_stop(call->proxy, &call->reply->error);
        return true;
    }
    if (!call->sent_ns)
        send_call(call);
    peer->call = call;
    return false;
}

void bb_peer_say_bye(struct bb_peer *peer)
{
    BB_EACH_BIT (loan, peer->loans)
        bb_proxy_stop(peer->proxies[loan], &(struct bb_error){BB_FAILED, "this process is leaving the MPI job"});
    peer->said_bye = peer->said_bye || bb_connection_write(&peer->connection, BB_RECORD_BYE, sizeof(struct bb_record));
}

void bb_peer_free(struct bb_peer *peer)
{
    BB_EACH_BIT (loan, peer->loans)
        drop_proxy(peer, loan);
    bb_connection_free(&peer->connection);
}
