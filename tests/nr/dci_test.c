#include "nr/dci.h"

#include "kernels/common/tables.h"
#include "tests/support/test.h"

static struct bb_bit_string pattern_of(int count)
{
    struct bb_bit_string bits = {.count = count};
    for (int i = 0; i < count; i++)
        if ((i * i + i / 3) % 5 % 2)
            bb_bit_set(bits.words, i);
    return bits;
}

static void encode(int count, int rnti, int level, uint8_t *sent)
{
    const struct bb_dci_tables *tables = &bb_tables()->dci;
    struct bb_bit_string bits = pattern_of(count);
    struct bb_dci dci = bb_dci_make(tables, &bits, rnti, level);
    uint32_t buffer[BB_DCI_BUFFER_WORDS];
    bb_dci_encode(tables, &dci, buffer);
    for (int i = 0; i < level * BB_CCE_BITS; i++)
        sent[i] = bb_dci_sent_bits(tables, &dci, buffer, i - i % 29) >> i % 29 & 1;
}

/* OCUDU stops at 128 bits, and at 83 with one CCE. */
TEST(every_size_and_level_agrees_with_ocudu)
{
    uint32_t hash = HASH_START;
    for (int level = 1; level <= 16; level *= 2)
        for (int count = BB_DCI_LEAST_BITS; count <= (level > 1 ? 128 : 83); count++) {
            uint8_t sent[16 * BB_CCE_BITS];
            encode(count, 0x4601, level, sent);
            for (int i = 0; i < level * BB_CCE_BITS; i++)
                hash = hash_byte(hash, sent[i]);
        }
    assert_int_equal(hash, 0x559125d1);
}

TEST(the_shortest_and_longest_agree_with_the_plain_encoder)
{
    static const int sizes[][2] = {{1, 1}, {11, 2}, {84, 1}, {129, 2}, {140, 2}, {140, 4}, {139, 8}, {140, 16}};
    for (int nth = 0; nth < BB_COUNT(sizes); nth++) {
        int level = sizes[nth][1], count = bb_max(sizes[nth][0], BB_DCI_LEAST_BITS), rnti = 0x8003 + nth;
        struct bb_bit_string given = pattern_of(sizes[nth][0]);
        uint8_t bits[BB_DCI_MOST_BITS + 2 * BB_DCI_CRC_BITS], sent[16 * BB_CCE_BITS], expected[16 * BB_CCE_BITS];
        for (int i = 0; i < BB_DCI_CRC_BITS + count; i++)
            bits[i] = i < BB_DCI_CRC_BITS || bb_bit_at(given.words, i - BB_DCI_CRC_BITS);
        bb_crc24c_append(bits, BB_DCI_CRC_BITS + count);
        for (int i = 0; i < 16; i++)
            bits[count + 2 * BB_DCI_CRC_BITS - 1 - i] ^= rnti >> i & 1;
        bb_polar_encode(bits + BB_DCI_CRC_BITS, count + BB_DCI_CRC_BITS, expected, level * BB_CCE_BITS);
        encode(sizes[nth][0], rnti, level, sent);
        assert_memory_equal(sent, expected, (size_t)(level * BB_CCE_BITS));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_and_level_agrees_with_ocudu),
        cmocka_unit_test(the_shortest_and_longest_agree_with_the_plain_encoder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
