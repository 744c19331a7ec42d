/* The CPU's kernels of the SSB, PDCCH and CSI-RS. */
#include "emulator/ue_control.h"
#include "kernels/csi_rs/cpu/stages.h"
#include "kernels/pdcch/cpu/stages.h"
#include "kernels/ssb/cpu/ssb.h"
#include "phy/control/control.h"
#include "tests/support/controls.h"
#include "tests/support/test.h"

enum { SLOT = 13, MOST_VALUES = 106 * 32 * BB_PRB_ELEMENTS };

static struct bb_cell cell;
static struct bb_slot_request request;
static struct bb_plan plan;
static struct bb_complex grid[MOST_VALUES], first_grid[MOST_VALUES];

static void start(int prbs, int antennas)
{
    cell = (struct bb_cell){BB_DOWNLINK, 777, 30, prbs, antennas, bb_default_fft_size(prbs), .max_layers = 1};
    bb_request_clear(&request, SLOT);
}

static size_t grid_bytes(void)
{
    return bb_grid_index(cell.antennas, cell.prbs, 0, 0) * sizeof *grid;
}

static void run_over(int byte, const struct bb_cpu_loops *loops, const struct bb_range *ranges, int count)
{
    struct bb_cpu cpu;
    struct bb_work work = {.cell = cell, .tables = bb_tables(), .plan = &plan, .grid = grid};
    assert_true(bb_cpu_init(&cpu, loops));
    bb_plan_request(&plan, &cell, &request);
    memset(grid, byte, grid_bytes());
    for (int i = 0; i < count; i++) {
        bb_cpu_ssb(&cpu, &work, ranges[i]);
        bb_cpu_pdcch(&cpu, &work, ranges[i]);
        bb_cpu_csi_rs(&cpu, &work, ranges[i]);
    }
    bb_cpu_free(&cpu);
}

static void run(const struct bb_cpu_loops *loops, const struct bb_range *ranges, int count)
{
    run_over(0, loops, ranges, count);
}

static void run_whole(const struct bb_cpu_loops *loops)
{
    run(loops, &(struct bb_range){0, cell.prbs, 0, BB_SYMBOLS}, 1);
}

static struct bb_complex value_at(int antenna, int symbol, int k)
{
    return grid[bb_grid_index(cell.antennas, k / BB_SUBCARRIERS, antenna, symbol) + k % BB_SUBCARRIERS];
}

/* Of the place and value of each I and Q that is not zero. */
static uint32_t hash_of(const struct bb_pdu *pdu, int antennas)
{
    struct bb_grant_fault fault;
    start(106, antennas);
    if (!bb_request_add(&request, &cell, pdu, &fault))
        fail_msg("%s: %s", fault.key, fault.reason);
    run_whole(bb_cpu_best_loops());
    uint32_t hash = HASH_START;
    for (int i = 0, width = cell.prbs * BB_SUBCARRIERS; i < 2 * antennas * BB_SYMBOLS * width; i++) {
        struct bb_complex value = value_at(i / 2 / width / BB_SYMBOLS, i / 2 / width % BB_SYMBOLS, i / 2 % width);
        float part = i % 2 ? value.im : value.re;
        if (part != 0)
            hash = hash_byte(hash_byte(hash_byte(hash_byte(hash, i), i >> 8), i >> 16), (int)lrintf(20 * part));
    }
    return hash;
}

TEST(dcis_agree_with_ocudu)
{
    static const struct known {
        const char *groups;
        int prb_start;
        bool from_mib;
        int symbol_start, symbols, bundle, rows, shift, cce, level, bits;
        uint32_t hash;
    } known[] = {
        {"1", 0, false, 0, 1, 0, 0, 777, 0, 1, 83, 0xfa1a8a7d},
        {"1011011", 6, false, 1, 2, 2, 2, 17, 6, 2, 39, 0x6beeb50d},
        {"111111111", 12, false, 0, 1, 2, 3, 274, 4, 4, 128, 0x8b631dbd},
        {"11111111", 7, true, 2, 2, 0, 0, 777, 8, 8, 37, 0xa6a91ebd},
        {"11011110111111", 12, false, 11, 3, 3, 6, 777, 16, 16, 61, 0xed0fbec5},
        {"111101111111111", 0, false, 5, 3, 6, 2, 3, 41, 1, 12, 0x54bb4d9d},
    };
    for (const struct known *k = known; k < known + BB_COUNT(known); k++) {
        struct bb_coreset coreset = {
            controls_bits(k->groups),  k->prb_start, k->from_mib, k->symbol_start, k->symbols,
            k->from_mib ? 777 : 54321, k->bundle,    k->rows,     k->shift,        BB_SAME_AS_BUNDLE};
        struct bb_pdu pdu = {BB_PDCCH,
                             .pdcch = {coreset, 0x4601, k->cce, k->level, 1234, 40000, .bits.count = k->bits}};
        for (int i = 0; i < k->bits; i++)
            if ((i * i + i / 3) % 5 % 2)
                bb_bit_set(pdu.pdcch.bits.words, i);
        assert_int_equal(hash_of(&pdu, 1), k->hash);
    }
}

