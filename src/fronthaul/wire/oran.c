#include "fronthaul/wire/oran.h"

enum {
    CONTROL_SECTION_BYTES = 8,
    FREQUENCY_OFFSET_BYTES = 4, /* with the reserved one */
    ALL_ELEMENTS = 0xfff,
    PAYLOAD_VERSION = 1,
    FIRST_SECTION_ID = 1,
};

/* An extension's length is in words, its own header included. Those with long lists have two bytes for it. */
static bool skip_extension(struct bb_oran_message *message, uint64_t *types, bool *more)
{
    const uint8_t *header = bb_oran_take(message, 4);
    if (!header)
        return false;
    int type = header[0] & 127, words = type == 11 || type == 19 || type == 20 ? bb_get16(header + 1) : header[1];
    *types |= UINT64_C(1) << bb_min(type, 63);
    *more = header[0] >> 7;
    return words > 0 && bb_oran_take(message, 4 * (size_t)(words - 1));
}

bool bb_oran_next_control(struct bb_oran_message *message, int carrier_prbs, struct bb_oran_section *section)
{
    const uint8_t *bytes = bb_oran_read_section(message, carrier_prbs, section)
                               ? bb_oran_take(message, CONTROL_SECTION_BYTES - BB_ORAN_SECTION_BYTES)
                               : NULL;
    if (!bytes)
        return false;
    section->element_mask = bb_get16(bytes) >> 4;
    section->symbols = bytes[1] & 15;
    section->beam = bb_get16(bytes + 2) & 0x7fff;
    if (message->section_type == BB_ORAN_SECTION_TYPE_PRACH) {
        const uint8_t *offset = bb_oran_take(message, FREQUENCY_OFFSET_BYTES);
        if (!offset)
            return false;
        section->frequency_offset = (int32_t)bb_get32(offset) >> 8;
    }
    for (bool more = bytes[2] >> 7; more; section->extensions++)
        if (!skip_extension(message, &section->extension_types, &more))
            return false;
    return true;
}

/* By the low half of frameStructure. */
static const int SPACINGS_HZ[16] = {15000, 30000, 60000, 120000, [12] = 1250, [14] = 5000};

struct bb_prach_section bb_oran_prach_section(const struct bb_oran_message *message,
                                              const struct bb_oran_section *section)
{
    return (struct bb_prach_section){.id = section->id,
                                     .filter = (enum bb_prach_filter)bb_oran_prach_filter(message->filter),
                                     .symbol = section->symbol,
                                     .repetitions = section->symbols,
                                     .prbs = section->prbs,
                                     .spacing_hz = SPACINGS_HZ[message->frame_structure & 15],
                                     .time_offset = message->time_offset,
                                     .frequency_offset = section->frequency_offset};
}

static void write_headers(const struct bb_oran_outgoing *outgoing, int type, int symbol, int length, uint8_t *bytes)
{
    const struct bb_cell *cell = outgoing->cell;
    int per_subframe = cell->scs_khz / 15, slot = bb_cell_slot_in_frame(cell, outgoing->number);
    bytes[0] = 1 << 4;
    bytes[1] = (uint8_t)type;
    bb_put16(bytes + 2, length - BB_ORAN_COMMON_BYTES);
    bb_put16(bytes + 4, (outgoing->prach ? &outgoing->wire->prach_eaxc : &outgoing->wire->eaxc[cell->direction])
                            ->values[outgoing->antenna]);
    bytes[6] = (uint8_t)outgoing->sequence;
    bytes[7] = BB_ORAN_LAST_FRAGMENT;
    bytes[8] = (uint8_t)((cell->direction == BB_DOWNLINK) << 7 | PAYLOAD_VERSION << 4 |
                         (outgoing->prach ? (int)outgoing->prach->filter : 0));
    bytes[9] = (uint8_t)(bb_cell_sfn(cell, outgoing->number) % BB_ORAN_FRAMES);
    bb_put16(bytes + 10, slot / per_subframe << 12 | slot % per_subframe << 6 | symbol);
}

/* Of the C-plane's first section. The U-plane's keep within the C-plane's, whose ids they carry. */
static int first_section_prbs(const struct bb_oran_outgoing *outgoing)
{
    return outgoing->wire->all_prbs == BB_ALL_PRBS_ZERO ? outgoing->cell->prbs
                                                        : bb_min(outgoing->cell->prbs, BB_ORAN_MAX_SECTION);
}

static void write_section(const struct bb_oran_outgoing *outgoing, int first_prb, int prbs, uint8_t *bytes)
{
    int id = outgoing->prach ? outgoing->prach->id : FIRST_SECTION_ID + (first_prb >= first_section_prbs(outgoing));
    bb_put32(bytes, (uint32_t)(id << 20 | first_prb << 8 | (prbs > BB_ORAN_MAX_SECTION ? 0 : prbs)));
}

