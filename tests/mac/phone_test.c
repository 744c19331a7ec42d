/* Two attaches that were recorded between OpenAirInterface's MAC, L1 and UE, in the folder that BBPOOL_PHONE names. The
 * test is the MAC and the UE of a real daemon, over nFAPI and rfsim. Every request must be accepted; and where a slot's
 * samples are given, the daemon must send the same signal, or report what OpenAirInterface's L1 did. */
#include "tests/mac/vnf.h"

#include <complex.h>
#include <fftw3.h>

#include "mac/block_indications.h"
#include "mac/prach_pdu.h"
#include "tests/mac/attach_checks.h"
#include "tests/support/rfsim_ue.h"

enum { SLOT_SAMPLES = 7680, FFT_SIZE = 512, MOST_MESSAGES = 4096, MOST_SLOTS = 32, RFSIM_PORT = 24043 };
enum { UE_LEAD_SLOTS = 3 };

static const struct attach {
    const char *folder;
    int pci, scs_khz, prbs, ta_offset; /* the last in samples */
    int preamble, tc_rnti;
    const char *identity;
} attaches[] = {{"n78-24prb", 417, 30, 24, 200, 37, 50365, "1392ab4c13e6"},
                {"n66-25prb", 1003, 15, 25, 100, 5, 39501, "15b0fb377326"}};

static struct {
    const struct attach *attach;
    int slots_per_frame;
    /* The MAC's requests, and what its L1 reported in the slots that have samples. */
    struct message {
        int number, type;
        bool seen;
        struct bb_codec wire;
    } messages[MOST_MESSAGES];
    int message_count;
    struct recorded_slot {
        int number;
        bool uplink, heard;
        json_t *line;
        int16_t samples[SLOT_SAMPLES][2], own[SLOT_SAMPLES][2];
    } slots[MOST_SLOTS];
    int slot_count;
    struct rfsim_ue ue;
    int64_t ue_sent; /* the slot that it sends next */
} replay;

static FILE *open_recording(const char *name, const char *ending)
{
    char path[512];
    snprintf(path, sizeof path, "%s/%s/%s%s", getenv("BBPOOL_PHONE"), replay.attach->folder, name, ending);
    FILE *file = fopen(path, "rbe");
    if (!file)
        fail_msg("cannot open %s", path);
    return file;
}

static struct bb_codec bytes_of(const char *hex)
{
    struct bb_codec wire = wire_writer(calloc(strlen(hex) / 2, 1), strlen(hex) / 2);
    put_hex(&wire, hex);
    return wire;
}

/* The MAC's next line of a p5.txt or p7.txt, or NULL. */
static const char *next_from_mac(FILE *file)
{
    static char line[MOST_WIRE];
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, "mac ", 4) == 0)
            return line + 4;
    }
    return NULL;
}

static int number_of(const uint8_t *datagram)
{
    return wire_at(datagram, P7_HEADER, 2) * replay.slots_per_frame + wire_at(datagram, P7_HEADER + 2, 2);
}

static struct message *find_message(int number, int type)
{
    for (struct message *message = replay.messages; message < replay.messages + replay.message_count; message++)
        if (message->number == number && message->type == type)
            return message;
    return NULL;
}

/* The two files have some in common. */
static void add_message(const char *hex)
{
    struct bb_codec wire = bytes_of(hex);
    struct message message = {number_of(wire.bytes), wire_at(wire.bytes, 2, 2), .wire = wire_reader(&wire)};
    if (find_message(message.number, message.type) || replay.message_count == MOST_MESSAGES)
        free(wire.bytes);
    else
        replay.messages[replay.message_count++] = message;
}

static int number_in(json_t *object, const char *key)
{
    assert_true(json_is_integer(json_object_get(object, key)));
    return (int)json_integer_value(json_object_get(object, key));
}