/* Rows 1 to 8 are OCUDU's, and the rest NeoRadium's. */
TEST(every_row_of_csi_rs_agrees_with_a_peer)
{
    static const struct known {
        int row, bitmap, symbol, second_symbol;
        enum bb_csi_rs_density density;
        uint32_t hash;
    } known[] = {
        {1, 2, 4, 0, BB_DENSITY_3, 0xaf599af5},      {2, 16, 4, 0, BB_DENSITY_ODD, 0xcc1adf20},
        {3, 8, 7, 0, BB_DENSITY_ODD, 0xed00a42d},    {4, 2, 7, 0, BB_DENSITY_1, 0x4739f8cd},
        {5, 2, 4, 0, BB_DENSITY_1, 0xf6faf4ad},      {6, 43, 4, 0, BB_DENSITY_1, 0xbfdfcd81},
        {7, 40, 6, 0, BB_DENSITY_1, 0x925f1231},     {8, 34, 4, 0, BB_DENSITY_1, 0xddee8679},
        {9, 63, 5, 0, BB_DENSITY_1, 0xd732d579},     {10, 11, 7, 0, BB_DENSITY_1, 0xe3387a11},
        {11, 58, 5, 0, BB_DENSITY_EVEN, 0x00908bb1}, {12, 58, 4, 0, BB_DENSITY_1, 0xc028d99d},
        {13, 25, 5, 2, BB_DENSITY_EVEN, 0x620bf5cd}, {14, 37, 6, 12, BB_DENSITY_1, 0x93e42fcd},
        {15, 56, 5, 0, BB_DENSITY_EVEN, 0x36199885}, {16, 60, 7, 12, BB_DENSITY_1, 0xe82d849d},
        {17, 57, 7, 2, BB_DENSITY_EVEN, 0x93d06ead}, {18, 46, 6, 0, BB_DENSITY_1, 0xe32abcf5},
    };
    for (const struct known *k = known; k < known + BB_COUNT(known); k++) {
        struct bb_csi_rs csi_rs = {k->row,     k->bitmap, k->symbol, k->second_symbol,
                                   k->density, 5,         30,        .scrambling_id = 999};
        if (hash_of(&(struct bb_pdu){BB_CSI_RS, .csi_rs = csi_rs}, k->row > 8 ? 32 : 8) != k->hash)
            fail_msg("row %d differs", k->row);
    }
}

static void start_random(int round)
{
    static const int shapes[][2] = {{24, 1}, {275, 4}, {51, 64}, {106, 2}, {13, 256}, {66, 33}};
    start(shapes[round % BB_COUNT(shapes)][0], shapes[round % BB_COUNT(shapes)][1]);
    assert_true(grid_bytes() <= sizeof grid);
    controls_add_random(&request, &cell, &(struct bb_random){(uint64_t)round});
}

static float evm_of(const struct bb_pdu *pdu)
{
    return bb_ue_control_evm(&(struct bb_ue_control_slot){&cell, SLOT, request.codebook, grid, 1, NULL, NULL}, pdu);
}

/* Whatever is sent was reserved, or PDSCH would be on it too. */
TEST(random_slots_are_what_a_phone_expects_and_no_more)
{
    int counts[BB_CHANNELS] = {0};
    for (int round = 0; round < 48; round++) {
        start_random(round);
        run_whole(bb_cpu_best_loops());
        for (const struct bb_pdu *pdu = request.pdus; pdu < request.pdus + request.count; pdu++) {
            assert_between(evm_of(pdu), 0, 1e-5);
            counts[pdu->channel]++;
        }
        for (int row = 0; row < cell.antennas * BB_SYMBOLS; row++)
            for (int k = 0; k < cell.prbs * BB_SUBCARRIERS; k++)
                if (bb_cpower(value_at(row / BB_SYMBOLS, row % BB_SYMBOLS, k)) > 0 &&
                    !(bb_reserved_subcarriers(&plan.reserved, k / 12, row % BB_SYMBOLS) >> k % 12 & 1))
                    fail_msg("round %d sends on subcarrier %d of symbol %d", round, k, row % BB_SYMBOLS);
    }
    assert_true(counts[BB_SSB] > 30 && counts[BB_PDCCH] > 80 && counts[BB_CSI_RS] > 100);
}

