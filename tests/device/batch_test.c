/* Launches whose items are of two different cells give what each cell gives in launches of its own, on a CPU and on a
 * GPU, also when they are the nodes of a graph. On the emulation, the items that share a variant of a kernel must take
 * one launch of it, and those of one shape one call of a library. */
#include "device/cpu/cpu_device.h"
#include "kernels/srs/buffers.h"
#include "phy/sic/sic.h"
#include "tests/device/cuda_twin.h"
#include "tests/support/packed.h"
#include "tests/support/reserved.h"

/* Each cell runs on two sets of buffers, with a host's side for each. */
enum { CELLS = 2, ALONE = 0, TOGETHER = 1, WAYS = 2, MOST_ITEMS = 128, WORKERS = 3 };
enum { LIST_ITEMS = 64 }; /* that one launch of a kernel takes */

struct trial {
    struct scene *scenes[CELLS];
    const bb_stage_id *stages;
    bb_stage_set unlike; /* the stages in which the two cells need different kernels */
    unsigned own;        /* the cells that take our own kernels on a GPU, a bit each */
    int cuts;            /* of the second cell's axis; 2 if it is not set */
};

struct bench {
    struct rig *rigs[WAYS][CELLS], *driver; /* the driver has the device, and is the first of them */
    void (*read_counters)(struct bb_emu_counters *copy);
    int count, library_calls; /* of the last launch */
    struct bb_work_item items[MOST_ITEMS];
};

static bool in_graphs;          /* the items that go together do so for all stages at once, on one lane */
static bb_stage_set batched[2]; /* so far, on a CPU and on a GPU */

/* As if the first user's block had passed, and no other. */
static void plan_cancelling(struct rig *rig)
{
    struct bb_plan *plan = rig->host[BB_BUFFER_PLAN];
    struct bb_code_block_status statuses[BB_MAX_USERS] = {0};
    struct bb_job job;
    for (int block = 0; block < plan->users->transport.blocks; block++)
        statuses[block].ok = true;
    assert_true(bb_job_make(&job, &rig->setup.cell, plan, true) && bb_sic_plan(&job, plan, statuses, NULL));
}

static struct rig *rig_with_input(const struct scene *scene)
{
    struct rig *rig = rig_create_with(scene, ~0u);
    struct bb_random random = {scene->air.seed};
    rig->setup.tuned = false;
    if (scene->cell.direction == BB_UPLINK)
        rig_play(rig, scene);
    if (scene->cell.sic)
        plan_cancelling(rig);
    if (scene->cell.direction == BB_DOWNLINK || scene->cell.sic)
        bb_random_bytes(&random, rig->host[BB_BUFFER_BYTES], bb_buffer_bytes(&scene->cell, BB_BUFFER_BYTES, false));
    float *soundings = rig->host[BB_BUFFER_SRS_CHANNEL];
    for (size_t i = 0; i < bb_buffer_bytes(&scene->cell, BB_BUFFER_SRS_CHANNEL, false) / sizeof *soundings; i++)
        soundings[i] = (float)bb_random_uniform(&random) - 0.5f;
    return rig;
}

static void start(struct bench *bench, struct scene *const scenes[CELLS], bool gpu)
{
    for (int way = 0; way < WAYS; way++)
        for (int cell = 0; cell < CELLS; cell++)
            bench->rigs[way][cell] = rig_with_input(scenes[cell]);
    /* Two plans of one request may differ in their padding. */
    for (int cell = 0; cell < CELLS; cell++)
        memcpy(bench->rigs[TOGETHER][cell]->host[BB_BUFFER_PLAN], bench->rigs[ALONE][cell]->host[BB_BUFFER_PLAN],
               sizeof(struct bb_plan));
    struct rig *driver = bench->driver = bench->rigs[0][0];
    struct bb_error *error = &driver->error;
    if (gpu)
        assert_rig(driver, rig_start(driver, 0));
    else
        assert_rig(driver, (driver->device = bb_cpu_device_create(WORKERS, false, driver->wake_fd, error)) &&
                               driver->device->add_cell(driver->device, 0, &driver->setup, error));
    /* Each way has cells of its own, as a cell's sets share its soundings. */
    for (int i = 1; i < WAYS * CELLS; i++) {
        struct rig *rig = bench->rigs[i / CELLS][i % CELLS];
        assert_rig(driver, driver->device->add_cell(driver->device, i, &rig->setup, error) &&
                               (!gpu || driver->device->pin(driver->device, rig->memory, rig->bytes, error)));
    }
    bench->read_counters = gpu ? find_hook("bb_emu_read_counters") : NULL;
}

