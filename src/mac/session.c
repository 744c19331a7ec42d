#include "mac/session.h"

#include <stdlib.h>

#include "attach/attaches.h"
#include "base/memory.h"
#include "mac/param_config.h"
#include "mac/translate.h"

struct bb_session *bb_session_create(const struct bb_cell_config *config, struct bb_error *error)
{
    struct bb_session *session = bb_memory_allocate(sizeof *session, true, error);
    if (!session)
        return NULL;
    session->config = *config;
    session->indicated = -1;
    bb_setup_init(&session->setup, config);
    if (bb_stream_init(&session->stream, config, error) && (session->queue = bb_request_queue_create(config, error)) &&
        (session->queue->attaches = bb_attaches_create(config->name, error)))
        return session;
    bb_session_destroy(session);
    return NULL;
}

void bb_session_destroy(struct bb_session *session)
{
    if (!session)
        return;
    bb_stream_free(&session->stream);
    bb_attaches_destroy(session->queue ? session->queue->attaches : NULL);
    bb_request_queue_destroy(session->queue);
    free(session);
}

static enum bb_mac_state state_of(const struct bb_session *session)
{
    return atomic_load(&session->queue->stats.state);
}

static void enter(const struct bb_session *session, enum bb_mac_state state)
{
    atomic_store(&session->queue->stats.state, state);
    if (state < BB_MAC_RUNNING)
        bb_attaches_abandon(session->queue->attaches);
}

void bb_session_attach(struct bb_session *session, int fd)
{
    bb_stream_attach(&session->stream, fd);
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        for (int i = 0; session->queue->ttis[direction] && i < BB_QUEUE_SLOTS; i++) {
            session->queue->ttis[direction][i].orphaned = true;
            bb_session_close_tti(session, direction, &session->queue->ttis[direction][i]);
        }
    memset(session->requested, -1, sizeof session->requested);
    atomic_store(&session->queue->mac_sends_ssb, false);
    session->harq_epoch++;
    session->srs_port_table = (struct bb_srs_port_table){0};
    bb_session_count(session, BB_MAC_CONNECTIONS, fd >= 0);
    enter(session, fd >= 0 ? BB_MAC_IDLE : BB_MAC_ABSENT);
}

void bb_session_stop(struct bb_session *session)
{
    if (state_of(session) == BB_MAC_RUNNING)
        enter(session, BB_MAC_STOPPING);
}

bool bb_session_is_quiet(const struct bb_session *session)
{
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        for (int i = 0; session->queue->ttis[direction] && i < BB_QUEUE_SLOTS; i++)
            if (bb_tti_state(&session->queue->ttis[direction][i]) != BB_TTI_FREE)
                return false;
    return true;
}

/* A MAC's first CONFIG starts from the file, and a later one changes what it names. */
static bool configure(struct bb_session *session, struct bb_codec *body, struct bb_error *error)
{
    if (state_of(session) == BB_MAC_CONFIGURED)
        session->offered = session->setup;
    else
        bb_setup_init(&session->offered, &session->config);
    if (!bb_answer_config(body, &session->stream.out, &session->config, &session->offered, error))
        return false;
    session->setup = session->offered;
    atomic_store(&session->queue->mac_sends_ssb, session->setup.has_ssb);
    return true;
}

