/* A small slot of each kind on a GPU, which between them run every stage. `make gpu-check` runs this
 * under compute-sanitizer, so it does as little else as it can. */
#include <stdlib.h>

#include "engine/state.h"
#include "kernels/prach/buffers.h"
#include "kernels/pucch/buffers.h"
#include "tests/device/cuda_rig.h"
#include "tests/support/packed.h"
#include "tests/support/random_access.h"

enum { PRBS = 8, ANTENNAS = 8 };
enum { OWN_FFT_SIZE = 256 }; /* a cell of this size takes our own kernels, and any other the libraries */

static bb_stage_set launched;

static void note_launch(void *context, const struct bb_instr *instr, const struct bb_launch *launch)
{
    (void)context;
    (void)launch;
    launched |= BB_BIT(instr->stage);
}

/* A lone GPU fetches soundings only if it is told not to use those that it has. */
static void watch(struct bb_engine *engine)
{
    engine->options.recomputes = true;
    engine->options.observe = note_launch;
    for (int cell = 0; cell < engine->cell_end; cell++)
        choose_own_kernels(engine->pool.devices[0], cell, engine->cells[cell]->config.cell.fft_size == OWN_FFT_SIZE);
}

/* With split 7.2 if `fft_size` is 0. */
static struct scene *small_scene(int fft_size)
{
    need_gpus(1);
    struct scene *scene = scene_create(PRBS, ANTENNAS);
    scene->devices = "cuda:0";
    scene->prepare = watch;
    scene->slots = 1;
    if (fft_size) {
        scene->cell.fft_size = fft_size;
        return scene;
    }
    scene->cell.split = BB_SPLIT_7_2;
    scene->cell.compression = BB_COMPRESSION_BFP;
    scene->cell.iq_bits = 9;
    return scene;
}

static void expect_good(struct scene *scene, int uplink, int downlink)
{
    struct tally tally = scene_run(scene);
    free(scene);
    assert_int_equal(tally.good, uplink);
    assert_int_equal(tally.downlink.good, downlink);
}

/* Our own transform, cuFFT's, and none. */
static const int fft_sizes[] = {OWN_FFT_SIZE, 384, 0};

/* A long and a short occasion, each with more branches than beams. They go to the device without the engine. */
TEST(preambles)
{
    need_gpus(1);
    struct scene *scene = scene_create(24, 17);
    scene->cell = access_cell(15, 24, 17);
    scene->prachs[scene->prach_count++] = (struct bb_prach){BB_PRACH_3, .zero_correlation_zone = 1};
    scene->prachs[scene->prach_count++] = (struct bb_prach){BB_PRACH_C0, 12, .zero_correlation_zone = 1};
    static struct access_scene sent;
    sent = (struct access_scene){scene->cell,
                                 .occasion_count = 2,
                                 .ue_count = 2,
                                 .occasions = {scene->prachs[0], scene->prachs[1]},
                                 .ues = {{0, 5, .snr_db = -10}, {1, 9, .snr_db = -5}},
                                 .level = 100};
    struct rig *rig = rig_create_with(scene, bb_host_buffers(false));
    struct access_air *air = access_air_create(&scene->cell);
    access_air_draw(air, &sent);
    access_air_slot(air, &sent, 0, rig->host[BB_BUFFER_SAMPLES]);
    assert_rig(rig, rig_start(rig, 0));
    rig_plan_stage(rig, 0, BB_STAGE_LOAD_PLAN, 1);
    rig_plan_move(rig, 0, BB_ROUTE_IN, rig_whole_piece(rig, BB_ON(SAMPLES)));
    rig_plan_stage(rig, 0, BB_STAGE_PRACH_DEMODULATE, 1);
    rig_plan_stage(rig, 0, BB_STAGE_PRACH_DETECT, 1);
    launched |= BB_RUNS(PRACH_DEMODULATE) | BB_RUNS(PRACH_DETECT);
    rig_plan_move(rig, 0, BB_ROUTE_OUT, rig_whole_piece(rig, BB_ON(PREAMBLES)));
    rig_release(rig);
    assert_rig(rig, rig_wait(rig));
    for (int occasion = 0; occasion < sent.occasion_count; occasion++)
        for (int i = 0; i < BB_PREAMBLES; i++)
            assert_int_equal(bb_prach_peaks(rig->host[BB_BUFFER_PREAMBLES], occasion)[i].share > 0,
                             i == sent.ues[occasion].index);
    access_air_destroy(air);
    rig_destroy(rig);
    free(scene);
}

