#include "nr/dci.h"

#include <string.h>

/* Of so many bits, which begin with so many ones. */
static uint32_t parity_of(int count, int ones)
{
    uint8_t bits[BB_DCI_MOST_BITS + 2 * BB_DCI_CRC_BITS] = {0};
    memset(bits, 1, (size_t)ones);
    bb_crc24c_append(bits, count);
    uint32_t parity = 0;
    for (int i = 0; i < BB_DCI_CRC_BITS; i++)
        parity |= (uint32_t)bits[count + i] << i;
    return parity;
}

static void make_code(struct bb_dci_tables *tables, int level, int count)
{
    struct bb_dci_code *code = &tables->codes[__builtin_ctz((unsigned)level)][count - BB_DCI_LEAST_BITS];
    struct bb_polar_code polar = bb_polar_code_of(count + BB_DCI_CRC_BITS, level * BB_CCE_BITS, false);
    bb_polar_downlink_channels(&polar, code->channels);
    code->first_sent = (uint16_t)polar.skipped;
}

void bb_dci_make_tables(struct bb_dci_tables *tables)
{
    memcpy(tables->sub_blocks, bb_polar_tables()->sub_blocks, sizeof tables->sub_blocks);
    for (int count = 1; count <= BB_DCI_MOST_BITS; count++) {
        tables->parity_of_bit[count - 1] = parity_of(count, 1);
        tables->parity_of_ones[count] = parity_of(BB_DCI_CRC_BITS + count, BB_DCI_CRC_BITS);
    }
    for (int level = 1; level < 1 << BB_DCI_CODES; level *= 2)
        for (int count = BB_DCI_LEAST_BITS; count <= bb_min(BB_DCI_MOST_BITS, level * BB_CCE_BITS - BB_DCI_CRC_BITS);
             count++)
            make_code(tables, level, count);
}

static uint32_t reversed(uint32_t rnti)
{
    rnti = (rnti & 0x5555) << 1 | (rnti >> 1 & 0x5555);
    rnti = (rnti & 0x3333) << 2 | (rnti >> 2 & 0x3333);
    rnti = (rnti & 0x0f0f) << 4 | (rnti >> 4 & 0x0f0f);
    return (rnti & 0xff) << 8 | rnti >> 8;
}

struct bb_dci bb_dci_make(const struct bb_dci_tables *tables, const struct bb_bit_string *bits, int rnti, int level)
{
    struct bb_dci dci = {.count = bb_max(bits->count, BB_DCI_LEAST_BITS), .level = level};
    /* The RNTI goes on the last 16 parity bits, from its top bit on. */
    dci.crc_mask = tables->parity_of_ones[dci.count] ^ reversed((uint32_t)rnti) << (BB_DCI_CRC_BITS - 16);
    memcpy(dci.words, bits->words, sizeof dci.words);
    return dci;
}

void bb_dci_encode(const struct bb_dci_tables *tables, const struct bb_dci *dci, uint32_t buffer[BB_DCI_BUFFER_WORDS])
{
    uint32_t parity = dci->crc_mask, u[BB_DCI_BUFFER_WORDS] = {0}, d[BB_DCI_BUFFER_WORDS] = {0};
    for (int bit = 0; bit < dci->count; bit++)
        parity ^= bb_dci_parity_of(tables, dci, bit);
    const uint16_t *channels = bb_dci_code_of(tables, dci)->channels;
    for (int bit = 0; bit < dci->count + BB_DCI_CRC_BITS; bit++)
        u[channels[bit] / 32] |= bb_dci_bit(dci, parity, bit) << channels[bit] % 32;
    int words = bb_dci_words(dci);
    for (int word = 0; word < words; word++)
        d[word] = bb_dci_transform(u, words, word);
    for (int word = 0; word < words; word++)
        buffer[word] = bb_dci_interleave(tables, d, words, word);
}
