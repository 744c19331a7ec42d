/* `unpack_beamform_dmrs`, `unpack_beamform_demap`, `unpack_srs_estimate` and `modulate_precode_pack` on a GPU, each
 * against the CPU's stages that it stands for. */
#include "kernels/common/demap.h"
#include "tests/device/cuda_twin.h"
#include "tests/support/packed.h"
#include "tests/support/reserved.h"

/* Of a sample. */
enum { FULL_SCALE = 32768 };

static void compare_pilots(const struct twin *twin)
{
    for (int prb = 0; prb < twin->cell->prbs; prb++) {
        const struct bb_region *region = bb_work_region(&twin->host, prb);
        for (int layer = 0; region && layer < region->layers; layer++)
            BB_EACH_BIT (symbol, twin->plan->dmrs_symbols) {
                size_t row = bb_grid_index(twin->cell->max_layers, prb, layer, symbol);
                twin_compare_values(twin->host.streams + row, twin->expected.streams + row,
                                    BB_SUBCARRIERS * sizeof(struct bb_complex), 2e-3f * FULL_SCALE);
            }
    }
}

static void compare_llrs(const struct twin *twin)
{
    int differences = 0, undecided = 0;
    for (const struct bb_user *user = twin->plan->users; user < twin->plan->users + twin->plan->user_count; user++)
        for (int i = user->first_llr; i < user->first_llr + bb_transport_coded_bits(&user->transport); i++) {
            assert_between(twin->host.llrs[i] - twin->expected.llrs[i], -1, 1);
            differences += twin->host.llrs[i] != twin->expected.llrs[i];
            undecided += twin->host.llrs[i] != 0 && abs(twin->host.llrs[i]) < BB_LLR_MAX;
        }
    assert_true(differences <= 2 + twin->plan->llrs / 100);
    assert_true(undecided > 0); /* or an error of scale would not show */
}

/* A value may round the other way, and then its PRB may take another exponent. */
static void compare_packed(const struct twin *twin)
{
    const struct bb_cell *cell = twin->cell;
    struct bb_prb_format format = bb_prb_format_of(cell);
    for (int tile = 0; tile < BB_SYMBOLS * cell->prbs; tile++) {
        for (int antenna = 0; antenna < cell->antennas; antenna++) {
            size_t offset = bb_cell_prb_offset(cell, tile / cell->prbs, antenna, tile % cell->prbs);
            const uint8_t *found = (uint8_t *)twin->host.samples + offset;
            const uint8_t *expected = (uint8_t *)twin->expected.samples + offset;
            int step = 1 << bb_prb_exponent(format, expected);
            assert_between(bb_prb_exponent(format, found) - bb_prb_exponent(format, expected), -1, 1);
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                assert_true(bb_cabs(bb_csub(bb_prb_element(format, found, k), bb_prb_element(format, expected, k))) <=
                            (float)(3 * step + 2));
        }
        assert_between((double)twin->host.clips[tile] - twin->expected.clips[tile], -2, 2);
    }
}

/* Every format fills the same scale, and a PRB's exponent is one of three. */
static void fill_samples(struct twin *twin)
{
    size_t bytes = bb_buffer_bytes(twin->cell, BB_BUFFER_SAMPLES, false);
    uint8_t *samples = (uint8_t *)twin->host.samples;
    bb_random_bytes(&twin->random, samples, bytes);
    for (size_t i = 0; bb_prb_format_of(twin->cell).bfp && i < bytes; i += bb_cell_prb_bytes(twin->cell))
        samples[i] = (uint8_t)((samples[i] & 0xf0) | bb_max(BB_MAX_IQ_BITS - twin->cell->iq_bits - samples[i] % 3, 0));
}

