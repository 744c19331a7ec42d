/* What the sender makes, as Wireshark reads it: both planes and directions, in every format. */
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/random.h"
#include "fronthaul/transport/sender.h"
#include "fronthaul/wire/ethernet.h"
#include "fronthaul/wire/oran_writer.h"
#include "kernels/ofdm/bfp.h"
#include "recording/capture_writer.h"

enum { PRBS = 273, SLOT = 20 * 777 + 13, SYMBOL = 5, EAXC = 0x1234, VLAN = 300, ROW_VALUES = PRBS * BB_PRB_VALUES };

/* In the order of the names below. */
enum field {
    F_COMPLAINT,
    F_MALFORMED,
    F_VLAN,
    F_PRIORITY,
    F_TYPE,
    F_EAXC,
    F_SEQUENCE,
    F_DIRECTION,
    F_FRAME,
    F_SUBFRAME,
    F_SLOT,
    F_SYMBOL,
    F_START_SYMBOL, /* where some releases put it */
    F_FIRST_PRB,
    F_PRBS,
    F_SECTION_TYPE,
    F_CONTROL_FIRST_PRB,
    F_CONTROL_PRBS,
    F_CONTROL_SYMBOLS,
    F_WIDTH,
    F_METHOD,
    F_EXPONENTS,
    F_I,
    F_Q,
    FIELDS
};

#define FIELD_NAMES "_ws.expert _ws.malformed vlan.id vlan.priority ecpri.type"
#define ORAN_FIELD_NAMES                                                                                               \
    "c_eaxc_id sequence_id data_direction frameId subframe_id slotId symbolId startSymbolId startPrbu numPrbu "        \
    "sectionType startPrbc numPrbc numSymbol udCompHdrWidth udCompHdrMeth exponent iSample qSample"

/* A C-plane message and one symbol. */
struct burst {
    struct bb_cell cell;
    struct bb_wire wire;
    uint8_t row[PRBS * BB_MAX_PRB_BYTES];
};

static char path[] = "/tmp/bbpool-tshark-XXXXXX";

static void tap(void *writer, const uint8_t *head, size_t head_length, const uint8_t *rest, size_t rest_length)
{
    bb_capture_writer_add(writer, 0, head, head_length, rest, rest_length);
}

/* The ways to cut a symbol: in many packets, with numPrbu 0, and as 255 + 18. */
static struct burst make_burst(enum bb_direction direction, struct bb_iq_format format, int cut)
{
    struct burst burst = {.cell = {direction, .scs_khz = 30, .prbs = PRBS, .antennas = 1, .split = BB_SPLIT_7_2,
                                   .compression = format.compression, .iq_bits = format.iq_bits},
                          .wire = {.mtu = cut ? 9000 : 1500,
                                   .vlan = VLAN,
                                   .vlan_priority = 6,
                                   .all_prbs = cut == 2 ? BB_ALL_PRBS_SECTIONS : BB_ALL_PRBS_ZERO}};
    burst.wire.formats[direction] = format;
    burst.wire.eaxc[direction].values[0] = EAXC;
    struct bb_random random = {.state = (uint64_t)(format.iq_bits * 3 + cut)};
    for (int prb = 0; prb < PRBS; prb++) {
        struct bb_complex elements[BB_SUBCARRIERS];
        for (int i = 0; i < BB_SUBCARRIERS; i++)
            elements[i] = bb_cmake((float)bb_random_uniform(&random) - 0.5f, (float)bb_random_uniform(&random) - 0.5f);
        bb_prb_pack(bb_prb_format_of(&burst.cell), elements, (float)(65536 >> prb % 10),
                    burst.row + prb * bb_iq_prb_bytes(format));
    }
    return burst;
}

