/* Category B through the engine: what the radio would send and receive, against category A and plain samples. */
#include "tests/engine/beam_rig.h"

#define CARRIER "prbs: 24, antennas: 16, tdd_pattern: DDDSU, "
#define BFP "compression: bfp, iq_bits: 12"
#define B(keys) "fronthaul: {split: 7.2, category: B, " keys "}, "
#define SRS(symbol, comb) "srs: {symbol_start: " #symbol ", comb_offset: " #comb "}"

/* Their edges cut through bundles, and the third has two layers. */
#define USERS(third_ports, ids)                                                                                        \
    "users: [{rnti: 1, mcs: 16, " SRS(                                                                                 \
        13, 0) "},"                                                                                                    \
               "{rnti: 2, mcs: 10, prb_start: 3, prbs: 10, dmrs: {ports: [1]}, " SRS(                                  \
                   13, 1) "},"                                                                                         \
                          "{rnti: 3, mcs: 12, prb_start: 8, prbs: 13, dmrs: {ports: " third_ports ids                  \
                          "}, " SRS(12, 0) "}]"
#define ORTHOGONAL USERS("[2, 3]", "")
#define SHARING USERS("[0, 1]", ", id: 7")

enum { D = 5, S = 3, U = 4, PRBS = 24, ELEMENTS = BB_SYMBOLS * PRBS * BB_SUBCARRIERS };

static size_t place_of(int row, int symbol, int prb)
{
    return (size_t)row * ELEMENTS + (size_t)(symbol * PRBS + prb) * BB_SUBCARRIERS;
}

static struct bb_complex *rows_of(const struct rig *rig)
{
    struct bb_complex *all = calloc((size_t)rig->shape->antennas * ELEMENTS, sizeof *all);
    for (int row = 0; row < rig->shape->antennas; row++)
        for (int i = 0; i < ELEMENTS; i++)
            all[place_of(row, 0, 0) + i] =
                rig_element(rig->shape, rig->host[BB_BUFFER_SAMPLES], i / (ELEMENTS / BB_SYMBOLS), row,
                            i / BB_SUBCARRIERS % PRBS, i % BB_SUBCARRIERS);
    return all;
}

static void add_section(const struct rig *rig, const struct bb_beam_section *section, int stream, bool forms_beams,
                        struct bb_complex *all)
{
    struct bb_complex weights[BB_MAX_ANTENNAS] = {{0}}, values[BB_SUBCARRIERS];
    weights[stream] = bb_cmake(1 / sqrtf((float)rig->shape->array), 0);
    for (int prb = section->prb_start; prb < section->prb_start + section->prbs; prb++) {
        if (forms_beams)
            rig_beam(rig, section, prb, weights);
        for (int symbol = section->symbol_start; symbol < section->symbol_start + section->symbols; symbol++) {
            rig_stream_prb(rig, section, stream, symbol, prb, values);
            for (int row = 0; row < rig->shape->array; row++)
                for (struct bb_complex *out = all + place_of(row, symbol, prb), *in = values;
                     in < values + BB_SUBCARRIERS; out++)
                    *out = bb_cadd(*out, bb_cscale(bb_cmul(weights[row], *in++), sqrtf((float)rig->shape->array)));
        }
    }
}

/* What the sections give the antennas; or the streams, in as many rows. */
static struct bb_complex *played(struct rig *rig, bool forms_beams)
{
    struct bb_complex *all = calloc((size_t)rig->shape->array * ELEMENTS, sizeof *all);
    for (int stream = 0; stream < rig->shape->antennas; stream++)
        for (int i = 0, count = rig_sections(rig, stream); i < count; i++)
            add_section(rig, &rig->sections[i], stream, forms_beams, all);
    return all;
}

