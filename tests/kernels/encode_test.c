/* The transmitter against an independent one: `encode`, `ldpc_encode` and `modulate`. */
#include <stdlib.h>

#include "kernels/pdsch/cpu/stages.h"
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
    {BB_MCS_QAM64, 0, 1, 14, 0, {{0}, 1, 1, 1, 1, 2, 2, .id = 4711, .n_scid = 1}, 32, 0x53ff8ab5, 0},
    {BB_MCS_QAM64_LOW_SE, 0, 9, 14, 3, {{1}, 1, 1, 1, 2, 2, 1, .id = 4711, .n_scid = 1}, 72, 0xdb712075, 0},
    {BB_MCS_QAM64, 3, 100, 14, 1, {{0, 2}, 2, 1, 1, 1, 2, 2, .id = 4711, .n_scid = 1}, 14088, 0x6703cdd1, 0},
    {BB_MCS_QAM64, 9, 7, 12, 2, {{3}, 1, 2, 1, 3, 2, 2, .id = 4711, .n_scid = 1}, 1032, 0x06199a2d, 0},
    {BB_MCS_QAM64, 16, 24, 14, 0, {{0, 1, 4}, 3, 1, 2, 1, 2, 2, .id = 4711, .n_scid = 1}, 22032, 0xb8cb465f, 0},
    {BB_MCS_QAM64, 28, 13, 9, 3, {{11, 5}, 2, 2, 2, 0, 2, 3, .id = 4711, .n_scid = 1}, 12040, 0xdd647735, 0},
    {BB_MCS_QAM256, 20, 51, 14, 2, {{7}, 1, 2, 2, 1, 2, 1, .id = 4711, .n_scid = 1}, 40976, 0xc5187f54, 0},
    {BB_MCS_QAM256, 27, 273, 14, 0, {{0, 1, 2, 3}, 4, 1, 1, 0, 2, 2, .id = 4711, .n_scid = 1}, 1277992, 0x7524c5e7, 0},
    {BB_MCS_QAM64, 12, 50, 11, 1, {{2}, 1, 2, 1, 2, 2, 3, .id = 4711, .n_scid = 1}, 8064, 0xa2e7a7a4, 0},
    {BB_MCS_QAM64, 16, 40, 14, 0, {{0}, 1, 1, 1, 1, 2, 2, .id = 4711, .n_scid = 1}, 14856, 0x61e65b19, 2100},
    {BB_MCS_QAM64, 16, 40, 14, 2, {{0}, 1, 1, 1, 1, 2, 2, .id = 4711, .n_scid = 1}, 14856, 0x30086253, 2100},
    {BB_MCS_QAM64, 16, 40, 14, 3, {{0}, 1, 1, 1, 1, 2, 2, .id = 4711, .n_scid = 1}, 14856, 0x2c4de8b2, 2100},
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
    static uint8_t bytes[POINTS], qam_indices[POINTS];
    static struct bb_complex grid[POINTS];
    struct bb_cell cell = scene_cell(BB_MAX_PRBS, 4);
    struct bb_cpu cpu;
    assert_true(bb_cpu_init(&cpu, bb_cpu_best_loops()));
    for (int run = 0; (cpu.loops = bb_cpu_loops_at(run / BB_COUNT(known))); run++) {
        const struct known *k = &known[run % BB_COUNT(known)];
        struct bb_grant grant = {0x4601,     k->mcs, k->table, k->rv, k->tbs_lbrm_bytes, 2, k->prbs, 0,
                                 k->symbols, 500,    0,        false, .dmrs = k->dmrs};
        bb_plan_make(&plan, &cell, 13, &grant, 1);
        const struct bb_transport *transport = &plan.users[0].transport;
        assert_int_equal(transport->tb_bits, k->tb_bits);
        for (int64_t i = 0; i < k->tb_bits / 8; i++)
            bytes[i] = (uint8_t)((i * i + 7 * i + 3) / 5);
        enum bb_crc kind = bb_transport_crc(transport);
        bb_crc_write(kind, bb_crc(kind, bytes, (size_t)k->tb_bits / 8), bytes + (size_t)k->tb_bits / 8);

        /* Tile by tile, backwards, so that no tile can lean on the one before. */
        for (int block = transport->blocks - 1; block >= 0; block--)
            bb_encode_user(&cpu, plan.users, bytes, (struct bb_range){block, 1, 0, 0}, qam_indices);
        for (int tile = 2 * grant.prbs - 1; tile >= 0; tile--)
            bb_modulate_user(&cpu, &plan, plan.users, qam_indices, (struct bb_range){2 + tile / 2, 1, tile % 2 * 7, 7},
                             grid);
        assert_int_equal(hash_grid(&grant, grid), k->hash);
    }
    bb_cpu_free(&cpu);
}

/* Hashes of the coded bits that srsRAN Project 25.10 gives, before scrambling: for both base graphs, and for one code
 * block and several. The last six begin among the filler bits. */
