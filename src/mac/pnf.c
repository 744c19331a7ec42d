#include "mac/pnf.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "base/memory.h"
#include "mac/oai.h"
#include "mac/translate.h"

enum { VNF_IPV4 = 0x0100, VNF_IPV6, VNF_PORT, PNF_IPV4, PNF_IPV6, PNF_PORT, PNF_PHY = 0x1001, RX_PORTS = 0x100A };

bool bb_pnf_init(struct bb_pnf *pnf, struct bb_session *session, struct bb_error *error)
{
    size_t longest = session->stream.longest;
    *pnf = (struct bb_pnf){session, .scratch = {.end = longest, .writing = true, .big_endian = true}};
    session->stream.out.big_endian = true;
    bool made = bb_stream_init(&pnf->p5, &session->config, error);
    pnf->p5.is_p5 = pnf->p5.in.big_endian = pnf->p5.out.big_endian = true;
    return made && bb_p7_reassembler_init(&pnf->reassembler, longest, error) &&
           (pnf->scratch.bytes = bb_memory_allocate(longest, true, error));
}

void bb_pnf_free(struct bb_pnf *pnf)
{
    bb_stream_free(&pnf->p5);
    bb_p7_reassembler_free(&pnf->reassembler);
    free(pnf->scratch.bytes);
}

void bb_pnf_attach(struct bb_pnf *pnf, int fd)
{
    bb_stream_attach(&pnf->p5, fd);
    bb_session_restart(pnf->session, fd >= 0);
    bb_p7_reassembler_clear(&pnf->reassembler);
    memcpy(&pnf->vnf_p7, &pnf->session->config.mac.nfapi.socket, sizeof pnf->vnf_p7);
    pnf->vnf_p7.v4.sin_port = 0;
    pnf->phy_id = pnf->ports = pnf->sequence = 0;
}

static size_t begin_p5(struct bb_pnf *pnf, int phy_id, int type)
{
    bb_codec_value(&pnf->p5.out, phy_id, 2);
    bb_codec_value(&pnf->p5.out, type, 2);
    bb_codec_blank(&pnf->p5.out, 6); /* the body's length, and two spare bytes */
    return pnf->p5.out.at;
}

static void end_p5(const struct bb_pnf *pnf, size_t begun)
{
    bb_codec_patch(&pnf->p5.out, begun - 6, pnf->p5.out.at - begun, 4);
}

static void put_own_p7(struct bb_pnf *pnf, size_t begun)
{
    struct bb_codec *out = &pnf->p5.out;
    const union bb_endpoint *own = &pnf->own_p7;
    bb_fapi_tlv(out, &(struct bb_fapi_tlv){own->any.sa_family == AF_INET ? PNF_IPV4 : PNF_IPV6,
                                           (int)bb_endpoint_host_bytes(own), .value = bb_endpoint_host(own)});
    bb_fapi_put_tlv(out, PNF_PORT, bb_oai_pnf_port(ntohs(own->v4.sin_port)), 2);
    out->bytes[begun + 1] += 2; /* the number of TLVs */
}

/* A MAC that does not read P5 misses its ERROR indications. */
static void send_p5(struct bb_pnf *pnf, const struct bb_message *message)
{
    if (message->type == BB_FAPI_ERROR_INDICATION && !bb_stream_has_room(&pnf->p5))
        return;
    size_t begun = begin_p5(pnf, pnf->phy_id, message->type);
    bb_codec_array(&pnf->p5.out, message->body.bytes, message->length);
    if (message->type == BB_FAPI_PARAM_RESPONSE)
        put_own_p7(pnf, begun);
    end_p5(pnf, begun);
}

static void send_p7(struct bb_pnf *pnf, const struct bb_message *message)
{
    struct bb_p7_header header = {pnf->phy_id, message->type, .sequence = pnf->sequence};
    if (!pnf->vnf_p7.v4.sin_port)
        return;
    for (size_t at = 0; !at || header.more; header.segment++) {
        uint8_t head[BB_P7_HEADER_BYTES];
        size_t length = (size_t)bb_min64((int64_t)(message->length - at), BB_P7_SEGMENT_BYTES - BB_P7_HEADER_BYTES);
        header.more = at + length < message->length;
        bb_p7_put_header(head, &header, message->body.bytes + at, length);
        pnf->send(pnf->context, head, message->body.bytes + at, length);
        at += length;
    }
    pnf->sequence = (pnf->sequence + 1) & UINT8_MAX;
    pnf->ended_with_slot = message->type == BB_FAPI_SLOT_INDICATION;
}