static void write_capture(const struct burst *bursts, int count)
{
    struct bb_error error;
    struct bb_file *file = bb_file_create(path, "capture", &error);
    struct bb_capture_writer *writer = bb_capture_writer_create(file, false, &error);
    for (const struct burst *burst = bursts; burst < bursts + count; burst++) {
        const struct bb_sender_options options = {.wire = &burst->wire,
                                                  .from_radio = burst->cell.direction == BB_UPLINK,
                                                  .tap = tap,
                                                  .tap_context = writer,
                                                  .tap_only = true};
        struct bb_sender *sender = bb_sender_create(&burst->cell, &options, &error);
        assert_true(bb_sender_send_control(sender, SLOT, &error));
        assert_true(bb_sender_send(sender, SLOT, SYMBOL, 0, 1, burst->row, &error));
        bb_sender_destroy(sender);
    }
    assert_true(bb_capture_writer_finish(writer, &error) && bb_file_publish(file, &error));
    bb_file_close(file);
}

/* The next of a field's values. */
static double take(char **field)
{
    char *start = *field;
    double value = strtod(start, field);
    assert_true(*field > start);
    *field += **field == ',';
    return value;
}

#define assert_next(field, value) assert_int_equal(*fields[field] ? (long)take(&fields[field]) : -1, value)

static void read_packet(FILE *pipe, const struct burst *burst, int type, int sequence, char *fields[FIELDS])
{
    static char line[1 << 18];
    char *rest = fgets(line, sizeof line, pipe);
    assert_non_null(rest);
    for (int i = 0; i < FIELDS; i++)
        assert_non_null(fields[i] = strsep(&rest, "\t\n"));
    assert_string_equal(fields[F_COMPLAINT], "");
    assert_string_equal(fields[F_MALFORMED], "");
    assert_next(F_VLAN, VLAN);
    assert_next(F_PRIORITY, 6);
    assert_next(F_TYPE, type);
    assert_string_equal(fields[F_EAXC], "1:2:3:4");
    assert_next(F_SEQUENCE, sequence);
    assert_next(F_DIRECTION, burst->cell.direction == BB_DOWNLINK);
    assert_next(F_FRAME, 777 % 256);
    assert_next(F_SUBFRAME, 6);
    assert_next(F_SLOT, 1);
}

static void check_control(FILE *pipe, const struct burst *burst)
{
    char *fields[FIELDS];
    bool two = burst->wire.all_prbs == BB_ALL_PRBS_SECTIONS;
    bool tells = burst->cell.direction == BB_UPLINK && burst->wire.formats[BB_UPLINK].header == BB_HEADER_DYNAMIC;
    read_packet(pipe, burst, 2, 0, fields);
    assert_next(F_SECTION_TYPE, 1);
    assert_string_equal(fields[F_CONTROL_FIRST_PRB], two ? "0,255" : "0");
    assert_string_equal(fields[F_CONTROL_PRBS], two ? "255,18" : "0");
    assert_string_equal(fields[F_CONTROL_SYMBOLS], two ? "14,14" : "14");
    assert_next(F_WIDTH, tells ? burst->cell.iq_bits % 16 : 0);
    assert_next(F_METHOD, tells ? burst->cell.compression : 0);
}

/* Wireshark's scale has changed between its releases, so that is fitted. Each mantissa must then come out exactly. */
static void check_values(const struct burst *burst, const double values[ROW_VALUES])
{
    struct bb_prb_format format = bb_prb_format_of(&burst->cell);
    double scale = 0, energy = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < ROW_VALUES; i++) {
            const uint8_t *prb = burst->row + i / BB_PRB_VALUES * bb_cell_prb_bytes(&burst->cell);
            double mantissa = bb_prb_mantissa(format, prb, i % BB_PRB_VALUES);
            double seen = values[i] / (1 << bb_prb_exponent(format, prb));
            if (pass) {
                assert_between(seen * energy / scale, mantissa - 0.4, mantissa + 0.4);
            } else {
                scale += seen * mantissa;
                energy += mantissa * mantissa;
            }
        }
    assert_true(scale > 0);
}