static const char *text_in(json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void load_recording(void)
{
    FILE *file = open_recording("p7", ".txt");
    for (const char *hex; (hex = next_from_mac(file));)
        add_message(hex);
    fclose(file);
    file = open_recording("slots", ".jsonl");
    for (json_t *line; replay.slot_count < MOST_SLOTS && (line = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL));) {
        struct recorded_slot *slot = &replay.slots[replay.slot_count++];
        slot->number = number_in(line, "sfn") * replay.slots_per_frame + number_in(line, "slot");
        slot->uplink = strcmp(text_in(line, "direction"), "ul") == 0;
        slot->line = line;
        FILE *samples = open_recording(text_in(line, "name"), ".sigmf-data");
        assert_int_equal(fread(slot->samples, sizeof slot->samples, 1, samples), 1);
        fclose(samples);
        size_t index;
        json_t *message;
        json_array_foreach (json_object_get(line, "messages"), index, message)
            add_message(text_in(message, "wire"));
    }
    fclose(file);
    assert_true(replay.slot_count >= 12 && replay.message_count < MOST_MESSAGES);
}

/* As it was recorded, but for where the MAC takes P7. */
static void replay_p5(void)
{
    FILE *file = open_recording("p5", ".txt");
    vnf_open();
    for (const char *hex; (hex = next_from_mac(file));) {
        struct bb_codec request = bytes_of(hex), tlvs = wire_reader(&request);
        tlvs.at = wire_at(request.bytes, 2, 2) == BB_FAPI_CONFIG_REQUEST ? P5_HEADER + 1 : tlvs.end;
        for (struct bb_fapi_tlv tlv = {0}; tlvs.at < tlvs.end && !tlvs.overrun;) {
            size_t at = tlvs.at + 4;
            bb_fapi_tlv(&tlvs, &tlv);
            if (tlv.tag == 0x0100 || tlv.tag == 0x0102)
                bb_codec_patch(&request, at, tlv.tag == 0x0100 ? ntohl(inet_addr(air_address())) : VNF_P7_PORT,
                               (size_t)tlv.length);
        }
        assert_int_equal(vnf_ask(&request), 0);
        free(request.bytes);
    }
    fclose(file);
}

static void compare_blocks(int type, struct bb_codec *own, struct bb_codec *theirs)
{
    struct bb_fapi_result pdus[2] = {0};
    (type == BB_FAPI_CRC_INDICATION ? bb_fapi_crc : bb_fapi_rx_data)(own, &pdus[0]);
    (type == BB_FAPI_CRC_INDICATION ? bb_fapi_crc : bb_fapi_rx_data)(theirs, &pdus[1]);
    assert_true(pdus[0].rnti == pdus[1].rnti && pdus[0].harq_id == pdus[1].harq_id && pdus[0].failed == pdus[1].failed);
    assert_int_equal(pdus[0].length, pdus[1].length);
    if (pdus[0].length)
        assert_memory_equal(pdus[0].bytes, pdus[1].bytes, (size_t)pdus[0].length);
    assert_int_equal(pdus[0].timing_advance, pdus[1].timing_advance);
}

/* Byte for byte, but for the measurements, the PDU's size, which OpenAirInterface has wrong, and the format of the long
 * PDU, which it leaves at 0. */
static void compare_uci(struct bb_codec *own, struct bb_codec *theirs)
{
    enum { NAMING_BYTES = 8, MEASUREMENT_BYTES = 5 };
    struct bb_codec pdu;
    int type = 0;
    assert_true(bb_fapi_next_pdu(own, &type, &pdu));
    assert_int_equal(bb_codec_value(theirs, 0, 2), type);
    bb_codec_blank(theirs, 2);
    struct bb_codec their_pdu = bb_codec_part(theirs, pdu.end);
    if (their_pdu.overrun)
        abort();
    assert_memory_equal(pdu.bytes, their_pdu.bytes, NAMING_BYTES);
    size_t at = NAMING_BYTES + MEASUREMENT_BYTES;
    assert_memory_equal(pdu.bytes + at, their_pdu.bytes + at, pdu.end - at);
}