/* What the session has written. */
static void pass_on(struct bb_pnf *pnf)
{
    struct bb_codec *out = &pnf->session->stream.out;
    struct bb_stream written = {.in = {out->bytes, .end = out->at, .big_endian = true}, .longest = out->end};
    for (struct bb_message message; bb_stream_next(&written, &message);) {
        bb_oai_write(&message, pnf->ports, pnf->scratch);
        (message.type < BB_FAPI_DL_TTI_REQUEST ? send_p5 : send_p7)(pnf, &message);
    }
    out->at = 0;
    pnf->session->stream.stalls = 0;
}

/* Nothing is measured, since no MAC that follows SLOT.indication has a use for it. */
void bb_pnf_send_timing_info(struct bb_pnf *pnf)
{
    enum { MEASUREMENTS = 13 };
    struct bb_fapi_slot slot = bb_fapi_slot_of(&pnf->session->config.cell, pnf->session->indicated, 0);
    struct bb_codec body = pnf->scratch;
    bb_codec_value(&body, slot.sfn, 4);
    bb_codec_value(&body, slot.slot, 4);
    bb_codec_blank(&body, (size_t)4 * MEASUREMENTS);
    send_p7(pnf, &(struct bb_message){BB_NFAPI_TIMING_INFO, body.at, body});
}

/* One PHY with one RF, both of index 0. */
static void put_phy(struct bb_codec *out, const struct bb_cell_config *config)
{
    uint8_t bytes[19] = {0};
    struct bb_codec phy = {bytes, .end = sizeof bytes, .writing = true, .big_endian = true};
    bb_codec_value(&phy, 1, 2);
    bb_codec_blank(&phy, 2);
    bb_codec_value(&phy, 1, 2);
    bb_codec_blank(&phy, 8); /* that index, no excluded RF, and the bandwidths of LTE */
    bb_codec_value(&phy, config->downlink.max_layers, 1);
    bb_codec_value(&phy, config->cell.max_layers, 1);
    bb_codec_value(out, 1, 1);
    bb_fapi_tlv(out, &(struct bb_fapi_tlv){PNF_PHY, sizeof bytes, .value = bytes});
}

/* The PNF has nothing to configure or start, so it agrees in any state. */
static void answer_for_pnf(struct bb_pnf *pnf, int type)
{
    size_t begun = begin_p5(pnf, 0, type + 1);
    bb_codec_value(&pnf->p5.out, BB_FAPI_OK, type >= BB_NFAPI_PNF_START_REQUEST ? 4 : 1);
    if (type == BB_NFAPI_PNF_PARAM_REQUEST)
        put_phy(&pnf->p5.out, &pnf->session->config);
    end_p5(pnf, begun);
    if (type == BB_NFAPI_PNF_STOP_REQUEST)
        bb_session_stop(pnf->session);
}

/* Without an address of its own, the MAC's P7 is on the host of its P5. */
static void read_config(struct bb_codec body, union bb_endpoint *p7, int *ports)
{
    bb_codec_blank(&body, 1);
    while (body.at < body.end) {
        struct bb_fapi_tlv tlv = {0};
        union bb_endpoint given = *p7;
        bb_fapi_tlv(&body, &tlv);
        if (body.overrun)
            return;
        if (tlv.tag == VNF_PORT && tlv.length == 2)
            p7->v4.sin_port = htons((uint16_t)bb_fapi_tlv_number(&tlv));
        if (tlv.tag == RX_PORTS)
            *ports = bb_fapi_tlv_number(&tlv);
        if (tlv.tag != (p7->any.sa_family == AF_INET ? VNF_IPV4 : VNF_IPV6) ||
            (size_t)tlv.length != bb_endpoint_host_bytes(p7))
            continue;
        memcpy(bb_endpoint_host(&given), tlv.value, (size_t)tlv.length);
        *p7 = bb_endpoint_is_any(&given) ? *p7 : given;
    }
}

static enum bb_mac_state state_of(const struct bb_pnf *pnf)
{
    return atomic_load(&pnf->session->queue->stats.state);
}

static void configure(struct bb_pnf *pnf, struct bb_message *message)
{
    union bb_endpoint p7 = pnf->vnf_p7;
    int ports = pnf->ports, accepted = pnf->session->configs;
    read_config(message->body, &p7, &ports);
    if (!p7.v4.sin_port && !message->body.overrun) {
        bb_session_refuse_config(pnf->session, "it lacks TLV 0x0102, the VNF's port for P7");
        return;
    }
    bb_session_take(pnf->session, message);
    if (pnf->session->configs == accepted)
        return;
    pnf->vnf_p7 = p7;
    pnf->ports = ports;
    pnf->phy_id = pnf->p5.handle;
}