static void check_uplink(struct scene *scene)
{
    const unsigned inputs = BB_ON(SRS_CHANNEL) | BB_ON(SAMPLES);
    scene->cell.regularization = 0.01;
    struct twin *twin = twin_create(scene);
    twin_fill_soundings(twin);
    fill_samples(twin);
    twin_check_fused(twin, inputs, STAGES(BB_STAGE_RZF_WEIGHTS, BB_STAGE_UNPACK, BB_STAGE_BEAMFORM),
                     STAGES(BB_STAGE_RZF_WEIGHTS, BB_STAGE_UNPACK_BEAMFORM_DMRS), BB_ON(BEAM_GRID), compare_pilots);
    for (int i = 0; i < twin->plan->user_count * BB_MAX_USER_LAYERS; i++)
        twin->host.tracks[i] = (struct bb_track){.gain = bb_cscale(bb_cexpj((float)i), FULL_SCALE / 8.0f),
                                                 .slope = 0.03f * cosf((float)i),
                                                 .cfo = 0.05f * sinf((float)i),
                                                 .sinr = 1};
    for (int i = 0; i < twin->cell->prbs * twin->cell->max_layers; i++)
        twin->host.sinr[i].mean = (float)(3 + i % 7);
    twin_check_fused(twin, inputs | BB_ON(TRACKS) | BB_ON(SINR),
                     STAGES(BB_STAGE_RZF_WEIGHTS, BB_STAGE_UNPACK, BB_STAGE_BEAMFORM, BB_STAGE_DEMAP),
                     STAGES(BB_STAGE_RZF_WEIGHTS, BB_STAGE_UNPACK_BEAMFORM_DEMAP), BB_ON(LLRS), compare_llrs);
    twin_destroy(twin);
}

/* Returns how many values were clipped. */
static uint32_t check_downlink(struct scene *scene, double level_dbfs)
{
    uint32_t clips = 0;
    scene->cell.direction = BB_DOWNLINK;
    scene->cell.regularization = 0.01;
    scene->cell.level_dbfs = scene->cell.limit_dbfs = level_dbfs;
    for (int antenna = 0; antenna < scene->cell.antennas; antenna++)
        scene->sounding.calibration[antenna] = bb_cexpj((float)antenna);
    struct twin *twin = twin_create(scene);
    twin_fill_soundings(twin);
    bb_random_bytes(&twin->random, twin->host.bytes, (size_t)twin->plan->bytes);
    /* What an earlier slot has left must not be sent. */
    twin_fill(twin, twin->host.grid, bb_buffer_bytes(twin->cell, BB_BUFFER_GRID, false));
    twin_check_fused(twin, BB_ON(SRS_CHANNEL) | BB_ON(BYTES) | BB_ON(GRID),
                     STAGES(BB_STAGE_ENCODE, BB_STAGE_RZF_WEIGHTS, BB_STAGE_MODULATE, BB_STAGE_PRECODE, BB_STAGE_SSB,
                            BB_STAGE_PDCCH, BB_STAGE_CSI_RS, BB_STAGE_PACK),
                     STAGES(BB_STAGE_ENCODE, BB_STAGE_RZF_WEIGHTS, BB_STAGE_CLEAR_GRID, BB_STAGE_SSB, BB_STAGE_PDCCH,
                            BB_STAGE_CSI_RS, BB_STAGE_MODULATE_PRECODE_PACK),
                     BB_ON(SAMPLES) | BB_ON(CLIPS), compare_packed);
    for (int i = 0; i < BB_SYMBOLS * twin->cell->prbs; i++)
        clips += twin->host.clips[i];
    twin_destroy(twin);
    return clips;
}

/* With gaps between its grants, and users that have no sounding. */
static struct scene *random_scene(int round)
{
    need_gpus(1);
    struct bb_random random = {(uint64_t)round + 1};
    struct scene *scene = scene_create(4 + bb_random_below(&random, 12), (const int[]){3, 16, 21, 9, 8}[round % 5]);
    use_format(&scene->cell, nth_format(round % IQ_FORMATS));
    scene_randomize(scene, &random);
    scene->cell.weighting = BB_WEIGHTS_SOUNDED;
    scene->cell.prb_group = 1 << round % 3;
    scene->cell.discounts_dc = true;
    scene->cell.dc_subcarrier = bb_random_below(&random, scene->cell.prbs * BB_SUBCARRIERS);
    scene->cell.carrier_hz = 3450720000;
    scene->cell.phase_compensation = round % 3 == 1 ? BB_PHASE_BY_DU : BB_PHASE_BY_RADIO;
    for (int u = 0; u < scene->count; u++) {
        struct bb_srs srs = scene_srs(scene, scene->grants[u].rnti, BB_MAX_USER_LAYERS);
        srs.period_slots = srs.max_age_slots = 160;
        srs.offset_slots = 1 + u;
        if (u % 3 != 2)
            scene_sound(scene, srs);
    }
    return scene;
}

TEST(random_grants_are_detected_in_every_format)
{
    for (int round = 0; round < IQ_FORMATS * (full_tests() ? 10 : 1); round++)
        check_uplink(random_scene(round));
}

