/* `decode`: a team of threads for each code block, from scrambled LLRs to bytes and CRCs (TS 38.211 6.3.1.1, TS 38.212
 * 6.2). Nothing in between leaves shared memory.
 *
 * A large code block has a block of threads to itself. Users that follow each other in the plan and have one small code
 * block each share one, as a pack.
 *
 * `redecode` is the same kernel, without packs, for the code blocks that a pass of SIC wants. */
#include "kernels/pusch/harq_match.h"
#include "kernels/sch/cuda/ldpc_decode.cuh"
#include "kernels/sch/cuda/ldpc_encode.cuh"
#include "kernels/sch/rate_matching.h"
#include "kernels/sic/sic.h"

enum {
    MAX_THREADS = BB_LDPC_MAX_LIFTING / BB_LDPC_THREAD_CHECKS,
    LEAST_TEAM = 8,
    MAX_TEAMS = MAX_THREADS / LEAST_TEAM
};

/* Where things lie in a team's shared memory, in bytes; the decoder's links come first. The received LLRs and then the
 * decoded bytes take the place of its sums. The codeword and the scrambling sequence take that of its messages. The
 * encoder has its core at the start. */
struct Layout {
    int sums, messages, sequence, end;
};

BB_INLINE int aligned(int bytes)
{
    return (int)bb_round_up((size_t)bytes, sizeof(uint4));
}

/* One code block's part of its user's coded bits and of the graph, and what it needs. */
struct CodeBlock {
    int start, sent;
    int bits; /* of the codeword, as far as the rows reach */
    int threads;
    uint64_t rows;
    bb_ldpc_shape shape;
    Layout layout;
};

BB_INLINE CodeBlock code_block_of(int lifting, int info_columns, uint64_t rows, int start, int sent)
{
    uint64_t reached = rows;
    for (int distance = 1; distance < 64; distance *= 2)
        reached |= reached >> distance;
    bb_ldpc_shape shape = bb_ldpc_shape_of(lifting, info_columns, rows);
    int bits = (info_columns + bb_count_bits(reached)) * lifting, sums = shape.link_words * BB_WORD_BYTES;
    int messages = sums + aligned(shape.threads * shape.sum_words * BB_WORD_BYTES), sequence = messages + aligned(bits);
    int end =
        bb_max(messages + shape.threads * shape.message_words * BB_WORD_BYTES, sequence + bb_scrambling_bytes(sent));
    return {
        start, sent, bits, bb_max(shape.threads, LEAST_TEAM), rows, shape, {sums, messages, sequence, aligned(end)}};
}

BB_INLINE CodeBlock code_block(const bb_user *user, int block)
{
    const bb_transport *transport = &user->transport;
    int start = bb_code_block_start(transport, block);
    int sent = bb_code_block_start(transport, block + 1) - start;
    return code_block_of(transport->lifting, transport->info_bits / transport->lifting, bb_ldpc_rows_of(user, sent),
                         start, sent);
}

/* What a team works on, and what its threads add up. It is in shared memory, as the decoder needs the registers. */
struct Task {
    const bb_user *user;
    int index; /* among the user's code blocks */
    CodeBlock block;
    int most_rows;               /* of any team */
    int offset;                  /* of its layout */
    bb_soft_page *page;          /* or NULL */
    bool kept;                   /* it has passed in an earlier transmission */
    bool is_again;               /* in `redecode` */
    bool is_best;                /* of the LLRs that this transmission has given, so that the page takes them */
    bb_code_block_status status; /* so far */
    int failing;
    uint32_t block_crc, tb_crc;
    bb_llr_correlation correlation;
};

template <class Type>
BB_DEVICE Type *shared_at(const Task &task, int offset)
{
    return (Type *)((char *)bb_dynamic_shared() + task.offset + offset);
}

BB_DEVICE const int8_t *llrs_of(const bb_work &work, const Task &task)
{
    return work.llrs + task.user->first_llr + task.block.start;
}

BB_DEVICE int8_t *kept_llrs_of(const bb_work &work, const Task &task)
{
    return work.kept_llrs + task.user->first_llr + task.block.start;
}

BB_DEVICE uint8_t *out_of(const bb_work &work, const Task &task)
{
    return (task.is_again ? work.sic_bytes : work.bytes) + task.user->first_byte +
           task.index * bb_code_block_bytes(&task.user->transport);
}

/* Starts the copies of the aligned words that hold the LLRs, and returns where they will be. They stay in device memory
 * if repeats make them too many. */