static struct bb_work_item *add_item(struct bench *bench, int way, int cell)
{
    assert_true(bench->count < MOST_ITEMS);
    void *const *host = bench->rigs[way][cell]->host;
    bench->items[bench->count] =
        (struct bb_work_item){(uint16_t)(way * CELLS + cell), (uint16_t)way, .far = host, .host = host};
    return &bench->items[bench->count++];
}

/* Runs the items that were added, as one launch. Returns how many kernels the emulation saw launched. */
static int launch_items(struct bench *bench, bb_stage_id stage, enum bb_route route)
{
    struct bb_emu_counters before = {0}, after = {0};
    if (bench->read_counters)
        bench->read_counters(&before);
    *rig_plan(bench->driver, 0, stage, (struct bb_range){0}) =
        (struct bb_launch){stage, route, WORKERS, (int16_t)bench->count, .items = bench->items};
    rig_release(bench->driver);
    assert_rig(bench->driver, rig_wait(bench->driver));
    for (; bench->count > 0; bench->count--)
        assert_false(bench->items[bench->count - 1].lost);
    if (bench->read_counters)
        bench->read_counters(&after);
    bench->library_calls = (int)(after.library_calls - before.library_calls);
    return (int)(after.launches - before.launches);
}

static void move_buffers(struct bench *bench, bb_stage_id stage, enum bb_route route, bb_buffer_set buffers)
{
    for (int way = 0; way < WAYS; way++)
        for (int cell = 0; cell < CELLS; cell++) {
            const struct rig *rig = bench->rigs[way][cell];
            bb_buffer_set used = 0;
            BB_EACH_BIT (buffer, buffers)
                used |= bb_buffer_bytes(&rig->setup.cell, buffer, true) ? BB_BIT(buffer) : 0;
            add_item(bench, way, cell)->piece = rig_whole_piece(rig, used);
            if (way == ALONE || cell == CELLS - 1)
                launch_items(bench, stage, route);
        }
}

/* The second cell is cut into several items, with unequal numbers of symbols. */
static void add_together(struct bench *bench, const struct trial *trial, bb_stage_id stage)
{
    enum { EARLY_SYMBOLS = 3 };
    int lengths[CELLS] = {rig_length(bench->rigs[ALONE][0], stage), rig_length(bench->rigs[ALONE][1], stage)};
    int cuts = bb_min(trial->cuts ? trial->cuts : 2, lengths[1]), early = bb_stage(stage)->by_symbol * EARLY_SYMBOLS;
    for (int i = 0; i < cuts; i++) {
        int first = lengths[1] * i / cuts, count = lengths[1] * (i + 1) / cuts - first;
        if (early)
            add_item(bench, TOGETHER, 1)->range = (struct bb_range){first, count, 0, early};
        if (i == 0)
            add_item(bench, TOGETHER, 0)->range = (struct bb_range){0, lengths[0], 0, BB_SYMBOLS};
        add_item(bench, TOGETHER, 1)->range = (struct bb_range){first, count, early, BB_SYMBOLS - early};
    }
}

