#include "nr/ssb.h"

#include "kernels/common/tables.h"
#include "tests/support/test.h"

/* Hashes of the blocks that py3gpp maps, from the BCH of py5gphy. With L_max 64 the BCH is py3gpp's, which leaves out
 * the top three bits of the index, plus the codeword of those bits alone. */
static const struct known {
    int pci, sfn, half_frame;
    struct bb_ssb ssb;
    uint32_t hash;
} known[] = {
    {0, 0, 0, {0, 4, .k_ssb = 0, .payload = {0x00, 0x00, 0x00}}, 0xc528682d},
    {1007, 1023, 1, {3, 4, .k_ssb = 23, .payload = {0xfd, 0x75, 0xad}}, 0x76e721a9},
    {786, 938, 0, {2, 4, .k_ssb = 16, .payload = {0xa1, 0xe9, 0xd4}}, 0x219f6105},
    {75, 212, 1, {7, 8, .k_ssb = 31, .payload = {0x7b, 0xc3, 0xb0}}, 0xd6b5d7e1},
    {337, 6, 0, {4, 8, .k_ssb = 15, .payload = {0x05, 0x79, 0x4a}}, 0x5a73997d},
    {501, 21, 1, {5, 64, .k_ssb = 11, .payload = {0x33, 0x26, 0xeb}}, 0xc8c1a2d5},
    {674, 514, 0, {42, 64, .k_ssb = 3, .payload = {0x44, 0x9a, 0xe0}}, 0x96d9e039},
    {2, 7, 1, {19, 64, .k_ssb = 0, .payload = {0xd2, 0x4f, 0x3e}}, 0x79e8218d},
};

TEST(blocks_agree_with_independent_transmitters)
{
    for (const struct known *k = known; k < known + BB_COUNT(known); k++) {
        struct bb_ssb_bits bits;
        bb_ssb_encode(&k->ssb, k->pci, k->sfn, k->half_frame, &bb_tables()->gold, &bb_tables()->dci, &bits);
        uint32_t hash = HASH_START;
        for (int i = 0; i < BB_SSB_SYMBOLS * BB_SSB_SUBCARRIERS; i++) {
            struct bb_complex value = bb_ssb_value(&bits, i / BB_SSB_SUBCARRIERS, i % BB_SSB_SUBCARRIERS);
            hash = hash_byte(hash_byte(hash, (int)lrintf(100 * value.re)), (int)lrintf(100 * value.im));
        }
        if (hash != k->hash)
            fail_msg("block %d of %d differs with PCI %d", k->ssb.index, k->ssb.l_max, k->pci);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_agree_with_independent_transmitters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