/* Frees both. */
static void assert_close(struct bb_complex *got, struct bb_complex *wanted, int rows, double most_db)
{
    double power = 0, worst = 0;
    int count = 0;
    for (int i = 0; i < rows * ELEMENTS; i++) {
        power += bb_cpower(wanted[i]);
        count += bb_cpower(wanted[i]) > 0;
        worst = fmax(worst, bb_cpower(bb_csub(got[i], wanted[i])));
    }
    free(got);
    free(wanted);
    assert_true(count > 1000);
    assert_between(10 * log10(worst * count / power + 1e-12), -120, most_db);
}

static struct rig *sent(const char *keys, int64_t number)
{
    struct rig *rig = rig_create(keys);
    if (rig->cell->cell.srs_ports)
        rig_sound(rig, S);
    rig_send(rig, number);
    return rig;
}

#define PRECODED(group) "downlink: {precoding: zf, level_dbfs: -25, prb_group: " #group ", " SHARING "}"

static void compare_with_category_a(const char *b_keys, const char *a_keys, double most_db)
{
    struct rig *b = sent(b_keys, D), *a = sent(a_keys, D);
    assert_close(played(b, true), rows_of(a), 16, most_db);
    rig_destroy(a);
    rig_destroy(b);
}

TEST(the_antennas_send_what_category_a_would)
{
    const char *a = CARRIER "fronthaul: {split: 7.2, " BFP "}, " PRECODED(2);
    compare_with_category_a(CARRIER B(BFP) PRECODED(2), a, -33);
    compare_with_category_a(
        CARRIER B(BFP ", downlink: {compression: modulation}, beamforming: {iq_bits: 14}") PRECODED(2), a, -48);
    compare_with_category_a(CARRIER B(BFP ", beamforming: {compression: none, iq_bits: 16}") PRECODED(4),
                            CARRIER "fronthaul: {split: 7.2, " BFP "}, " PRECODED(4), -48);
}

/* All four constellations, one to four layers, data beside DM-RS, PT-RS, interleaving, and all control channels. */
#define EVERYTHING(first_subcarrier)                                                                                   \
    "downlink: {level_dbfs: -22, ssb: {subcarrier_start: " #first_subcarrier ", pss_db: 3, k_ssb: 0, period_ms: 5}, "  \
    "pdcch: [{rnti: 9, cce: 0, level: 2, power_db: 2, bits: '101100111000', coreset: {groups: '1111', symbols: 1,"     \
    " granularity: contiguous}},"                                                                                      \
    " {rnti: 8, cce: 2, level: 1, power_db: 2, bits: '101100111011', coreset: {groups: '1111', symbols: 1, "           \
    "granularity: contiguous}}],"                                                                                      \
    "csi_rs: [{row: 11, bitmap: 15, symbol: 12, density: even, power_db: -3}],"                                        \
    "users: [{rnti: 1, mcs: 3, symbol_start: 1, symbols: 13, prbs: 7, dmrs: {cdm_groups_without_data: 1, "             \
    "additional_position: 0}},"                                                                                        \
    " {rnti: 2, mcs: 12, symbol_start: 1, symbols: 13, prb_start: 7, prbs: 5, power_db: -2, "                          \
    "dmrs: {ports: [0, 1, 2]}, ptrs: {time_density: 2, frequency_density: 2, layer: 1, power_db: 3}},"                 \
    " {rnti: 3, mcs: 18, symbol_start: 1, symbols: 13, prb_start: 12, prbs: 6, dmrs: {ports: [3, 1], type: 2}},"       \
    " {rnti: 4, mcs: 21, mcs_table: qam256, symbol_start: 1, symbols: 13, prb_start: 18, prb_bitmap: '110111', "       \
    "dmrs: {ports: [0, 1, 2, 3]}}]}"

TEST(sections_hold_all_that_the_streams_have_with_either_compression)
{
    for (int number = 0; number < 2; number++) {
        struct rig *plain = sent(CARRIER B("iq_bits: 16") EVERYTHING(29), number);
        struct rig *modulated = sent(CARRIER B("downlink: {compression: modulation}") EVERYTHING(29), number);
        assert_int_equal(plain->shape->antennas, 16);
        assert_close(played(plain, false), rows_of(plain), 16, -100);
        assert_close(played(modulated, false), rows_of(plain), 16, -55);
        rig_destroy(modulated);
        rig_destroy(plain);
    }
}

