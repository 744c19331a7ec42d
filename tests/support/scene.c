#include "tests/support/scene.h"

#include <stdlib.h>

#include "base/clock.h"
#include "tests/support/test.h"

enum { HISTORY = 32 }; /* more slots than are ever in flight */

struct run {
    struct scene *scene;
    struct tally tally;
    int64_t next_number;
    size_t slot_bytes;
    uint8_t *sent; /* [number % HISTORY]: the slot's blocks, one after the other */
};

struct bb_cell scene_cell(int prbs, int antennas)
{
    return (struct bb_cell){.pci = 1,
                            .scs_khz = 30,
                            .prbs = prbs,
                            .antennas = antennas,
                            .fft_size = bb_default_fft_size(prbs),
                            .max_iterations = 10,
                            .max_layers = bb_min(antennas, BB_MAX_DMRS_LAYERS)};
}

struct scene *scene_create(int prbs, int antennas)
{
    struct scene *scene = calloc(1, sizeof *scene);
    if (!scene)
        abort();
    scene->cell = scene_cell(prbs, antennas);
    scene->air = (struct bb_emulator_options){.snr_db = 35, .seed = 1};
    scene->slots = 2;
    return scene;
}

struct bb_grant *scene_add(struct scene *scene, int mcs, int first_port, int layers)
{
    struct bb_grant *grant = &scene->grants[scene->count++];
    *grant = bb_grant_default(&scene->cell);
    grant->rnti = 100 + scene->count;
    grant->mcs = mcs;
    grant->dmrs.layers = layers;
    for (int i = 0; i < layers; i++)
        grant->dmrs.ports[i] = first_port + i;
    return grant;
}

/* Users who share some PRBs, and so their kind of DM-RS. */
static void add_random_group(struct scene *scene, struct bb_random *random, int prb_start, int prbs)
{
    struct bb_dmrs dmrs = {.type = 1 + bb_random_below(random, 2), .length = 1 + bb_random_below(random, 2)};
    dmrs.additional_position = bb_random_below(random, dmrs.length == 1 ? 4 : 2);
    dmrs.type_a_position = 2 + bb_random_below(random, 2);
    dmrs.cdm_groups_without_data = 1 + bb_random_below(random, bb_dmrs_cdm_groups(dmrs.type));
    dmrs.id = bb_random_below(random, 65536);
    dmrs.n_scid = bb_random_below(random, 2);
    int symbols = bb_random_below(random, 2) ? BB_SYMBOLS : 6 + bb_random_below(random, 9);
    int per_symbol = 2 * dmrs.cdm_groups_without_data, room = bb_max(bb_cell_streams(&scene->cell) / 2, 1);
    int layers = 1 + bb_random_below(random, bb_min(bb_min(per_symbol * dmrs.length, room), scene->cell.max_layers));
    for (int used = 0; used < layers && scene->count < BB_MAX_USERS;) {
        struct bb_grant *grant = scene_add(scene, 0, 0, 1);
        grant->dmrs = dmrs;
        grant->dmrs.layers = 1 + bb_random_below(random, bb_min(layers - used, BB_MAX_USER_LAYERS));
        for (int i = 0; i < grant->dmrs.layers; i++, used++)
            grant->dmrs.ports[i] = used % per_symbol + used / per_symbol * 2 * bb_dmrs_cdm_groups(dmrs.type);
        grant->mcs_table = (enum bb_mcs_table)bb_random_below(random, 3);
        grant->mcs = bb_random_below(random, bb_mcs_count(grant->mcs_table) - (scene->cell.antennas < 4 ? 12 : 0));
        grant->prbs = bb_random_below(random, 2) ? prbs : 1 + bb_random_below(random, prbs);
        grant->prb_start = prb_start + bb_random_below(random, prbs - grant->prbs + 1);
        grant->symbols = symbols;
        grant->scrambling_id = bb_random_below(random, 1024);
    }
}

void scene_randomize(struct scene *scene, struct bb_random *random)
{
    scene->count = 0;
    for (int prb = 0, prbs; prb < scene->cell.prbs; prb += prbs + bb_random_below(random, 2)) {
        prbs = 1 + bb_random_below(random, scene->cell.prbs - prb);
        add_random_group(scene, random, prb, prbs);
    }
}

static void check_slot(void *context, const struct bb_slot_result *result)
{
    struct run *run = context;
    assert_int_equal(result->number, run->next_number++);
    const uint8_t *sent = run->sent + result->number % HISTORY * run->slot_bytes;
    for (const struct bb_block *block = result->blocks; block < result->blocks + result->block_count; block++) {
        if (block->crc_ok)
            assert_memory_equal(block->payload, sent, (size_t)block->tb_bits / 8);
        sent += block->tb_bits / 8;
        run->tally.sent++;
        run->tally.good += block->crc_ok;
        run->tally.mean_sinr_db += (block->sinr_db - run->tally.mean_sinr_db) / run->tally.sent;
    }
    if (run->scene->inspect)
        run->scene->inspect(run->scene, result);
}

static void to_floats(const struct bb_cell *cell, void *samples)
{
    for (size_t i = bb_cell_row_offset(cell, BB_SYMBOLS, 0) / sizeof(float); i-- > 0;) {
        int16_t level;
        memcpy(&level, (char *)samples + i * sizeof level, sizeof level);
        float value = (float)level / 32768;
        memcpy((char *)samples + i * sizeof value, &value, sizeof value);
    }
}

