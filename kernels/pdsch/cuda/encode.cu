/* `encode`: a block for each code block, from bytes to scrambled QAM indices (TS 38.212 7.2, TS 38.211 7.3.1.1).
 * Nothing in between leaves shared memory, and bits stay packed in words until they become QAM indices.
 *
 * One block would take long over a whole transport block's CRC, so a kernel before it finds that in stretches.
 *
 * `reencode` is the same for the uplink's code blocks that have just passed. Their bytes have that CRC in them. */
#include "kernels/sch/cuda/ldpc_encode.cuh"
#include "kernels/sch/rate_matching.h"
#include "kernels/sic/sic.h"

/* A thread has little to do unless it has some four checks of a row. */
enum { MAX_THREADS = BB_LDPC_MAX_LIFTING / 4, STRETCH_THREADS = BB_CRC_STRETCH_BYTES / BB_CRC_RUN_BYTES };
static_assert(STRETCH_THREADS <= (int)BB_CRC_RUNS, "there is a factor for each run");

/* These add up to a user's CRC. They count from the end of its block. */
typedef uint32_t Stretches[BB_CRC_STRETCHES];

BB_INLINE int count_stretches(const bb_transport *transport)
{
    return bb_ceil_div(transport->tb_bits / 8, BB_CRC_STRETCH_BYTES);
}

BB_KERNEL void transport_crc(const bb_work &work, int first_user, Stretches *stretches)
{
    __shared__ uint32_t sum;
    int u = first_user + (int)blockIdx.y, stretch = (int)blockIdx.x;
    const bb_user *user = &work.plan->users[u];
    enum bb_crc kind = bb_transport_crc(&user->transport);
    int end = user->transport.tb_bits / 8 - stretch * BB_CRC_STRETCH_BYTES, count = bb_min(end, BB_CRC_STRETCH_BYTES);
    if (end <= 0)
        return;
    if (bb_thread() == 0)
        sum = 0;
    __syncthreads();
    bb_add_crc(bb_whole_block(), work.tables, kind, work.bytes + user->first_byte + end - count, count, &sum);
    __syncthreads();
    if (bb_thread() == 0)
        stretches[u][stretch] =
            crc::reduce(kind, crc::multiply(kind, sum, work.tables->crc_stretch_factors[kind][stretch]));
}

struct Shared {
    uint32_t block[BB_LDPC_MAX_INFO_BITS / BB_WORD_BITS]; /* bytes, in their order */
    uint32_t codeword[bb_words_for(BB_LDPC_MAX_COLUMNS * BB_LDPC_MAX_LIFTING)];
    uint32_t core[BB_LDPC_MAX_COLUMNS - BB_LDPC_MAX_ROWS + BB_LDPC_CORE_ROWS][bb_words_for(BB_LDPC_MAX_LIFTING)];
    uint32_t tb_crc, block_crc;
};

/* Dynamic shared memory has the scrambling. Threads take 32 symbols that are aligned in device memory, so they read up
 * to this many words before and after it, for symbols that they leave out. */
enum { MARGIN_WORDS = 9 };

BB_INLINE int shared_bytes_for(int sent)
{
    return bb_scrambling_bytes(sent) + 2 * MARGIN_WORDS * BB_WORD_BYTES;
}

BB_DEVICE void append_crc(uint32_t remainder, int count, uint8_t *end)
{
    if (bb_thread() < count)
        end[bb_thread()] = (uint8_t)(remainder >> (24 - 8 * bb_thread()));
}

/* The code block's bytes with both CRCs; without `stretches` they have the first already. It begins and ends with a
 * barrier. */
BB_DEVICE void make_bytes(const bb_work *work, const bb_user *user, int block, const Stretches stretches,
                          Shared *shared)
{
    const bb_transport *transport = &user->transport;
    int share = bb_code_block_bytes(transport);
    int crc_bytes = stretches && block == transport->blocks - 1 ? transport->tb_crc_bits / 8 : 0;
    const uint8_t *payload = work->bytes + user->first_byte + block * share;
    uint8_t *bytes = (uint8_t *)shared->block;
    __syncthreads();
    for (int i = bb_thread(); i * BB_WORD_BYTES < share - crc_bytes; i += bb_threads())
        shared->block[i] = __byte_perm(bb_word_at(payload, share - crc_bytes, i * BB_WORD_BYTES), 0, 0x0123);
    for (int i = bb_thread(); crc_bytes && i < count_stretches(transport); i += bb_threads())
        atomicXor(&shared->tb_crc, stretches[i]);
    __syncthreads();
    append_crc(shared->tb_crc, crc_bytes, bytes + share - crc_bytes);
    __syncthreads();
    if (transport->blocks == 1)
        return;
    bb_add_crc(bb_whole_block(), work->tables, BB_CRC_24B, bytes, share, &shared->block_crc);
    __syncthreads();
    append_crc(shared->block_crc, bb_crc_bits(BB_CRC_24B) / 8, bytes + share);
    __syncthreads();
}