static void compare_preambles(struct bb_codec *own, struct bb_codec *theirs)
{
    struct bb_fapi_rach pdus[2] = {0};
    bb_fapi_rach(own, &pdus[0]);
    bb_fapi_rach(theirs, &pdus[1]);
    assert_memory_equal(&pdus[0], &pdus[1], offsetof(struct bb_fapi_rach, rssi));
    assert_true(pdus[0].count == 1 && pdus[1].count == 1);
    assert_int_equal(pdus[0].preambles->index, pdus[1].preambles->index);
    assert_int_equal(pdus[0].preambles->timing_advance, pdus[1].preambles->timing_advance);
}

static void compare_indication(struct bb_codec own, struct message *recorded)
{
    struct bb_codec theirs = recorded->wire;
    struct bb_fapi_slot slots[2] = {0};
    print_message("%s: indication 0x%02X of slot %d\n", replay.attach->folder, recorded->type, recorded->number);
    theirs.at = P7_HEADER;
    bb_fapi_slot(&own, (enum bb_fapi_type)recorded->type, &slots[0]);
    bb_fapi_slot(&theirs, (enum bb_fapi_type)recorded->type, &slots[1]);
    assert_memory_equal(&slots[0], &slots[1], sizeof slots[0]);
    for (int i = 0; i < slots[0].pdus; i++)
        if (recorded->type == BB_FAPI_UCI_INDICATION)
            compare_uci(&own, &theirs);
        else if (recorded->type == BB_FAPI_RACH_INDICATION)
            compare_preambles(&own, &theirs);
        else
            compare_blocks(recorded->type, &own, &theirs);
    assert_true(!own.overrun && own.at == own.end && theirs.at == theirs.end && !recorded->seen);
    recorded->seen = true;
}

/* Like OpenAirInterface's MAC, it answers one datagram before it reads the next. */
static void be_mac(void)
{
    int type = 0;
    struct bb_codec body = vnf_receive(&type);
    int number = number_of(body.bytes);
    struct message *recorded = find_message(number, type);
    if (recorded)
        compare_indication(body, recorded);
    assert_true(recorded || type != BB_FAPI_RACH_INDICATION);
    if (type != BB_FAPI_SLOT_INDICATION)
        return;
    for (struct message *request = replay.messages; request < replay.messages + replay.message_count; request++)
        if (request->number == number && request->type <= BB_FAPI_TX_DATA_REQUEST) {
            vnf_send_from(vnf.p7, request->wire);
            request->seen = true;
        }
}

static struct recorded_slot *find_slot(int64_t number, bool uplink)
{
    for (struct recorded_slot *slot = replay.slots; slot < replay.slots + replay.slot_count; slot++)
        if (slot->number == number % (BB_FRAMES * replay.slots_per_frame) && slot->uplink == uplink)
            return slot;
    return NULL;
}

static void send_uplink_until(int64_t last)
{
    for (; replay.ue_sent <= last; replay.ue_sent++) {
        const struct recorded_slot *slot = find_slot(replay.ue_sent, true);
        rfsim_ue_send(&replay.ue, replay.ue_sent * SLOT_SAMPLES - replay.attach->ta_offset,
                      slot ? slot->samples[0] : NULL, SLOT_SAMPLES, 1);
    }
}

/* Like OpenAirInterface's UE, it writes some slots ahead of what it has read, silence included. */
static void be_ue(void)
{
    struct rfsim_ue *ue = &replay.ue;
    assert_true(rfsim_ue_hear(ue) && ue->antennas == 1);
    int64_t number = ue->timestamp / SLOT_SAMPLES;
    struct recorded_slot *slot = find_slot(number, false);
    if (slot && ue->count == SLOT_SAMPLES && ue->timestamp % SLOT_SAMPLES == 0) {
        memcpy(slot->own, ue->samples, sizeof slot->own);
        slot->heard = true;
    }
    send_uplink_until(number + UE_LEAD_SLOTS);
}