TEST(a_full_slot_takes_few_sections_and_its_weights_are_kept)
{
    struct rig *rig = sent(CARRIER B("downlink: {compression: modulation}") PRECODED(2), D);
    int count = rig_sections(rig, 2), first_id = rig->sections[0].beam_id, fresh = 0;
    /* The third user has PRBs 8 to 12, 13 and 14 to 20; DM-RS cuts each into five. */
    assert_int_equal(count, 15);
    for (int i = 0; i < count; i++) {
        fresh += !rig->sections[i].repeats;
        assert_int_equal(rig->sections[i].iq_bits, 2);
    }
    assert_int_equal(fresh, 3);
    assert_between(first_id, 16528, 32767);
    rig_send(rig, D + 1);
    rig_sections(rig, 2);
    assert_true(abs(rig->sections[0].beam_id - first_id) >= rig->shape->ids_per_slot);
    int launches = rig->launches[BB_STAGE_RZF_WEIGHTS];
    for (int i = 0; i < 2; i++)
        rig_send(rig, D + 2);
    assert_true(strchr(current_pool, ',') || rig->launches[BB_STAGE_RZF_WEIGHTS] == launches);
    rig_destroy(rig);
}

TEST(before_a_sounding_only_users_who_are_alone_are_sent)
{
    struct rig *rig = rig_create(CARRIER B(
        "beamforming: {default_ids: [5, 6]}") "downlink: {precoding: zf, users: ["
                                              "{rnti: 1, mcs: 5, prbs: 8, " SRS(
                                                  13,
                                                  0) "},"
                                                     "{rnti: 2, mcs: 5, prb_start: 8, prbs: 8, " SRS(
                                                         13,
                                                         1) "},"
                                                            "{rnti: 3, mcs: 5, prb_start: 8, dmrs: {ports: [1]}, " SRS(
                                                                12, 0) "},"
                                                                       "{rnti: 4, mcs: 5, prb_start: 16, dmrs: {ports: "
                                                                       "[2]}, beam_ids: [900]}]}");
    rig_send(rig, 0);
    for (int i = 0; i < 4; i++)
        assert_int_equal(rig->blocks[i].crc_ok, i == 0 || i == 3);
    assert_int_equal(rig_sections(rig, 0), 2);
    assert_true(rig->sections[0].beam_id == 5 && rig->sections[0].prbs == 8 && !rig->sections[0].bundle_prbs);
    assert_true(rig->sections[1].beam_id == 900 && rig->sections[1].prb_start == 16);
    assert_int_equal(rig_sections(rig, 1), 0);
    rig_sound(rig, S);
    rig_send(rig, D);
    for (int i = 0; i < 4; i++)
        assert_true(rig->blocks[i].crc_ok);
    assert_true(rig_sections(rig, 0) == 2 && rig->sections[0].bundle_prbs == 2 && rig->sections[0].prbs == 16);
    assert_int_equal(bb_stream_sections(rig->shape, rig->host, D, false, 1, rig->sections), 1);
    assert_true(rig->sections[0].beam_id == 6 && !rig->sections[0].weights);
    rig_destroy(rig);
}

TEST(streams_with_ports_of_their_own_are_equalised_together)
{
    struct rig *rig = rig_create(CARRIER B(BFP ", uplink_streams: 8") "uplink: {channel_from: srs, " ORTHOGONAL "}");
    assert_int_equal(rig_receive(rig, U), 3);
    assert_int_equal(rig->blocks[2].freshness, BB_SOUNDING_NONE);
    float unsounded_db = rig->blocks[0].sinr_db;
    rig_sound(rig, S + 5);
    assert_int_equal(rig_receive(rig, U + 5), 3);
    assert_int_equal(rig->blocks[2].freshness, BB_SOUNDING_FRESH);
    assert_between(rig->blocks[0].sinr_db - unsounded_db, 0.5, 10);
    assert_true(rig->launches[BB_STAGE_EQUALIZE] && !rig->launches[BB_STAGE_TRACK]);
    rig_destroy(rig);
}

