#include "fronthaul/assembly/dissector.h"

#include <stdio.h>
#include <string.h>

#include "fronthaul/wire/oran_extensions.h"

/* What a refusal has seen is up to four numbers of 16 bits, less the last one's top bit. That one is set by every
 * refusal, since the counts may be inherited from an assembler that saw other things. */
#define SEEN(a, b, c, d) ((uint64_t)(a) | (uint64_t)(b) << 16 | (uint64_t)(c) << 32 | (uint64_t)(d) << 48)
#define HAS_SEEN (UINT64_C(1) << 63)

enum { NO_SEQUENCE = -1 };
enum misfit { WRONG_SECTION = 1, WRONG_SIZE };
enum misplacement { WRONG_TIME = 1, WRONG_PRBS, EVERY_OTHER, BEYOND_ROW };

/* Returns its use by each radio. */
static struct bb_eaxc_use *add_id(struct bb_dissector *dissector, int eaxc, int *places)
{
    if (!dissector->place_of[eaxc])
        dissector->place_of[eaxc] = (uint16_t)++ * places;
    return dissector->ids[dissector->place_of[eaxc]];
}

void bb_dissector_init(struct bb_dissector *dissector, const struct bb_cell *cell, const struct bb_wire *wire,
                       struct bb_counter *counters)
{
    dissector->cell = *cell;
    dissector->wire = wire ? *wire : (struct bb_wire){.vlan = BB_NO_VLAN};
    dissector->counters = counters;
    dissector->period = bb_max((int)strlen(cell->tdd_pattern), 1);
    for (int slot = 0; slot < dissector->period; slot++)
        dissector->symbols[slot] = (uint16_t)bb_cell_symbols(cell, slot);
    int places = 0;
    for (int antenna = 0; antenna < cell->antennas; antenna++) {
        int radio = bb_wire_radio_of(&dissector->wire, cell->direction, antenna);
        add_id(dissector, wire ? wire->eaxc[cell->direction].values[antenna] : antenna, &places)[radio].antenna_after =
            (uint16_t)(antenna + 1);
        dissector->next_sequence[antenna] = dissector->next_prach_sequence[antenna] = NO_SEQUENCE;
        if (wire && bb_cell_has_prach_rows(cell))
            add_id(dissector, wire->prach_eaxc.values[antenna], &places)[radio].prach_antenna_after =
                (uint16_t)(antenna + 1);
    }
}

static struct bb_eaxc_use use_of(const struct bb_dissector *dissector, int radio, int eaxc)
{
    return dissector->ids[dissector->place_of[eaxc]][radio];
}

/* Returns 0, for no runs. */
static int refuse(struct bb_dissector *dissector, enum bb_rx_counter refusal, uint64_t seen)
{
    bb_counter_set(&dissector->seen[refusal], seen | HAS_SEEN);
    bb_counter_add(&dissector->counters[refusal], 1);
    return 0;
}

static int refuse_header(struct bb_dissector *dissector, enum bb_ecpri_result result)
{
    static const enum bb_rx_counter refusals[] = {
        [BB_ECPRI_SHORT] = BB_REFUSED_SHORT,
        [BB_ECPRI_BAD_REVISION] = BB_REFUSED_BAD_REVISION,
        [BB_ECPRI_BAD_TYPE] = BB_REFUSED_BAD_TYPE,
        [BB_ECPRI_BAD_SIZE] = BB_REFUSED_BAD_SIZE,
    };
    return refuse(dissector, refusals[result], 0);
}

static bool samples_fit(const struct bb_cell *cell, const struct bb_run *run)
{
    int symbol_end = cell->fft_size + bb_cell_prefix(cell, run->number, run->symbol), end = run->first + run->count;
    return run->first % BB_ECPRI_CHUNK_SAMPLES == 0 &&
           (end == symbol_end || (end < symbol_end && end % BB_ECPRI_CHUNK_SAMPLES == 0));
}

static int dissect_split_8(struct bb_dissector *dissector, const uint8_t *bytes, size_t length)
{
    const struct bb_cell *cell = &dissector->cell;
    struct bb_ecpri_message message;
    enum bb_ecpri_result result = bb_ecpri_parse(bytes, length, &message);
    if (result != BB_ECPRI_OK)
        return refuse_header(dissector, result);
    struct bb_run *run = dissector->runs;
    *run = (struct bb_run){(int64_t)message.frame * bb_cell_slots_per_frame(cell) + message.slot,
                           message.stream,
                           message.antenna,
                           message.symbol,
                           message.first_sample,
                           message.sample_count,
                           .bytes = message.samples};
    if (message.antenna >= cell->antennas)
        return refuse(dissector, BB_REFUSED_BAD_ANTENNA, message.antenna);
    if (message.slot >= bb_cell_slots_per_frame(cell) || message.symbol >= BB_SYMBOLS || !samples_fit(cell, run))
        return refuse(dissector, BB_REFUSED_BAD_POSITION, 0);
    if (!(dissector->symbols[run->number % dissector->period] >> run->symbol & 1))
        return refuse(dissector, BB_REFUSED_NOT_UPLINK, 0);
    return 1;
}

