#include "kernels/pusch/cpu/decode.h"

#include <string.h>

#include "kernels/pusch/cpu/stages.h"
#include "kernels/pusch/harq_match.h"
#include "kernels/sch/cpu/ldpc_decode.h"
#include "kernels/sch/cpu/ldpc_encode.h"
#include "kernels/sch/cpu/scrambling.h"
#include "kernels/sch/rate_matching.h"
#include "kernels/sic/cpu/stages.h"
#include "kernels/sic/sic.h"

enum { SPARE = BB_LDPC_SPARE_BYTES, BYTES_PER_LANE = BB_LDPC_MAX_INFO_BITS / BB_LDPC_MAX_LIFTING / 8 + 1 };

struct scratch {
    union {
        char ldpc[BB_LDPC_SCRATCH_BYTES], coding[BB_ENCODER_SCRATCH_BYTES];
    };
    int8_t codeword[BB_LDPC_MAX_COLUMNS * BB_LDPC_MAX_LIFTING + SPARE];
    int8_t planes[8 * BB_DEINTERLEAVE_SYMBOLS + SPARE];
    uint8_t bytes[BB_LDPC_MAX_INFO_BITS / 8 + BB_LDPC_PACK_BLOCKS * SPARE];
    uint8_t qam_indices[BB_GOLD_MAX_BITS / 8 + SPARE];
    int sequence_start; /* among the user's coded bits */
    struct bb_scrambling_sequence sequence;
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

void bb_deinterleave_plain(const struct bb_deinterleave_job *job)
{
    for (int symbol = 0, i = 0, at = job->first_bit; symbol < job->symbols; symbol++)
        for (int bit = 0; bit < job->bits_per_symbol; bit++, i++, at++)
            job->planes[bit * job->plane + symbol] =
                (int8_t)(job->llrs[i] * (1 - 2 * (job->sequence[at / 8] >> at % 8 & 1)));
}

void bb_combine_llrs_plain(int8_t *sums, const int8_t *llrs, int count)
{
    for (int i = 0; i < count; i++)
        sums[i] = (int8_t)bb_clamp(sums[i] + llrs[i], -BB_LLR_MAX, BB_LLR_MAX);
}

/* Adds LLRs that were sent one after the other, from `index` on, around the circular buffer and past its filler. */
static void add_to_buffer(const struct bb_cpu *cpu, const struct bb_circular_buffer *buffer, int lifting, int index,
                          const int8_t *llrs, int count, int8_t *codeword)
{
    while (count > 0) {
        index %= buffer->length;
        int run = bb_min(count, bb_contiguous_bits(buffer, index));
        cpu->loops->combine_llrs(codeword + bb_codeword_position(buffer, lifting, index), llrs, run);
        index += run;
        llrs += run;
        count -= run;
    }
}

/* A code block of a user, and its part of the coded bits. */
struct code_block {
    const struct bb_user *user;
    int index, start, symbols;
    struct bb_soft_page *page; /* or NULL */
    const int8_t *llrs;        /* its first */
    bool is_again;             /* in `redecode` */
    /* In the scratch. */
    int8_t *codeword;
    uint8_t *bytes;
};

static struct code_block code_block_of(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_user *user,
                                       int index)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_transport *transport = &user->transport;
    int start = bb_code_block_start(transport, index), end = bb_code_block_start(transport, index + 1);
    return (struct code_block){user,
                               index,
                               start,
                               (end - start) / transport->bits_per_symbol,
                               bb_soft_page_of(work, user, index),
                               work->llrs + user->first_llr + start,
                               false,
                               scratch->codeword,
                               scratch->bytes};
}

static bool is_retransmission(const struct code_block *block)
{
    return block->page && block->user->soft.earlier_rows;
}

/* An earlier transmission has given its bytes. */
static bool is_kept(const struct code_block *block)
{
    return is_retransmission(block) && block->page->passed;
}

/* That of a user's code blocks from `first` to before `end`. */
static void make_sequence(const struct bb_cpu *cpu, const struct bb_user *user, int first, int end)
{
    struct scratch *scratch = cpu->scratch;
    bb_make_scrambling_sequence(cpu, user, first, end, &scratch->sequence);
    scratch->sequence_start = bb_code_block_start(&user->transport, first);
}