static void check_data(FILE *pipe, const struct burst *burst)
{
    static double values[ROW_VALUES];
    struct bb_iq_format format = burst->wire.formats[burst->cell.direction];
    for (int prb = 0, sequence = 0; prb < PRBS; sequence++) {
        char *fields[FIELDS];
        read_packet(pipe, burst, 0, sequence, fields);
        assert_next(*fields[F_SYMBOL] ? F_SYMBOL : F_START_SYMBOL, SYMBOL);
        assert_next(F_FIRST_PRB, prb);
        if (format.header == BB_HEADER_DYNAMIC) {
            assert_next(F_WIDTH, format.iq_bits % 16);
            assert_next(F_METHOD, format.compression);
        }
        int count = (int)take(&fields[F_PRBS]), end = count ? prb + count : PRBS;
        assert_true(end <= PRBS && (count || burst->wire.all_prbs == BB_ALL_PRBS_ZERO));
        for (; prb < end; prb++) {
            if (format.compression == BB_COMPRESSION_BFP)
                assert_next(F_EXPONENTS, burst->row[prb * bb_iq_prb_bytes(format)]);
            for (int i = 0; i < BB_PRB_VALUES; i++)
                values[prb * BB_PRB_VALUES + i] = take(&fields[i % 2 ? F_Q : F_I]);
        }
        assert_string_equal(fields[F_Q], "");
    }
    check_values(burst, values);
}

static int add_preferences(char *text, size_t size, const char *way, struct bb_iq_format format)
{
    return snprintf(text, size,
                    " -o oran_fh_cus.oran.iq_bitwidth_%s:%d -o 'oran_fh_cus.oran.ud_comp_%s:%s'"
                    " -o oran_fh_cus.oran.ud_comp_hdr_%s:%s",
                    way, format.iq_bits, way,
                    format.compression == BB_COMPRESSION_BFP ? "Block Floating Point Compression" : "No Compression",
                    way, format.header == BB_HEADER_DYNAMIC ? "TRUE" : "FALSE");
}

static void check_formats(struct bb_iq_format up, struct bb_iq_format down)
{
    static struct burst bursts[6];
    for (int i = 0; i < BB_COUNT(bursts); i++)
        bursts[i] = make_burst(i % 2 ? BB_DOWNLINK : BB_UPLINK, i % 2 ? down : up, i / 2);
    write_capture(bursts, BB_COUNT(bursts));
    char command[4096];
    int used = snprintf(command, sizeof command,
                        "tshark 2>/dev/null -r %s -T fields $(printf ' -e %%s' " FIELD_NAMES ")"
                        " $(printf ' -e oran_fh_cus.%%s' " ORAN_FIELD_NAMES ")"
                        " -o oran_fh_cus.oran.du_port_id_bits:4 -o oran_fh_cus.oran.bandsector_id_bits:4",
                        path);
    used += add_preferences(command + used, sizeof command - (size_t)used, "up", up);
    add_preferences(command + used, sizeof command - (size_t)used, "down", down);
    FILE *pipe = popen(command, "r");
    assert_non_null(pipe);
    for (int i = 0; i < BB_COUNT(bursts); i++) {
        check_control(pipe, &bursts[i]);
        check_data(pipe, &bursts[i]);
    }
    assert_int_equal(fgetc(pipe), EOF);
    assert_int_equal(pclose(pipe), 0);
}

static void need_tshark(void)
{
    if (system("command -v tshark >/dev/null") != 0) {
        print_message("skipped: tshark is not installed\n");
        skip();
    }
}

/* Each run of tshark takes one format in each direction. */
TEST(every_format_is_read_as_it_was_meant)
{
    need_tshark();
    for (int bits = BB_MIN_IQ_BITS; bits <= BB_MAX_IQ_BITS; bits++)
        for (int dynamic = 0; dynamic < 2; dynamic++) {
            enum bb_compression_header header = dynamic ? BB_HEADER_DYNAMIC : BB_HEADER_STATIC;
            const struct bb_iq_format formats[] = {{BB_COMPRESSION_BFP, bits, header},
                                                   {BB_COMPRESSION_NONE, bits, header}};
            check_formats(formats[(bits + dynamic) % 2], formats[(bits + dynamic + 1) % 2]);
        }
}

#define PRACH_FIELD_NAMES                                                                                              \
    "data_direction filterIndex frameId subframe_id slotId startSymbolId sectionType timeOffset frameStructure.fft "   \
    "frameStructure.spacing cpLength udCompHdrWidth udCompHdrMeth sectionId startPrbc numPrbc numSymbol freqOffset"