/* Some radios count the zeros that fill a message's last word. Anything else that is left over shows a wrong format,
 * such as the two bytes of a compression header that is not expected. */
static bool is_padding(const struct bb_oran_message *message, size_t section_bytes)
{
    static const uint8_t zeros[3];
    return section_bytes % 4 == 0 && memcmp(message->rest, zeros, message->rest_length) == 0;
}

/* Without a size to go by, a frame's FCS and the padding of a short one are left over too. */
static bool is_trailer(const struct bb_oran_message *message, size_t packet_bytes)
{
    static const uint8_t zeros[BB_ORAN_MOST_TRAILING];
    size_t padding = message->rest_length - (message->rest_length >= BB_ORAN_FCS_BYTES ? BB_ORAN_FCS_BYTES : 0);
    return packet_bytes <= BB_ORAN_PADDED_BYTES || memcmp(message->rest, zeros, padding) == 0;
}

static bool ignores_size(const struct bb_dissector *dissector)
{
    return dissector->wire.ignores_size && dissector->cell.direction == BB_UPLINK;
}

/* Of the carrier, or of the PRACH that the message in hand is of. */
static int row_prbs(const struct bb_dissector *dissector)
{
    int filter = dissector->prach_filter;
    return filter ? bb_prach_filter_prbs(&dissector->cell, filter) : dissector->cell.prbs;
}

/* A message is taken whole or not at all: with a wrong width, only its last section may show that. Its
 * packet goes on for `spare` bytes. */
static int read_sections(struct bb_dissector *dissector, struct bb_oran_message *message, int number, int antenna,
                         size_t spare)
{
    const struct bb_cell *cell = &dissector->cell;
    struct bb_iq_format format = dissector->wire.formats[cell->direction];
    unsigned symbols = dissector->symbols[(unsigned)number % (unsigned)dissector->period];
    int prbs = row_prbs(dissector);
    if (symbols && dissector->prach_filter && dissector->prach_filter != BB_FILTER_SHORT)
        symbols = BB_ALL_SYMBOLS; /* the labels of long rows are not the carrier's symbols */
    uint64_t lengths = 0;
    size_t section_bytes = message->rest_length;
    int count = 0;
    do {
        struct bb_oran_section section;
        size_t left = message->rest_length;
        bool whole = bb_oran_next_data(message, format, prbs, &section) && count < BB_MAX_RUNS;
        if (count == 0)
            lengths = SEEN(left, section.prbs, WRONG_SECTION, spare & INT16_MAX);
        if (left >= 6 && section.compression_header != bb_oran_compression_header(format)) {
            /* If the length fits a section without a header, what was read as one is samples. */
            bool is_header = count == 0 && left != 4 + (size_t)section.prbs * (size_t)bb_iq_prb_bytes(format);
            return is_header ? refuse(dissector, BB_REFUSED_BAD_COMPRESSION, (uint64_t)section.compression_header)
                             : refuse(dissector, BB_REFUSED_BAD_SIZE, lengths);
        }
        if (!whole)
            return refuse(dissector, BB_REFUSED_BAD_SIZE, lengths);
        dissector->runs[count++] = (struct bb_run){.number = number,
                                                   .antenna = antenna,
                                                   .symbol = section.symbol,
                                                   .first = section.first_prb,
                                                   .count = section.every_other ? 0 : section.prbs,
                                                   .bytes = section.samples,
                                                   .section = section.id,
                                                   .radio = dissector->radio};
    } while (message->rest_length >= 4 && !(ignores_size(dissector) && message->rest_length <= BB_ORAN_MOST_TRAILING));
    if (message->rest_length && !(ignores_size(dissector) ? is_trailer(message, BB_ORAN_HEADER_BYTES + section_bytes)
                                                          : is_padding(message, section_bytes)))
        return refuse(dissector, BB_REFUSED_BAD_SIZE, lengths);
    for (const struct bb_run *run = dissector->runs; run < dissector->runs + count; run++) {
        if (run->count == 0 || run->first + run->count > prbs)
            return refuse(dissector, BB_REFUSED_BAD_POSITION,
                          SEEN(!run->count               ? EVERY_OTHER
                               : dissector->prach_filter ? BEYOND_ROW
                                                         : WRONG_PRBS,
                               run->first, run->count, prbs));
        if (run->symbol >= BB_SYMBOLS)
            return refuse(dissector, BB_REFUSED_BAD_POSITION,
                          SEEN(WRONG_TIME, message->subframe, message->slot, run->symbol));
        if (!(symbols >> run->symbol & 1))
            return refuse(dissector, BB_REFUSED_NOT_UPLINK, SEEN(1, message->subframe, message->slot, run->symbol));
    }
    return count;
}

