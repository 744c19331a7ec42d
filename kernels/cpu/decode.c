#include "kernels/cpu/decode.h"

#include <string.h>

#include "kernels/cpu/ldpc_decode.h"
#include "kernels/cpu/sequence.h"

enum { SPARE = 64 };

struct scratch {
    char ldpc[BB_LDPC_SCRATCH_BYTES];
    int8_t codeword[BB_LDPC_MAX_COLUMNS * BB_LDPC_MAX_LIFTING + SPARE];
    int8_t planes[8 * BB_UNRAVEL_SYMBOLS + SPARE];
    uint8_t bytes[BB_LDPC_MAX_INFO_BITS / 8 + SPARE];
    int sequence_start; /* among the user's coded bits */
    struct bb_sequence sequence;
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

void bb_unravel_plain(const struct bb_unravelling *job)
{
    for (int symbol = 0, i = 0, at = job->first_bit; symbol < job->symbols; symbol++)
        for (int bit = 0; bit < job->bits_per_symbol; bit++, i++, at++)
            job->planes[bit * BB_UNRAVEL_SYMBOLS + symbol] =
                (int8_t)(job->llrs[i] * (1 - 2 * (job->sequence[at / 8] >> at % 8 & 1)));
}

void bb_accumulate_plain(int8_t *sums, const int8_t *llrs, int count)
{
    for (int i = 0; i < count; i++)
        sums[i] = (int8_t)bb_clamp(sums[i] + llrs[i], -BB_LLR_MAX, BB_LLR_MAX);
}

/* Adds LLRs that were sent one after the other, from `index` on, around the circular buffer and past its filler. */
static void add_to_ring(const struct bb_cpu *cpu, const struct bb_ring_layout *ring, int lifting, int index,
                        const int8_t *llrs, int count)
{
    struct scratch *scratch = cpu->scratch;
    while (count > 0) {
        index %= ring->length;
        int run = bb_min(count, bb_ring_run(ring, index));
        cpu->loops->accumulate(scratch->codeword + bb_ring_position(ring, lifting, index), llrs, run);
        index += run;
        llrs += run;
        count -= run;
    }
}

/* TS 38.212 5.4.2, backwards. */
static void recover_rate(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_user *user, int start,
                         int sent)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_transport *transport = &user->transport;
    struct bb_ring_layout ring = bb_ring_layout_of(transport);
    int bits = transport->bits_per_symbol, symbols = sent / bits;
    for (int done = 0; done < symbols; done += BB_UNRAVEL_SYMBOLS) {
        int count = bb_min(BB_UNRAVEL_SYMBOLS, symbols - done);
        int first = start + done * bits;
        cpu->loops->unravel(&(struct bb_unravelling){work->llrs + user->first_llr + first,
                                                     (const uint8_t *)scratch->sequence.words,
                                                     first - scratch->sequence_start, bits, count, scratch->planes});
        for (int bit = 0; bit < bits; bit++)
            add_to_ring(cpu, &ring, transport->lifting, ring.start + bit * symbols + done,
                        scratch->planes + bit * BB_UNRAVEL_SYMBOLS, count);
    }
}

static struct bb_verdict decode_block(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_user *user,
                                      int block)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_transport *transport = &user->transport;
    int start = bb_transport_block_start(transport, block),
        sent = bb_transport_block_start(transport, block + 1) - start;
    struct bb_ldpc_job job = {
        .graph = &work->tables->graphs[transport->graph - 1],
        .lifting = transport->lifting,
        .llrs = scratch->codeword,
        .rows = bb_ldpc_rows_of(user, sent),
        .max_iterations = work->cell.max_iterations,
        .early_stop = !work->cell.never_stops_early,
        .bytes = scratch->bytes,
    };
    const struct bb_soft_page *page = bb_work_page(work, user, block);
    size_t known = page && user->soft.earlier_rows ? (size_t)bb_soft_extent(transport, user->soft.earlier_rows) : 0;
    if (known)
        memcpy(scratch->codeword, page->bits, known);
    memset(scratch->codeword + known, 0, (size_t)bb_soft_extent(transport, job.rows) - known);
    recover_rate(cpu, work, user, start, sent);
    memset(scratch->codeword + transport->block_bits, BB_LDPC_CERTAIN,
           (size_t)(transport->info_bits - transport->block_bits));

    bool ok = cpu->loops->ldpc_decode(&job, scratch->ldpc);
    size_t share = (size_t)bb_transport_block_bytes(transport);
    memcpy(work->bytes + user->first_byte + block * share, scratch->bytes, share);
    if (ok && transport->blocks > 1)
        ok = cpu->loops->crc(BB_CRC_24B, scratch->bytes, (size_t)transport->block_bits / 8) == 0;
    return (struct bb_verdict){
        .tb_crc = ok ? cpu->loops->crc(bb_transport_crc(transport), scratch->bytes, share) : 0,
        .iterations = (uint16_t)job.iterations,
        .ok = ok,
    };
}

static struct bb_verdict combine_block(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_user *user,
                                       int block)
{
    const struct scratch *scratch = cpu->scratch;
    struct bb_soft_page *page = bb_work_page(work, user, block);
    size_t share = (size_t)bb_transport_block_bytes(&user->transport);
    if (user->soft.earlier_rows && page->passed) {
        memcpy(work->bytes + user->first_byte + block * share, page->bits, share);
        return (struct bb_verdict){.tb_crc = page->tb_crc, .ok = true};
    }
    struct bb_verdict verdict = decode_block(cpu, work, user, block);
    page->passed = bb_verdict_is_final(&user->transport, verdict);
    page->tb_crc = verdict.tb_crc;
    if (page->passed)
        memcpy(page->bits, scratch->bytes, share);
    else
        memcpy(page->bits, scratch->codeword, (size_t)bb_soft_extent(&user->transport, user->soft.rows));
    return verdict;
}

void bb_cpu_decode(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    struct scratch *scratch = cpu->scratch;
    for (int next = range.first; next < range.first + range.count;) {
        const struct bb_user *user = bb_plan_user_of_block(work->plan, next);
        int first = next - user->first_block;
        int end = bb_min(user->transport.blocks, range.first + range.count - user->first_block);
        bb_sequence_make(cpu, user, first, end, &scratch->sequence);
        scratch->sequence_start = bb_transport_block_start(&user->transport, first);
        for (int block = first; block < end; block++)
            work->verdicts[next++] = (user->soft.transmissions ? combine_block : decode_block)(cpu, work, user, block);
    }
}