/* The first two have the values that OCUDU sends. Wireshark may show freqOffset without its sign. */
TEST(section_type_3_is_read_as_it_was_meant)
{
    static const struct {
        struct bb_prach prach;
        long values[18];
    } cases[] = {
        {{.format = BB_PRACH_B4}, {0, 3, 777 % 256, 6, 1, 0, 3, 484, 8, 1, 0, 9, 1, 0, 0, 12, 12, -3276}},
        {{.format = BB_PRACH_0}, {0, 1, 777 % 256, 6, 1, 1, 3, 3168, 10, 12, 0, 9, 1, 0, 0, 72, 1, -3276 * 24}},
        {{BB_PRACH_3, .prb_start = 200}, {0, 2, 777 % 256, 6, 1, 1, 3, 3168, 10, 14, 0, 9, 1, 0, 0, 72, 4, 127 * 72}},
        {{BB_PRACH_A2, 9, 12, .frequency_index = 1},
         {0, 3, 777 % 256, 6, 1, 9, 3, 16 + 9 * 1096 + 288, 8, 1, 0, 9, 1, 73, 0, 12, 4, -3276 + 288}},
    };
    need_tshark();
    struct burst burst = make_burst(BB_UPLINK, (struct bb_iq_format){BB_COMPRESSION_BFP, 9, BB_HEADER_DYNAMIC}, 0);
    burst.cell.fft_size = 4096;
    struct bb_error error;
    struct bb_file *file = bb_file_create(path, "capture", &error);
    struct bb_capture_writer *writer = bb_capture_writer_create(file, false, &error);
    const struct bb_sender_options options = {.wire = &burst.wire, .tap = tap, .tap_context = writer, .tap_only = true};
    struct bb_sender *sender = bb_sender_create(&burst.cell, &options, &error);
    for (int i = 0; i < BB_COUNT(cases); i++) {
        struct bb_prach_section section = bb_prach_section_of(&burst.cell, &cases[i].prach, SLOT);
        assert_true(bb_sender_ask_prach(sender, &section, &error));
    }
    bb_sender_destroy(sender);
    assert_true(bb_capture_writer_finish(writer, &error) && bb_file_publish(file, &error));
    bb_file_close(file);
    char line[1024];
    snprintf(line, sizeof line,
             "tshark 2>/dev/null -r %s -T fields $(printf ' -e oran_fh_cus.%%s' " PRACH_FIELD_NAMES ") -e _ws.expert",
             path);
    FILE *pipe = popen(line, "r");
    assert_non_null(pipe);
    for (int i = 0; i < BB_COUNT(cases); i++) {
        char *rest = fgets(line, sizeof line, pipe);
        assert_non_null(rest);
        for (int field = 0; field < BB_COUNT(cases[i].values); field++)
            assert_int_equal(strtol(rest, &rest, 0) & 0xffffff, cases[i].values[field] & 0xffffff);
        assert_string_equal(rest, "\t\n");
    }
    assert_int_equal(pclose(pipe), 0);
}

#define WEIGHT_FIELD_NAMES                                                                                             \
    "extType csf modcompscaler numBundPrbs beamId bfwCompHdr_iqWidth bfwCompHdr_compMeth bfwI bfwQ"

enum { ANTENNAS = 64, BUNDLES = 3, FIRST_BEAM = 17000, SCALER = 0x2abc };