static int count_control(struct bb_dissector *dissector, struct bb_oran_message *message)
{
    struct bb_oran_section section;
    bool known = message->section_type == 1 || message->section_type == BB_ORAN_SECTION_TYPE_PRACH;
    for (int i = 0; known && i < message->section_count; i++) {
        if (!bb_oran_next_control(message, dissector->cell.prbs, &section))
            return refuse(dissector, BB_REFUSED_BAD_SIZE, 0);
        struct bb_oran_extensions extensions;
        enum bb_oran_fault fault = bb_oran_read_extensions(&section, 0, &extensions);
        if (fault)
            return refuse(dissector, BB_REFUSED_BAD_EXTENSION, fault);
    }
    bb_counter_add(&dissector->counters[BB_RX_CONTROL], 1);
    return 0;
}

static int refuse_size(struct bb_dissector *dissector, const uint8_t *bytes, size_t length)
{
    return refuse(dissector, BB_REFUSED_BAD_SIZE,
                  SEEN(bb_get16(bytes + 2), (uint16_t)(length - BB_ORAN_COMMON_BYTES), WRONG_SIZE, 0));
}

static void check_sequence(struct bb_dissector *dissector, const struct bb_oran_message *message, int antenna)
{
    int usual = use_of(dissector, dissector->radio, message->eaxc).antenna_after - 1;
    int16_t *next = usual >= 0 ? &dissector->next_sequence[usual] : &dissector->next_prach_sequence[antenna];
    if (*next != message->sequence && *next != NO_SEQUENCE)
        bb_counter_add(&dissector->counters[BB_RX_OUT_OF_SEQUENCE], 1);
    *next = (uint8_t)(message->sequence + 1);
}

static int dissect_oran(struct bb_dissector *dissector, const uint8_t *bytes, size_t length, size_t *next)
{
    struct bb_oran_message message;
    enum bb_ecpri_result result = bb_oran_parse_as(bytes, length, ignores_size(dissector), &message);
    if (result == BB_ECPRI_BAD_SIZE && !ignores_size(dissector))
        return refuse_size(dissector, bytes, length);
    if (result != BB_ECPRI_OK)
        return refuse_header(dissector, result);
    *next = message.next;
    struct bb_eaxc_use use = use_of(dissector, dissector->radio, message.eaxc);
    int antenna = use.antenna_after - 1, per_subframe = dissector->cell.scs_khz / 15;
    if (message.fragment)
        return refuse(dissector, BB_REFUSED_BAD_TYPE, 1);
    if (message.control)
        return count_control(dissector, &message);
    if (message.direction != dissector->cell.direction)
        return refuse(dissector, BB_REFUSED_NOT_UPLINK, 0);
    dissector->prach_filter = 0;
    if (message.filter) {
        if (!bb_cell_has_prach_rows(&dissector->cell) ||
            !(dissector->prach_filter = bb_oran_prach_filter(message.filter)))
            return refuse(dissector, BB_REFUSED_OTHER_CHANNEL, (uint64_t)message.filter);
        antenna = use.prach_antenna_after - 1;
    }
    if (antenna < 0)
        return refuse(dissector, BB_REFUSED_BAD_ANTENNA, SEEN(message.eaxc, message.filter, dissector->radio, 0));
    if (!dissector->skips_sequence)
        check_sequence(dissector, &message, antenna);
    if (message.subframe >= 10 || message.slot >= per_subframe)
        return refuse(dissector, BB_REFUSED_BAD_POSITION,
                      SEEN(WRONG_TIME, message.subframe, message.slot, message.symbol));
    int number = (message.frame * 10 + message.subframe) * per_subframe + message.slot;
    return read_sections(dissector, &message, number, antenna,
                         message.next ? 0 : (size_t)(bytes + length - message.rest) - message.rest_length);
}