static void run_chain(struct bench *bench, const struct trial *trial)
{
    struct bb_emu_counters before = {0}, after = {0};
    for (const bb_stage_id *stage = trial->stages; *stage != BB_STAGES; stage++) {
        int first = bench->count;
        add_together(bench, trial, *stage);
        bench->driver->next_lane = 0;
        *rig_plan(bench->driver, 0, *stage, (struct bb_range){0}) =
            (struct bb_launch){*stage, .count = (int16_t)(bench->count - first), .followed = stage[1] != BB_STAGES,
                               .items = bench->items + first};
    }
    if (bench->read_counters)
        bench->read_counters(&before);
    rig_release(bench->driver);
    assert_rig(bench->driver, rig_wait(bench->driver));
    bench->count = 0;
    if (bench->read_counters)
        bench->read_counters(&after);
    assert_true(!bench->read_counters || after.graph_launches > before.graph_launches);
}

static void run_stage(struct bench *bench, const struct trial *trial, bb_stage_id stage)
{
    int alone[CELLS], calls[CELLS];
    for (int cell = 0; cell < CELLS; cell++) {
        add_item(bench, ALONE, cell)->range =
            (struct bb_range){0, rig_length(bench->rigs[ALONE][cell], stage), 0, BB_SYMBOLS};
        alone[cell] = launch_items(bench, stage, BB_ROUTE_IN);
        calls[cell] = bench->library_calls;
    }
    if (in_graphs)
        return;
    add_together(bench, trial, stage);
    int lists = bb_ceil_div(bench->count, LIST_ITEMS), kernels = launch_items(bench, stage, BB_ROUTE_IN);
    int expected = lists * bb_max(alone[0], alone[1]) + (bench->read_counters && trial->unlike & BB_BIT(stage));
    if (kernels != expected)
        fail_msg("%s took %d launches of kernels, not %d", bb_stage(stage)->name, kernels, expected);
    /* The number of symbols is part of a product's shape, and not of a transform's. */
    bool transforms = stage == BB_STAGE_FFT || stage == BB_STAGE_IFFT;
    if (transforms && trial->scenes[0]->cell.fft_size == trial->scenes[1]->cell.fft_size)
        assert_int_equal(bench->library_calls, bb_max(calls[0], calls[1]));
    else
        assert_int_equal(bench->library_calls,
                         calls[0] + calls[1] * (bb_stage(stage)->by_symbol && !transforms ? 2 : 1));
}

/* A real GPU may round differently in a kernel's two entry points, as may cuBLAS in another batch. */
static void compare(const struct rig *alone, const struct rig *together, bb_buffer_set written, bool exact)
{
    BB_EACH_BIT (buffer, written) {
        const float *a = alone->host[buffer], *b = together->host[buffer];
        size_t words = bb_buffer_bytes(&alone->setup.cell, buffer, true) / sizeof *a, unlike = 0, used = 0;
        for (size_t i = 0; i < words; i++) {
            uint32_t bits[2];
            memcpy(&bits[0], &a[i], sizeof *a);
            memcpy(&bits[1], &b[i], sizeof *b);
            used += bits[0] != 0;
            unlike += bits[0] != bits[1] && (exact || !(fabsf(a[i] - b[i]) <= 0.01f * fabsf(a[i])));
        }
        if (unlike > (exact ? 0 : used / 20))
            fail_msg("buffer %d differs in %zu of %zu words", buffer, unlike, words);
    }
    assert_true(!exact || memcmp(alone->memory, together->memory, alone->bytes) == 0); /* with all banks of soundings */
}

