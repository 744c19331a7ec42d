#include "fronthaul/wire/oran_writer.h"

enum { PAYLOAD_VERSION = 1, MOST_SECTIONS = 255, MOST_SHORT_EXTENSION_BYTES = 4 * 255, MORE = 0x80 };

static void write_headers(const struct bb_oran_head *head, int type, int length, uint8_t *bytes)
{
    const struct bb_cell *cell = head->cell;
    int per_subframe = cell->scs_khz / 15, slot = bb_cell_slot_in_frame(cell, head->number);
    bytes[0] = 1 << 4;
    bytes[1] = (uint8_t)type;
    bb_put16(bytes + 2, length - BB_ORAN_COMMON_BYTES);
    bb_put16(bytes + 4, head->eaxc);
    bytes[6] = (uint8_t)head->sequence;
    bytes[7] = BB_ORAN_LAST_FRAGMENT;
    bytes[8] = (uint8_t)((cell->direction == BB_DOWNLINK) << 7 | PAYLOAD_VERSION << 4 |
                         (head->prach ? (int)head->prach->filter : 0));
    bytes[9] = (uint8_t)(bb_cell_sfn(cell, head->number) % BB_ORAN_FRAMES);
    bb_put16(bytes + 10, slot / per_subframe << 12 | slot % per_subframe << 6 | head->symbol);
}

/* Beyond 255, only the whole carrier has a count. */
static int countable_prbs(const struct bb_oran_head *head, int prbs)
{
    return prbs == head->cell->prbs && head->all_prbs == BB_ALL_PRBS_ZERO ? prbs : bb_min(prbs, BB_ORAN_MAX_SECTION);
}

static void write_section(int id, int first_prb, int prbs, uint8_t *bytes)
{
    bb_put32(bytes, (uint32_t)id << 20 | (uint32_t)(first_prb << 8 | (prbs > BB_ORAN_MAX_SECTION ? 0 : prbs)));
}

void bb_oran_begin_sections(struct bb_oran_writer *writer, const struct bb_oran_head *head, uint8_t *bytes, int room)
{
    *writer = (struct bb_oran_writer){*head, bytes, BB_ORAN_HEADER_BYTES, room, 0};
    write_headers(head, BB_ORAN_TYPE_DATA, writer->length, bytes);
}

uint8_t *bb_oran_add_data(struct bb_oran_writer *writer, int id, int first_prb, int *prbs)
{
    struct bb_iq_format format = writer->head.format;
    int fields = BB_ORAN_SECTION_BYTES + (format.header == BB_HEADER_DYNAMIC ? 2 : 0);
    int room = bb_max(writer->room - writer->length - fields, 0), prb_bytes = bb_iq_prb_bytes(format);
    uint8_t *bytes = writer->bytes + writer->length;
    if (!(*prbs = countable_prbs(&writer->head, *prbs * prb_bytes <= room ? *prbs : room / prb_bytes)))
        return bytes;
    write_section(id, first_prb, *prbs, bytes);
    if (format.header == BB_HEADER_DYNAMIC)
        bb_put16(bytes + BB_ORAN_SECTION_BYTES, bb_oran_compression_header(format) << 8);
    writer->length += fields + *prbs * prb_bytes;
    writer->sections++;
    bb_put16(writer->bytes + 2, writer->length - BB_ORAN_COMMON_BYTES);
    return bytes + fields;
}

int bb_oran_begin_data(const struct bb_oran_head *head, int id, int first_prb, int *prbs, int most_bytes,
                       uint8_t header[BB_ORAN_MAX_HEADER])
{
    struct bb_oran_writer writer;
    bb_oran_begin_sections(&writer, head, header, most_bytes);
    return (int)(bb_oran_add_data(&writer, id, first_prb, prbs) - header);
}

/* It tells the radio how to send, so it means something only in the uplink, and only if that is not fixed. */
static uint8_t asked_compression(const struct bb_oran_head *head)
{
    bool asks = head->cell->direction == BB_UPLINK && head->format.header == BB_HEADER_DYNAMIC;
    return (uint8_t)(asks ? bb_oran_compression_header(head->format) : 0);
}

/* The prefix is in timeOffset, so cpLength is 0. The transform is the smallest power of two that holds a row. */
static void write_prach_fields(const struct bb_oran_head *head, uint8_t *bytes)
{
    const struct bb_prach_section *prach = head->prach;
    int spacing = 0, fft_log2 = 32 - __builtin_clz((unsigned)(prach->prbs * BB_SUBCARRIERS - 1));
    while (spacing < 15 && bb_oran_spacing_hz(spacing) != prach->spacing_hz)
        spacing++;
    bb_put32(bytes, (uint32_t)(BB_ORAN_SECTION_TYPE_PRACH << 16 | prach->time_offset));
    bb_put32(bytes + BB_ORAN_CONTROL_BYTES, (uint32_t)(fft_log2 << 4 | spacing) << 24 | asked_compression(head));
}

