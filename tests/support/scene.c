#include "tests/support/scene.h"

#include <stdlib.h>

#include "base/clock.h"
#include "emulator/test_signals.h"
#include "slot/grant_check.h"
#include "tests/support/controls.h"
#include "tests/support/test.h"

enum { HISTORY = 32 }; /* more slots than are ever in flight */

struct run {
    struct scene *scene;
    struct tally tally;
    int64_t next_number[BB_DIRECTIONS]; /* the least that may be delivered */
    int in_flight;
    struct bb_ue_receivers *ues;
    size_t slot_bytes;
    uint8_t *sent;                                /* [number % HISTORY]: the slot's blocks, one after the other */
    struct bb_uci (*sent_uci)[BB_MAX_USERS];      /* the same for their UCI */
    struct bb_grant (*sent_grants)[BB_MAX_USERS]; /* the same for the downlink's grants */
};

struct bb_cell scene_cell(int prbs, int antennas)
{
    return (struct bb_cell){.pci = 1,
                            .scs_khz = 30,
                            .prbs = prbs,
                            .antennas = antennas,
                            .fft_size = bb_default_fft_size(prbs),
                            .max_iterations = 10,
                            .fft_advance = 0.125,
                            .prb_group = 2,
                            .regularization = 0.01,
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
    scene->downlink = (struct bb_downlink_config){.prb_group = 2,
                                                  .regularization = 0.01,
                                                  .level_dbfs = -15,
                                                  .limit_dbfs = -12,
                                                  .lead_us = 2000,
                                                  .deadline_us = 500};
    for (int antenna = 0; antenna < antennas; antenna++)
        scene->sounding.calibration[antenna] = bb_cmake(1, 0);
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

void scene_sound(struct scene *scene, struct bb_srs srs)
{
    struct bb_grant_fault fault;
    if (!bb_sounding_add(&scene->sounding, &scene->cell, &srs, &fault))
        fail_msg("RNTI %d: %s: %s", srs.rnti, fault.key, fault.reason);
    scene->cell.srs_ports = scene->sounding.port_count;
}

struct bb_srs scene_srs(const struct scene *scene, int rnti, int ports)
{
    return (struct bb_srs){.rnti = rnti,
                           .ports = ports,
                           .comb = 4,
                           .symbol_start = BB_SYMBOLS - 1,
                           .symbols = 1,
                           .prbs = bb_srs_widest(scene->cell.prbs),
                           .id = scene->cell.pci,
                           .period_slots = 5,
                           .max_age_slots = 20};
}

void scene_crowd(struct scene *scene, int mcs, int users, int layers)
{
    enum { PER_COMB = 4, PER_SYMBOL = 16 }; /* ports */
    scene->cell.weighting = scene->downlink.weighting = BB_WEIGHTS_SOUNDED;
    scene->cell.max_layers = users * layers;
    for (int first = 0; first < users * layers; first += layers) {
        struct bb_grant *grant = scene_add(scene, mcs, first % 4, layers);
        grant->dmrs.id = first / 4;
        grant->symbols = BB_SYMBOLS - bb_ceil_div(users * layers, PER_SYMBOL);
        struct bb_srs srs = scene_srs(scene, grant->rnti, layers);
        srs.cyclic_shift = first % PER_COMB / layers * 3;
        srs.comb_offset = first % PER_SYMBOL / PER_COMB;
        srs.symbol_start -= first / PER_SYMBOL;
        scene_sound(scene, srs);
    }
}

void scene_mirror(struct scene *scene)
{
    memcpy(scene->downlink.users, scene->grants, sizeof scene->grants);
    scene->downlink.user_count = scene->count;
    scene->downlink.max_layers = bb_grants_most_layers(scene->grants, scene->count);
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

static void make_payload(int64_t number, int rnti, uint8_t *bytes, size_t count)
{
    bb_random_bytes(&(struct bb_random){(uint64_t)number << 16 | (uint64_t)rnti}, bytes, count);
}

static void check_downlink(struct run *run, const struct bb_slot_result *result)
{
    static uint8_t sent[BB_MAX_PRBS * BB_MAX_USER_LAYERS * BB_PRB_ELEMENTS];
    bb_ue_receivers_decode(run->ues, result->number, run->sent_grants[result->number % HISTORY], result->block_count,
                           result->host[BB_BUFFER_SAMPLES]);
    for (int i = 0; i < result->block_count; i++) {
        const struct bb_block *block = bb_ue_receivers_block(run->ues, i);
        make_payload(result->number, block->rnti, sent, (size_t)block->tb_bits / 8);
        if (block->crc_ok)
            assert_memory_equal(block->payload, sent, (size_t)block->tb_bits / 8);
        run->tally.downlink.sent++;
        run->tally.downlink.good += block->crc_ok;
        run->tally.downlink.mean_sinr_db +=
            (block->sinr_db - run->tally.downlink.mean_sinr_db) / run->tally.downlink.sent;
    }
    if (run->scene->heard)
        run->scene->heard(run->scene, result, run->ues);
}

static void count_uci(struct tally *tally, const struct bb_uci *sent, const struct bb_uci *received)
{
    for (int kind = 0; kind < BB_UCI_KINDS; kind++) {
        const struct bb_uci_field *own = &sent->fields[kind];
        bool right = own->ok && bb_uci_field_is_right(own, &received->fields[kind]);
        tally->uci.sent += own->count > 0;
        tally->uci.good += own->count > 0 && right;
        tally->uci.wrong += received->fields[kind].ok && !right;
    }
}

static void check_uplink(struct run *run, const struct bb_slot_result *result)
{
    const uint8_t *sent = run->sent + result->number % HISTORY * run->slot_bytes;
    for (const struct bb_block *block = result->blocks; block < result->blocks + result->block_count; block++) {
        if (block->uci)
            count_uci(&run->tally, &run->sent_uci[result->number % HISTORY][block - result->blocks], block->uci);
        if (!block->tb_bits)
            continue;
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

static void check_slot(void *context, const struct bb_slot_result *result)
{
    struct run *run = context;
    assert_true(result->number >= run->next_number[result->direction]);
    run->next_number[result->direction] = result->number + 1;
    run->in_flight--;
    if (result->direction == BB_UPLINK)
        check_uplink(run, result);
    else
        check_downlink(run, result);
}

static void count_launch(void *context, const struct bb_instr *instr, const struct bb_launch *launch)
{
    (void)launch;
    struct tally *tally = &((struct run *)context)->tally;
    tally->sounding_copies += instr->stage == BB_STAGE_COPY && instr->piece.buffers == BB_ON(SRS_CHANNEL);
    tally->weighted_prbs += instr->stage == BB_STAGE_RZF_WEIGHTS ? (uint64_t)instr->tiles : 0;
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

static void check_grants(const struct bb_cell *cell, const struct bb_grant *grants, int count)
{
    struct bb_grant_fault fault;
    if (!bb_grants_check(cell, grants, count, &fault))
        fail_msg("grant %d: %s: %s", fault.index, fault.key, fault.reason);
}

static void play_downlink(struct run *run, struct bb_engine *engine, int64_t number)
{
    const struct bb_downlink_config *downlink = &run->scene->downlink;
    int place = bb_engine_downlink(engine, 0);
    check_grants(&bb_engine_cell_config(engine, place)->cell, downlink->users, downlink->user_count);
    memcpy(run->sent_grants[number % HISTORY], downlink->users, sizeof *run->sent_grants);
    struct bb_slot *slot = bb_engine_reserve(engine, place);
    bb_engine_begin(engine, slot, number, downlink->users, downlink->user_count);
    for (int i = 0; i < downlink->user_count; i++) {
        size_t count;
        uint8_t *payload = bb_slot_payload(slot, i, &count);
        make_payload(number, downlink->users[i].rnti, payload, count);
    }
    bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    run->in_flight++;
}

static void play_uplink(struct run *run, struct bb_engine *engine, struct bb_emulator *emulator, int64_t number,
                        int count)
{
    struct scene *scene = run->scene;
    check_grants(&scene->cell, scene->grants, count);
    struct bb_slot *slot = bb_engine_reserve(engine, 0);
    bb_emulator_slot(emulator, number, scene->grants, count, bb_slot_samples(slot));
    uint8_t *sent = run->sent + number % HISTORY * run->slot_bytes;
    for (int i = 0, bits; i < count; i++, sent += bits / 8) {
        const uint8_t *block = bb_emulator_block(emulator, i, &bits);
        memcpy(sent, block, (size_t)bits / 8);
        run->sent_uci[number % HISTORY][i] = bb_emulator_sent(emulator)->pusch_uci[i];
    }
    if (scene->cell.sample_format == BB_SAMPLES_CF32)
        to_floats(&scene->cell, bb_slot_samples(slot));
    if (scene->spoil)
        scene->spoil(scene, bb_slot_samples(slot));
    bb_engine_begin(engine, slot, number, scene->grants, count);
    bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    run->in_flight++;
}

static bool play_slot(struct run *run, struct bb_engine *engine, struct bb_emulator *emulator, int64_t number,
                      struct bb_error *error)
{
    struct scene *scene = run->scene;
    int depth = bb_engine_depth(engine, 0);
    if (scene->regrant)
        scene->regrant(scene, number);
    if (run->ues)
        depth = bb_min(depth, bb_engine_depth(engine, bb_engine_downlink(engine, 0)));
    bool silent = number < scene->first_slot + scene->silent_slots;
    if (!silent && scene->downlink.user_count && bb_cell_downlink_symbols(&scene->cell, number) == BB_ALL_SYMBOLS)
        play_downlink(run, engine, number);
    int count = !silent && bb_cell_uplink_symbols(&scene->cell, number) == BB_ALL_SYMBOLS ? scene->count : 0;
    bool sounds = bb_sounding_symbols(&scene->sounding, number) != 0;
    if ((count || sounds) && !(scene->skips && scene->skips(scene, number)))
        play_uplink(run, engine, emulator, number, count);
    bool waits = silent || scene->pace == SCENE_ONE_BY_ONE || (sounds && scene->pace == SCENE_AFTER_SOUNDING);
    return bb_engine_drain(engine, waits ? 0 : depth - 1, error);
}

static void add_cell_stats(struct tally *tally, enum bb_direction direction, const struct bb_cell_stats *stats)
{
    tally->given_up += bb_counter_get(&stats->slots[BB_GIVEN_UP]);
    tally->unsounded[direction] = bb_counter_get(&stats->blocks_unsounded);
    tally->stale[direction] = bb_counter_get(&stats->blocks_stale);
    for (int event = 0; event < BB_HARQ_EVENTS; event++)
        tally->harq[event] += bb_counter_get(&stats->harq[event]);
    tally->ports_sounded += bb_counter_get(&stats->ports_sounded);
    tally->ports_lost += bb_counter_get(&stats->ports_lost);
    tally->downlink.clipped += bb_counter_get(&stats->clipped);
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
    add_cell_stats(tally, BB_UPLINK, bb_engine_cell_stats(engine, 0));
    if (bb_engine_downlink(engine, 0) != BB_NONE)
        add_cell_stats(tally, BB_DOWNLINK, bb_engine_cell_stats(engine, bb_engine_downlink(engine, 0)));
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

static bool make_air(struct run *run, const struct bb_cell_config *config, struct bb_emulator **emulator,
                     struct bb_error *error)
{
    const struct scene *scene = run->scene;
    struct bb_sounding truth = scene->sounding;
    struct bb_emulator_options air = scene->air;
    struct bb_cell uplink = scene->cell, downlink = bb_downlink_cell(config);
    uplink.sample_format = BB_SAMPLES_CI16;
    air.sounding = truth.user_count ? &truth : NULL;
    if (scene->true_gains)
        memcpy(truth.calibration, scene->true_gains, (size_t)uplink.antennas * sizeof *scene->true_gains);
    return (*emulator = bb_emulator_create(&uplink, &air, error)) &&
           (!scene->downlink.max_layers || (run->ues = bb_ue_receivers_create(&downlink, &air, error)));
}

struct tally scene_run(struct scene *scene)
{
    static struct bb_cell_config cell = {
        .name = "a", .deadline_us = 2000, .harq_expiry_ms = 20, .fronthaul.time_scale = 1};
    struct bb_config config = {.pool.tuning = scene->tuning, .cells = &cell, .cell_count = 1};
    struct run run = {.scene = scene, .slot_bytes = bb_most_block_bytes(&scene->cell)};
    struct bb_engine_options options = {.dump = scene->dump,
                                        .portable = scene->portable,
                                        .deliver = check_slot,
                                        .observe = count_launch,
                                        .context = &run};
    cell.cell = scene->cell;
    cell.fronthaul.wire.formats[BB_DOWNLINK] =
        (struct bb_iq_format){.compression = scene->cell.compression, .iq_bits = scene->cell.iq_bits};
    cell.downlink = scene->downlink;
    cell.sounding = scene->sounding;
    struct bb_error error = {0};
    struct bb_engine *engine = NULL;
    struct bb_emulator *emulator = NULL;
    bool ok = (run.sent = malloc(HISTORY * run.slot_bytes)) &&
              (run.sent_uci = malloc(HISTORY * sizeof *run.sent_uci)) &&
              (run.sent_grants = malloc(HISTORY * sizeof *run.sent_grants)) &&
              read_devices(&config.pool, scene->devices ? scene->devices : "cpu:2", &error) &&
              make_air(&run, &cell, &emulator, &error) && (engine = bb_engine_create(&config, &options, &error));
    if (ok && scene->prepare)
        scene->prepare(engine);
    for (int i = 0; ok && i < scene->slots; i++)
        ok = play_slot(&run, engine, emulator, scene->first_slot + i, &error);
    ok = ok && bb_engine_drain(engine, 0, &error);
    if (ok)
        add_device_stats(&run.tally, engine);
    bb_engine_destroy(engine);
    bb_emulator_destroy(emulator);
    bb_ue_receivers_destroy(run.ues);
    free(run.sent);
    free(run.sent_uci);
    free(run.sent_grants);
    if (!ok)
        fail_msg("%s", error.message);
    assert_int_equal(run.in_flight, 0);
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

void scene_request(const struct scene *scene, const struct bb_reserved *reserved, struct bb_slot_request *request)
{
    bb_request_of_users(request, &scene->cell, 0, scene->grants, scene->count, &scene->sounding);
    request->reserved = *reserved;
    struct bb_grant_fault fault;
    for (int i = 0; i < scene->prach_count; i++)
        if (!bb_request_add(request, &scene->cell, &(struct bb_pdu){BB_PRACH, .prach = scene->prachs[i]}, &fault))
            fail_msg("%s: %s", fault.key, fault.reason);
    for (const struct bb_ssb *ssb = scene->ssbs; ssb < scene->ssbs + scene->ssb_count; ssb++)
        if (!bb_request_add(request, &scene->cell, &(struct bb_pdu){BB_SSB, .ssb = *ssb}, &fault))
            fail_msg("%s: %s", fault.key, fault.reason);
    if (scene->control_seed)
        controls_add_random(request, &scene->cell, &(struct bb_random){scene->control_seed});
    for (int format = 0; scene->has_pucchs && format < 5; format++) {
        struct bb_pucch pucch = {.rnti = 1 + format, .format = format, .prb_start = format, .prbs = 1, .occ_length = 2};
        pucch.symbols = format == 0 || format == 2 ? 2 : 12;
        pucch.bits[0] = format < 2 ? 2 : format == 3 ? 30 : 6;
        if (!bb_request_add(request, &scene->cell, &(struct bb_pdu){BB_PUCCH, .pucch = pucch}, &fault))
            fail_msg("%s: %s", fault.key, fault.reason);
    }
}

void scene_plan(const struct scene *scene, const struct bb_reserved *reserved, struct bb_plan *plan)
{
    struct bb_slot_request request;
    scene_request(scene, reserved, &request);
    bb_plan_request(plan, &scene->cell, &request);
}
