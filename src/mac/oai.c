#include "mac/oai.h"

#include <byteswap.h>

#include "mac/pdcch_pdu.h"
#include "mac/prach_pdu.h"
#include "mac/sch_pdu.h"
#include "mac/srs_pdu.h"
#include "mac/uci_indication.h"

/* A writer over the bytes that a reader has. */
static struct bb_codec writer_of(struct bb_codec reader)
{
    reader.writing = true;
    return reader;
}

static void replace_body(struct bb_message *message, const struct bb_codec *written)
{
    message->length = written->at;
    message->body = (struct bb_codec){written->bytes, .end = written->at, .big_endian = true};
}

/* It packs arrays of bytes as if they held 32-bit numbers, on a little-endian host. */
static void reverse_words(uint8_t *bytes, size_t count)
{
    for (size_t at = 0; at + 4 <= count; at += 4) {
        uint32_t word;
        memcpy(&word, bytes + at, sizeof word);
        word = bswap_32(word);
        memcpy(bytes + at, &word, sizeof word);
    }
}

/* A DCI is a little-endian number, whose highest bit is the first. */
static void read_pdcch(struct bb_codec pdu)
{
    struct bb_fapi_coreset coreset = {0};
    bb_fapi_coreset(&pdu, &coreset);
    for (int i = 0; i < coreset.dcis; i++) {
        struct bb_fapi_dci dci = {0};
        bb_fapi_dci(&pdu, &dci);
        if (pdu.overrun)
            return;
        int count = dci.bits <= BB_MAX_STRING_BITS ? bb_ceil_div(dci.bits, 8) : 0;
        uint8_t *bytes = memset(pdu.bytes + pdu.at - count, 0, (size_t)count);
        for (int bit = 0, from = dci.bits - 1; count && from >= 0; bit++, from--)
            bytes[bit / 8] |= (uint8_t)((dci.payload[from / 8] >> from % 8 & 1) << (7 - bit % 8));
    }
}

/* It leaves both power offsets at 0, and means 0 dB. They are the last fields before the maintenance parameters. */
static void read_pdsch(struct bb_codec pdu)
{
    struct bb_codec fields = pdu;
    struct bb_fapi_channel pdsch = {0};
    bb_fapi_pdsch(&fields, &pdsch);
    if (fields.overrun || pdsch.codewords != 1 || pdsch.power_offset || pdsch.power_offset_ss)
        return;
    pdu.bytes[fields.at - 2] = BB_FAPI_POWER_0_DB;
    pdu.bytes[fields.at - 1] = BB_FAPI_POWER_SS_0_DB;
}

/* timeStartPosition is RRC's startPosition, which counts back from the slot's last symbol. */
static void read_srs(struct bb_codec pdu)
{
    struct bb_codec writer = writer_of(pdu);
    struct bb_fapi_srs srs = {0};
    bb_fapi_srs(&pdu, &srs);
    if (pdu.overrun || srs.symbol_start >= BB_SYMBOLS)
        return;
    srs.symbol_start = BB_SYMBOLS - 1 - srs.symbol_start;
    writer.end = pdu.at;
    bb_fapi_srs(&writer, &srs);
}

static void read_pdus(int type, struct bb_codec body, int count)
{
    struct bb_codec pdu;
    for (int i = 0, kind = 0; i < count && bb_fapi_next_pdu(&body, &kind, &pdu); i++)
        if (type == BB_FAPI_UL_TTI_REQUEST && kind == BB_FAPI_SRS)
            read_srs(pdu);
        else if (type != BB_FAPI_UL_TTI_REQUEST && kind == BB_FAPI_PDCCH)
            read_pdcch(pdu);
        else if (type != BB_FAPI_UL_TTI_REQUEST && kind == BB_FAPI_PDSCH)
            read_pdsch(pdu);
}

/* A TLV's length has 32 bits, and tag 1, for a pointer, also has the block inline. Returns how many TLVs it became. */
static int read_block(struct bb_codec *body, struct bb_codec *out)
{
    enum { POINTER = 1, OFFSET_BYTES = 4 };
    int tag = bb_codec_value(body, 0, 2);
    size_t length = (uint32_t)bb_codec_value(body, 0, 4), padded = bb_round_up(length, 4);
    uint8_t *bytes = bb_codec_pass(body, tag > POINTER ? OFFSET_BYTES : padded);
    if (!bytes)
        return 0;
    if (tag > POINTER) {
        bb_fapi_tlv(out, &(struct bb_fapi_tlv){.tag = tag});
        return 1;
    }
    reverse_words(bytes, padded);
    return bb_fapi_put_block(out, bytes, (int)length);
}

static void read_tx_data(struct bb_codec *body, struct bb_fapi_slot slot, struct bb_codec *out)
{
    bb_fapi_slot(out, BB_FAPI_TX_DATA_REQUEST, &slot);
    for (int i = 0; i < slot.pdus && !body->overrun; i++) {
        int index = 0, given = 0, written = 0;
        size_t begun = out->at;
        bb_fapi_tx_pdu(body, &index, &given);
        bb_fapi_tx_pdu(out, &index, &written);
        size_t counted = out->at - 4;
        for (uint32_t tlv = 0; tlv < (uint32_t)given && !body->overrun; tlv++)
            written += read_block(body, out);
        bb_codec_patch(out, counted, (size_t)written, 4);
        out->at = body->overrun || out->overrun ? begun : out->at;
    }
}