static void play_slot(struct run *run, struct bb_engine *engine, struct bb_emulator *emulator, int64_t number)
{
    struct scene *scene = run->scene;
    struct bb_grant_fault fault;
    if (scene->regrant)
        scene->regrant(scene, number);
    if (!bb_grants_check(&scene->cell, scene->grants, scene->count, &fault))
        fail_msg("grant %d: %s: %s", fault.index, fault.key, fault.reason);
    struct bb_slot *slot = bb_engine_reserve(engine, 0);
    bb_emulator_slot(emulator, number, scene->grants, scene->count, bb_slot_samples(slot));
    uint8_t *sent = run->sent + number % HISTORY * run->slot_bytes;
    for (int i = 0, bits; i < scene->count; i++, sent += bits / 8) {
        const uint8_t *block = bb_emulator_block(emulator, i, &bits);
        memcpy(sent, block, (size_t)bits / 8);
    }
    if (scene->cell.sample_format == BB_SAMPLES_CF32)
        to_floats(&scene->cell, bb_slot_samples(slot));
    if (scene->spoil)
        scene->spoil(scene, bb_slot_samples(slot));
    bb_engine_begin(engine, slot, number, scene->grants, scene->count);
    bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
}

static void add_device_stats(struct tally *tally, const struct bb_engine *engine)
{
    for (int i = 0; i < bb_engine_pool(engine)->count; i++) {
        const struct bb_sched_counts *counts = bb_engine_counts(engine, i);
        for (int step = 0; step < BB_STEPS; step++)
            tally->issued[step] += bb_counter_get(&counts->issued[step]);
        for (int kind = 0; kind < BB_TRANSFERS; kind++)
            tally->transfers[kind] += bb_counter_get(&counts->transfers[kind]);
        tally->fragmented += bb_counter_get(&counts->cases[BB_CASE_FRAGMENTED]);
        tally->missing_pieces += bb_counter_get(&counts->missing_pieces);
    }
    tally->given_up = bb_counter_get(&bb_engine_cell_stats(engine, 0)->slots[BB_GIVEN_UP]);
}

/* Entry by entry, as a configuration may not name a GPU twice: two devices on one GPU are of use only to tests. */
static bool read_devices(struct bb_pool_config *pool, const char *list, struct bb_error *error)
{
    char text[128];
    snprintf(text, sizeof text, "%s", list);
    for (char *rest = text, *entry; (entry = strsep(&rest, ","));) {
        struct bb_pool_config one = {0};
        if (!bb_config_override_pool(&one, entry, NULL, BB_CONFIG_OFFLINE, error))
            return false;
        pool->devices[pool->device_count++] = one.devices[0];
    }
    return true;
}

struct tally scene_run(struct scene *scene)
{
    static struct bb_cell_config cell = {.name = "a", .deadline_us = 2000, .fronthaul.time_scale = 1};
    struct bb_config config = {.pool.tuning = scene->tuning, .cells = &cell, .cell_count = 1};
    struct run run = {scene, {0}, scene->first_slot, bb_buffer_bytes(&scene->cell, BB_BUFFER_BYTES, false), NULL};
    struct bb_engine_options options = {
        .dump = scene->dump, .portable = scene->portable, .deliver = check_slot, .context = &run};
    struct bb_cell sixteen_bit = cell.cell = scene->cell;
    sixteen_bit.sample_format = BB_SAMPLES_CI16;
    struct bb_error error = {0};
    struct bb_engine *engine = NULL;
    struct bb_emulator *emulator = NULL;
    bool ok = (run.sent = malloc(HISTORY * run.slot_bytes)) &&
              read_devices(&config.pool, scene->devices ? scene->devices : "cpu:2", &error) &&
              (emulator = bb_emulator_create(&sixteen_bit, &scene->air, &error)) &&
              (engine = bb_engine_create(&config, &options, &error));
    if (ok && scene->prepare)
        scene->prepare(engine);
    for (int i = 0; ok && i < scene->slots; i++) {
        play_slot(&run, engine, emulator, scene->first_slot + i);
        ok = bb_engine_drain(engine, i + 1 < scene->slots ? bb_engine_depth(engine, 0) - 1 : 0, &error);
    }
    if (ok)
        add_device_stats(&run.tally, engine);
    bb_engine_destroy(engine);
    bb_emulator_destroy(emulator);
    free(run.sent);
    if (!ok)
        fail_msg("%s", error.message);
    assert_int_equal(run.next_number, scene->first_slot + scene->slots);
    return run.tally;
}

int need_gpus(int wanted)
{
    struct bb_error why_not = {.message = "too few GPUs"};
    const struct bb_cuda_module *module = bb_cuda_worth_trying(&why_not) ? bb_cuda_module_load(&why_not) : NULL;
    int gpus = module ? module->count(&why_not) : 0;
    if (gpus < wanted) {
        print_message("skipped: %s\n", why_not.message);
        skip();
    }
    return gpus;
}

bool full_tests(void)
{
    const char *full = getenv("BBPOOL_TEST_FULL");
    return full && strcmp(full, "1") == 0;
}