/* The 32 bits that are sent from the nth on, around the circular buffer and past its filler (TS 38.212 5.4.2.1). */
BB_DEVICE uint32_t select_bits(const bb_circular_buffer &buffer, int lifting, const uint32_t *codeword, unsigned nth)
{
    uint32_t bits = 0;
#pragma unroll 1
    for (int done = 0, index = (int)((buffer.start + nth) % buffer.length), run; done < BB_WORD_BITS; done += run) {
        run = bb_contiguous_bits(&buffer, index);
        bits |= (bb_bits_at(codeword, bb_codeword_position(&buffer, lifting, index)) & bb_low_bits(run)) << done;
        index = index + run < buffer.length ? index + run : 0;
    }
    return bits;
}

/* Transposes the 8 by 8 bits that the same byte of each word holds. */
BB_DEVICE void transpose_bits(uint32_t (&words)[8])
{
#pragma unroll
    for (int step = 1; step < 8; step *= 2)
#pragma unroll
        for (int i = 0; i < 8; i++) {
            if (i & step)
                continue;
            uint32_t differ = (words[i] >> step ^ words[i + step]) & ~0U / ((1U << step) + 1);
            words[i + step] ^= differ;
            words[i] ^= differ << step;
        }
}

/* The same byte of four words. */
BB_DEVICE uint32_t gather_bytes(const uint32_t *words, int byte)
{
    unsigned selector = 0x40 + 0x11 * byte;
    return __byte_perm(__byte_perm(words[0], words[1], selector), __byte_perm(words[2], words[3], selector), 0x5410);
}

/* Gives each of the first four symbols of `sequence` a byte. */
BB_DEVICE uint32_t spread_symbols(uint32_t sequence, int bits)
{
    uint32_t halves = __byte_perm(sequence, sequence >> 2 * bits, 0x5410), mask = bb_low_bits(bits) * 0x10001;
    return (halves & mask) | (halves >> bits & mask) << 8;
}

/* Sixteen QAM indices from `first` on, as far as the code block has them. */
BB_DEVICE void store_indices(const uint32_t *words, int first, int symbols, uint8_t *qam_indices)
{
    if (first >= 0 && first + (int)sizeof(uint4) <= symbols) {
        *(uint4 *)(qam_indices + first) = {words[0], words[1], words[2], words[3]};
        return;
    }
#pragma unroll
    for (int i = 0; i < (int)sizeof(uint4); i++)
        if ((unsigned)(first + i) < (unsigned)symbols)
            qam_indices[first + i] = (uint8_t)(words[i / 4] >> 8 * (i % 4));
}

/* The interleaver gives each bit of the QAM indices its own stretch of what is sent (TS 38.212 5.4.2.2). */
BB_DEVICE void write_qam_indices(const bb_transport *transport, const uint32_t *codeword, const uint32_t *margin,
                                 int symbols, uint8_t *qam_indices)
{
    bb_circular_buffer buffer = bb_circular_buffer_of(transport);
    int bits = transport->bits_per_symbol, head = (int)((uintptr_t)qam_indices % sizeof(uint4));
    for (int first = bb_thread() * BB_WORD_BITS - head; first < symbols; first += bb_threads() * BB_WORD_BITS) {
        uint32_t planes[8], indices[8];
#pragma unroll
        for (int bit = 0; bit < 8; bit++)
            planes[bit] = bit < bits ? select_bits(buffer, transport->lifting, codeword,
                                                   head * buffer.length + bit * symbols + first)
                                     : 0;
        transpose_bits(planes);
#pragma unroll
        for (int i = 0; i < 8; i++)
            indices[i] = gather_bytes(planes + i % 2 * 4, i / 2) ^
                         spread_symbols(bb_bits_at(margin, MARGIN_WORDS * BB_WORD_BITS + (first + 4 * i) * bits), bits);
        store_indices(indices, first, symbols, qam_indices);
        store_indices(indices + 4, first + (int)sizeof(uint4), symbols, qam_indices);
    }
}