/* What the stages write comes from the host first, so that the parts that they leave alone are alike too. */
static void run_trial(struct trial trial, bool gpu)
{
    struct bench bench = {0};
    start(&bench, trial.scenes, gpu);
    for (int place = 0; gpu && place < WAYS * CELLS; place++)
        choose_own_kernels(bench.driver->device, place, trial.own >> place % CELLS & 1);
    bb_buffer_set written = BB_DUMP_BUFFERS | (trial.scenes[0]->cell.sic ? BB_ON(BYTES) : 0);
    for (const bb_stage_id *stage = trial.stages; *stage != BB_STAGES; stage++)
        written |= bb_stage(*stage)->writes & ~BB_ON(SOFT);
    move_buffers(&bench, BB_STAGE_LOAD_PLAN, BB_ROUTE_IN, BB_ON(PLAN));
    move_buffers(&bench, BB_STAGE_LOAD, BB_ROUTE_IN, BB_BIT(bb_input_buffer(&trial.scenes[0]->cell)));
    move_buffers(&bench, BB_STAGE_COPY, BB_ROUTE_IN, written);
    move_buffers(&bench, BB_STAGE_COPY, BB_ROUTE_IN, BB_ON(SRS_CHANNEL));
    for (const bb_stage_id *stage = trial.stages; *stage != BB_STAGES; stage++) {
        run_stage(&bench, &trial, *stage);
        batched[gpu] |= BB_BIT(*stage);
    }
    if (in_graphs)
        run_chain(&bench, &trial);
    move_buffers(&bench, BB_STAGE_STORE, BB_ROUTE_OUT, written);
    rig_stop(bench.driver);
    for (int cell = 0; cell < CELLS; cell++) {
        compare(bench.rigs[ALONE][cell], bench.rigs[TOGETHER][cell], written, !gpu || bench.read_counters);
        assert_true(!(written & BB_ON(BLOCK_STATUS)) || rig_decoded_all(bench.rigs[TOGETHER][cell]));
        rig_destroy(bench.rigs[ALONE][cell]);
        rig_destroy(bench.rigs[TOGETHER][cell]);
        free(trial.scenes[cell]);
    }
}

/* Two users, of whom the second has one DM-RS occasion, on part of the carrier. */
static struct scene *dmrs_scene(int prbs, int antennas, int beams, int mcs, int layers)
{
    struct scene *scene = scene_create(prbs, antennas);
    scene->air.seed = (uint64_t)prbs;
    scene->cell.beams = beams;
    scene->cell.max_layers = 4;
    scene->cell.detector = BB_DETECTOR_IRC;
    scene_add(scene, mcs, 0, layers)->prbs = prbs - 3;
    struct bb_grant *second = scene_add(scene, 4, 0, 1);
    second->prb_start = prbs - 2;
    second->prbs = 2;
    second->dmrs.additional_position = 0;
    return scene;
}

/* The same with transform precoding and UCI. */
static struct scene *precoded_scene(int prbs, int antennas, int csi1_bits)
{
    struct scene *scene = dmrs_scene(prbs, antennas, 0, 10, 1);
    for (int user = 0; user < scene->count; user++) {
        scene->grants[user].transform_precoding = true;
        scene->grants[user].uci = (struct bb_pusch_uci){1, user ? 0 : csi1_bits, 0, 6, 9, 0, 1, false};
    }
    return scene;
}

static struct scene *cancelling_scene(int prbs, int antennas)
{
    struct scene *scene = scene_create(prbs, antennas);
    scene->air.seed = (uint64_t)prbs;
    scene->cell.sic = true;
    scene->cell.max_layers = 4;
    for (int port = 0; port <= 2; port += 2)
        scene_add(scene, 10, port, 1)->transform_precoding = true;
    use_format(&scene->cell, (struct bb_prb_format){9, true});
    return scene;
}

static struct scene *sounded_scene(enum bb_direction direction, int prbs, int antennas, int mcs, int users, int layers)
{
    struct scene *scene = scene_create(prbs, antennas);
    scene->air.seed = (uint64_t)prbs;
    scene->cell.has_mac = true;
    scene->cell.level_dbfs = scene->cell.limit_dbfs = -10;
    use_format(&scene->cell, (struct bb_prb_format){9 + users % 4, true});
    scene_crowd(scene, mcs, users, layers);
    scene->cell.direction = direction;
    if (direction == BB_DOWNLINK)
        scene_reserve_randomly(scene, &(struct bb_random){(uint64_t)prbs});
    return scene;
}