void bb_oai_read(struct bb_message *message, struct bb_codec scratch)
{
    struct bb_codec body = message->body;
    struct bb_fapi_slot slot = {0};
    bb_fapi_slot(&body, (enum bb_fapi_type)message->type, &slot);
    if (body.overrun)
        return;
    if (message->type != BB_FAPI_TX_DATA_REQUEST) {
        read_pdus(message->type, body, slot.pdus);
        return;
    }
    read_tx_data(&body, slot, &scratch);
    replace_body(message, &scratch);
}

/* Its MAC uses no capability, and drops the whole message for those that it does not know or gives another width. */
static void write_param(struct bb_codec *body, struct bb_codec *out)
{
    enum { PHY_STATE = 0x0002 };
    size_t kept = 0;
    bb_codec_value(out, bb_codec_value(body, 0, 2), 2);
    while (body->at < body->end && !body->overrun) {
        struct bb_fapi_tlv tlv = {0};
        bb_fapi_tlv(body, &tlv);
        if (tlv.tag > PHY_STATE)
            continue;
        bb_fapi_tlv(out, &tlv);
        kept++;
    }
    bb_codec_patch(out, 1, kept, 1);
}

/* A payload of 8 n bits takes n + 1 bytes. */
static void write_uci(struct bb_codec *body, struct bb_fapi_slot slot, struct bb_codec *out)
{
    struct bb_codec pdu;
    bb_fapi_slot(out, BB_FAPI_UCI_INDICATION, &slot);
    for (int i = 0, type = 0; i < slot.pdus && bb_fapi_next_pdu(body, &type, &pdu); i++) {
        struct bb_fapi_uci uci = {0};
        bb_fapi_uci(&pdu, (enum bb_fapi_uci_type)type, &uci);
        uci.has_spare_bytes = true;
        size_t begun = bb_fapi_begin_pdu(out, type);
        bb_fapi_uci(out, (enum bb_fapi_uci_type)type, &uci);
        bb_fapi_end_pdu(out, begun);
    }
}

/* Its MAC takes only the first preamble of a PDU. */
static void write_rach(struct bb_codec *body, struct bb_fapi_slot slot, struct bb_codec *out)
{
    bb_fapi_slot(out, BB_FAPI_RACH_INDICATION, &slot);
    size_t counted = out->at - 1, written = 0;
    for (int i = 0; i < slot.pdus; i++) {
        struct bb_fapi_rach all = {0};
        bb_fapi_rach(body, &all);
        struct bb_fapi_rach one = all;
        one.count = 1;
        for (int nth = 0; nth < all.count && written < UINT8_MAX; nth++, written++) {
            one.preambles[0] = all.preambles[nth];
            bb_fapi_rach(out, &one);
        }
    }
    bb_codec_patch(out, counted, written, 1);
}

/* Its MAC has room for the channels of its own ports only, and the report's words are reversed. */
static void write_srs(struct bb_codec *body, struct bb_fapi_slot slot, int ports, struct bb_codec *out)
{
    enum { REPORT_AT = 18 };
    bb_fapi_slot(out, BB_FAPI_SRS_INDICATION, &slot);
    for (int i = 0; i < slot.pdus; i++) {
        struct bb_fapi_sounding pdu = {0};
        bb_fapi_sounding(body, &pdu);
        size_t each = 4 * (size_t)pdu.groups, all = each * (size_t)pdu.antennas, report = out->at + REPORT_AT;
        pdu.antennas = ports > 0 ? bb_min(pdu.antennas, ports) : pdu.antennas;
        size_t kept = each * (size_t)pdu.antennas;
        for (size_t port = 1; pdu.matrix && port < (size_t)pdu.ports; port++)
            memmove((uint8_t *)pdu.matrix + port * kept, pdu.matrix + port * all, kept);
        bb_fapi_sounding(out, &pdu);
        if (!out->overrun)
            reverse_words(out->bytes + report, out->at - report);
    }
}

void bb_oai_write(struct bb_message *message, int ports, struct bb_codec scratch)
{
    struct bb_codec body = message->body;
    struct bb_fapi_slot slot = {0};
    if (message->type >= BB_FAPI_DL_TTI_REQUEST)
        bb_fapi_slot(&body, (enum bb_fapi_type)message->type, &slot);
    if (message->type == BB_FAPI_PARAM_RESPONSE)
        write_param(&body, &scratch);
    else if (message->type == BB_FAPI_UCI_INDICATION)
        write_uci(&body, slot, &scratch);
    else if (message->type == BB_FAPI_RACH_INDICATION)
        write_rach(&body, slot, &scratch);
    else if (message->type == BB_FAPI_SRS_INDICATION)
        write_srs(&body, slot, ports, &scratch);
    else
        return;
    replace_body(message, &scratch);
}

/* Its MAC puts the number into a socket's address as it is. */
int bb_oai_pnf_port(int port)
{
    return bswap_16((uint16_t)port);
}

static bool is_simulated(const struct bb_cell_config *config)
{
    return config->mac.nfapi.length && bb_cell_is_lockstep(config);
}

bool bb_oai_shortens_prach_prefix(const struct bb_cell_config *config)
{
    return is_simulated(config);
}

int64_t bb_oai_first_slot(const struct bb_cell_config *config, int64_t number)
{
    enum { GOOD_FRAMES = 500 };
    int64_t round = (int64_t)BB_FRAMES * bb_cell_slots_per_frame(&config->cell);
    return is_simulated(config) && bb_cell_sfn(&config->cell, number) >= GOOD_FRAMES ? (number / round + 1) * round
                                                                                     : number;
}