BB_KERNEL void encode(const bb_work &work, int first_block, const Stretches *stretches)
{
    __shared__ Shared shared;
    if (!stretches && bb_sic_of(work.plan)->states[first_block + (int)blockIdx.x] != BB_SIC_FRESH)
        return;
    const bb_user *user = bb_plan_user_of_block(work.plan, first_block + (int)blockIdx.x);
    const bb_transport *transport = &user->transport;
    int block = first_block + (int)blockIdx.x - user->first_block, bits = transport->bits_per_symbol;
    int start = bb_code_block_start(transport, block), sent = bb_code_block_start(transport, block + 1) - start;
    uint32_t *margin = (uint32_t *)bb_dynamic_shared();
    if (bb_thread() == 0)
        shared.tb_crc = shared.block_crc = 0;
    bb_make_scrambling(bb_whole_block(), &work, user, start, sent, margin + MARGIN_WORDS);
    make_bytes(&work, user, block, stretches ? stretches[user - work.plan->users] : nullptr, &shared);
    bb_ldpc_encode(bb_whole_block(),
                   {bb_ldpc_code_of(work.tables, transport), shared.codeword, (uint32_t *)shared.core},
                   bb_ldpc_active_rows(transport, sent), (const uint8_t *)shared.block, transport->block_bits / 8);
    write_qam_indices(transport, shared.codeword, margin, sent / bits,
                      work.qam_indices + user->first_point + start / bits);
}

static constexpr auto TRANSPORT_CRC = bb_kernel_of<transport_crc, STRETCH_THREADS>;
static constexpr auto ENCODE = bb_kernel_of<encode, MAX_THREADS>;

/* For the users whose last code block is in the range. */
static auto call_crc(const bb_cuda_item *item)
{
    const bb_user *first = bb_plan_user_of_block(item->plan, item->range.first), *user = first;
    int end = item->range.first + item->range.count, stretches = 0;
    for (; user < item->plan->users + item->plan->grant_count && user->first_block + user->transport.blocks <= end;
         user++)
        stretches = bb_max(stretches, count_stretches(&user->transport));
    return TRANSPORT_CRC(dim3(stretches, (unsigned)(user - first)), STRETCH_THREADS, 0,
                         (int)(first - item->plan->users), (Stretches *)item->scratch);
}

template <bool AGAIN>
static auto call_encode(const bb_cuda_item *item)
{
    int lifting = 0, shared_bytes = 0, last = item->range.first + item->range.count - 1;
    for (const bb_user *user = bb_plan_user_of_block(item->plan, item->range.first);
         user <= bb_plan_user_of_block(item->plan, last); user++) {
        const bb_transport *transport = &user->transport;
        if (!transport->blocks)
            continue;
        int longest = bb_transport_coded_bits(transport) - bb_code_block_start(transport, transport->blocks - 1);
        shared_bytes = bb_max(shared_bytes, shared_bytes_for(longest));
        lifting = bb_max(lifting, transport->lifting);
    }
    return ENCODE(item->range.count, bb_whole_warps(bb_ceil_div(lifting, 4)), (size_t)shared_bytes, item->range.first,
                  AGAIN ? nullptr : (Stretches *)item->scratch);
}

/* At the lowest code rate the scrambling is some 20 KB, which a block may have without asking. */
static bool prepare_encoder(const bb_cell *, bb_cuda_needs *needs, bb_error *error)
{
    return bb_prepare_kernel(ENCODE, MAX_THREADS, shared_bytes_for(2 * BB_LDPC_MAX_INFO_BITS), 1, needs, error);
}

static bool prepare(const bb_cell *cell, bb_cuda_needs *needs, bb_error *error)
{
    needs->scratch_bytes = BB_MAX_USERS * sizeof(Stretches);
    return bb_prepare_kernel(TRANSPORT_CRC, STRETCH_THREADS, 0, 1, needs, error) && prepare_encoder(cell, needs, error);
}

const bb_cuda_stage bb_cuda_encode_stage = {prepare, bb_launch_batch<call_crc, call_encode<false>>};
const bb_cuda_stage bb_cuda_reencode_stage = {prepare_encoder, bb_launch_batch<call_encode<true>>};