static struct scene *category_b_scene(int prbs, int array, int mcs, int users)
{
    struct scene *scene = sounded_scene(BB_DOWNLINK, prbs, 4, mcs, users, 1);
    scene->cell.array = array;
    scene->cell.weight_compression = BB_COMPRESSION_BFP;
    scene->cell.weight_bits = 7 + users;
    scene->cell.compression = BB_COMPRESSION_MODULATION;
    scene->cell.iq_bits = BB_MODULATED_BITS;
    return scene;
}

static struct scene *with_fft(struct scene *scene, int size)
{
    scene->cell.split = BB_SPLIT_8;
    scene->cell.fft_size = size;
    return scene;
}

static struct scene *prach_scene(int prbs, int antennas, enum bb_prach_format second)
{
    struct scene *scene = with_fft(dmrs_scene(prbs, antennas, 0, 4, 1), 256);
    scene->cell.has_prach = true;
    scene->prachs[scene->prach_count++] = (struct bb_prach){BB_PRACH_A1, 0, 1, .zero_correlation_zone = 3};
    scene->prachs[scene->prach_count++] = (struct bb_prach){second, 2, 0, .zero_correlation_zone = antennas};
    return scene;
}

static struct scene *pucch_scene(int prbs, int antennas)
{
    struct scene *scene = scene_create(prbs, antennas);
    scene->air.seed = (uint64_t)prbs;
    scene->has_pucchs = true;
    use_format(&scene->cell, (struct bb_prb_format){9, true});
    return scene;
}

static struct scene *downlink_control_scene(int prbs, int antennas, int index)
{
    struct scene *scene = scene_create(prbs, antennas);
    scene->cell.direction = BB_DOWNLINK;
    scene->cell.pci = prbs;
    scene->cell.level_dbfs = scene->cell.limit_dbfs = -10;
    scene->ssbs[scene->ssb_count++] = (struct bb_ssb){index, 8, 2 + 6 * index, prbs, .payload = {1}};
    scene->control_seed = (uint64_t)prbs;
    return scene;
}

#define RECEIVER                                                                                                       \
    BB_STAGE_ESTIMATE, BB_STAGE_IRC_COVARIANCE, BB_STAGE_WEIGHTS, BB_STAGE_EQUALIZE, BB_STAGE_DATA_CFO,                \
        BB_STAGE_DEMAP, BB_STAGE_DECODE

