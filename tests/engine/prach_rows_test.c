/* PRACH with split 7.2 through the engine, on each kind of pool and cut in each way. The rows are made here, from the
 * formulas of TS 38.211 6.3.3.1 and the first subcarriers that OCUDU has. */
#include <complex.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "kernels/ofdm/bfp.h"
#include "phy/prach/carry.h"
#include "phy/request.h"
#include "tests/support/pools.h"

enum { ZONE = 12, PREAMBLE = 3, DELAY_NS = 700, TA_OFFSET_NS = 900, SLOTS = 2 };

/* Logical root 0 is u = 129 in a long format, and u = 1 in a short one. */
static const struct occasion {
    struct bb_prach prach;
    int root, shift_step, first_subcarrier, spacing_hz;
} occasions[] = {
    {{BB_PRACH_0, 0, 21, 0, .zero_correlation_zone = ZONE}, 129, 119, 1, 1250},
    {{BB_PRACH_3, 0, 9, 0, .zero_correlation_zone = ZONE, .frequency_index = 1}, 129, 139, 10, 5000},
    {{BB_PRACH_B4, 1, 12, 0, .zero_correlation_zone = ZONE}, 1, 27, 2, 30000},
};

static int found;

static void check_slot(void *context, const struct bb_slot_result *result)
{
    (void)context;
    for (int i = 0; i < result->results->preamble_count; i++, found++) {
        const struct bb_preamble *preamble = &result->results->preambles[i];
        assert_int_equal(preamble->index, PREAMBLE);
        assert_int_equal(result->number, preamble->symbol_start == 0);
        assert_between(preamble->delay_ns, DELAY_NS - 60, DELAY_NS + 60);
        assert_between(preamble->power_dbfs, -31, -29.5);
    }
}

/* y_u,v(k), at -30 dBFS. */
static void make_row(const struct occasion *own, double complex row[72 * BB_SUBCARRIERS])
{
    int length = bb_prach_shape(own->prach.format)->length;
    double complex circle[BB_PRACH_LONG];
    for (int n = 0; n < length; n++)
        circle[n] = cexp(-2 * M_PI * I * n / length);
    for (int k = 0; k < length; k++) {
        double complex sum = 0;
        for (int n = 0; n < length; n++) {
            int m = (n + PREAMBLE * own->shift_step) % length;
            sum += circle[(own->root * (m * (m + 1) / 2) + n * k) % length];
        }
        row[own->first_subcarrier + k] = sum * 32768 / sqrt(1000.0 * length) *
                                         cexp(-2 * M_PI * I * k * own->spacing_hz * 1e-9 * (DELAY_NS - TA_OFFSET_NS));
    }
}

/* Returns the PRB after its rows. */
static int write_rows(const struct bb_cell *cell, const struct occasion *own, int prb, uint8_t *samples)
{
    static struct bb_random random = {1};
    double complex row[72 * BB_SUBCARRIERS] = {0};
    make_row(own, row);
    int prbs = bb_prach_is_long(own->prach.format) ? 72 : 12,
        all = bb_prach_shape(own->prach.format)->repetitions * prbs;
    for (int antenna = 0; antenna < cell->antennas; antenna++)
        for (int i = 0; i < all; i++) {
            struct bb_complex elements[BB_SUBCARRIERS];
            for (int k = 0; k < BB_SUBCARRIERS; k++) {
                double complex value = row[i % prbs * BB_SUBCARRIERS + k] * cexp(I * antenna);
                elements[k] = bb_cmake((float)(creal(value) + 2000 * (bb_random_uniform(&random) - 0.5)),
                                       (float)(cimag(value) + 2000 * (bb_random_uniform(&random) - 0.5)));
            }
            bb_prb_pack(bb_prb_format_of(cell), elements, 1, samples + bb_prach_prb_offset(cell, antenna, prb + i));
        }
    return prb + all;
}

static void send_slot(struct bb_engine *engine, const struct bb_cell_config *config, struct bb_prach_carry *carry,
                      int number, bool with_user)
{
    const struct bb_cell *cell = &config->cell;
    struct bb_slot_request *request = bb_engine_request(engine, 0, number, config->users, with_user);
    struct bb_grant_fault fault;
    for (int i = 0; number == 0 && i < BB_COUNT(occasions); i++)
        assert_true(bb_request_add(request, cell, &(struct bb_pdu){BB_PRACH, .prach = occasions[i].prach}, &fault));
    bb_prach_carry_on(carry, cell, request);
    struct bb_slot *slot = bb_engine_reserve(engine, 0);
    uint8_t *samples = memset(bb_slot_samples(slot), 0, bb_cell_slot_bytes(cell));
    for (int i = 0, prb = 0; i < BB_COUNT(occasions); i++)
        if (bb_prach_is_long(occasions[i].prach.format) == number)
            prb = write_rows(cell, &occasions[i], prb, samples);
    bb_engine_begin_request(engine, slot, request, NULL);
    bb_engine_arrived(engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
}

static void check_slots(const char *policy, bool with_user)
{
    char text[300];
    snprintf(
        text, sizeof text,
        "cells: [{name: a, pci: 5, scs_khz: 30, prbs: 24, antennas: 2, uplink: {ta_offset_ns: %d, users: [{rnti: 1,"
        " mcs: 0, prb_start: 2}]}, fronthaul: {split: 7.2, compression: bfp, iq_bits: 9, prach_eaxc: [4, 5]}}]",
        TA_OFFSET_NS);
    struct bb_error error = {0};
    struct bb_config *config = bb_config_parse("test", text, strlen(text), BB_CONFIG_OFFLINE, &error);
    struct bb_engine *engine = NULL;
    if (!config || !bb_config_override_pool(&config->pool, current_pool, policy, BB_CONFIG_OFFLINE, &error) ||
        !bb_config_tune_pool(&config->pool, "lroc.spread=always", &error) ||
        !(engine = bb_engine_create(config, &(struct bb_engine_options){.deliver = check_slot}, &error))) {
        fail_msg("%s", error.message);
        return;
    }
    struct bb_prach_carry carry = {0};
    found = 0;
    for (int number = 0; number < SLOTS; number++) {
        send_slot(engine, config->cells, &carry, number, with_user);
        assert_true(bb_engine_drain(engine, 0, &error));
    }
    assert_int_equal(found, BB_COUNT(occasions));
    bb_engine_destroy(engine);
    bb_config_free(config);
}

TEST(every_pool_and_cut_finds_the_preambles_of_the_standard)
{
    static const char *const policies[] = {"lroc", "symbol", "task"};
    bool several = strchr(current_pool, ',');
    if (on_cuda())
        need_gpus(several ? 2 : 1);
    for (int i = 0; i < (several ? BB_COUNT(policies) : 1); i++)
        check_slots(policies[i], several);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_pool_and_cut_finds_the_preambles_of_the_standard)};
    return RUN_ON_POOLS(tests, "cpu:2", "cpu:1,cpu:1,cpu:1", "cuda:0", "cuda:0,cuda:1");
}