int bb_dissect(struct bb_dissector *dissector, const uint8_t *bytes, size_t length, size_t *next)
{
    *next = 0;
    return dissector->cell.split == BB_SPLIT_8 ? dissect_split_8(dissector, bytes, length)
                                               : dissect_oran(dissector, bytes, length, next);
}

/* NULL if it is not known. */
static const uint8_t *radio_of(const struct bb_dissector *dissector, const struct bb_frame *frame)
{
    return dissector->cell.direction == BB_UPLINK ? frame->from : frame->to;
}

static bool is_from(const struct bb_mac *radio, const uint8_t *address)
{
    return !radio->given || !address || memcmp(radio->bytes, address, BB_MAC_BYTES) == 0;
}

/* The radio with the frame's address, or -1. Where the frame or the radios have none, it is the one in hand. */
static int find_radio(const struct bb_dissector *dissector, const struct bb_frame *frame, int in_hand)
{
    const struct bb_wire *wire = &dissector->wire;
    const uint8_t *address = radio_of(dissector, frame);
    if (!wire->radio_count)
        return is_from(&wire->radio_mac, address) ? 0 : -1;
    int made_up = address && !wire->radios[0].mac.given ? bb_frame_made_up_radio(address) : -1;
    if (made_up >= 0 && made_up < wire->radio_count)
        return made_up; /* as in our own captures of UDP */
    if (is_from(&wire->radios[in_hand].mac, address))
        return in_hand;
    int index = wire->radio_count - 1;
    while (index >= 0 && !is_from(&wire->radios[index].mac, address))
        index--;
    return index;
}

static bool is_of_vlan(const struct bb_dissector *dissector, int radio, const struct bb_frame *frame)
{
    int vlan = radio ? dissector->wire.radios[radio].vlan : dissector->wire.vlan;
    return frame->vlan == vlan || frame->vlan <= 0 || vlan == BB_NO_VLAN;
}

bool bb_dissector_admits(struct bb_dissector *dissector, const struct bb_frame *frame)
{
    int radio = find_radio(dissector, frame, dissector->radio);
    if (radio < 0) {
        uint64_t seen = 0;
        memcpy(&seen, radio_of(dissector, frame), BB_MAC_BYTES);
        return refuse(dissector, BB_REFUSED_OTHER_RADIO, seen);
    }
    dissector->radio = radio;
    return is_of_vlan(dissector, radio, frame) ||
           refuse(dissector, BB_REFUSED_OTHER_VLAN, SEEN(frame->vlan, radio, 0, 0));
}

bool bb_dissector_has_id(const struct bb_dissector *dissector, int radio, const uint8_t *message, size_t length)
{
    struct bb_eaxc_use use = length >= 6 ? use_of(dissector, radio, bb_get16(message + 4)) : (struct bb_eaxc_use){0};
    return use.antenna_after || use.prach_antenna_after;
}

bool bb_dissector_claims(const struct bb_dissector *dissector, const struct bb_frame *frame)
{
    int radio = find_radio(dissector, frame, 0);
    return radio >= 0 && is_of_vlan(dissector, radio, frame) &&
           bb_dissector_has_id(dissector, radio, frame->payload, frame->length);
}

static void explain_antenna(const struct bb_dissector *dissector, int id, bool prach, int index, char *text,
                            size_t size)
{
    enum { LISTED = 4 };
    const struct bb_cell *cell = &dissector->cell;
    if (cell->split == BB_SPLIT_8) {
        snprintf(text, size, "antenna %d was seen; the cell has %d", id, cell->antennas);
        return;
    }
    struct bb_wire_radio radio = bb_wire_radio(&dissector->wire, cell, index);
    int first = radio.first[cell->direction], count = radio.antennas[cell->direction];
    char ids[LISTED * sizeof ", 65535"] = "", whose[32] = "";
    if (dissector->wire.radio_count)
        snprintf(whose, sizeof whose, " of radio %d", index);
    for (int i = 0; i < bb_min(count, LISTED); i++)
        snprintf(ids + strlen(ids), sizeof ids - strlen(ids), "%s%d", i ? ", " : "",
                 (prach ? &dissector->wire.prach_eaxc : &dissector->wire.eaxc[cell->direction])->values[first + i]);
    snprintf(text, size, "eAxC %d was seen; %s_eaxc%s is [%s%s]", id,
             prach ? "prach" : bb_direction_name(cell->direction), whose, ids, count > LISTED ? ", ..." : "");
}

static const char *method_name(enum bb_compression method)
{
    return method == BB_COMPRESSION_NONE ? "none" : method == BB_COMPRESSION_BFP ? "bfp" : "another compression";
}