BB_DEVICE const int8_t *fetch_llrs(bb_team team, const Task &task, const int8_t *llrs)
{
    const Layout &layout = task.block.layout;
    int head = (int)((uintptr_t)llrs % sizeof(uint4)), bytes = head + task.block.sent;
    if (layout.sums + bytes > layout.messages)
        return llrs;
    for (int i = team.rank; i * (int)sizeof(uint4) < bytes; i += team.size)
        __pipeline_memcpy_async(shared_at<uint4>(task, layout.sums) + i, (const uint4 *)(llrs - head) + i,
                                sizeof(uint4));
    __pipeline_commit();
    return shared_at<int8_t>(task, layout.sums + head);
}

BB_DEVICE uint32_t *make_scrambling(bb_team team, const bb_work &work, const Task &task)
{
    uint32_t *sequence = shared_at<uint32_t>(task, task.block.layout.sequence);
    bb_make_scrambling(team, &work, task.user, task.block.start, task.block.sent, sequence);
    return sequence;
}

/* Nothing is known of any bit but the filler, which begins at a whole byte of the block, and what `page` has of earlier
 * transmissions. In `redecode` that has this one in it too. */
BB_DEVICE void start_codeword(bb_team team, const Task &task, const bb_soft_page *page, uint64_t *codeword)
{
    const bb_transport *transport = &task.user->transport;
    int known = task.user->soft.earlier_rows ? bb_soft_extent(transport, task.user->soft.earlier_rows) : 0;
    known = known && task.is_again ? task.block.bits : known;
    for (int i = team.rank; 8 * i < task.block.bits; i += team.size) {
        int filler = 8 * i < transport->block_bits ? 0 : bb_clamp(transport->info_bits - 8 * i, 0, 8);
        uint64_t certain = filler ? UINT64_C(0x0101010101010101) * BB_LDPC_CERTAIN >> (64 - 8 * filler) : 0;
        codeword[i] = page && 8 * i < known ? ((const uint64_t *)page->bits)[i] : certain;
    }
}

template <class Word>
BB_DEVICE void copy(bb_team team, const void *from, int count, void *to)
{
    for (int i = team.rank; i < count; i += team.size)
        ((Word *)to)[i] = ((const Word *)from)[i];
}

/* Undoes scrambling, interleaving and bit selection (TS 38.212 5.4.2). For each LLR it calls `look` with its position
 * in the codeword, and later `use` with that, what `look` gave, and the LLR. One thread has all the LLRs of a position,
 * in the order of the circular buffer, and loads several before it uses any. */
template <class Look, class Use>
BB_DEVICE void for_each_llr(bb_team team, const Task &task, const int8_t *llrs, const uint32_t *sequence, Look look,
                            Use use)
{
    enum { AHEAD = 4 };
    const bb_transport *transport = &task.user->transport;
    bb_circular_buffer buffer = bb_circular_buffer_of(transport);
    int bits = transport->bits_per_symbol, symbols = task.block.sent / bits, step = team.size;
    for (int bit = 0, index = buffer.start; bit < bits; bit++)
        for (int symbol = 0, run; symbol < symbols; symbol += run, index += run) {
            index %= buffer.length;
            run = bb_min(symbols - symbol, bb_contiguous_bits(&buffer, index));
            int position = bb_codeword_position(&buffer, transport->lifting, index),
                first = team.rank - position % step;
#pragma unroll 1
            for (first += first < 0 ? step : 0; first < run; first += AHEAD * step) {
                int values[AHEAD], seen[AHEAD];
#pragma unroll
                for (int i = 0; i < AHEAD; i++) {
                    int at = first + i * step < run ? first + i * step : first;
                    unsigned nth = (symbol + at) * bits + bit;
                    values[i] = sequence[nth / BB_WORD_BITS] >> nth % BB_WORD_BITS & 1 ? -llrs[nth] : llrs[nth];
                    seen[i] = look(position + at);
                }
#pragma unroll
                for (int i = 0; i < AHEAD; i++)
                    if (first + i * step < run)
                        use(position + first + i * step, seen[i], values[i]);
            }
        }
}

/* Rate recovery, if it is `wanted`. It goes on from the sums in `page`, if there is one, and leaves the new ones there.
 */