static bool is_over(void)
{
    for (int i = replay.message_count; i-- > 0;)
        if (!replay.messages[i].seen)
            return false;
    for (int i = 0; i < replay.slot_count; i++)
        if (!replay.slots[i].uplink && !replay.slots[i].heard)
            return false;
    return true;
}

enum channel { SSB, PDCCH, PDSCH, NOTHING, CHANNELS };
static const char *const channel_names[] = {"SSB", "PDCCH", "PDSCH", "the rest"};

static void mark(enum channel map[BB_SYMBOLS][FFT_SIZE], enum channel channel, int symbol, int symbols, int first,
                 int count)
{
    for (int row = symbol; row < symbol + symbols; row++)
        for (int k = first; k < first + count; k++)
            map[row][k] = channel < map[row][k] ? channel : map[row][k];
}

/* By the fields that the recording has parsed. The SSB is the first of case A or C. */
static void mark_pdu(enum channel map[BB_SYMBOLS][FFT_SIZE], json_t *pdu)
{
    const char *kind = text_in(pdu, "pdu");
    if (strcmp(kind, "SSB") == 0)
        mark(map, SSB, 2, 4,
             (12 * number_in(pdu, "ssbOffsetPointA") + number_in(pdu, "ssbSubcarrierOffset")) * 15 /
                 replay.attach->scs_khz,
             240);
    else if (strcmp(kind, "PDSCH") == 0)
        mark(map, PDSCH, number_in(pdu, "StartSymbolIndex"), number_in(pdu, "NrOfSymbols"),
             12 * (number_in(pdu, "BWPStart") + number_in(pdu, "rbStart")), 12 * number_in(pdu, "rbSize"));
    else
        mark(map, PDCCH, number_in(pdu, "StartSymbolIndex"), number_in(pdu, "DurationSymbols"),
             12 * number_in(pdu, "BWPStart"), 12 * number_in(pdu, "BWPSize"));
}

/* From the carrier's first subcarrier on, and round to it again. */
static void transform(int16_t samples[SLOT_SAMPLES][2], int number, float complex grid[BB_SYMBOLS][FFT_SIZE])
{
    static float complex bins[FFT_SIZE];
    const struct bb_cell cell = {.scs_khz = replay.attach->scs_khz, .fft_size = FFT_SIZE};
    fftwf_plan plan = fftwf_plan_dft_1d(FFT_SIZE, bins, bins, FFTW_FORWARD, FFTW_ESTIMATE);
    for (int symbol = 0, at = 0; symbol < BB_SYMBOLS; symbol++) {
        at += bb_cell_prefix(&cell, number, symbol);
        for (int i = 0; i < FFT_SIZE; i++, at++)
            bins[i] = (float)samples[at][0] + I * (float)samples[at][1];
        fftwf_execute(plan);
        for (int k = 0; k < FFT_SIZE; k++)
            grid[symbol][k] = bins[(k + FFT_SIZE - 6 * replay.attach->prbs) % FFT_SIZE];
    }
    fftwf_destroy_plan(plan);
}