TEST(streams_that_share_ports_are_tracked)
{
    struct rig *rig = rig_create(CARRIER B(BFP ", uplink_streams: 5") "uplink: {channel_from: srs, " SHARING "}");
    assert_true(rig_receive(rig, U) < 3);
    rig_sound(rig, S + 5);
    assert_int_equal(rig_receive(rig, U + 5), 3);
    assert_between(rig->blocks[0].sinr_db, 20, 40);
    assert_true(rig->launches[BB_STAGE_TRACK] && !rig->launches[BB_STAGE_EQUALIZE]);
    rig_destroy(rig);
}

TEST(sixteen_streams_take_sixteen_layers)
{
    char keys[4096] = "prbs: 8, antennas: 48, tdd_pattern: DDDSU, " B(BFP) "uplink: {channel_from: srs, users: [";
    for (int i = 0; i < 16; i++)
        snprintf(keys + strlen(keys), sizeof keys - strlen(keys),
                 "{rnti: %d, mcs: 9, dmrs: {ports: [%d], id: %d}, srs: {symbol_start: %d, comb_offset: %d, "
                 "cyclic_shift: %d}}%s",
                 i + 1, i % 4, i / 4, 10 + i / 4, i % 2, i / 2 % 2 * 4, i < 15 ? "," : "]}");
    struct rig *rig = rig_create(keys);
    rig_sound(rig, S);
    assert_int_equal(rig_receive(rig, U), 16);
    rig_destroy(rig);
}

TEST(uplink_streams_take_the_beams_that_are_asked_for_and_none_twice)
{
    struct rig *rig = rig_create(
        CARRIER B(BFP ", uplink_streams: 4") "uplink: {users: [{rnti: 1, mcs: 5, prb_start: 4, prbs: 6, symbols: 10, "
                                             "beam_ids: [3, 9]}, {rnti: 2, mcs: 2, prb_start: 14, prbs: 3, "
                                             "second_hop_prb: 18, transform_precoding: true}], "
                                             "pucch: [{rnti: 1, format: 2, symbol_start: 12, symbols: 2, csi1_bits: 5, "
                                             "second_hop_prb: 23, beam_ids: [2]}]}");
    static const int of_user[] = {3, 9, 1, 4}, of_pucch[] = {2, 1, 3, 4};
    rig_finish(rig, rig_begin(rig, bb_engine_weights(rig->engine, 0), U));
    for (int stream = 0; stream < 4; stream++) {
        const struct bb_beam_section *own = rig->sections;
        assert_int_equal(rig_sections(rig, stream), 5);
        assert_true(own[0].prb_start == 4 && own[0].prbs == 6 && own[0].symbols == 10);
        assert_int_equal(own[0].beam_id, of_user[stream]);
        assert_true(own[1].beam_id == stream + 1 && own[2].prb_start == 18 && own[2].symbol_start == 7);
        assert_true(own[4].prb_start == 23 && own[4].symbol_start == 13 && own[4].beam_id == of_pucch[stream]);
    }
    assert_int_equal(rig_receive(rig, U), 2);
    assert_int_equal(rig->pucchs_heard, 1);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_antennas_send_what_category_a_would),
        cmocka_unit_test(sections_hold_all_that_the_streams_have_with_either_compression),
        cmocka_unit_test(a_full_slot_takes_few_sections_and_its_weights_are_kept),
        cmocka_unit_test(before_a_sounding_only_users_who_are_alone_are_sent),
        cmocka_unit_test(streams_with_ports_of_their_own_are_equalised_together),
        cmocka_unit_test(streams_that_share_ports_are_tracked),
        cmocka_unit_test(sixteen_streams_take_sixteen_layers),
        cmocka_unit_test(uplink_streams_take_the_beams_that_are_asked_for_and_none_twice),
    };
    return RUN_ON_POOLS(tests, "cpu:1", "portable", "cpu:1,cpu:2", "cuda:0");
}
