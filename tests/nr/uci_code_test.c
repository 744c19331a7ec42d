#include "nr/uci_code.h"
#include "tests/support/test.h"

/* Hashes of what py5gphy sends: Reed-Muller, and polar with parity checks, either CRC, and one segment or two. */
static const struct known {
    int bits, coded_bits;
    uint32_t hash;
} known[] = {
    {3, 16, 0x69691905},      {7, 50, 0x8adf29f0},      {11, 64, 0x1d01d0a9},    {12, 24, 0x109e1857},
    {16, 288, 0xfb86973d},    {19, 96, 0x0f38a66d},     {20, 48, 0x0315cf53},    {30, 512, 0xad796edb},
    {64, 200, 0xf28dd4d3},    {100, 140, 0x9dfe2c75},   {359, 1200, 0x6554f948}, {361, 1088, 0x3276e2d0},
    {1013, 1200, 0xd888cb59}, {1706, 4608, 0xe121f6cd},
};

TEST(codewords_agree_with_an_independent_encoder)
{
    for (const struct known *k = known; k < known + BB_COUNT(known); k++) {
        uint32_t words[(BB_MAX_UCI_BITS + 31) / 32] = {0}, hash = HASH_START;
        uint8_t coded[BB_POLAR_MAX_SENT_BITS];
        for (int i = 0; i < k->bits; i++)
            if (((i * i + 7 * i + 3) / 5 + i / 7) & 1)
                bb_bit_set(words, i);
        bb_uci_encode((struct bb_uci_code){k->bits, k->coded_bits, 2}, words, coded);
        for (int i = 0; i < k->coded_bits; i++)
            hash = hash_byte(hash, coded[i]);
        if (hash != k->hash)
            fail_msg("%d bits as %d differ", k->bits, k->coded_bits);
    }
}

/* Tables 5.3.3.1-1 and 5.3.3.2-1 of TS 38.212, for a 1 and for 1, 0. */
TEST(one_and_two_bits_have_their_placeholders)
{
    enum { X = BB_UCI_X, Y = BB_UCI_Y };
    static const uint8_t one[] = {1, Y, X, X, 1, Y, X, X}, two[] = {1, 0, X, X, 1, 1, X, X, 0, 1, X, X},
                         bpsk[] = {1, 0, 1, 1};
    uint8_t coded[sizeof two];
    const uint32_t word = 1;
    bb_uci_encode((struct bb_uci_code){1, sizeof one, 4}, &word, coded);
    assert_memory_equal(coded, one, sizeof one);
    bb_uci_encode((struct bb_uci_code){2, sizeof two, 4}, &word, coded);
    assert_memory_equal(coded, two, sizeof two);
    bb_uci_encode((struct bb_uci_code){2, sizeof bpsk, 1}, &word, coded);
    assert_memory_equal(coded, bpsk, sizeof bpsk);
}

TEST(the_interleaver_reads_its_triangle_by_columns)
{
    for (int count = 18; count <= BB_POLAR_MAX_SENT_BITS; count += count < 300 ? 1 : 263) {
        int side = 0, sent = 0;
        while (side * (side + 1) / 2 < count)
            side++;
        for (int column = 0; column < side; column++)
            for (int row = 0, k = column; row < side - column && k < count; k += side - row++)
                assert_int_equal(bb_polar_sent_place(bb_polar_triangle_of(count), k), sent++);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(codewords_agree_with_an_independent_encoder),
        cmocka_unit_test(one_and_two_bits_have_their_placeholders),
        cmocka_unit_test(the_interleaver_reads_its_triangle_by_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