static void run_trials(bool gpu)
{
    run_trial((struct trial){{with_fft(dmrs_scene(7, 8, 6, 5, 3), 256), with_fft(dmrs_scene(18, 13, 8, 12, 4), 256)},
                             .stages = STAGES(BB_STAGE_FFT, BB_STAGE_ANTENNA_NOISE, BB_STAGE_MEASURE,
                                              BB_STAGE_DMRS_BEAM_WEIGHTS, BB_STAGE_BEAMFORM, RECEIVER)},
              gpu);
    for (int packed = 0; packed < 2; packed++) {
        struct trial trial = {{precoded_scene(8, 3, 30), precoded_scene(18, 4, 7)},
                              .stages = STAGES(packed ? BB_STAGE_UNPACK : BB_STAGE_FFT,
                                               packed ? BB_STAGE_CONVERT_DMRS : BB_STAGE_CONVERT_ANTENNA_DMRS,
                                               BB_STAGE_ANTENNA_NOISE, BB_STAGE_MEASURE, BB_STAGE_ESTIMATE,
                                               BB_STAGE_IRC_COVARIANCE, BB_STAGE_WEIGHTS, BB_STAGE_EQUALIZE,
                                               BB_STAGE_DEPRECODE, BB_STAGE_UCI, BB_STAGE_DECODE)};
        for (int cell = 0; cell < CELLS; cell++)
            if (packed)
                use_format(&trial.scenes[cell]->cell, (struct bb_prb_format){9, true});
            else
                with_fft(trial.scenes[cell], 256);
        run_trial(trial, gpu);
    }
    run_trial((struct trial){{cancelling_scene(5, 3), cancelling_scene(12, 4)},
                             .stages = STAGES(BB_STAGE_UNPACK, BB_STAGE_CONVERT_DMRS, BB_STAGE_ANTENNA_NOISE,
                                              BB_STAGE_MEASURE, BB_STAGE_ESTIMATE, BB_STAGE_WEIGHTS, BB_STAGE_EQUALIZE,
                                              BB_STAGE_REENCODE, BB_STAGE_REPRECODE, BB_STAGE_CANCEL,
                                              BB_STAGE_DEPRECODE, BB_STAGE_REDECODE)},
              gpu);
    /* The first cell is the larger one here. */
    run_trial((struct trial){{with_fft(dmrs_scene(21, 70, 0, 20, 4), 384), dmrs_scene(6, 4, 0, 3, 1)},
                             .stages = STAGES(BB_STAGE_FFT, BB_STAGE_ANTENNA_NOISE, BB_STAGE_MEASURE, RECEIVER),
                             BB_RUNS(WEIGHTS) | BB_RUNS(EQUALIZE)},
              gpu);
    run_trial((struct trial){{sounded_scene(BB_UPLINK, 8, 35, 10, 3, 4), sounded_scene(BB_UPLINK, 37, 9, 20, 5, 1)},
                             .stages = STAGES(BB_STAGE_RZF_WEIGHTS, BB_STAGE_UNPACK, BB_STAGE_BEAMFORM, BB_STAGE_TRACK,
                                              BB_STAGE_DEMAP, BB_STAGE_SRS_ESTIMATE)},
              gpu);
    run_trial((struct trial){{sounded_scene(BB_DOWNLINK, 8, 12, 3, 3, 4), sounded_scene(BB_DOWNLINK, 37, 9, 27, 5, 1)},
                             .stages = STAGES(BB_STAGE_ENCODE, BB_STAGE_RZF_WEIGHTS, BB_STAGE_MODULATE,
                                              BB_STAGE_PRECODE, BB_STAGE_PACK, BB_STAGE_CLEAR_GRID)},
              gpu);
    run_trial((struct trial){{category_b_scene(8, 12, 3, 2), category_b_scene(21, 9, 27, 3)},
                             .stages = STAGES(BB_STAGE_ENCODE, BB_STAGE_RZF_WEIGHTS, BB_STAGE_CLEAR_GRID,
                                              BB_STAGE_MODULATE_COMPRESS)},
              gpu);
    for (unsigned own = 0; own < (gpu ? 4 : 1); own += own + 1)
        for (int size = 256; size <= 512; size *= 2)
            run_trial((struct trial){{with_fft(sounded_scene(BB_DOWNLINK, 19, 4, 9, 1, 2), size),
                                      with_fft(sounded_scene(BB_DOWNLINK, 8, 7, 20, 3, 1), 256)},
                                     .stages = STAGES(BB_STAGE_ENCODE, BB_STAGE_RZF_WEIGHTS, BB_STAGE_MODULATE,
                                                      BB_STAGE_PRECODE, BB_STAGE_IFFT),
                                     own == 1 || (own && size != 256) ? BB_RUNS(IFFT) : 0,
                                     own},
                      gpu);
    run_trial((struct trial){{downlink_control_scene(22, 3, 0), downlink_control_scene(31, 18, 1)},
                             .stages = STAGES(BB_STAGE_CLEAR_GRID, BB_STAGE_SSB, BB_STAGE_PDCCH, BB_STAGE_CSI_RS,
                                              BB_STAGE_IFFT)},
              gpu);
    run_trial((struct trial){{prach_scene(13, 2, BB_PRACH_C0), prach_scene(16, 5, BB_PRACH_B4)},
                             .stages = STAGES(BB_STAGE_PRACH_DEMODULATE, BB_STAGE_PRACH_DETECT)},
              gpu);
    run_trial(
        (struct trial){{pucch_scene(6, 2), pucch_scene(11, 4)}, .stages = STAGES(BB_STAGE_UNPACK, BB_STAGE_PUCCH)},
        gpu);
    /* More items than one kernel's list holds. */
    run_trial((struct trial){{sounded_scene(BB_UPLINK, 4, 3, 0, 1, 1), sounded_scene(BB_UPLINK, 50, 2, 0, 2, 1)},
                             .stages = STAGES(BB_STAGE_UNPACK),
                             .cuts = 50},
              gpu);
}

