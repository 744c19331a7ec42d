/* PUCCHs through the engine, beside PUSCH and alone, on each kind of pool and cut in each way. */
#include "base/clock.h"
#include "emulator/emulator.h"
#include "tests/support/pools.h"
#include "tests/support/pucch_link.h"

enum { SLOTS = 3, PUCCHS = 6, ZONE_PRBS = 2 };

/* The PUCCHs have six PRBs at each edge. A GPU's block has one warp, two, and three; and in the last cell no grid. */
static const char *const configs[] = {
    "cells: [{name: a, pci: 5, scs_khz: 30, prbs: 24, antennas: 3,\n"
    "  uplink: {users: [{rnti: 70, mcs: 4, prb_start: 6, prbs: 12}]}}]\n",
    "cells: [{name: a, pci: 5, scs_khz: 15, prbs: 24, antennas: 6, fronthaul: {split: 7.2},\n"
    "  uplink: {beams: 2, users: [{rnti: 70, mcs: 4, prb_start: 6, prbs: 12}]}}]\n",
    "cells: [{name: a, pci: 5, scs_khz: 30, prbs: 24, antennas: 9, carrier_hz: 3600015000,\n"
    "  fronthaul: {split: 7.2, compression: bfp, iq_bits: 9, phase_compensation: du}, uplink: {channel_from: srs,\n"
    "  users: [{rnti: 70, mcs: 4, prb_start: 8, prbs: 8, symbols: 13, srs: {symbol_start: 13, period_slots: 2}}]}}]\n",
};

struct run {
    const struct bb_emulator *emulator;
    float (*sinrs_db)[PUCCHS]; /* by slot, as the first pool and policy gave them */
    int delivered;
};

static void check_slot(void *context, const struct bb_slot_result *result)
{
    struct run *run = context;
    const struct bb_results *sent = bb_emulator_sent(run->emulator), *received = result->results;
    assert_int_equal(received->pucch_count, PUCCHS);
    for (int i = 0; i < PUCCHS; i++) {
        const struct bb_pucch_result *pucch = &received->pucchs[i];
        if (!pucch->detected || pucch->rnti != sent->pucchs[i].rnti || !same_uci(&sent->pucchs[i].uci, &pucch->uci))
            fail_msg("slot %d: format %d is lost", run->delivered, pucch->format);
        float *first = &run->sinrs_db[run->delivered][i];
        *first = *first == 0 ? pucch->sinr_db : *first;
        assert_between(pucch->sinr_db, *first - 0.1, *first + 0.1);
    }
    run->delivered++;
}

/* Formats 0 and 1 hop between the edges, and each of the others within two PRBs of its own. */
static void add_pucchs(struct bb_slot_request *request, const struct bb_cell *cell, struct bb_random *random)
{
    struct bb_cell zone = *cell;
    zone.prbs = ZONE_PRBS;
    for (int i = 0; i < PUCCHS; i++) {
        struct bb_pucch pucch;
        do
            pucch = random_pucch(random, &zone, i == 5 ? 3 : i);
        while (pucch.symbol_start + pucch.symbols > 13 || (i == 5 && pucch.bits[BB_UCI_CSI2] < 12));
        static const int places[PUCCHS][2] = {{0, 23}, {22, 1}, {2, 2}, {20, 20}, {4, 4}, {18, 18}};
        pucch.prb_start = places[i][0] + (i < 2 ? 0 : pucch.prb_start);
        pucch.second_hop_prb.value = places[i][1] + (i < 2 ? 0 : pucch.second_hop_prb.value);
        struct bb_grant_fault fault;
        assert_true(bb_request_add(request, cell, &(struct bb_pdu){BB_PUCCH, .pucch = pucch}, &fault));
    }
}

static void check_slots(int which, const char *policy)
{
    static float sinrs_db[BB_COUNT(configs)][SLOTS][PUCCHS];
    struct bb_error error = {0};
    struct bb_config *config =
        bb_config_parse("test", configs[which], strlen(configs[which]), BB_CONFIG_OFFLINE, &error);
    if (!config || !bb_config_override_pool(&config->pool, current_pool, policy, BB_CONFIG_OFFLINE, &error) ||
        !bb_config_tune_pool(&config->pool, "lroc.spread=always", &error)) {
        fail_msg("%s", error.message);
        return;
    }
    const struct bb_cell *cell = &config->cells->cell;
    /* The interferer is too strong for most PUCCHs, until it is taken out. */
    struct bb_emulator_options air = {
        {.model = BB_CHANNEL_AWGN}, .snr_db = 16, .seed = 2, .interferers = which == 1, .inr_db = 30};
    struct bb_emulator *emulator = bb_emulator_create(cell, &air, &error);
    struct run run = {emulator, sinrs_db[which], 0};
    struct bb_engine *engine =
        bb_engine_create(config, &(struct bb_engine_options){.deliver = check_slot, .context = &run}, &error);
    assert_true(emulator && engine);
    struct bb_random random = {(uint64_t)which};
    for (int number = 0; number < SLOTS; number++) {
        struct bb_slot_request *request =
            bb_engine_request(engine, 0, number, config->cells->users, number < SLOTS - 1);
        add_pucchs(request, cell, &random);
        struct bb_slot *slot = bb_engine_reserve(engine, 0);
        bb_emulator_send(emulator, request, bb_slot_samples(slot));
        bb_engine_begin_request(engine, slot, request, NULL);
        bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
        assert_true(bb_engine_drain(engine, 0, &error));
    }
    assert_int_equal(run.delivered, SLOTS);
    bb_engine_destroy(engine);
    bb_emulator_destroy(emulator);
    bb_config_free(config);
}

TEST(every_pool_and_cut_gives_the_bits_and_the_same_sinr)
{
    bool several = strchr(current_pool, ',');
    if (on_cuda())
        need_gpus(strstr(current_pool, "cuda:1") ? 2 : 1);
    for (int which = 0; which < BB_COUNT(configs); which++) {
        check_slots(which, "lroc");
        if (several) {
            check_slots(which, "symbol");
            check_slots(which, "task");
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pool_and_cut_gives_the_bits_and_the_same_sinr),
    };
    return RUN_ON_POOLS(tests, "cpu:2", "cpu:1,cpu:1,cpu:1", "cuda:0,cuda:1", "cuda:0,cpu:1");
}
