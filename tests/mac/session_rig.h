/* A session with no socket and no engine: the test plays both the MAC and the engine's thread. */
#ifndef BB_TESTS_MAC_SESSION_RIG_H
#define BB_TESTS_MAC_SESSION_RIG_H

#include "tests/mac/known.h"

#include "base/clock.h"
#include "mac/block_indications.h"
#include "mac/control_pdus.h"
#include "mac/param_config.h"
#include "mac/sch_pdu.h"
#include "mac/session.h"

enum { N = KNOWN_NUMBER };

static struct bb_session *session;
static struct bb_request_queue *queue;
static struct bb_codec *out, draft = {.writing = true};
static size_t seen;
static int64_t now_ns;
static struct bb_mac_setup setup; /* that configure() sends */

/* Hands it what has been drafted. */
static inline void turn(void)
{
    struct bb_codec *in = &session->stream.in;
    assert_int_equal(in->at, in->end);
    memcpy(in->bytes, draft.bytes, draft.at);
    *in = (struct bb_codec){in->bytes, .end = draft.at};
    draft.at = 0;
    bb_session_turn(session, now_ns);
}

static inline void tell(const char *hex)
{
    put_hex(&draft, hex);
    turn();
}

static inline void connect_to_cell(const struct bb_cell_config *cell)
{
    struct bb_error error;
    bb_log_set_level(BB_LOG_ERROR);
    bb_session_destroy(session);
    session = bb_session_create(cell, &error);
    if (!session)
        abort();
    queue = session->queue;
    out = &session->stream.out;
    draft.end = session->stream.longest;
    draft.bytes = draft.bytes ? draft.bytes : calloc(2, draft.end);
    seen = 0;
    bb_setup_init(&setup, &session->config);
    bb_session_attach(session, -1);
    atomic_store(&queue->stats.state, BB_MAC_IDLE);
}

static inline void connect_to(const char *keys)
{
    connect_to_cell(known_cell(keys));
}

static inline void announce(int64_t number)
{
    bb_request_queue_announce(queue, number, false);
    turn();
}

static inline void configure(void)
{
    size_t begun = bb_fapi_begin(&draft, 3, BB_FAPI_CONFIG_REQUEST);
    bb_put_config_request(&draft, &session->stated, &setup);
    bb_fapi_end(&draft, begun);
    turn();
}

static inline void run(void)
{
    configure();
    assert_written(out, KNOWN_CONFIG_ACCEPTED);
    tell(KNOWN_START);
    announce(N);
    assert_written(out, KNOWN_SLOT);
}

static inline void start(const char *keys)
{
    connect_to(keys);
    run();
}

/* The body of the next message other than SLOT.indication, which must have this type. */
static inline struct bb_codec expect(enum bb_fapi_type wanted)
{
    struct bb_codec in = {out->bytes, seen, .end = out->at}, body;
    int type;
    do {
        bb_codec_blank(&in, BB_FAPI_HEADER_BYTES);
        type = bb_codec_value(&in, 0, 2);
        body = bb_codec_part(&in, (size_t)bb_codec_value(&in, 0, 4));
        assert_false(in.overrun);
    } while (type == BB_FAPI_SLOT_INDICATION);
    assert_int_equal(type, wanted);
    if (!body.bytes)
        abort();
    seen = in.at;
    return body;
}

static inline void expect_no_more(void)
{
    for (; seen < out->at; seen += 12)
        assert_int_equal(out->bytes[seen + 2], BB_FAPI_SLOT_INDICATION);
    seen = out->at = 0;
}

static inline void expect_error(enum bb_fapi_type type, enum bb_fapi_code code)
{
    struct bb_codec body = expect(BB_FAPI_ERROR_INDICATION);
    struct bb_fapi_error error = {0};
    bb_fapi_error(&body, &error);
    assert_int_equal(error.type, type);
    assert_int_equal(error.code, code);
}

static inline void expect_failed_crcs(int count)
{
    expect(BB_FAPI_RX_DATA_INDICATION);
    struct bb_codec body = expect(BB_FAPI_CRC_INDICATION);
    struct bb_fapi_slot slot = {0};
    bb_fapi_slot(&body, BB_FAPI_CRC_INDICATION, &slot);
    assert_int_equal(slot.pdus, count);
    for (int i = 0; i < count; i++) {
        struct bb_fapi_result result = {0};
        bb_fapi_crc(&body, &result);
        assert_true(result.failed && result.cqi == BB_FAPI_NO_CQI && result.timing_advance == BB_FAPI_NO_VALUE);
    }
}

static inline uint64_t refusals(enum bb_mac_refusal kind)
{
    return bb_counter_get(&queue->stats.refusals[kind]);
}

/* On one PRB, which its RNTI chooses. */
static inline struct bb_fapi_channel channel(enum bb_direction direction, int rnti)
{
    struct bb_grant grant = bb_grant_default(&queue->cells[direction]);
    grant.rnti = rnti;
    grant.prb_start = rnti % 51;
    grant.dmrs.ports[0] = rnti / 51;
    grant.prbs = 1;
    return bb_pdu_from_grant(&queue->cells[direction], &grant, 0, 51, (uint32_t)rnti);
}

static inline size_t begin(enum bb_fapi_type type, int64_t number, int pdus)
{
    struct bb_fapi_slot slot = bb_fapi_slot_of(&session->config.cell, number, pdus);
    size_t begun = bb_fapi_begin(&draft, 3, type);
    bb_fapi_slot(&draft, type, &slot);
    return begun;
}

static inline void put_channel(enum bb_direction direction, struct bb_fapi_channel pdu)
{
    size_t begun = bb_fapi_begin_pdu(&draft, 1);
    (direction == BB_UPLINK ? bb_fapi_pusch : bb_fapi_pdsch)(&draft, &pdu);
    bb_fapi_end_pdu(&draft, begun);
}

static inline void ask(enum bb_direction direction, int64_t number, const struct bb_fapi_channel *pdus, int count)
{
    size_t begun = begin(direction == BB_UPLINK ? BB_FAPI_UL_TTI_REQUEST : BB_FAPI_DL_TTI_REQUEST, number, count);
    for (int i = 0; i < count; i++)
        put_channel(direction, pdus[i]);
    bb_fapi_end(&draft, begun);
    turn();
}

static inline void ask_one(int64_t number, bool new_data)
{
    struct bb_fapi_channel pdu = channel(BB_UPLINK, 1);
    pdu.new_data = new_data;
    ask(BB_UPLINK, number, &pdu, 1);
}

static inline struct bb_tti_request *take(enum bb_direction direction, int64_t number, int grants)
{
    struct bb_tti_request *tti = bb_request_queue_take(queue, direction, number);
    assert_non_null(tti);
    assert_int_equal(tti->request.counts[bb_shared_channel(direction)], grants);
    return tti;
}

#endif