/* The levels differ, so the whole slot gets one real gain: each channel's phase and share of the power count. */
static void compare_downlink(struct recorded_slot *slot)
{
    static float complex own[BB_SYMBOLS][FFT_SIZE], theirs[BB_SYMBOLS][FFT_SIZE];
    static enum channel map[BB_SYMBOLS][FFT_SIZE];
    for (int i = 0; i < BB_SYMBOLS * FFT_SIZE; i++)
        map[i / FFT_SIZE][i % FFT_SIZE] = NOTHING;
    size_t nth, index;
    json_t *message, *pdu;
    json_array_foreach (json_object_get(slot->line, "messages"), nth, message)
        json_array_foreach (json_object_get(message, "pdus"), index, pdu)
            if (text_in(pdu, "pdu"))
                mark_pdu(map, pdu);
    transform(slot->own, slot->number, own);
    transform(slot->samples, slot->number, theirs);
    double sums[3][CHANNELS + 1] = {0}, *own_power = sums[0], *product = sums[1], *their_power = sums[2];
    for (int i = 0; i < BB_SYMBOLS * FFT_SIZE; i++) {
        float complex a = own[i / FFT_SIZE][i % FFT_SIZE], b = theirs[i / FFT_SIZE][i % FFT_SIZE];
        const double terms[] = {crealf(a * conjf(a)), crealf(a * conjf(b)), crealf(b * conjf(b))};
        for (int term = 0; term < BB_COUNT(terms); term++) {
            sums[term][map[i / FFT_SIZE][i % FFT_SIZE]] += terms[term];
            sums[term][CHANNELS] += terms[term];
        }
    }
    double gain = product[CHANNELS] / own_power[CHANNELS];
    assert_true(gain > 0 && their_power[NOTHING] < 1e-3 * their_power[CHANNELS]);
    for (enum channel channel = 0; channel < CHANNELS; channel++) {
        double error = gain * gain * own_power[channel] - 2 * gain * product[channel] + their_power[channel];
        if (!their_power[channel])
            continue;
        double db = 10 * log10(error / their_power[channel == NOTHING ? CHANNELS : channel]);
        print_message("%s %s: %s differs by %.1f dB\n", replay.attach->folder, text_in(slot->line, "name"),
                      channel_names[channel], db);
        assert_true(db < -35);
    }
}

static void connect_ue(void)
{
    assert_true(rfsim_ue_connect(&replay.ue, air_address(), RFSIM_PORT));
    replay.ue_sent = replay.ue.first / SLOT_SAMPLES + 1;
    send_uplink_until(replay.ue_sent + UE_LEAD_SLOTS);
}

static void replay_attach(const struct attach *attach)
{
    if (!getenv("BBPOOL_PHONE")) {
        print_message("BBPOOL_PHONE does not name the recorded attaches, so they are not replayed\n");
        skip();
    }
    replay.attach = attach;
    replay.slots_per_frame = 10 * attach->scs_khz / 15;
    load_recording();
    site_configure("pool: {devices: ['cpu:1']}\n"
                   "cells: [{name: a, pci: %d, scs_khz: %d, prbs: %d, antennas: 1, mac: {" VNF_KEYS "},\n"
                   "         fronthaul: {transport: rfsim, listen: '@:%d'}}]\n",
                   attach->pci, attach->scs_khz, attach->prbs, RFSIM_PORT);
    site_start();
    begin_pdu_capture();
    replay_p5();
    connect_ue();
    while (!is_over()) {
        struct pollfd fds[] = {
            {vnf.p7, .events = POLLIN}, {replay.ue.fd, .events = POLLIN}, {vnf.p5, .events = POLLIN}};
        assert_true(poll(fds, BB_COUNT(fds), VNF_PATIENCE_MS) > 0);
        assert_false(fds[2].revents); /* an ERROR.indication */
        assert_true(replay.ue_sent < 2 * BB_FRAMES * replay.slots_per_frame);
        fds[0].revents ? be_mac() : be_ue();
    }
    for (struct recorded_slot *slot = replay.slots; slot < replay.slots + replay.slot_count; slot++)
        if (!slot->uplink)
            compare_downlink(slot);
    assert_false(site_logged("refused the MAC's"));
    expect_attach(attach->preamble, attach->tc_rnti, attach->identity);
}

TEST(a_tdd_attach_has_the_recorded_signals_and_results)
{
    replay_attach(&attaches[0]);
}

TEST(an_fdd_attach_has_the_recorded_signals_and_results)
{
    replay_attach(&attaches[1]);
}

static int tear_down(void **state)
{
    if (replay.ue.fd > 0)
        rfsim_ue_close(&replay.ue);
    for (int i = 0; i < replay.message_count; i++)
        free(replay.messages[i].wire.bytes);
    for (int i = 0; i < replay.slot_count; i++)
        json_decref(replay.slots[i].line);
    memset(&replay, 0, sizeof replay);
    vnf_close();
    return site_tear_down(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_tdd_attach_has_the_recorded_signals_and_results, site_set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_fdd_attach_has_the_recorded_signals_and_results, site_set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