/* So that a new stage does not go without a trial. */
static void assert_all_batched(bb_stage_set stages)
{
    for (bb_stage_id stage = BB_FIRST_KERNEL; stage < BB_STAGES; stage++)
        if (!(stages & BB_BIT(stage)))
            fail_msg("no trial has %s", bb_stage(stage)->name);
}

TEST(on_a_cpu)
{
    run_trials(false);
    assert_all_batched(batched[false] | BB_RUNS(UNPACK_BEAMFORM_DMRS) | BB_RUNS(UNPACK_BEAMFORM_DEMAP) |
                       BB_RUNS(UNPACK_SRS_ESTIMATE) | BB_RUNS(UNPACK_PUCCH) | BB_RUNS(MODULATE_PRECODE_PACK));
}

static void run_gpu_trials(bool graphs)
{
    need_gpus(1);
    in_graphs = graphs;
    batched[true] = 0;
    setenv("BBPOOL_CUDA_GRAPHS", graphs ? "always" : "never", 1);
    run_trials(true);
    for (unsigned own = 2; own < 4; own++)
        run_trial((struct trial){{dmrs_scene(7, 5, 0, 5, 3), dmrs_scene(9, 6, 0, 12, 4)},
                                 .stages = STAGES(BB_STAGE_FFT, BB_STAGE_ANTENNA_NOISE, BB_STAGE_MEASURE, RECEIVER),
                                 own == 2 ? BB_RUNS(FFT) : 0,
                                 own},
                  true);
    run_trial((struct trial){{sounded_scene(BB_UPLINK, 8, 35, 10, 5, 4), sounded_scene(BB_UPLINK, 37, 20, 20, 17, 1)},
                             .stages = STAGES(BB_STAGE_RZF_WEIGHTS, BB_STAGE_UNPACK_BEAMFORM_DMRS, BB_STAGE_TRACK,
                                              BB_STAGE_UNPACK_BEAMFORM_DEMAP, BB_STAGE_UNPACK_SRS_ESTIMATE)},
              true);
    run_trial((struct trial){{sounded_scene(BB_DOWNLINK, 8, 12, 3, 3, 4), sounded_scene(BB_DOWNLINK, 37, 9, 27, 5, 1)},
                             .stages = STAGES(BB_STAGE_ENCODE, BB_STAGE_RZF_WEIGHTS, BB_STAGE_CLEAR_GRID,
                                              BB_STAGE_MODULATE_PRECODE_PACK)},
              true);
    /* A graph takes two kernels. */
    run_trial((struct trial){{pucch_scene(6, 2), pucch_scene(11, 4)},
                             .stages = STAGES(BB_STAGE_UNPACK, BB_STAGE_UNPACK_PUCCH)},
              true);
    assert_all_batched(batched[true]);
}

TEST(on_a_gpu_with_its_fused_stages)
{
    run_gpu_trials(false);
}

TEST(in_graphs_on_a_gpu)
{
    run_gpu_trials(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_a_cpu),
        cmocka_unit_test(on_a_gpu_with_its_fused_stages),
        cmocka_unit_test(in_graphs_on_a_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