BB_DEVICE void recover_rate(bb_team team, const bb_work &work, const Task &task, bool wanted, bb_soft_page *page,
                            int8_t *codeword)
{
    const int8_t *llrs = nullptr;
    const uint32_t *sequence = nullptr;
    if (wanted) {
        llrs = fetch_llrs(team, task, llrs_of(work, task));
        sequence = make_scrambling(team, work, task);
        start_codeword(team, task, page, (uint64_t *)codeword);
        __pipeline_wait_prior(0);
    }
    __syncthreads();
    /* What the page has of this transmission is taken out first. */
#pragma unroll 1
    for (int round = page && task.is_again && task.user->soft.earlier_rows ? 0 : 1; wanted && round < 2; round++)
        for_each_llr(
            team, task, round ? llrs : kept_llrs_of(work, task), sequence,
            [&](int position) -> int { return codeword[position]; },
            [&](int position, int sum, int llr) {
                codeword[position] = (int8_t)bb_clamp(sum + llr, -BB_LLR_MAX, BB_LLR_MAX);
            });
    __syncthreads();
    if (wanted && page && task.is_best)
        copy<uint64_t>(team, codeword, bb_ceil_div(task.block.bits, 8), page->bits);
}

/* Packs the code block into `bytes`, and writes its share of the transport block. */
BB_DEVICE void decide(bb_team team, const Task &task, const int8_t *sums, uint8_t *bytes, uint8_t *out)
{
    int share = bb_code_block_bytes(&task.user->transport), count = task.user->transport.block_bits / 8;
    for (int i = team.rank; i < count; i += team.size) {
        uint64_t negative = ((const uint64_t *)sums)[i] >> 7 & UINT64_C(0x0101010101010101);
        bytes[i] = (uint8_t)(negative * UINT64_C(0x8040201008040201) >> 56); /* gathers them, the first on top */
        if (i < share)
            out[i] = bytes[i];
    }
}

/* For the whole block. With `combining`, the page's sums are used and kept. Either way, it takes the bytes of a code
 * block that passes. */
BB_DEVICE bb_code_block_status decode_block(bb_team team, const bb_work &work, Task &task, bool wanted, bool combining)
{
    const bb_transport *transport = &task.user->transport;
    const CodeBlock &block = task.block;
    uint8_t *bytes = shared_at<uint8_t>(task, block.layout.sums);
    int8_t *codeword = shared_at<int8_t>(task, block.layout.messages);
    if (team.rank == 0)
        task.block_crc = task.tb_crc = 0;
    recover_rate(team, work, task, wanted, combining ? task.page : nullptr, codeword);

    bb_ldpc_decoder decoder = {bb_ldpc_code_of(work.tables, transport),
                               block.shape,
                               block.rows,
                               task.most_rows,
                               shared_at<uint32_t>(task, 0),
                               (uint32_t *)bytes,
                               (uint32_t *)codeword,
                               &task.failing};
    int iterations, most = work.cell.max_iterations * (task.is_again ? BB_SIC_ITERATION_FACTOR : 1);
    bool holds =
        bb_ldpc_decode(team, decoder, wanted, most, task.is_again || !work.cell.never_stops_early, &iterations);
    holds = holds && (!task.is_again || bb_sic_trusts(transport, iterations, most));
    if (wanted)
        decide(team, task, codeword, bytes, out_of(work, task));
    __syncthreads();
    if (holds && transport->blocks > 1)
        bb_add_crc(team, work.tables, BB_CRC_24B, bytes, transport->block_bits / 8, &task.block_crc);
    if (holds)
        bb_add_crc(team, work.tables, bb_transport_crc(transport), bytes, bb_code_block_bytes(transport), &task.tb_crc);
    __syncthreads();
    bool ok = holds && task.block_crc == 0;
    bb_code_block_status status = {ok ? task.tb_crc : 0, (uint16_t)iterations, ok, BB_HARQ_UNCONFIRMED};
    if (task.page && bb_code_block_status_is_final(transport, status))
        copy<uint8_t>(team, bytes, transport->block_bits / 8, task.page->bits);
    return status;
}

/* For the whole block. It encodes the page's bytes again, and correlates them with this transmission's LLRs. It ends
 * with a barrier. */
BB_DEVICE bb_llr_correlation correlate_with_llrs(bb_team team, const bb_work &work, Task &task, bool wanted)
{
    const bb_transport *transport = &task.user->transport;
    bb_llr_correlation *total = &task.correlation, own = {0, 0, 0, 0};
    uint32_t *codeword = shared_at<uint32_t>(task, task.block.layout.messages);
    if (team.rank == 0)
        *total = own;
    const uint32_t *sequence = make_scrambling(team, work, task);
    bb_ldpc_encode(team, {bb_ldpc_code_of(work.tables, transport), codeword, shared_at<uint32_t>(task, 0)},
                   task.block.rows, (const uint8_t *)(wanted ? task.page->bits : work.llrs),
                   wanted ? transport->block_bits / 8 : 0);
    if (wanted)
        for_each_llr(
            team, task, llrs_of(work, task), sequence,
            [&](unsigned position) { return (int)(codeword[position / BB_WORD_BITS] >> position % BB_WORD_BITS & 1); },
            [&](int, int bit, int llr) { bb_llr_correlation_add(&own, bit ? -llr : llr); });
    atomicAdd(&total->sum, own.sum);
    atomicAdd(&total->energy, own.energy);
    atomicAdd(&total->wrong, own.wrong);
    atomicAdd(&total->expected, own.expected);
    __syncthreads();
    return *total;
}