static void deinterleave(const struct bb_cpu *cpu, struct code_block block, int done, int count, int8_t *planes,
                         int plane)
{
    struct scratch *scratch = cpu->scratch;
    int bits = block.user->transport.bits_per_symbol, first = block.start + done * bits;
    cpu->loops->deinterleave(
        &(struct bb_deinterleave_job){block.llrs + done * bits, (const uint8_t *)scratch->sequence.words,
                                      first - scratch->sequence_start, bits, count, planes, plane});
}

/* Fills the scratch's planes from symbol `done` on, and returns how many symbols they hold. */
static int deinterleave_llrs(const struct bb_cpu *cpu, struct code_block block, int done)
{
    int count = bb_min(BB_DEINTERLEAVE_SYMBOLS, block.symbols - done);
    deinterleave(cpu, block, done, count, ((struct scratch *)cpu->scratch)->planes, BB_DEINTERLEAVE_SYMBOLS);
    return count;
}

/* Descrambling, de-interleaving and rate recovery into the codeword (TS 38.212 5.4.2). */
static void recover_rate(const struct bb_cpu *cpu, struct code_block block)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_transport *transport = &block.user->transport;
    struct bb_circular_buffer buffer = bb_circular_buffer_of(transport);
    for (int done = 0, count; done < block.symbols; done += count) {
        count = deinterleave_llrs(cpu, block, done);
        for (int bit = 0; bit < transport->bits_per_symbol; bit++)
            add_to_buffer(cpu, &buffer, transport->lifting, buffer.start + bit * block.symbols + done,
                          scratch->planes + bit * BB_DEINTERLEAVE_SYMBOLS, count, block.codeword);
    }
}

/* The same where there is nothing to add up, as in most first transmissions: the planes then follow each other in the
 * codeword, but for the filler. It has zeros elsewhere, up to `extent`. False, with nothing done, for other blocks. */
static bool recover_rate_in_place(const struct bb_cpu *cpu, struct code_block block, int extent)
{
    const struct bb_transport *transport = &block.user->transport;
    struct bb_circular_buffer buffer = bb_circular_buffer_of(transport);
    int sent = block.symbols * transport->bits_per_symbol;
    if (buffer.start + sent > buffer.length || block.symbols < BB_DEINTERLEAVE_STEP)
        return false;
    int first = bb_codeword_position(&buffer, transport->lifting, buffer.start);
    int end = bb_codeword_position(&buffer, transport->lifting, buffer.start + sent - 1) + 1;
    memset(block.codeword, 0, (size_t)first);
    deinterleave(cpu, block, 0, block.symbols, block.codeword + first, block.symbols);
    if (end > first + sent)
        memmove(block.codeword + transport->info_bits, block.codeword + transport->block_bits,
                (size_t)(end - transport->info_bits));
    memset(block.codeword + end, 0, (size_t)(extent - end));
    return true;
}

static int8_t *kept_llrs_of(const struct bb_work *work, struct code_block block)
{
    return work->kept_llrs + block.user->first_llr + block.start;
}

/* Fills the codeword. With `combining` it goes on from the sums of any earlier transmissions. In `redecode` those have
 * this one in them too, which is taken out first. */
static struct bb_ldpc_job make_job(const struct bb_cpu *cpu, const struct bb_work *work, struct code_block block,
                                   bool combining)
{
    const struct bb_transport *transport = &block.user->transport;
    struct bb_ldpc_job job = {
        .graph = &work->tables->graphs[transport->graph - 1],
        .lifting = transport->lifting,
        .llrs = block.codeword,
        .rows = bb_ldpc_rows_of(block.user, block.symbols * transport->bits_per_symbol),
        .max_iterations = work->cell.max_iterations,
        .early_stop = !work->cell.never_stops_early,
        .bytes = block.bytes,
    };
    int extent = bb_soft_extent(transport, job.rows);
    int known = combining && is_retransmission(&block) ? bb_soft_extent(transport, block.user->soft.earlier_rows) : 0;
    known = known && block.is_again ? extent : known;
    if (known)
        memcpy(block.codeword, block.page->bits, (size_t)known);
    if (known && block.is_again) {
        struct code_block kept = block;
        kept.llrs = kept_llrs_of(work, block);
        recover_rate(cpu, kept);
    }
    if (known || !recover_rate_in_place(cpu, block, extent)) {
        memset(block.codeword + known, 0, (size_t)(extent - known));
        recover_rate(cpu, block);
    }
    memset(block.codeword + transport->block_bits, BB_LDPC_CERTAIN,
           (size_t)(transport->info_bits - transport->block_bits));
    return job;
}