static void explain_position(const struct bb_cell *cell, const int seen[4], char *text, size_t size)
{
    if (seen[0] == WRONG_TIME)
        snprintf(text, size, "subframe %d, slot %d, symbol %d was seen; scs_khz is %d", seen[1], seen[2], seen[3],
                 cell->scs_khz);
    else if (seen[0] == WRONG_PRBS)
        snprintf(text, size, "PRBs %d to %d were seen; the cell has %d", seen[1], seen[1] + seen[2] - 1, cell->prbs);
    else if (seen[0] == BEYOND_ROW)
        snprintf(text, size, "PRBs %d to %d of a PRACH were seen; with that filterIndex it has %d", seen[1],
                 seen[1] + seen[2] - 1, seen[3]);
    else if (seen[0] == EVERY_OTHER)
        snprintf(text, size, "sections of every other PRB were seen, which are not supported");
}

static void explain_size(struct bb_iq_format format, const int seen[4], char *text, size_t size)
{
    bool dynamic = format.header == BB_HEADER_DYNAMIC;
    int takes = 4 + 2 * dynamic + seen[1] * bb_iq_prb_bytes(format);
    int headers = BB_ORAN_HEADER_BYTES - BB_ORAN_COMMON_BYTES, beyond = seen[0] + seen[3] - takes;
    bool fits_packet = seen[2] == WRONG_SECTION && seen[3] && (beyond == 0 || beyond == BB_ORAN_FCS_BYTES);
    if (seen[2] == WRONG_SIZE || fits_packet)
        snprintf(text, size, "an eCPRI payload size of %d was seen, with %d bytes; ignore_ecpri_size: true takes those",
                 fits_packet ? headers + seen[0] : seen[0], fits_packet ? headers + takes : seen[1]);
    else
        snprintf(text, size, "a section of %d PRBs in %d bytes was seen; with %s, %d bits and a %s header it takes %d",
                 seen[1], seen[0], method_name(format.compression), format.iq_bits, dynamic ? "dynamic" : "static",
                 takes);
}

void bb_dissector_explain(const struct bb_dissector *dissector, enum bb_rx_counter refusal, char *text, size_t size)
{
    const struct bb_cell *cell = &dissector->cell;
    const struct bb_wire *wire = &dissector->wire;
    uint64_t all = bb_counter_get(&dissector->seen[refusal]);
    const int seen[4] = {(uint16_t)all, (uint16_t)(all >> 16), (uint16_t)(all >> 32), (int)(all >> 48 & INT16_MAX)};
    struct bb_iq_format own = wire->formats[cell->direction], other = bb_oran_format_of(seen[0]);
    text[0] = '\0';
    if (!(all & HAS_SEEN))
        return;
    if (refusal == BB_REFUSED_OTHER_RADIO && wire->radio_count)
        snprintf(text, size, "MAC %s was seen, which is no radio's radio_mac",
                 bb_describe_mac((const uint8_t *)&all).text);
    else if (refusal == BB_REFUSED_OTHER_RADIO)
        snprintf(text, size, "MAC %s was seen; radio_mac is %s", bb_describe_mac((const uint8_t *)&all).text,
                 bb_describe_mac(wire->radio_mac.bytes).text);
    else if (refusal == BB_REFUSED_OTHER_VLAN)
        snprintf(text, size, "VLAN %d was seen; vlan is %d", seen[0], bb_wire_radio(wire, cell, seen[1]).vlan);
    else if (refusal == BB_REFUSED_BAD_ANTENNA)
        explain_antenna(dissector, seen[0], seen[1], seen[2], text, size);
    else if (refusal == BB_REFUSED_BAD_SIZE && seen[2])
        explain_size(own, seen, text, size);
    else if (refusal == BB_REFUSED_BAD_COMPRESSION)
        snprintf(text, size, "%s with %d bits was seen; the cell has %s with %d", method_name(other.compression),
                 other.iq_bits, method_name(own.compression), own.iq_bits);
    else if (refusal == BB_REFUSED_BAD_EXTENSION)
        snprintf(text, size, "a section extension was seen with %s", bb_oran_fault_text((enum bb_oran_fault)seen[0]));
    else if (refusal == BB_REFUSED_BAD_POSITION)
        explain_position(cell, seen, text, size);
    else if (refusal == BB_REFUSED_NOT_UPLINK && seen[0])
        snprintf(text, size, "subframe %d, slot %d, symbol %d was seen; tdd_pattern is %.40s", seen[1], seen[2],
                 seen[3], cell->tdd_pattern);
    else if (refusal == BB_REFUSED_BAD_TYPE && seen[0])
        snprintf(text, size, "messages that the transport has cut up were seen, which are not supported");
}