/* It is a loop so that the kernel holds one copy of the decoder. A second round decodes the latest transmission alone.
 * The block takes a step if any of its teams wants it. */
BB_DEVICE bb_code_block_status decode_with_harq(bb_team team, const bb_work &work, Task &task)
{
    bool wanted = !task.kept;
#pragma unroll 1
    for (bool alone = false;; alone = true) {
        bb_code_block_status status = decode_block(team, work, task, wanted, !alone);
        const bb_transport *transport = &task.user->transport;
        if (alone)
            return bb_code_block_status_is_final(transport, status)
                       ? bb_code_block_status{status.tb_crc, status.iterations, true, BB_HARQ_MATCH}
                       : task.status;
        if (task.kept)
            status = {task.page->tb_crc, 0, true, BB_HARQ_UNCONFIRMED};
        wanted = task.page && task.user->soft.earlier_rows && bb_code_block_status_is_final(transport, status);
        if (!__syncthreads_or(wanted))
            return status;
        bb_llr_correlation correlation = correlate_with_llrs(team, work, task, wanted);
        if (wanted)
            status.harq_match = (uint8_t)bb_code_block_match(task.user, correlation);
        if (team.rank == 0)
            task.status = status;
        wanted = wanted && bb_is_worth_decoding_alone(transport, task.index, task.kept, correlation);
        if (!__syncthreads_or(wanted))
            return status;
    }
}

/* A bit for each user that is in a pack with the one before it. */
typedef unsigned __int128 Joins;
static_assert(BB_MAX_USERS <= 128, "a bit for each");

/* Those of the users up to this one, which is on top. */
BB_DEVICE Joins joins_up_to(Joins joins, int user)
{
    return joins << (127 - user);
}

/* The blocks of threads are numbered like the code blocks, but that those which join a pack do not count. */
BB_DEVICE int first_block_of(const bb_plan *plan, Joins joins, int user)
{
    Joins earlier = joins_up_to(joins, user);
    return plan->users[user].first_block - bb_count_bits((uint64_t)earlier) - bb_count_bits((uint64_t)(earlier >> 64));
}

/* For the whole block. Its last team gets the threads that are left over. */
BB_DEVICE Task &find_task(const bb_work &work, Joins joins, int number, bool is_again, bb_team *team)
{
    __shared__ Task tasks[MAX_TEAMS];
    const bb_plan *plan = work.plan;
    int last = 0;
    for (int step = BB_MAX_USERS / 2; step > 0; step /= 2)
        if (last + step < plan->grant_count && first_block_of(plan, joins, last + step) <= number)
            last += step;
    int teams = 1 + __clzll(~(uint64_t)(joins_up_to(joins, last) >> 64));
    if (bb_thread() < teams) {
        Task &task = tasks[bb_thread()];
        task.user = plan->users + last + 1 - teams + bb_thread();
        task.index = number - first_block_of(plan, joins, last);
        task.block = code_block(task.user, task.index);
        task.page = bb_soft_page_of(&work, task.user, task.index);
        task.kept = task.page && task.user->soft.earlier_rows && task.page->passed;
        task.is_again = is_again;
        task.is_best = true;
        task.failing = 0;
    }
    __syncthreads();
    Task *own = tasks;
    int rank = bb_thread(), offset = 0, most_rows = 0;
    for (; own < tasks + teams - 1 && rank >= own->block.threads; own++) {
        rank -= own->block.threads;
        offset += own->block.layout.end;
    }
    for (int i = 0; i < teams; i++)
        most_rows = bb_max(most_rows, tasks[i].block.shape.rows);
    if (rank == 0) {
        own->offset = offset;
        own->most_rows = most_rows;
    }
    __syncthreads();
    *team = {rank, own < tasks + teams - 1 ? own->block.threads : bb_threads() - bb_thread() + rank};
    return *own;
}

