/* SSBs through the engine, alone and with PDSCH round them. */
#include "base/clock.h"
#include "kernels/ofdm/bfp.h"
#include "kernels/ofdm/level.h"
#include "phy/request.h"
#include "tests/support/pools.h"

static const char CONFIG[] =
    "cells: [{name: a, pci: 971, scs_khz: 30, prbs: 51, antennas: 3, fronthaul: {split: 7.2}, downlink: {\n"
    "  level_dbfs: -20, users: [{rnti: 70, mcs: 12, prb_start: 1, prbs: 49,\n"
    "                            dmrs: {ports: [0, 1], cdm_groups_without_data: 1}}]}}]\n";

/* Off the PRB grid, and at the carrier's upper edge. */
static const struct bb_ssb ssbs[] = {{2, 4, 3, 37, .payload = {0xa1, 0xe9, 0xd4}},
                                     {3, 4, 7, 372, .payload = {0x05, 0x79, 0x4a}}};

/* Hashes of slot 11 as NeoRadium, which rate-matches round reserved PRBs by itself, and py3gpp make it. */
static const struct known {
    bool has_ssbs, has_pdsch;
    uint32_t hash;
} known[] = {{true, true, 0xab60d8cc}, {true, false, 0x837fa5ed}, {false, true, 0x62d721b4}};

enum { SLOT = 11, SLOTS_APART = 16 * 20 }; /* a PBCH takes the SFN's last four bits from the slot */

struct run {
    struct bb_cell cell;
    int delivered;
};

static void check_slot(void *context, const struct bb_slot_result *result)
{
    struct run *run = context;
    const struct bb_cell *cell = &run->cell;
    const uint8_t *samples = result->host[BB_BUFFER_SAMPLES];
    uint32_t hash = HASH_START;
    for (int row = 0; row < cell->antennas * BB_SYMBOLS; row++)
        for (int k = 0; k < cell->prbs * BB_SUBCARRIERS; k++) {
            const uint8_t *prb = samples + bb_cell_prb_offset(cell, row % BB_SYMBOLS, row / BB_SYMBOLS, k / 12);
            struct bb_complex value =
                bb_cscale(bb_prb_element(bb_prb_format_of(cell), prb, k % 12), 20 / bb_downlink_gain(cell));
            hash = hash_byte(hash_byte(hash, (int)lrintf(value.re)), (int)lrintf(value.im));
        }
    assert_int_equal(hash, known[run->delivered++ % BB_COUNT(known)].hash);
    assert_true(result->results->transmits);
}

static void send_slot(struct bb_engine *engine, const struct bb_cell_config *config, const struct run *run, int nth)
{
    const struct known *kind = &known[nth % BB_COUNT(known)];
    int place = bb_engine_downlink(engine, 0);
    struct bb_slot_request *request =
        bb_engine_request(engine, place, SLOT + nth * SLOTS_APART, config->downlink.users, kind->has_pdsch);
    struct bb_grant_fault fault;
    for (int i = 0; kind->has_ssbs && i < BB_COUNT(ssbs); i++)
        assert_true(bb_request_add(request, &run->cell, &(struct bb_pdu){BB_SSB, .ssb = ssbs[i]}, &fault));
    struct bb_slot *slot = bb_engine_reserve(engine, place);
    bb_engine_begin_request(engine, slot, request, NULL);
    size_t count = 0;
    uint8_t *payload = kind->has_pdsch ? bb_slot_payload(slot, 0, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        payload[i] = (uint8_t)((i * i + 7 * i + 3) / 5);
    bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
}

/* One at a time, so that each finds what the one before has left in the buffers. */
static void check_slots(const char *policy)
{
    enum { SLOTS = 3 * BB_COUNT(known) };
    if (on_cuda())
        need_gpus(strchr(current_pool, ',') ? 2 : 1);
    struct bb_error error = {0};
    struct bb_config *config = bb_config_parse("test", CONFIG, strlen(CONFIG), BB_CONFIG_OFFLINE, &error);
    if (!config || !bb_config_override_pool(&config->pool, current_pool, policy, BB_CONFIG_OFFLINE, &error) ||
        !bb_config_tune_pool(&config->pool, "lroc.spread=always", &error)) {
        fail_msg("%s", error.message);
        return;
    }
    struct run run = {bb_downlink_cell(config->cells), 0};
    struct bb_engine *engine =
        bb_engine_create(config, &(struct bb_engine_options){.deliver = check_slot, .context = &run}, &error);
    assert_non_null(engine);
    for (int nth = 0; nth < SLOTS; nth++) {
        send_slot(engine, config->cells, &run, nth);
        assert_true(bb_engine_drain(engine, 0, &error));
    }
    assert_int_equal(run.delivered, SLOTS);
    bb_engine_destroy(engine);
    bb_config_free(config);
}

TEST(slots_agree_with_independent_transmitters_however_they_are_cut)
{
    check_slots("lroc");
    check_slots("symbol");
    check_slots("task");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slots_agree_with_independent_transmitters_however_they_are_cut),
    };
    return RUN_ON_POOLS(tests, "cpu:2", "cpu:1,cpu:1,cpu:1", "cuda:0", "cuda:0,cuda:1");
}
