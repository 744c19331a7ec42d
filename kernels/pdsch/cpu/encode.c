/* `encode`: CRCs, segmentation, LDPC, rate matching, interleaving and scrambling (TS 38.212 7.2, TS 38.211 7.3.1.1).
 * The shared channels of both directions code alike. */
#include <string.h>

#include "kernels/pdsch/cpu/stages.h"
#include "kernels/sch/cpu/ldpc_encode.h"
#include "kernels/sch/cpu/scrambling.h"

struct scratch {
    struct bb_scrambling_sequence sequence;
    _Alignas(BB_CACHE_LINE) char coding[BB_ENCODER_SCRATCH_BYTES];
    _Alignas(BB_CACHE_LINE) uint8_t bytes[BB_BATCH_BLOCKS][BB_LDPC_MAX_INFO_BITS / 8 + 32];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

/* TS 38.212 5.2.2: a code block's share of the transport block, and its CRCs. */
static void segment(const struct bb_cpu *cpu, const struct bb_transport *transport, const uint8_t *bytes, int block,
                    uint8_t *out)
{
    enum bb_crc kind = bb_transport_crc(transport);
    size_t count = (size_t)bb_code_block_bytes(transport);
    size_t payload = count - (block == transport->blocks - 1 ? (size_t)transport->tb_crc_bits / 8 : 0);
    memcpy(out, bytes + block * count, payload);
    if (payload < count)
        bb_crc_write(kind, cpu->loops->crc(kind, bytes, (size_t)transport->tb_bits / 8), out + payload);
    if (transport->blocks > 1)
        bb_crc_write(BB_CRC_24B, cpu->loops->crc(BB_CRC_24B, payload < count ? out : bytes + block * count, count),
                     out + count);
}

/* How many of the code blocks from `first` to before `end` are encoded together. */
static int batch_of(const struct bb_cpu *cpu, const struct bb_transport *transport, int first, int end, int symbols)
{
    int first_longer = transport->blocks - transport->elements % transport->blocks;
    int blocks = bb_min((first < first_longer ? bb_min(first_longer, end) : end) - first, BB_BATCH_BLOCKS);
    return cpu->loops->encode_code_batch && blocks >= BB_LEAST_BATCH_BLOCKS && symbols >= BB_LEAST_BATCH_SYMBOLS
               ? blocks
               : 1;
}

/* Blocks are read where they lie, unless the transport block's own CRC is to follow one of them. */
static void encode_batch(const struct bb_cpu *cpu, struct bb_code_block_job first, const uint8_t *bytes, int block,
                         int blocks)
{
    struct scratch *scratch = cpu->scratch;
    size_t count = (size_t)bb_code_block_bytes(first.transport);
    bool copies = block + blocks == first.transport->blocks;
    struct bb_code_batch_job job = {first, blocks, .bytes_apart = copies ? sizeof scratch->bytes[0] : count};
    job.first.bytes = copies ? scratch->bytes[0] : bytes + (size_t)block * count;
    for (int i = 0; i < blocks; i++)
        if (copies) {
            segment(cpu, first.transport, bytes, block + i, scratch->bytes[i]);
            memcpy(job.crcs[i], scratch->bytes[i] + count, 3);
        } else {
            bb_crc_write(BB_CRC_24B, cpu->loops->crc(BB_CRC_24B, job.first.bytes + (size_t)i * count, count),
                         job.crcs[i]);
        }
    cpu->loops->encode_code_batch(&job, scratch->coding);
}

void bb_encode_user(const struct bb_cpu *cpu, const struct bb_user *user, const uint8_t *bytes, struct bb_range range,
                    uint8_t *qam_indices)
{
    if (range.count <= 0)
        return;
    struct scratch *scratch = cpu->scratch;
    const struct bb_transport *transport = &user->transport;
    int bits = transport->bits_per_symbol, first = bb_code_block_start(transport, range.first) / bits, next = first;
    for (int block = range.first, end = range.first + range.count; block < end;) {
        int symbols = bb_code_block_start(transport, block + 1) / bits - next;
        int blocks = batch_of(cpu, transport, block, end, symbols);
        struct bb_code_block_job job = {transport, scratch->bytes[0], symbols, qam_indices + next};
        if (blocks > 1) {
            encode_batch(cpu, job, bytes, block, blocks);
        } else {
            segment(cpu, transport, bytes, block, scratch->bytes[0]);
            cpu->loops->encode_code_block(&job, scratch->coding);
        }
        block += blocks;
        next += blocks * symbols;
    }
    bb_make_scrambling_sequence(cpu, user, range.first, range.first + range.count, &scratch->sequence);
    cpu->loops->scramble((const uint8_t *)scratch->sequence.words, bits, next - first, qam_indices + first);
}

unsigned bb_encode_point(const struct bb_transport *transport, const uint8_t *bytes, int point)
{
    uint8_t own[BB_LDPC_MAX_INFO_BITS / 8 + 32] = {0};
    int bits = transport->bits_per_symbol, block = 0;
    while (bb_code_block_start(transport, block + 1) <= point * bits)
        block++;
    int first = bb_code_block_start(transport, block) / bits;
    struct bb_code_block_job job = {transport, own, bb_code_block_start(transport, block + 1) / bits - first, NULL};
    static const struct bb_cpu_loops only_crc = {.crc = bb_crc};
    segment(&(struct bb_cpu){.loops = &only_crc}, transport, bytes, block, own);
    return bb_encode_code_block_symbol(&job, point - first);
}

void bb_cpu_encode(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (const struct bb_user *user = work->plan->users; user < work->plan->users + work->plan->user_count; user++) {
        struct bb_range own = bb_range_within(range, user->first_block, user->transport.blocks);
        own.first -= user->first_block;
        bb_encode_user(cpu, user, work->bytes + user->first_byte, own, work->qam_indices + user->first_point);
    }
}