/* One of each format, from the grid and from packed PRBs. */
TEST(pucchs)
{
    for (int fused = 0; fused < 2; fused++) {
        struct scene *scene = small_scene(0);
        scene->has_pucchs = true;
        struct rig *rig = rig_create(scene);
        bb_stage_id stage = fused ? BB_STAGE_UNPACK_PUCCH : BB_STAGE_PUCCH;
        assert_rig(rig, rig_start(rig, 0));
        rig_plan_stage(rig, 0, BB_STAGE_LOAD_PLAN, 1);
        rig_plan_move(rig, 0, BB_ROUTE_IN, rig_whole_piece(rig, BB_ON(SAMPLES)));
        if (!fused)
            rig_plan_stage(rig, 0, BB_STAGE_UNPACK, 1);
        rig_plan_stage(rig, 0, stage, 1);
        launched |= BB_BIT(stage);
        rig_plan_move(rig, 0, BB_ROUTE_OUT, rig_whole_piece(rig, BB_ON(PUCCH_RESULTS)));
        rig_release(rig);
        assert_rig(rig, rig_wait(rig));
        const struct bb_planned_pucch *planned = bb_plan_pucchs(rig->host[BB_BUFFER_PLAN]);
        for (int format = 0; format < 5; format++)
            assert_true(bb_pucch_reception_in(rig->host[BB_BUFFER_PUCCH_RESULTS], planned + format)->detected);
        rig_destroy(rig);
        free(scene);
    }
}

TEST(both_directions_without_sounding)
{
    for (int i = 0; i < BB_COUNT(fft_sizes); i++) {
        struct scene *scene = small_scene(fft_sizes[i]);
        scene_add(scene, 20, 0, 2);
        scene_add(scene, 4, 2, 1);
        scene_mirror(scene);
        expect_good(scene, 2, 2);
    }
}

TEST(both_directions_with_sounding)
{
    for (int i = 0; i < BB_COUNT(fft_sizes); i += 2) {
        struct scene *scene = small_scene(fft_sizes[i]);
        scene_crowd(scene, 10, 2, 1);
        scene_mirror(scene);
        scene->silent_slots = 1;
        scene->slots = 2;
        expect_good(scene, 2, 2);
    }
}

TEST(beams)
{
    struct scene *scene = small_scene(0);
    scene->cell.beams = scene->cell.max_layers = 4;
    scene_add(scene, 10, 0, 1);
    expect_good(scene, 1, 0);
}

TEST(an_interferer)
{
    struct scene *scene = small_scene(128);
    scene->cell.detector = BB_DETECTOR_IRC;
    scene->air.interferers = 1;
    scene->air.inr_db = 25;
    scene_add(scene, 10, 0, 1);
    expect_good(scene, 1, 0);
}

/* With a second occasion it leaks between subcarriers or not, which the kernels find out for each PRB. */
TEST(a_frequency_offset)
{
    for (int later = 0; later < 2; later++) {
        struct scene *scene = small_scene(128);
        scene->air.channel.offset_hz = 1000;
        scene_add(scene, 24, 0, 1)->dmrs.additional_position = later;
        expect_good(scene, 1, 0);
    }
}

/* One user has two DM-RS occasions and a polar code, and the other one occasion and short codes. */
TEST(transform_precoding_and_uci)
{
    for (int i = 0; i < BB_COUNT(fft_sizes); i += 2) {
        struct scene *scene = small_scene(fft_sizes[i]);
        for (int user = 0; user < 2; user++) {
            struct bb_grant *grant = scene_add(scene, 10, 0, 1);
            grant->prb_start = 5 * user;
            grant->prbs = 5 - 2 * user;
            grant->transform_precoding = true;
            grant->dmrs.additional_position = !user;
            grant->uci = (struct bb_pusch_uci){2, user ? 5 : 20, 0, 9, 9, 0, 1, false};
        }
        expect_good(scene, 2, 0);
    }
}

static void retransmit(struct scene *scene, int64_t number)
{
    scene->grants[0].harq_id = 0;
    scene->grants[0].retransmission = number > 0;
    scene->grants[0].rv = 2 * (int)(number % 2);
}

/* The first is too weak, the second completes it, and the third is needless. */
TEST(retransmissions)
{
    struct scene *scene = small_scene(0);
    scene->cell.harq_blocks = 2;
    scene->air.channel.model = BB_CHANNEL_AWGN;
    scene->air.snr_db = 6;
    scene->slots = 3;
    scene->regrant = retransmit;
    scene_add(scene, 28, 0, 1);
    expect_good(scene, 2, 0);
}