static void take_p5(struct bb_pnf *pnf, struct bb_message *message)
{
    int type = message->type;
    bool was_running = state_of(pnf) == BB_MAC_RUNNING;
    if (type == BB_FAPI_PARAM_REQUEST && !was_running)
        pnf->phy_id = pnf->p5.handle;
    if (type >= BB_NFAPI_PNF_PARAM_REQUEST && type <= BB_NFAPI_PNF_STOP_REQUEST && type % 2 == 0)
        answer_for_pnf(pnf, type);
    else if (type == BB_FAPI_CONFIG_REQUEST)
        configure(pnf, message);
    else if (type < BB_FAPI_DL_TTI_REQUEST)
        bb_session_take(pnf->session, message);
    else
        bb_session_refuse(pnf->session, type, NULL, BB_MAC_UNSUPPORTED, "type 0x%02X is no request of P5", type);
    if (!was_running && state_of(pnf) == BB_MAC_RUNNING) {
        size_t begun = begin_p5(pnf, pnf->phy_id, BB_NFAPI_START_RESPONSE);
        bb_codec_value(&pnf->p5.out, BB_FAPI_OK, 1);
        end_p5(pnf, begun);
    }
}

int64_t bb_pnf_turn(struct bb_pnf *pnf, int64_t now_ns)
{
    for (;;) {
        int64_t again_ns = bb_session_turn(pnf->session, now_ns);
        bool was_full = !bb_stream_has_room(&pnf->session->stream);
        pass_on(pnf);
        struct bb_message message;
        if (!bb_stream_has_room(&pnf->p5) || !bb_session_can_take(pnf->session) || !bb_stream_next(&pnf->p5, &message))
            return was_full ? 0 : again_ns;
        take_p5(pnf, &message);
    }
}

static void refuse_foreign(const struct bb_pnf *pnf, const union bb_endpoint *from)
{
    char host[INET6_ADDRSTRLEN] = "", own[INET6_ADDRSTRLEN] = "";
    inet_ntop(from->any.sa_family, bb_endpoint_host(from), host, sizeof host);
    inet_ntop(pnf->vnf_p7.any.sa_family, bb_endpoint_host(&pnf->vnf_p7), own, sizeof own);
    bb_counter_add(&pnf->session->queue->stats.refusals[BB_MAC_FOREIGN], 1);
    bb_log(BB_LOG_WARNING, "cell %s: dropped a P7 datagram from %s port %d; its MAC is at %s port %d",
           pnf->session->config.name, host, ntohs(from->v4.sin_port), own, ntohs(pnf->vnf_p7.v4.sin_port));
}

/* A message that is lost may have begun a HARQ process's new block. */
static void count_lost(const struct bb_pnf *pnf, int type, const char *reason)
{
    bb_session_log_refusal(pnf->session, type, "", BB_MAC_MALFORMED, reason);
    pnf->session->harq_epoch += type < 0 || type == BB_FAPI_UL_TTI_REQUEST;
}

static void take_p7(struct bb_pnf *pnf, struct bb_message *message)
{
    int type = message->type;
    if (type < BB_FAPI_DL_TTI_REQUEST || type > BB_FAPI_TX_DATA_REQUEST || type == BB_FAPI_SLOT_INDICATION) {
        bb_session_refuse(pnf->session, type, NULL, BB_MAC_UNSUPPORTED, "type 0x%02X is no request of P7", type);
    } else {
        bb_oai_read(message, pnf->scratch);
        bb_session_take(pnf->session, message);
    }
    pass_on(pnf);
}

void bb_pnf_take_datagram(struct bb_pnf *pnf, const union bb_endpoint *from, struct bb_codec datagram)
{
    if (!pnf->vnf_p7.v4.sin_port || from->v4.sin_port != pnf->vnf_p7.v4.sin_port ||
        !bb_endpoints_share_host(from, &pnf->vnf_p7)) {
        refuse_foreign(pnf, from);
        return;
    }
    struct bb_message message;
    struct bb_error error;
    datagram.big_endian = true;
    enum bb_p7_outcome outcome = bb_p7_take(&pnf->reassembler, datagram, pnf->session->now_ns, &message, &error);
    for (; pnf->reassembler.abandoned; pnf->reassembler.abandoned--)
        count_lost(pnf, -1, "some of its segments never came");
    if (outcome == BB_P7_REFUSED)
        count_lost(pnf, message.type, error.message);
    else if (outcome == BB_P7_WHOLE)
        take_p7(pnf, &message);
}
