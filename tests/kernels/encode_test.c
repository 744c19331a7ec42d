/* The transmitter against an independent one: `encode`, `ldpc_encode` and `modulate`. */
#include <stdlib.h>

#include "kernels/cpu/encode.h"
#include "kernels/cpu/modulate.h"
#include "nr/crc.h"
#include "tests/support/scene.h"
#include "tests/support/test.h"

/* Hashes of the grids that a separately written NumPy transmitter makes, which reproduces Sionna's reference grids.
 * Those with a limited buffer went through py3gpp's rate matching. */
static const struct known {
    enum bb_mcs_table table;
    int mcs, prbs, symbols, rv;
    struct bb_dmrs dmrs;
    int tb_bits;
    uint32_t hash;
    int tbs_lbrm_bytes;
} known[] = {
    {BB_MCS_QAM64, 0, 1, 14, 0, {{0}, 1, 1, 1, 1, 2, 2, 4711, 1}, 32, 0x53ff8ab5, 0},
    {BB_MCS_QAM64_LOW_SE, 0, 9, 14, 3, {{1}, 1, 1, 1, 2, 2, 1, 4711, 1}, 72, 0xdb712075, 0},
    {BB_MCS_QAM64, 3, 100, 14, 1, {{0, 2}, 2, 1, 1, 1, 2, 2, 4711, 1}, 14088, 0x6703cdd1, 0},
    {BB_MCS_QAM64, 9, 7, 12, 2, {{3}, 1, 2, 1, 3, 2, 2, 4711, 1}, 1032, 0x06199a2d, 0},
    {BB_MCS_QAM64, 16, 24, 14, 0, {{0, 1, 4}, 3, 1, 2, 1, 2, 2, 4711, 1}, 22032, 0xb8cb465f, 0},
    {BB_MCS_QAM64, 28, 13, 9, 3, {{11, 5}, 2, 2, 2, 0, 2, 3, 4711, 1}, 12040, 0xdd647735, 0},
    {BB_MCS_QAM256, 20, 51, 14, 2, {{7}, 1, 2, 2, 1, 2, 1, 4711, 1}, 40976, 0xc5187f54, 0},
    {BB_MCS_QAM256, 27, 273, 14, 0, {{0, 1, 2, 3}, 4, 1, 1, 0, 2, 2, 4711, 1}, 1277992, 0x7524c5e7, 0},
    {BB_MCS_QAM64, 12, 50, 11, 1, {{2}, 1, 2, 1, 2, 2, 3, 4711, 1}, 8064, 0xa2e7a7a4, 0},
    {BB_MCS_QAM64, 16, 40, 14, 0, {{0}, 1, 1, 1, 1, 2, 2, 4711, 1}, 14856, 0x61e65b19, 2100},
    {BB_MCS_QAM64, 16, 40, 14, 2, {{0}, 1, 1, 1, 1, 2, 2, 4711, 1}, 14856, 0x30086253, 2100},
    {BB_MCS_QAM64, 16, 40, 14, 3, {{0}, 1, 1, 1, 1, 2, 2, 4711, 1}, 14856, 0x2c4de8b2, 2100},
};

static uint32_t hash_grid(const struct bb_grant *grant, const struct bb_complex *grid)
{
    uint32_t hash = HASH_START;
    for (int layer = 0; layer < grant->dmrs.layers; layer++)
        for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
            for (int k = 0; k < grant->prbs * BB_SUBCARRIERS; k++) {
                struct bb_complex value =
                    grid[bb_grid_index(grant->dmrs.layers, grant->prb_start + k / 12, layer, symbol) + k % 12];
                hash = hash_byte(hash_byte(hash, (int)lrintf(20 * value.re)), (int)lrintf(20 * value.im));
            }
    return hash;
}

TEST(grids_agree_with_an_independent_transmitter)
{
    enum { POINTS = BB_MAX_PRBS * BB_MAX_USER_LAYERS * BB_PRB_ELEMENTS };
    static struct bb_plan plan;
    static uint8_t bytes[POINTS], labels[POINTS];
    static struct bb_complex grid[POINTS];
    struct bb_cell cell = scene_cell(BB_MAX_PRBS, 4);
    struct bb_cpu cpu;
    assert_true(bb_cpu_init(&cpu, bb_cpu_plain_loops()));
    for (const struct known *k = known; k < known + BB_COUNT(known); k++) {
        struct bb_grant grant = {0x4601,     k->mcs, k->table, k->rv,  k->tbs_lbrm_bytes, 2, k->prbs, 0,
                                 k->symbols, 500,    0,        k->dmrs};
        bb_plan_make(&plan, &cell, 13, &grant, 1);
        const struct bb_transport *transport = &plan.users[0].transport;
        assert_int_equal(transport->tb_bits, k->tb_bits);
        for (int64_t i = 0; i < k->tb_bits / 8; i++)
            bytes[i] = (uint8_t)((i * i + 7 * i + 3) / 5);
        bb_crc_append(bb_transport_crc(transport), bytes, (size_t)k->tb_bits / 8);

        /* Tile by tile, backwards, so that no tile can lean on the one before. */
        for (int block = transport->blocks - 1; block >= 0; block--)
            bb_encode_user(&cpu, plan.users, bytes, (struct bb_range){block, 1, 0, 0}, labels);
        for (int tile = 2 * grant.prbs - 1; tile >= 0; tile--)
            bb_modulate_user(plan.users, labels, (struct bb_range){2 + tile / 2, 1, tile % 2 * 7, 7}, grid);
        assert_int_equal(hash_grid(&grant, grid), k->hash);
    }
    bb_cpu_free(&cpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grids_agree_with_an_independent_transmitter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