void bb_oran_begin_control(struct bb_oran_writer *writer, const struct bb_oran_head *head, uint8_t *bytes, int room)
{
    int length = BB_ORAN_HEADER_BYTES + BB_ORAN_CONTROL_BYTES * (head->prach ? 2 : 1);
    *writer = (struct bb_oran_writer){*head, bytes, length, room, 0};
    write_headers(head, BB_ORAN_TYPE_CONTROL, length, bytes);
    if (head->prach)
        write_prach_fields(head, bytes + BB_ORAN_HEADER_BYTES);
    else
        bb_put32(bytes + BB_ORAN_HEADER_BYTES, 1 << 16 | (uint32_t)asked_compression(head) << 8);
}

static int element_mask(const struct bb_oran_request *request)
{
    return request->element_mask ? request->element_mask : BB_ORAN_ALL_ELEMENTS;
}

static bool has_one_scale(const struct bb_oran_request *request)
{
    return request->scales.count == 1 && !(element_mask(request) & ~request->scales.sets[0].element_mask);
}

static int scales_bytes(const struct bb_oran_request *request)
{
    int count = request->scales.count;
    return !count ? 0 : has_one_scale(request) ? 4 : (int)bb_round_up(2 + (size_t)bb_ceil_div(7 * count, 2), 4);
}

static int weights_bytes(const struct bb_oran_request *request, int prbs)
{
    if (request->bundle_prbs)
        return bb_oran_bundles_bytes(request->weights ? &request->weight_format : NULL,
                                     bb_ceil_div(prbs, request->bundle_prbs));
    return request->weights ? bb_oran_beam_bytes(request->weight_format) : 0;
}

static int prbs_that_fit(const struct bb_oran_writer *writer, const struct bb_oran_request *request, int room)
{
    int step = request->bundle_prbs, prbs = request->prbs;
    if (step && weights_bytes(request, prbs) > room) {
        int each = bb_oran_bundle_bytes(request->weights ? &request->weight_format : NULL);
        prbs = step * (((room & ~3) - BB_ORAN_BUNDLES_HEADER_BYTES - !!request->weights) / each);
    }
    if (prbs <= 0 || weights_bytes(request, prbs) > (step ? room : bb_min(room, MOST_SHORT_EXTENSION_BYTES)))
        return 0;
    int countable = countable_prbs(&writer->head, prbs);
    return step && countable < prbs ? countable / step * step : countable;
}

/* Each of these writes an extension over zeros. */

static void write_scales(const struct bb_oran_request *request, int length, uint8_t *bytes)
{
    const struct bb_oran_scale *sets = request->scales.sets;
    bytes[0] = has_one_scale(request) ? BB_ORAN_ONE_SCALE : BB_ORAN_SCALES;
    bytes[1] = (uint8_t)(length / 4);
    if (has_one_scale(request)) {
        bb_put16(bytes + 2, sets->shifted << 15 | sets->scaler);
        return;
    }
    for (int i = 0; i < request->scales.count; i++) {
        uint8_t *at = bytes + 2 + 7 * i / 2;
        uint32_t set = (uint32_t)(sets[i].element_mask << 16 | sets[i].shifted << 15 | sets[i].scaler);
        bb_put32(at, bb_get32(at) | set << (i % 2 ? 0 : 4));
    }
}

static uint8_t weight_header(struct bb_oran_weight_format format)
{
    return (uint8_t)(format.bits % 16 << 4 | (format.bfp ? BB_COMPRESSION_BFP : BB_COMPRESSION_NONE));
}

static void write_beam(const struct bb_oran_request *request, int length, uint8_t *bytes)
{
    bytes[0] = BB_ORAN_BEAM;
    bytes[1] = (uint8_t)(length / 4);
    bytes[2] = weight_header(request->weight_format);
    memcpy(bytes + 3, request->weights, (size_t)bb_oran_vector_bytes(request->weight_format));
}

/* A bundle's id lies between its exponent and its mantissas. */
static void write_bundles(const struct bb_oran_request *request, int bundles, int length, uint8_t *bytes)
{
    struct bb_oran_weight_format format = request->weight_format;
    const uint8_t *vector = request->weights;
    size_t mantissa_bytes = vector ? (size_t)(bb_oran_vector_bytes(format) - format.bfp) : 0;
    bb_put32(bytes, (uint32_t)(BB_ORAN_BUNDLES << 24 | length / 4 << 8 | !vector << 7));
    bytes[4] = (uint8_t)request->bundle_prbs;
    bytes += BB_ORAN_BUNDLES_HEADER_BYTES;
    if (vector)
        *bytes++ = weight_header(format);
    for (int i = 0; i < bundles; i++, bytes += 2 + mantissa_bytes) {
        if (vector && format.bfp)
            *bytes++ = vector[i * request->weights_stride];
        bb_put16(bytes, (request->beams ? request->beams[i] : request->beam + i) & BB_ORAN_LAST_BEAM);
        if (vector)
            memcpy(bytes + 2, vector + i * request->weights_stride + format.bfp, mantissa_bytes);
    }
}