/* `holds` is what the decoder said of the job. */
static struct bb_code_block_status check_crcs(const struct bb_cpu *cpu, const struct bb_transport *transport,
                                              const struct bb_ldpc_job *job, bool holds)
{
    bool ok = holds && (transport->blocks == 1 ||
                        cpu->loops->crc(BB_CRC_24B, job->bytes, (size_t)transport->block_bits / 8) == 0);
    return (struct bb_code_block_status){
        .tb_crc =
            ok ? cpu->loops->crc(bb_transport_crc(transport), job->bytes, (size_t)bb_code_block_bytes(transport)) : 0,
        .iterations = (uint16_t)job->iterations,
        .ok = ok,
    };
}

static struct bb_code_block_status decode_block(const struct bb_cpu *cpu, const struct bb_work *work,
                                                struct code_block block, bool combining)
{
    struct scratch *scratch = cpu->scratch;
    struct bb_ldpc_job job = make_job(cpu, work, block, combining);
    bool holds = cpu->loops->ldpc_decode(&job, scratch->ldpc) &&
                 (!block.is_again || bb_sic_trusts(&block.user->transport, job.iterations, job.max_iterations));
    return check_crcs(cpu, &block.user->transport, &job, holds);
}

void bb_correlate_llrs_plain(struct bb_llr_correlation *correlation, const int8_t *llrs, const uint8_t *qam_indices,
                             int bit, int count)
{
    struct bb_llr_correlation sums = *correlation;
    for (int i = 0; i < count; i++)
        bb_llr_correlation_add(&sums, qam_indices[i] >> bit & 1 ? -llrs[i] : llrs[i]);
    *correlation = sums;
}

/* Encodes a decoded block again, and correlates it with this transmission's LLRs: see harq_match.h. */
static struct bb_llr_correlation correlate_with_llrs(const struct bb_cpu *cpu, struct code_block block,
                                                     const uint8_t *bytes)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_transport *transport = &block.user->transport;
    struct bb_llr_correlation correlation = {0};
    cpu->loops->encode_code_block(&(struct bb_code_block_job){transport, bytes, block.symbols, scratch->qam_indices},
                                  scratch->coding);
    for (int done = 0, count; done < block.symbols; done += count) {
        count = deinterleave_llrs(cpu, block, done);
        for (int bit = 0; bit < transport->bits_per_symbol; bit++)
            cpu->loops->correlate_llrs(&correlation, scratch->planes + bit * BB_DEINTERLEAVE_SYMBOLS,
                                       scratch->qam_indices + done, bit, count);
    }
    return correlation;
}

/* If the code block that has just been decoded has passed, the page takes its bytes. */
static bool keep_if_final(struct code_block block, struct bb_code_block_status status)
{
    const struct bb_transport *transport = &block.user->transport;
    if (!bb_code_block_status_is_final(transport, status))
        return false;
    block.page->tb_crc = status.tb_crc;
    memcpy(block.page->bits, block.bytes, (size_t)transport->block_bits / 8);
    return true;
}

/* The page takes the sums of a block that has failed, unless it has better ones of the same transmission. */
static void keep_sums(const struct bb_work *work, struct code_block block)
{
    const struct bb_transport *transport = &block.user->transport;
    int8_t *restrict kept = work->kept_llrs ? kept_llrs_of(work, block) : NULL;
    int count = block.symbols * transport->bits_per_symbol, gain = 0;
    for (int i = 0; kept && block.is_again && i < count; i++)
        gain += bb_llr_gain(block.llrs[i], kept[i]);
    if (gain < 0)
        return;
    memcpy(block.page->bits, block.codeword, (size_t)bb_soft_extent(transport, block.user->soft.rows));
    for (int i = 0; kept && i < count; i++)
        kept[i] = (int8_t)-block.llrs[i];
}

/* What HARQ does once a block has been decoded, or kept. The bytes are then in the page if the block has passed. */
static struct bb_code_block_status settle_harq(const struct bb_cpu *cpu, const struct bb_work *work,
                                               struct code_block block, struct bb_code_block_status status)
{
    const struct bb_transport *transport = &block.user->transport;
    struct bb_soft_page *page = block.page;
    bool kept = is_kept(&block);
    page->passed = kept || keep_if_final(block, status);
    if (!page->passed)
        keep_sums(work, block);
    if (!page->passed || !is_retransmission(&block))
        return status;
    struct bb_llr_correlation correlation = correlate_with_llrs(cpu, block, (const uint8_t *)page->bits);
    status.harq_match = bb_code_block_match(block.user, correlation);
    if (!bb_is_worth_decoding_alone(transport, block.index, kept, correlation))
        return status;
    struct bb_code_block_status alone = decode_block(cpu, work, block, false);
    alone.harq_match = BB_HARQ_MATCH;
    return keep_if_final(block, alone) ? alone : status;
}