TEST(a_phone_notices_a_wrong_bit_power_or_matrix)
{
    int tried = 0;
    for (int round = 0; round < 6; round++) {
        start_random(round);
        run_whole(bb_cpu_best_loops());
        for (const struct bb_pdu *pdu = request.pdus; pdu < request.pdus + request.count; pdu++) {
            struct bb_pdu wrong[2] = {*pdu, *pdu};
            if (pdu->channel == BB_SSB) {
                wrong[0].ssb.payload[2] ^= 1;
                wrong[1].ssb.power_db += 1.5;
            } else if (pdu->channel == BB_PDCCH && pdu->pdcch.coreset.granularity == BB_SAME_AS_BUNDLE) {
                wrong[0].pdcch.bits.words[0] ^= 1;
                wrong[1].pdcch.precoding = (struct bb_precoding){1, .pmis = {pdu->pdcch.precoding.count ? 0 : 1}};
            } else {
                continue;
            }
            struct bb_ue_control_slot slot = {&cell, SLOT, request.codebook, grid, 1, NULL, NULL};
            assert_true(bb_ue_control_verify(&slot, pdu));
            assert_false(bb_ue_control_verify(&slot, &wrong[0]));
            tried += !bb_ue_control_verify(&slot, &wrong[1]);
        }
    }
    assert_true(tried >= 10);
}

TEST(neither_the_instruction_set_nor_the_ranges_change_a_bit)
{
    for (int round = 0; round < 12; round++) {
        start_random(round);
        run_whole(bb_cpu_plain_loops());
        memcpy(first_grid, grid, grid_bytes());
        int prb = 1 + round * 7 % (cell.prbs - 1), symbol = 1 + round, later = BB_SYMBOLS - symbol;
        const struct bb_range ranges[] = {
            {0, prb, 0, symbol}, {prb, cell.prbs - prb, 0, BB_SYMBOLS}, {0, prb, symbol, later}};
        for (int i = 0; bb_cpu_loops_at(i); i++) {
            run(bb_cpu_loops_at(i), ranges, BB_COUNT(ranges));
            assert_memory_equal(grid, first_grid, grid_bytes());
        }
        run(bb_cpu_best_loops(), ranges, 1);
        for (int row = 0; row < cell.antennas * BB_SYMBOLS; row++)
            for (int k = row % BB_SYMBOLS < symbol ? prb * BB_SUBCARRIERS : 0; k < cell.prbs * BB_SUBCARRIERS; k++)
                if (bb_cpower(value_at(row / BB_SYMBOLS, row % BB_SYMBOLS, k)) > 0)
                    fail_msg("round %d writes outside its range", round);
    }
}

/* Bytes of 0xff are not a number. */
static unsigned unwritten_symbols(void)
{
    unsigned symbols = 0;
    run_over(0xff, bb_cpu_best_loops(), &(struct bb_range){0, cell.prbs, 0, BB_SYMBOLS}, 1);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        for (int k = 0; k < cell.prbs * BB_SUBCARRIERS; k++)
            if (bb_reserved_subcarriers(&plan.reserved, k / 12, symbol) >> k % 12 & 1 &&
                isnan(value_at(cell.antennas - 1, symbol, k).re))
                symbols |= 1u << symbol;
    return symbols;
}

/* The cell has more antennas than any PDU has ports, so only a matrix reaches the last. */
TEST(the_grid_goes_uncleared_only_if_all_that_is_reserved_is_written)
{
    static struct bb_slot_request all;
    int filled = 0, tried = 0;
    for (int round = 0; round < 24; round++) {
        start(24, 33);
        controls_add_random(&request, &cell, &(struct bb_random){(uint64_t)round});
        all = request;
        for (int first = 0; first < all.count; first++) {
            start(24, 33);
            request.codebook = all.codebook;
            for (int i = first; i < bb_min(first + 1 + round % 3, all.count); i++)
                bb_request_add_valid(&request, &cell, &all.pdus[i]);
            unsigned unwritten = unwritten_symbols(), cleared = bb_control_unfilled_symbols(&plan);
            assert_int_equal(unwritten & ~cleared, 0);
            filled += !cleared;
            tried += !unwritten;
        }
    }
    assert_true(filled >= 20 && 4 * filled >= 3 * tried);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dcis_agree_with_ocudu),
        cmocka_unit_test(every_row_of_csi_rs_agrees_with_a_peer),
        cmocka_unit_test(random_slots_are_what_a_phone_expects_and_no_more),
        cmocka_unit_test(a_phone_notices_a_wrong_bit_power_or_matrix),
        cmocka_unit_test(neither_the_instruction_set_nor_the_ranges_change_a_bit),
        cmocka_unit_test(the_grid_goes_uncleared_only_if_all_that_is_reserved_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
