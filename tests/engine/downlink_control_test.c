/* Random SSBs, DCIs and CSI-RS through the engine, with PDSCH round them, to an emulated phone. */
#include <stdio.h>

#include "base/clock.h"
#include "emulator/ue_control.h"
#include "kernels/ofdm/bfp.h"
#include "kernels/ofdm/level.h"
#include "tests/support/controls.h"
#include "tests/support/pools.h"

enum { PRBS = 44, MOST_ANTENNAS = 19, SLOTS = 4 };

struct run {
    struct bb_cell cell;
    const struct bb_slot_request *request;
    int verified[BB_CHANNELS];
    uint32_t hash;
};

static struct bb_complex grid[PRBS * MOST_ANTENNAS * BB_PRB_ELEMENTS];

static void unpack(const struct bb_cell *cell, const uint8_t *samples)
{
    for (int row = 0; row < cell->antennas * BB_SYMBOLS; row++)
        for (int k = 0, antenna = row / BB_SYMBOLS, symbol = row % BB_SYMBOLS; k < PRBS * BB_SUBCARRIERS; k++)
            grid[bb_grid_index(cell->antennas, k / 12, antenna, symbol) + k % 12] = bb_prb_element(
                bb_prb_format_of(cell), samples + bb_cell_prb_offset(cell, symbol, antenna, k / 12), k % 12);
}

/* With split 8, only the SSBs of double spacing are looked at, which are not in any grid. */
static void check_slot(void *context, const struct bb_slot_result *result)
{
    struct run *run = context;
    const uint8_t *samples = result->host[BB_BUFFER_SAMPLES];
    bool packed = run->cell.split == BB_SPLIT_7_2;
    if (packed)
        unpack(&run->cell, samples);
    struct bb_ue_control_slot slot = {
        &run->cell, result->number, run->request->codebook, grid, bb_downlink_gain(&run->cell), samples, NULL};
    for (const struct bb_pdu *pdu = run->request->pdus; pdu < run->request->pdus + run->request->count; pdu++)
        if (packed || pdu->channel == BB_SSB) {
            assert_between(bb_ue_control_evm(&slot, pdu), 0, packed ? 0.002 : 0.2);
            run->verified[pdu->channel]++;
        }
    for (int row = 0; row < run->cell.antennas * BB_SYMBOLS; row++)
        for (size_t i = 0; i < (packed ? bb_cell_row_offset(&run->cell, 0, 1) : 4 * (size_t)run->cell.fft_size); i++)
            run->hash = hash_byte(run->hash, samples[bb_cell_row_offset(&run->cell, 0, row) + i]);
    assert_true(result->results->transmits);
}

/* One slot has no PDSCH, and finds what the one before has left in the buffers. */
static void send_slot(struct bb_engine *engine, const struct bb_cell_config *config, struct run *run, int nth)
{
    int place = bb_engine_downlink(engine, 0);
    struct bb_slot_request *request = bb_engine_request(engine, place, 37 * nth, config->downlink.users, nth != 2);
    controls_add_random(request, &run->cell, &(struct bb_random){(uint64_t)(nth + run->cell.antennas)});
    run->request = request;
    struct bb_slot *slot = bb_engine_reserve(engine, place);
    bb_engine_begin_request(engine, slot, request, NULL);
    size_t count = 0;
    uint8_t *payload = request->counts[BB_PDSCH] ? bb_slot_payload(slot, 0, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        payload[i] = (uint8_t)(i * i / 3);
    bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
}

static struct run run_slots(const char *keys, const char *policy)
{
    char text[400];
    int length =
        snprintf(text, sizeof text,
                 "cells: [{name: a, pci: 971, prbs: %d, carrier_hz: 28000080000, %s, downlink: {level_dbfs: -24, "
                 "users: [{rnti: 70, mcs: 2, dmrs: {additional_position: 0}}]}}]",
                 PRBS, keys);
    struct bb_error error = {0};
    struct bb_config *config = bb_config_parse("test", text, (size_t)length, BB_CONFIG_OFFLINE, &error);
    if (!config || !bb_config_override_pool(&config->pool, current_pool, policy, BB_CONFIG_OFFLINE, &error) ||
        !bb_config_tune_pool(&config->pool, "lroc.spread=always", &error)) {
        fail_msg("%s", error.message);
        abort();
    }
    struct run run = {bb_downlink_cell(config->cells), .hash = HASH_START};
    struct bb_engine *engine =
        bb_engine_create(config, &(struct bb_engine_options){.deliver = check_slot, .context = &run}, &error);
    assert_non_null(engine);
    for (int nth = 0; nth < SLOTS; nth++) {
        send_slot(engine, config->cells, &run, nth);
        assert_true(bb_engine_drain(engine, 0, &error));
    }
    bb_engine_destroy(engine);
    bb_config_free(config);
    return run;
}

static struct run run_every_cut(const char *keys)
{
    if (on_cuda())
        need_gpus(strchr(current_pool, ',') ? 2 : 1);
    struct run run = run_slots(keys, "frame");
    static const char *const policies[] = {"lroc", "symbol", "task"};
    for (int i = 0; strchr(current_pool, ',') && i < BB_COUNT(policies); i++)
        assert_int_equal(run_slots(keys, policies[i]).hash, run.hash);
    return run;
}

TEST(a_phone_finds_each_pdu_however_the_slot_is_cut)
{
    struct run run = run_every_cut("scs_khz: 30, antennas: 19, fronthaul: {split: 7.2}");
    assert_true(run.verified[BB_SSB] >= 3 && run.verified[BB_PDCCH] >= 5 && run.verified[BB_CSI_RS] >= 5);
}

TEST(it_finds_ssbs_of_twice_the_carriers_spacing)
{
    assert_true(run_every_cut("scs_khz: 120, antennas: 3").verified[BB_SSB] >= 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_phone_finds_each_pdu_however_the_slot_is_cut),
        cmocka_unit_test(it_finds_ssbs_of_twice_the_carriers_spacing),
    };
    return RUN_ON_POOLS(tests, "cpu:2", "cpu:1,cpu:1,cpu:1", "cuda:0,cuda:1");
}