/* For a whole block that is one team. */
BB_DEVICE void compare_with_kept(bb_team team, const bb_work &work, Task &task)
{
    const int8_t *llrs = llrs_of(work, task), *kept = kept_llrs_of(work, task);
    int gain = 0;
    for (int i = team.rank; i < task.block.sent; i += team.size)
        gain += bb_llr_gain(llrs[i], kept[i]);
    atomicAdd(&task.failing, gain);
    __syncthreads();
    if (team.rank == 0)
        task.is_best = task.failing >= 0;
    __syncthreads();
}

BB_DEVICE void keep_llrs(bb_team team, const bb_work &work, const Task &task)
{
    const int8_t *llrs = llrs_of(work, task);
    int8_t *kept = kept_llrs_of(work, task);
    for (int i = team.rank; i < task.block.sent; i += team.size)
        kept[i] = (int8_t)-llrs[i];
}

BB_KERNEL void decode(const bb_work &work, Joins joins, int first_block, bool is_again)
{
    if (is_again && bb_sic_of(work.plan)->states[first_block + (int)blockIdx.x] != BB_SIC_WANTED)
        return;
    bb_team team;
    Task &task = find_task(work, joins, first_block + (int)blockIdx.x, is_again, &team);
    if (is_again && task.page)
        compare_with_kept(team, work, task);
    bb_code_block_status status = decode_with_harq(team, work, task);
    const bb_user *user = task.user;
    bb_soft_page *page = task.page;
    bool passed = bb_code_block_status_is_final(&user->transport, status);
    /* A second round that failed has written over them. A thread reads what it wrote itself. */
    if (passed && page && user->soft.earlier_rows)
        copy<uint8_t>(team, page->bits, bb_code_block_bytes(&user->transport), out_of(work, task));
    if (!passed && page && work.kept_llrs && task.is_best)
        keep_llrs(team, work, task);
    if (team.rank == 0)
        (task.is_again ? work.sic_statuses : work.statuses)[user->first_block + task.index] = status;
    if (team.rank == 0 && page) {
        page->passed = passed;
        page->tb_crc = status.tb_crc;
    }
}

static constexpr auto KERNEL = bb_kernel_of<decode, MAX_THREADS, 4>;

/* The shared memory for the first rows of the largest code. */
static int bytes_for(int rows)
{
    return code_block_of(BB_LDPC_MAX_LIFTING, BB_LDPC_MAX_COLUMNS - BB_LDPC_MAX_ROWS, (UINT64_C(1) << rows) - 1, 0, 0)
        .layout.end;
}

enum { USUAL_ROWS = 13 }; /* rate 2/3 */

/* Every block of a launch gets the most shared memory that any needs, so a pack takes no more than is usual. */
template <bool AGAIN>
static auto call(const bb_cuda_item *item)
{
    const bb_user *last = bb_plan_user_of_block(item->plan, item->range.first + item->range.count - 1);
    int blocks = item->range.count, most_threads = 0, most_bytes = 0, usual_bytes = bytes_for(USUAL_ROWS);
    int threads = MAX_THREADS, bytes = 0; /* of the pack so far */
    Joins joins = 0;
    for (const bb_user *user = bb_plan_user_of_block(item->plan, item->range.first); user <= last; user++) {
        if (!user->transport.blocks)
            continue;
        /* A user's code blocks have at most two lengths, and the longer come last. */
        CodeBlock block = code_block(user, user->transport.blocks - 1);
        bool joined = !AGAIN && threads + block.threads <= MAX_THREADS && bytes + block.layout.end <= usual_bytes &&
                      user->transport.blocks == 1 && user[-1].transport.blocks == 1;
        threads = block.threads + (joined ? threads : 0);
        bytes = block.layout.end + (joined ? bytes : 0);
        joins |= (Joins)joined << (user - item->plan->users);
        blocks -= joined;
        most_threads = bb_max(most_threads, threads);
        most_bytes = bb_max(most_bytes, bytes);
    }
    return KERNEL(blocks, bb_whole_warps(most_threads), (size_t)most_bytes, joins, item->range.first, AGAIN);
}

/* The most is just under the 99 KB that any GPU from sm_80 on gives a block. The sequence never needs more: at the
 * lowest code rate it is some 20 KB. */
static bool prepare(const bb_cell *, bb_cuda_needs *needs, bb_error *error)
{
    return bb_allow_shared(KERNEL, (size_t)bytes_for(BB_LDPC_MAX_ROWS), error) &&
           bb_prepare_kernel(KERNEL, MAX_THREADS, (size_t)bytes_for(USUAL_ROWS), 1, needs, error);
}

const bb_cuda_stage bb_cuda_decode_stage = {prepare, bb_launch_batch<call<false>>};
const bb_cuda_stage bb_cuda_redecode_stage = {prepare, bb_launch_batch<call<true>>};
