#include "mac/session.h"

#include <stdlib.h>

#include "attach/attaches.h"
#include "base/memory.h"
#include "mac/beam_table.h"
#include "mac/oai.h"
#include "mac/param_config.h"
#include "mac/translate.h"

struct bb_session *bb_session_create(const struct bb_cell_config *config, struct bb_error *error)
{
    struct bb_session *session = bb_memory_allocate(sizeof *session, true, error);
    if (!session)
        return NULL;
    session->stated = session->config = *config;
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

void bb_session_restart(struct bb_session *session, bool has_mac)
{
    bb_stream_attach(&session->stream, -1);
    session->owes_config = false;
    session->newest = session->damaged[BB_UPLINK] = session->damaged[BB_DOWNLINK] = -1;
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        for (int i = 0; session->queue->ttis[direction] && i < BB_QUEUE_SLOTS; i++) {
            session->queue->ttis[direction][i].orphaned = true;
            bb_session_close_tti(session, direction, &session->queue->ttis[direction][i]);
        }
    memset(session->requested, -1, sizeof session->requested);
    atomic_store(&session->queue->mac_sends_ssb, false);
    atomic_store(&session->queue->in_time, 0);
    session->harq_epoch++;
    session->srs_port_table = (struct bb_srs_port_table){0};
    bb_session_count(session, BB_MAC_CONNECTIONS, has_mac);
    enter(session, has_mac ? BB_MAC_IDLE : BB_MAC_ABSENT);
}

void bb_session_attach(struct bb_session *session, int fd)
{
    bb_session_restart(session, fd >= 0);
    bb_stream_attach(&session->stream, fd);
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

static void put_config_response(struct bb_session *session, enum bb_fapi_code code)
{
    struct bb_codec *out = &session->stream.out;
    size_t begun = bb_fapi_begin(out, session->stream.handle, BB_FAPI_CONFIG_RESPONSE);
    bb_codec_value(out, (int)code, 1);
    bb_codec_blank(out, 4); /* no TLV is listed */
    bb_fapi_end(out, begun);
}

void bb_session_refuse_config(struct bb_session *session, const char *reason)
{
    bb_session_log_refusal(session, BB_FAPI_CONFIG_REQUEST, "", BB_MAC_WRONG_CONFIG, reason);
    put_config_response(session, BB_FAPI_INVALID_CONFIG);
}

static void accept_config(struct bb_session *session)
{
    session->setup = session->offered;
    if (session->queue->beams)
        bb_beam_table_store(&session->setup, &session->config.cell, session->queue->beams);
    atomic_store(&session->queue->mac_sends_ssb, session->setup.has_ssb);
    enter(session, BB_MAC_CONFIGURED);
    put_config_response(session, BB_FAPI_OK);
}

static void finish_retuning(struct bb_session *session)
{
    enum bb_retuning retuning = atomic_load(&session->retuning);
    if (retuning < BB_RETUNING_DONE || !bb_stream_has_room(&session->stream))
        return;
    if (retuning == BB_RETUNING_DONE) {
        bb_carrier_apply(&session->config, &session->offered.carrier);
        for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
            bb_carrier_tune(&session->queue->cells[direction], &session->offered.carrier);
    }
    if (session->owes_config && retuning == BB_RETUNING_DONE)
        accept_config(session);
    else if (session->owes_config)
        bb_session_refuse_config(session, "the cell could not take its carrier");
    session->owes_config = false;
    atomic_store(&session->retuning, BB_TUNED);
}

/* A MAC's first CONFIG starts from the file, and a later one changes what it names. */
static void configure(struct bb_session *session, struct bb_codec *body)
{
    if (state_of(session) == BB_MAC_CONFIGURED)
        session->offered = session->setup;
    else
        bb_setup_init(&session->offered, &session->stated);
    struct bb_codec refusal = session->stream.out;
    struct bb_error error;
    size_t begun = bb_fapi_begin(&refusal, session->stream.handle, BB_FAPI_CONFIG_RESPONSE);
    if (!bb_answer_config(body, &refusal, &session->stated, &session->offered, &error)) {
        bb_fapi_end(&refusal, begun);
        session->stream.out = refusal;
        bb_session_log_refusal(session, BB_FAPI_CONFIG_REQUEST, "",
                               body->overrun ? BB_MAC_MALFORMED : BB_MAC_WRONG_CONFIG, error.message);
        return;
    }
    struct bb_carrier present = bb_carrier_of(&session->config);
    session->configs++;
    session->owes_config = !bb_carrier_equal(&present, &session->offered.carrier);
    if (session->owes_config)
        atomic_store(&session->retuning, BB_RETUNING_WANTED);
    else
        accept_config(session);
}

/* PARAM or CONFIG. */
static void answer(struct bb_session *session, struct bb_message *message)
{
    bool param = message->type == BB_FAPI_PARAM_REQUEST, running = state_of(session) >= BB_MAC_RUNNING;
    if (running)
        bb_session_log_refusal(session, message->type, "", BB_MAC_WRONG_STATE,
                               "the cell is running; send STOP.request first");
    if (!param) {
        running ? put_config_response(session, BB_FAPI_INVALID_STATE) : configure(session, &message->body);
        return;
    }
    struct bb_codec *out = &session->stream.out;
    size_t begun = bb_fapi_begin(out, session->stream.handle, BB_FAPI_PARAM_RESPONSE);
    if (running) {
        bb_codec_value(out, BB_FAPI_INVALID_STATE, 1);
        bb_codec_blank(out, 1);
    } else {
        bb_put_param_response(out, &session->config, state_of(session) == BB_MAC_CONFIGURED);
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
    if (to == BB_MAC_RUNNING) { /* until now, the engine did not wait for this MAC */
        session->indicated = atomic_load(&session->queue->announced);
        int64_t first = bb_oai_first_slot(&session->config, session->indicated + 1);
        session->finished = -1;
        session->doubts = BB_FIRST_DOUBTS;
        session->first_slot = first > session->indicated + 1 ? first : 0;
        bb_request_queue_answer(session->queue, first - 1);
    }
    bb_log(BB_LOG_INFO, "cell %s: the MAC has %s it", session->config.name,
           to == BB_MAC_RUNNING ? "started" : "stopped");
}

void bb_session_take(struct bb_session *session, struct bb_message *message)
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
bool bb_session_can_take(const struct bb_session *session)
{
    const struct bb_tti_request *ttis = session->queue->ttis[BB_DOWNLINK];
    for (int i = 0; ttis && state_of(session) == BB_MAC_IDLE && i < BB_QUEUE_SLOTS; i++)
        if (bb_tti_state(&ttis[i]) == BB_TTI_TAKEN)
            return false;
    return bb_stream_has_room(&session->stream) && atomic_load(&session->retuning) == BB_TUNED;
}

int64_t bb_session_turn(struct bb_session *session, int64_t now_ns)
{
    struct bb_stream *stream = &session->stream;
    session->now_ns = now_ns;
    finish_retuning(session);
    bb_session_indicate(session); /* so that the requests are judged by the present slot */
    for (struct bb_message message; bb_session_can_take(session) && bb_stream_next(stream, &message);)
        bb_session_take(session, &message);
    int64_t again_ns = bb_session_indicate(session);
    if (state_of(session) == BB_MAC_STOPPING && bb_session_is_quiet(session) && bb_stream_has_room(stream)) {
        bb_fapi_end(&stream->out, bb_fapi_begin(&stream->out, stream->handle, BB_FAPI_STOP_INDICATION));
        enter(session, BB_MAC_CONFIGURED);
    }
    return again_ns;
}