/* PARAM or CONFIG. */
static void answer(struct bb_session *session, struct bb_message *message)
{
    struct bb_codec *out = &session->stream.out;
    bool param = message->type == BB_FAPI_PARAM_REQUEST;
    size_t begun = bb_fapi_begin(out, session->stream.handle, param ? BB_FAPI_PARAM_RESPONSE : BB_FAPI_CONFIG_RESPONSE);
    struct bb_error error;
    if (state_of(session) >= BB_MAC_RUNNING) {
        bb_session_log_refusal(session, message->type, "", BB_MAC_WRONG_STATE,
                               "the cell is running; send STOP.request first");
        bb_codec_value(out, BB_FAPI_INVALID_STATE, 1);
        bb_codec_blank(out, param ? 1 : 4);
    } else if (param) {
        bb_put_param_response(out, &session->config, state_of(session) == BB_MAC_CONFIGURED);
    } else if (configure(session, &message->body, &error)) {
        enter(session, BB_MAC_CONFIGURED);
    } else {
        bb_session_log_refusal(session, message->type, "",
                               message->body.overrun ? BB_MAC_MALFORMED : BB_MAC_WRONG_CONFIG, error.message);
    }
    bb_fapi_end(out, begun);
}

static void switch_state(struct bb_session *session, int type, enum bb_mac_state from, enum bb_mac_state to)
{
    if (state_of(session) != from) {
        bb_session_refuse(session, type, NULL, BB_MAC_WRONG_STATE, "the cell is %s, not %s",
                          bb_mac_state_names[state_of(session)], bb_mac_state_names[from]);
        return;
    }
    enter(session, to);
    session->harq_epoch++;
    bb_log(BB_LOG_INFO, "cell %s: the MAC has %s it", session->config.name,
           to == BB_MAC_RUNNING ? "started" : "stopped");
}

static void take(struct bb_session *session, struct bb_message *message)
{
    if (message->body.overrun) {
        bb_session_refuse(session, message->type, NULL, BB_MAC_MALFORMED,
                          "%zu bytes are more than this cell's longest, %zu", message->length,
                          session->stream.longest - BB_FAPI_HEADER_BYTES - BB_FAPI_BODY_HEADER_BYTES);
        return;
    }
    switch (message->type) {
    case BB_FAPI_PARAM_REQUEST:
    case BB_FAPI_CONFIG_REQUEST:
        answer(session, message);
        break;
    case BB_FAPI_START_REQUEST:
        switch_state(session, message->type, BB_MAC_CONFIGURED, BB_MAC_RUNNING);
        break;
    case BB_FAPI_STOP_REQUEST:
        switch_state(session, message->type, BB_MAC_RUNNING, BB_MAC_STOPPING);
        break;
    case BB_FAPI_DL_TTI_REQUEST:
    case BB_FAPI_UL_TTI_REQUEST:
    case BB_FAPI_UL_DCI_REQUEST:
    case BB_FAPI_TX_DATA_REQUEST:
        bb_session_request(session, message);
        break;
    default:
        bb_session_refuse(session, message->type, NULL, BB_MAC_UNSUPPORTED, "type 0x%02X is no request that is known",
                          message->type);
    }
}

/* The engine may still be reading the precoding matrices of the last MAC. It wakes this thread when it is done. */
static bool must_wait(const struct bb_session *session)
{
    const struct bb_tti_request *ttis = session->queue->ttis[BB_DOWNLINK];
    for (int i = 0; ttis && state_of(session) == BB_MAC_IDLE && i < BB_QUEUE_SLOTS; i++)
        if (bb_tti_state(&ttis[i]) == BB_TTI_TAKEN)
            return true;
    return false;
}

int64_t bb_session_turn(struct bb_session *session, int64_t now_ns)
{
    struct bb_stream *stream = &session->stream;
    session->now_ns = now_ns;
    bb_session_indicate(session); /* so that the requests are judged by the present slot */
    for (struct bb_message message;
         bb_stream_has_room(stream) && !must_wait(session) && bb_stream_next(stream, &message);)
        take(session, &message);
    int64_t again_ns = bb_session_indicate(session);
    if (state_of(session) == BB_MAC_STOPPING && bb_session_is_quiet(session) && bb_stream_has_room(stream)) {
        bb_fapi_end(&stream->out, bb_fapi_begin(&stream->out, stream->handle, BB_FAPI_STOP_INDICATION));
        enter(session, BB_MAC_CONFIGURED);
    }
    return again_ns;
}