int bb_oran_write_data(const struct bb_oran_outgoing *outgoing, int symbol, int first_prb, int most_bytes, int *prbs,
                       uint8_t header[BB_ORAN_MAX_HEADER])
{
    struct bb_iq_format format = outgoing->wire->formats[outgoing->cell->direction];
    int length = BB_ORAN_HEADER_BYTES + BB_ORAN_SECTION_BYTES + (format.header == BB_HEADER_DYNAMIC ? 2 : 0);
    int end = first_prb < first_section_prbs(outgoing) ? first_section_prbs(outgoing) : outgoing->cell->prbs;
    end = outgoing->prach ? outgoing->prach->prbs : end;
    *prbs = bb_min((most_bytes - length) / bb_iq_prb_bytes(format), end - first_prb);
    if (*prbs < outgoing->cell->prbs)
        *prbs = bb_min(*prbs, BB_ORAN_MAX_SECTION);
    write_headers(outgoing, BB_ORAN_TYPE_DATA, symbol, length + *prbs * bb_iq_prb_bytes(format), header);
    write_section(outgoing, first_prb, *prbs, header + BB_ORAN_HEADER_BYTES);
    bb_put16(header + BB_ORAN_HEADER_BYTES + BB_ORAN_SECTION_BYTES, bb_oran_compression_header(format) << 8);
    return length;
}

/* It tells the radio how to send, so it means something only in the uplink, and only if that is not fixed. */
static uint8_t asked_compression(const struct bb_oran_outgoing *outgoing)
{
    struct bb_iq_format format = outgoing->wire->formats[outgoing->cell->direction];
    bool asks = outgoing->cell->direction == BB_UPLINK && format.header == BB_HEADER_DYNAMIC;
    return (uint8_t)(asks ? bb_oran_compression_header(format) : 0);
}

static void write_control_section(const struct bb_oran_outgoing *outgoing, int first_prb, int prbs, int symbols,
                                  uint8_t *bytes)
{
    write_section(outgoing, first_prb, prbs, bytes);
    bb_put32(bytes + BB_ORAN_SECTION_BYTES, (uint32_t)ALL_ELEMENTS << 20 | (uint32_t)symbols << 16);
}

/* The prefix is in timeOffset, so cpLength is 0. The transform is the smallest power of two that holds a row. */
static int write_prach_control(const struct bb_oran_outgoing *outgoing, uint8_t *bytes)
{
    enum { LENGTH = BB_ORAN_HEADER_BYTES + 2 * BB_ORAN_CONTROL_BYTES + CONTROL_SECTION_BYTES + FREQUENCY_OFFSET_BYTES };
    _Static_assert((int)LENGTH <= BB_ORAN_MAX_HEADER, "it fits");
    const struct bb_prach_section *prach = outgoing->prach;
    int spacing = 0, fft_log2 = 32 - __builtin_clz((unsigned)(prach->prbs * BB_SUBCARRIERS - 1));
    while (spacing < BB_COUNT(SPACINGS_HZ) - 1 && SPACINGS_HZ[spacing] != prach->spacing_hz)
        spacing++;
    write_headers(outgoing, BB_ORAN_TYPE_CONTROL, prach->symbol, LENGTH, bytes);
    uint8_t *next = bytes + BB_ORAN_HEADER_BYTES;
    bb_put32(next, (uint32_t)(1 << 24 | BB_ORAN_SECTION_TYPE_PRACH << 16 | prach->time_offset));
    bb_put32(next + BB_ORAN_CONTROL_BYTES, (uint32_t)(fft_log2 << 4 | spacing) << 24 | asked_compression(outgoing));
    write_control_section(outgoing, 0, prach->prbs, prach->repetitions, next + (size_t)2 * BB_ORAN_CONTROL_BYTES);
    bb_put32(bytes + LENGTH - FREQUENCY_OFFSET_BYTES, (uint32_t)prach->frequency_offset << 8);
    return LENGTH;
}

int bb_oran_write_control(const struct bb_oran_outgoing *outgoing, uint8_t bytes[BB_ORAN_MAX_HEADER])
{
    if (outgoing->prach)
        return write_prach_control(outgoing, bytes);
    const struct bb_cell *cell = outgoing->cell;
    unsigned symbols = bb_cell_symbols(cell, outgoing->number);
    int first = first_section_prbs(outgoing), sections = first < cell->prbs ? 2 : 1;
    int length = BB_ORAN_HEADER_BYTES + BB_ORAN_CONTROL_BYTES + sections * CONTROL_SECTION_BYTES;
    write_headers(outgoing, BB_ORAN_TYPE_CONTROL, __builtin_ctz(symbols), length, bytes);
    uint8_t *next = bytes + BB_ORAN_HEADER_BYTES;
    next[0] = (uint8_t)sections;
    next[1] = 1;
    next[2] = asked_compression(outgoing);
    next[3] = 0;
    next += BB_ORAN_CONTROL_BYTES;
    for (int i = 0; i < sections; i++, next += CONTROL_SECTION_BYTES)
        write_control_section(outgoing, i * first, i ? cell->prbs - first : first, __builtin_popcount(symbols), next);
    return length;
}
