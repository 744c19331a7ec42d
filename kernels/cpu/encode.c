#include "kernels/cpu/encode.h"

#include <endian.h>
#include <string.h>

#include "kernels/common/ldpc.h"
#include "kernels/cpu/ldpc_encode.h"
#include "nr/crc.h"

struct scratch {
    uint8_t codeword[BB_LDPC_MAX_COLUMNS * BB_LDPC_MAX_LIFTING];
    uint8_t bytes[BB_LDPC_MAX_INFO_BITS / 8];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

static void make_codeword(struct scratch *scratch, const struct bb_transport *transport, const uint8_t *bytes,
                          int block, int sent)
{
    size_t count = (size_t)bb_transport_block_bytes(transport);
    size_t crc_bytes = block == transport->blocks - 1 ? (size_t)transport->tb_crc_bits / 8 : 0;
    memcpy(scratch->bytes, bytes + block * count, count - crc_bytes);
    uint32_t crc = crc_bytes ? bb_crc(bb_transport_crc(transport), bytes, (size_t)transport->tb_bits / 8) : 0;
    for (size_t i = count - crc_bytes; i < count; i++, crc <<= 8)
        scratch->bytes[i] = (uint8_t)(crc >> 24);
    if (transport->blocks > 1)
        bb_crc_append(BB_CRC_24B, scratch->bytes, count);
    for (int i = 0; i < transport->block_bits / 8; i++) {
        /* The product has the byte's bits, top one first, in the top bits of its eight bytes. */
        uint64_t bits = htole64(scratch->bytes[i] * UINT64_C(0x8040201008040201) >> 7 & UINT64_C(0x0101010101010101));
        memcpy(scratch->codeword + 8 * i, &bits, sizeof bits);
    }
    memset(scratch->codeword + transport->block_bits, 0, (size_t)(transport->info_bits - transport->block_bits));
    bb_ldpc_encode(bb_ldpc_graph(transport->graph), transport->lifting,
                   64 - __builtin_clzll(bb_ldpc_rows_heard(transport, sent)), scratch->codeword);
}

/* The interleaver gives each bit of the labels its own stretch of the circular buffer. */
static void match_rate(const uint8_t *restrict codeword, const struct bb_transport *transport, int symbols,
                       uint8_t *restrict labels)
{
    struct bb_ring_layout ring = bb_ring_layout_of(transport);
    memset(labels, 0, (size_t)symbols);
    for (int bit = 0, index = ring.start; bit < transport->bits_per_symbol; bit++)
        for (int done = 0, run; done < symbols; done += run, index += run) {
            index %= ring.length;
            run = bb_min(symbols - done, bb_ring_run(&ring, index));
            const uint8_t *from = codeword + bb_ring_position(&ring, transport->lifting, index);
            for (int i = 0; i < run; i++)
                labels[done + i] |= (uint8_t)(-from[i] & 1 << bit);
        }
}

static void scramble(struct bb_gold gold, int bits, int symbols, uint8_t *labels)
{
    for (int done = 0, per_step = BB_GOLD_STEP / bits; done < symbols; done += per_step) {
        uint64_t sequence = bb_gold_next(&gold, per_step * bits);
        for (int i = done; i < bb_min(done + per_step, symbols); i++, sequence >>= bits)
            labels[i] ^= (uint8_t)(sequence & ((1u << bits) - 1));
    }
}

void bb_encode_user(const struct bb_cpu *cpu, const struct bb_user *user, const uint8_t *bytes, struct bb_range range,
                    uint8_t *labels)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_transport *transport = &user->transport;
    int bits = transport->bits_per_symbol;
    for (int block = range.first; block < range.first + range.count; block++) {
        int start = bb_transport_block_start(transport, block);
        int sent = bb_transport_block_start(transport, block + 1) - start;
        make_codeword(scratch, transport, bytes, block, sent);
        match_rate(scratch->codeword, transport, sent / bits, labels + start / bits);
        scramble(bb_gold_seek(&bb_tables()->gold, bb_scrambling_seed(&user->grant), start), bits, sent / bits,
                 labels + start / bits);
    }
}

void bb_cpu_encode(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (const struct bb_user *user = work->plan->users; user < work->plan->users + work->plan->user_count; user++) {
        struct bb_range own = bb_range_within(range, user->first_block, user->transport.blocks);
        own.first -= user->first_block;
        bb_encode_user(cpu, user, work->bytes + user->first_byte, own, work->labels + user->first_point);
    }
}