/* Scenes play only grants, so this slot goes to the device without the engine. */
TEST(control_channels_alone)
{
    enum { SSB_PRBS = 20, FIRST_SYMBOL = 2, SYMBOLS = 4 };
    need_gpus(1);
    struct scene *scene = scene_create(SSB_PRBS, 1);
    use_format(&scene->cell, (struct bb_prb_format){9, true});
    scene->cell.direction = BB_DOWNLINK;
    scene->cell.level_dbfs = scene->cell.limit_dbfs = -15;
    scene->ssbs[scene->ssb_count++] = (struct bb_ssb){0, 8, FIRST_SYMBOL, .payload = {1}};
    static struct bb_plan plan;
    while (!plan.lists[BB_PDCCH].count || !plan.lists[BB_CSI_RS].count) {
        scene->control_seed++;
        scene_plan(scene, &scene->reserved, &plan);
    }
    struct rig *rig = rig_create_with(scene, bb_host_buffers(false));
    assert_rig(rig, rig_start(rig, 0));
    rig_plan_stage(rig, 0, BB_STAGE_LOAD_PLAN, 1);
    const bb_stage_id stages[] = {BB_STAGE_CLEAR_GRID, BB_STAGE_SSB, BB_STAGE_PDCCH, BB_STAGE_CSI_RS, BB_STAGE_PACK};
    for (int i = 0; i < BB_COUNT(stages); i++) {
        rig_plan_stage(rig, 0, stages[i], 1);
        launched |= BB_BIT(stages[i]);
    }
    rig_plan_move(rig, 0, BB_ROUTE_OUT, rig_whole_piece(rig, BB_ON(SAMPLES)));
    rig_release(rig);
    assert_rig(rig, rig_wait(rig));
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
        const uint8_t *middle =
            (uint8_t *)rig->host[BB_BUFFER_SAMPLES] + bb_cell_prb_offset(&scene->cell, symbol, 0, SSB_PRBS / 2);
        bool is_sent = bb_cpower(bb_prb_element(bb_prb_format_of(&scene->cell), middle, 0)) > 0;
        assert_true(is_sent ? bb_reserved_subcarriers(&plan.reserved, SSB_PRBS / 2, symbol) & 1
                            : symbol < FIRST_SYMBOL || symbol >= FIRST_SYMBOL + SYMBOLS);
    }
    rig_destroy(rig);
    free(scene);
}

/* engine/beams_test.c checks the values. Here all 16 levels of 256QAM must come out. */
TEST(modulation_compression)
{
    struct scene *scene = small_scene(0);
    scene->cell.direction = BB_DOWNLINK;
    scene->cell.array = 2 * ANTENNAS;
    scene->cell.compression = BB_COMPRESSION_MODULATION;
    scene->cell.iq_bits = BB_MODULATED_BITS;
    scene_add(scene, 27, 0, 1)->mcs_table = BB_MCS_QAM256;
    struct rig *rig = rig_create_with(scene, bb_host_buffers(false));
    assert_rig(rig, rig_start(rig, 0));
    rig_plan_stage(rig, 0, BB_STAGE_LOAD_PLAN, 1);
    rig_plan_move(rig, 0, BB_ROUTE_IN, rig_whole_piece(rig, BB_ON(BYTES)));
    rig_plan_stage(rig, 0, BB_STAGE_ENCODE, 1);
    rig_plan_stage(rig, 0, BB_STAGE_MODULATE_COMPRESS, 1);
    launched |= BB_RUNS(MODULATE_COMPRESS);
    rig_plan_move(rig, 0, BB_ROUTE_OUT, rig_whole_piece(rig, BB_ON(SAMPLES)));
    rig_release(rig);
    assert_rig(rig, rig_wait(rig));
    const uint8_t *points = (uint8_t *)rig->host[BB_BUFFER_SAMPLES] + bb_cell_prb_offset(&scene->cell, 0, 0, 0);
    unsigned seen = 0;
    for (int i = 0; i < PRBS * BB_SUBCARRIERS; i++)
        seen |= 1u << (points[i] >> 4) | 1u << (points[i] & 15);
    assert_int_equal(seen, 0xffff);
    rig_destroy(rig);
    free(scene);
}

/* The second block is beyond help, but the first is subtracted for it. */
TEST(interference_cancellation)
{
    struct scene *scene = small_scene(0);
    scene->cell.sic = true;
    scene->air.snr_db = 0;
    scene_add(scene, 2, 0, 1)->transform_precoding = true;
    scene_add(scene, 26, 2, 1)->transform_precoding = true;
    expect_good(scene, 1, 0);
}

TEST(those_have_run_every_stage)
{
    need_gpus(1);
    for (bb_stage_id type = 0; type < BB_STAGES; type++)
        if (!(launched >> type & 1))
            fail_msg("no slot here has the stage %s; add one that does", bb_stage(type)->name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(preambles),
        cmocka_unit_test(pucchs),
        cmocka_unit_test(both_directions_without_sounding),
        cmocka_unit_test(both_directions_with_sounding),
        cmocka_unit_test(beams),
        cmocka_unit_test(an_interferer),
        cmocka_unit_test(a_frequency_offset),
        cmocka_unit_test(transform_precoding_and_uci),
        cmocka_unit_test(retransmissions),
        cmocka_unit_test(control_channels_alone),
        cmocka_unit_test(modulation_compression),
        cmocka_unit_test(interference_cancellation),
        cmocka_unit_test(those_have_run_every_stage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