static const struct limited {
    int mcs, prbs, layers, rv, tbs_lbrm_bytes;
    uint32_t hash;
} limited[] = {
    {16, 55, 1, 3, 1793, 0x5d9aa479}, {26, 2, 1, 2, 188, 0x995c7497},  {19, 45, 4, 2, 8416, 0xcdf1e24b},
    {5, 5, 4, 3, 463, 0x94a2ab1e},    {13, 3, 1, 2, 175, 0x9b43e51f},  {12, 12, 2, 3, 1271, 0x91293b05},
    {0, 83, 4, 2, 3056, 0xfb6eb678},  {2, 44, 2, 3, 1141, 0xdc95186b}, {21, 11, 3, 2, 2874, 0x0a30a95d},
    {16, 1, 1, 2, 48, 0xaa8796ad},    {23, 12, 1, 3, 682, 0xcfc62c43}, {21, 21, 2, 3, 2031, 0xae673c29},
    {25, 2, 1, 2, 237, 0x6dc4eaec},   {1, 58, 3, 2, 1149, 0x5f1b0fc7},
};

TEST(versions_2_and_3_of_a_limited_buffer_agree_with_an_independent_encoder)
{
    static struct bb_plan plan;
    static uint8_t bytes[100000], qam_indices[100000];
    struct bb_cell cell = scene_cell(BB_MAX_PRBS, 4);
    struct bb_cpu cpu;
    assert_true(bb_cpu_init(&cpu, bb_cpu_best_loops()));
    for (int64_t i = 0; i < BB_COUNT(bytes); i++)
        bytes[i] = (uint8_t)((i * i + 7 * i + 3) / 5);
    for (const struct limited *k = limited; k < limited + BB_COUNT(limited); k++) {
        struct bb_grant grant = bb_grant_default(&cell);
        grant.mcs = k->mcs;
        grant.prbs = k->prbs;
        grant.dmrs.layers = k->layers;
        grant.rv = k->rv;
        grant.tbs_lbrm_bytes = k->tbs_lbrm_bytes;
        bb_plan_make(&plan, &cell, 0, &grant, 1);
        bb_encode_user(&cpu, plan.users, bytes, (struct bb_range){.count = plan.blocks}, qam_indices);
        struct bb_gold gold = bb_gold_seek(&bb_tables()->gold, bb_scrambling_c_init(&grant), 0);
        uint32_t hash = HASH_START;
        for (int i = 0; i < plan.points; i++)
            for (int bit = 0; bit < plan.users[0].transport.bits_per_symbol; bit++)
                hash = hash_byte(hash, (qam_indices[i] >> bit & 1) ^ (int)bb_gold_next(&gold, 1));
        assert_int_equal(hash, k->hash);
    }
    bb_cpu_free(&cpu);
}

/* Block by block, so that each seeks its own place in the sequence. */
static void encode_slowly(const struct bb_cpu *plain, const struct bb_user *user, const uint8_t *bytes,
                          uint8_t *qam_indices)
{
    for (int block = 0; block < user->transport.blocks; block++)
        bb_encode_user(plain, user, bytes, (struct bb_range){block, 1, 0, 0}, qam_indices);
}

TEST(every_version_gives_the_labels_of_the_plain_one)
{
    static struct bb_plan plan;
    struct bb_cell cell = scene_cell(BB_MAX_PRBS, 4);
    struct bb_random random = {8};
    struct bb_cpu cpu;
    bool liftings[2][BB_LDPC_MAX_LIFTING + 1] = {0};
    int kinds = 0;
    assert_true(bb_cpu_init(&cpu, NULL));
    for (int trial = 0; trial < 1500; trial++) {
        struct bb_grant grant = bb_grant_default(&cell);
        grant.mcs_table = (enum bb_mcs_table)bb_random_below(&random, 3);
        grant.mcs = bb_random_below(&random, bb_mcs_count(grant.mcs_table));
        grant.prbs = 1 + bb_random_below(&random, trial % 30 ? 1 + trial % 12 : BB_MAX_PRBS);
        grant.dmrs.layers = 1 + bb_random_below(&random, 4);
        grant.rv = bb_random_below(&random, 4);
        bb_plan_make(&plan, &cell, 0, &grant, 1);
        const struct bb_transport *transport = &plan.users[0].transport;
        kinds += !liftings[transport->graph - 1][transport->lifting];
        liftings[transport->graph - 1][transport->lifting] = true;
        /* Of their exact sizes, for ASan. */
        size_t count = (size_t)transport->tb_bits / 8, points = (size_t)transport->elements * transport->layers;
        uint8_t *bytes = malloc(count), *expected = malloc(points), *qam_indices = malloc(points);
        bb_random_bytes(&random, bytes, count);
        cpu.loops = bb_cpu_plain_loops();
        encode_slowly(&cpu, plan.users, bytes, expected);
        for (int i = 0; (cpu.loops = bb_cpu_loops_at(i)); i++) {
            memset(qam_indices, 0xff, points);
            bb_encode_user(&cpu, plan.users, bytes, (struct bb_range){.count = plan.blocks}, qam_indices);
            assert_memory_equal(qam_indices, expected, points);
            for (enum bb_crc kind = 0; kind < BB_CRC_KINDS; kind++)
                assert_int_equal(cpu.loops->crc(kind, bytes, count), bb_crc(kind, bytes, count));
        }
        free(bytes);
        free(expected);
        free(qam_indices);
    }
    assert_in_range(kinds, 60, 102);
    bb_cpu_free(&cpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grids_agree_with_an_independent_transmitter),
        cmocka_unit_test(versions_2_and_3_of_a_limited_buffer_agree_with_an_independent_encoder),
        cmocka_unit_test(every_version_gives_the_labels_of_the_plain_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