TEST(random_grants_are_sent_in_every_format)
{
    uint32_t clips = 0;
    for (int round = 0; round < IQ_FORMATS * (full_tests() ? 10 : 1); round++) {
        struct scene *scene = random_scene(round);
        for (int u = 0; round % 2 && u < scene->count; u++)
            scene->grants[u].power_db = 3 - u % 3 * 4;
        if (round % 3)
            scene_reserve_randomly(scene, &(struct bb_random){(uint64_t)round});
        clips += check_downlink(scene, round % 4 < 2 ? -15 : -1);
    }
    assert_true(clips > 1000);
}

TEST(control_channels_are_sent_among_precoded_layers)
{
    need_gpus(1);
    int ssbs = 0;
    for (int round = 0; round < 4; round++) {
        struct scene *scene = scene_create(23, round < 2 ? 19 : 3);
        use_format(&scene->cell, (struct bb_prb_format){9, true});
        scene->cell.carrier_hz = 3450720000;
        scene->cell.phase_compensation = round % 2 ? BB_PHASE_BY_DU : BB_PHASE_BY_RADIO;
        scene_crowd(scene, 4, round < 2 ? 5 : 2, 1);
        for (int u = 0; u < scene->count; u++)
            scene->grants[u].dmrs.additional_position = 0;
        scene->cell.direction = BB_DOWNLINK;
        scene_add_random_ssbs(scene, &(struct bb_random){(uint64_t)round});
        ssbs += scene->ssb_count;
        scene->control_seed = (uint64_t)round + 1;
        check_downlink(scene, -15);
    }
    assert_in_range(ssbs, 4, 8);
}

TEST(many_layers_in_both_directions)
{
    static const struct {
        int antennas, users, layers, mcs;
    } shapes[] = {{BB_MAX_ANTENNAS, 8, 4, 20}, {64, 16, 1, 12}, {45, 17, 1, 3}, {13, 5, 1, 27}};
    need_gpus(1);
    for (int i = 0; i < BB_DIRECTIONS * BB_COUNT(shapes); i++) {
        int nth = i / BB_DIRECTIONS;
        struct scene *scene = scene_create(5, shapes[nth].antennas);
        use_format(&scene->cell, (struct bb_prb_format){9, true});
        scene->cell.prb_group = 1 << nth % 3;
        scene_crowd(scene, shapes[nth].mcs, shapes[nth].users, shapes[nth].layers);
        if (i % BB_DIRECTIONS == BB_UPLINK)
            check_uplink(scene);
        else
            check_downlink(scene, -15);
    }
}

TEST(ports_that_share_symbols_are_estimated_in_every_format)
{
    need_gpus(1);
    for (int nth = 0; nth < IQ_FORMATS; nth++) {
        struct scene *scene = scene_create((const int[]){4, 37, 21}[nth % 3], (const int[]){35, 2, 5}[nth % 3]);
        use_format(&scene->cell, nth_format(nth));
        scene->cell.max_layers = 1;
        scene->cell.carrier_hz = 3450720000;
        scene->cell.phase_compensation = nth % 2 ? BB_PHASE_BY_DU : BB_PHASE_BY_RADIO;
        scene->cell.has_mac = nth % 4 < 2;
        for (int u = 0; u < 4; u++) {
            struct bb_srs srs = scene_srs(scene, 1 + u, 1 + u % 2);
            srs.comb_offset = u;
            srs.symbols = 1 + u % 2;
            srs.symbol_start = BB_SYMBOLS - 1 - u % 2 * 2;
            srs.prbs = u < 2 ? srs.prbs : 4;
            srs.prb_start = u % 2 * (scene->cell.prbs - srs.prbs);
            scene_sound(scene, srs);
        }
        struct twin *twin = twin_create(scene);
        fill_samples(twin);
        twin_check_fused(twin, BB_ON(SAMPLES), STAGES(BB_STAGE_UNPACK, BB_STAGE_SRS_ESTIMATE),
                         STAGES(BB_STAGE_UNPACK_SRS_ESTIMATE), BB_ON(NEW_SRS_CHANNEL), twin_compare_soundings);
        assert_true(bb_cpower(*twin->host.new_srs_channel) > 0);
        twin_destroy(twin);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_grants_are_detected_in_every_format),
        cmocka_unit_test(random_grants_are_sent_in_every_format),
        cmocka_unit_test(control_channels_are_sent_among_precoded_layers),
        cmocka_unit_test(many_layers_in_both_directions),
        cmocka_unit_test(ports_that_share_symbols_are_estimated_in_every_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