/* A retransmission needs its sequence for this. */
static void deliver_block(const struct bb_cpu *cpu, const struct bb_work *work, struct code_block block,
                          struct bb_code_block_status status)
{
    size_t share = (size_t)bb_code_block_bytes(&block.user->transport);
    work->statuses[block.user->first_block + block.index] = block.page ? settle_harq(cpu, work, block, status) : status;
    memcpy(work->bytes + block.user->first_byte + block.index * share,
           block.page && block.page->passed ? (const uint8_t *)block.page->bits : block.bytes, share);
}

/* Decodes the first of some small code blocks together with all that still fit its vector, takes those out of the list,
 * and returns how many are left. Each is all of its transport block. */
static int decode_pack(const struct bb_cpu *cpu, const struct bb_work *work, struct code_block *small, int count)
{
    struct scratch *scratch = cpu->scratch;
    struct code_block blocks[BB_LDPC_PACK_BLOCKS];
    struct bb_ldpc_job jobs[BB_LDPC_PACK_BLOCKS];
    int graph = small->user->transport.graph, lanes = 0, taken = 0, left = 0;
    for (int i = 0; i < count; i++) {
        const struct bb_transport *transport = &small[i].user->transport;
        if (transport->graph != graph || lanes + transport->lifting > cpu->loops->ldpc_lanes) {
            small[left++] = small[i];
            continue;
        }
        blocks[taken] = small[i];
        blocks[taken].codeword += lanes * BB_LDPC_MAX_COLUMNS + taken * SPARE;
        blocks[taken].bytes += lanes * BYTES_PER_LANE + taken * SPARE;
        make_sequence(cpu, small[i].user, 0, 1);
        jobs[taken] = make_job(cpu, work, blocks[taken], true);
        lanes += transport->lifting;
        taken++;
    }
    uint32_t holding = cpu->loops->ldpc_decode_pack(jobs, taken, scratch->ldpc);
    for (int i = 0; i < taken; i++) {
        if (is_retransmission(&blocks[i]))
            make_sequence(cpu, blocks[i].user, 0, 1);
        deliver_block(cpu, work, blocks[i], check_crcs(cpu, &blocks[i].user->transport, &jobs[i], holding >> i & 1));
    }
    return left;
}

void bb_cpu_decode(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    struct code_block small[BB_MAX_USERS];
    int count = 0;
    for (int next = range.first; next < range.first + range.count;) {
        const struct bb_user *user = bb_plan_user_of_block(work->plan, next);
        int first = next - user->first_block;
        int end = bb_min(user->transport.blocks, range.first + range.count - user->first_block);
        struct code_block block = code_block_of(cpu, work, user, first);
        next += end - first;
        /* A transport block of several code blocks has a lifting size of 208 or more. */
        if (user->transport.lifting <= cpu->loops->ldpc_lanes && !is_kept(&block)) {
            small[count++] = block;
            continue;
        }
        make_sequence(cpu, user, first, end);
        for (int index = first; index < end; index++) {
            block = code_block_of(cpu, work, user, index);
            deliver_block(cpu, work, block,
                          is_kept(&block) ? (struct bb_code_block_status){.tb_crc = block.page->tb_crc, .ok = true}
                                          : decode_block(cpu, work, block, true));
        }
    }
    while (count > 0)
        count = decode_pack(cpu, work, small, count);
}

void bb_cpu_redecode(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    struct bb_work again = *work;
    again.statuses = work->sic_statuses;
    again.bytes = work->sic_bytes;
    again.cell.max_iterations *= BB_SIC_ITERATION_FACTOR;
    again.cell.never_stops_early = false;
    for (int next = range.first; next < range.first + range.count; next++) {
        if (bb_sic_of(work->plan)->states[next] != BB_SIC_WANTED)
            continue;
        const struct bb_user *user = bb_plan_user_of_block(work->plan, next);
        struct code_block block = code_block_of(cpu, work, user, next - user->first_block);
        block.is_again = true;
        make_sequence(cpu, user, block.index, block.index + 1);
        deliver_block(cpu, &again, block, decode_block(cpu, &again, block, true));
    }
}