static void advance(struct bb_oran_request *request, int prbs, int bundles)
{
    request->first_prb += prbs;
    request->prbs -= prbs;
    request->beam += bundles;
    if (request->beams)
        request->beams += bundles;
    if (request->weights && request->prbs)
        request->weights += bundles * request->weights_stride;
}

static int fields_bytes(const struct bb_oran_writer *writer)
{
    return BB_ORAN_CONTROL_SECTION_BYTES + (writer->head.prach ? BB_ORAN_FREQUENCY_OFFSET_BYTES : 0);
}

int bb_oran_section_prbs(const struct bb_oran_writer *writer, const struct bb_oran_request *request)
{
    int room = writer->room - writer->length - fields_bytes(writer) - scales_bytes(request);
    return writer->sections < MOST_SECTIONS ? prbs_that_fit(writer, request, room) : 0;
}

int bb_oran_add_section(struct bb_oran_writer *writer, struct bb_oran_request *request)
{
    const struct bb_prach_section *prach = writer->head.prach;
    int fields = fields_bytes(writer), scales = scales_bytes(request), prbs = bb_oran_section_prbs(writer, request);
    if (!prbs)
        return 0;
    int weights = weights_bytes(request, prbs);
    int bundles = request->bundle_prbs ? bb_ceil_div(prbs, request->bundle_prbs) : 0;
    uint8_t *bytes = memset(writer->bytes + writer->length, 0, (size_t)fields + scales + weights);
    write_section(request->id, request->first_prb, prbs, bytes);
    bb_put16(bytes + 4, element_mask(request) << 4 | request->symbols);
    /* A radio ignores the section's own beamId where bundles have theirs. */
    bb_put16(bytes + 6, (scales || weights) << 15 | (bundles ? BB_ORAN_LAST_BEAM : request->beam));
    if (prach)
        bb_put32(bytes + BB_ORAN_CONTROL_SECTION_BYTES, (uint32_t)prach->frequency_offset << 8);
    if (scales)
        write_scales(request, scales, bytes + fields);
    if (scales && weights)
        bytes[fields] |= MORE;
    if (bundles)
        write_bundles(request, bundles, weights, bytes + fields + scales);
    else if (weights)
        write_beam(request, weights, bytes + fields + scales);
    writer->length += fields + scales + weights;
    bb_put16(writer->bytes + 2, writer->length - BB_ORAN_COMMON_BYTES);
    writer->bytes[BB_ORAN_HEADER_BYTES] = (uint8_t)++writer->sections;
    advance(request, prbs, bundles);
    return prbs;
}

enum { FIRST_SECTION_ID = 1 };

static struct bb_oran_head head_of(const struct bb_oran_outgoing *outgoing, int symbol)
{
    const struct bb_wire *wire = outgoing->wire;
    enum bb_direction direction = outgoing->cell->direction;
    return (struct bb_oran_head){
        .cell = outgoing->cell,
        .number = outgoing->number,
        .symbol = symbol,
        .eaxc = (outgoing->prach ? &wire->prach_eaxc : &wire->eaxc[direction])->values[outgoing->antenna],
        .sequence = outgoing->sequence,
        .format = wire->formats[direction],
        .all_prbs = wire->all_prbs,
        .prach = outgoing->prach};
}

/* The U-plane's sections keep within the C-plane's, whose ids they carry. */
int bb_oran_write_data(const struct bb_oran_outgoing *outgoing, int symbol, int first_prb, int most_bytes, int *prbs,
                       uint8_t header[BB_ORAN_MAX_HEADER])
{
    struct bb_oran_head head = head_of(outgoing, symbol);
    int first = countable_prbs(&head, head.cell->prbs), second = first_prb >= first;
    *prbs = (head.prach ? head.prach->prbs : second ? head.cell->prbs : first) - first_prb;
    return bb_oran_begin_data(&head, head.prach ? head.prach->id : FIRST_SECTION_ID + second, first_prb, prbs,
                              most_bytes, header);
}

int bb_oran_write_control(const struct bb_oran_outgoing *outgoing, uint8_t bytes[BB_ORAN_MAX_HEADER])
{
    const struct bb_prach_section *prach = outgoing->prach;
    unsigned symbols = prach ? 0 : bb_cell_symbols(outgoing->cell, outgoing->number);
    struct bb_oran_head head = head_of(outgoing, prach ? prach->symbol : __builtin_ctz(symbols));
    struct bb_oran_request request = {.id = prach ? prach->id : FIRST_SECTION_ID,
                                      .prbs = prach ? prach->prbs : head.cell->prbs,
                                      .symbols = prach ? prach->repetitions : __builtin_popcount(symbols)};
    struct bb_oran_writer writer;
    bb_oran_begin_control(&writer, &head, bytes, BB_ORAN_MAX_HEADER);
    while (request.prbs && bb_oran_add_section(&writer, &request))
        request.id++;
    return writer.length;
}