static void write_weights(const struct bb_complex *weights)
{
    const struct bb_oran_weight_format format = {ANTENNAS, 9, true};
    struct burst burst = make_burst(BB_DOWNLINK, (struct bb_iq_format){BB_COMPRESSION_BFP, .iq_bits = 9}, 0);
    uint8_t vectors[BUNDLES][4 * ANTENNAS], link[BB_ETHERNET_MAX_HEADER], bytes[1500];
    for (int i = 0; i < BUNDLES; i++)
        bb_oran_pack_weights(format, weights + i * ANTENNAS, vectors[i]);
    struct bb_error error;
    struct bb_file *file = bb_file_create(path, "capture", &error);
    struct bb_capture_writer *capture = bb_capture_writer_create(file, false, &error);
    for (int bundle_prbs = 2; bundle_prbs >= 0; bundle_prbs -= 2) {
        struct bb_oran_request request = {1,
                                          10,
                                          2 * BUNDLES - 1,
                                          14,
                                          .beam = FIRST_BEAM,
                                          .bundle_prbs = bundle_prbs,
                                          .weights = vectors[0],
                                          .weights_stride = sizeof vectors[0],
                                          .weight_format = format,
                                          .scales = {1, {{BB_ORAN_ALL_ELEMENTS, true, SCALER}}}};
        struct bb_oran_writer writer;
        bb_oran_begin_control(&writer, &(struct bb_oran_head){&burst.cell, .number = SLOT}, bytes, sizeof bytes);
        assert_true(bb_oran_add_section(&writer, &request));
        tap(capture, link, (size_t)bb_frame_write_header(&burst.wire, false, link), bytes, (size_t)writer.length);
    }
    assert_true(bb_capture_writer_finish(capture, &error) && bb_file_publish(file, &error));
    bb_file_close(file);
}

/* Wireshark's scale is found from the first weight, and must then fit those of every exponent. */
static void check_weights(char *line, int bundles, const struct bb_complex *weights)
{
    enum { TYPE, CSF, MOD_SCALER, BUNDLE_PRBS, BEAM, WIDTH, METHOD, IN_PHASE, QUADRATURE, COMPLAINT, COUNT };
    char *fields[COUNT];
    for (int i = 0; i < COUNT; i++)
        assert_non_null(fields[i] = strsep(&line, "\t\n"));
    assert_string_equal(fields[COMPLAINT], "");
    assert_string_equal(fields[TYPE], bundles > 1 ? "4,11" : "4,1");
    assert_next(CSF, 1);
    assert_next(MOD_SCALER, SCALER);
    assert_string_equal(fields[BUNDLE_PRBS], bundles > 1 ? "2" : "");
    assert_string_equal(fields[BEAM], bundles > 1 ? "32767,17000,17001,17002" : "17000");
    assert_next(WIDTH, 9);
    assert_next(METHOD, 1);
    double scale = strtod(fields[IN_PHASE], NULL) / weights[0].re;
    for (int i = 0; i < bundles * ANTENNAS; i++) {
        double step = 1.0 / 256 / (1 << i / ANTENNAS);
        assert_between(take(&fields[IN_PHASE]) / scale - weights[i].re, -step, step);
        assert_between(take(&fields[QUADRATURE]) / scale - weights[i].im, -step, step);
    }
    assert_string_equal(fields[QUADRATURE], "");
}

TEST(weights_in_block_floating_point_are_read_as_they_were_meant)
{
    static char line[1 << 16];
    struct bb_complex weights[BUNDLES * ANTENNAS];
    need_tshark();
    for (int i = 0; i < BB_COUNT(weights); i++)
        weights[i] = bb_cscale(bb_cexpj((float)i), 0.75f / (float)(1 << i / ANTENNAS));
    write_weights(weights);
    snprintf(line, sizeof line,
             "tshark 2>/dev/null -r %s -T fields $(printf ' -e oran_fh_cus.%%s' " WEIGHT_FIELD_NAMES ") -e _ws.expert"
             " -o oran_fh_cus.oran.num_weights_per_bundle:%d -o oran_fh_cus.oran.num_bf_antennas:%d",
             path, ANTENNAS, ANTENNAS);
    FILE *pipe = popen(line, "r");
    assert_non_null(pipe);
    check_weights(fgets(line, sizeof line, pipe), BUNDLES, weights);
    check_weights(fgets(line, sizeof line, pipe), 1, weights);
    assert_int_equal(pclose(pipe), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_format_is_read_as_it_was_meant),
                                       cmocka_unit_test(section_type_3_is_read_as_it_was_meant),
                                       cmocka_unit_test(weights_in_block_floating_point_are_read_as_they_were_meant)};
    int descriptor = mkstemp(path), failed = descriptor < 0 || cmocka_run_group_tests(tests, NULL, NULL);
    close(descriptor);
    unlink(path);
    return failed;
}
