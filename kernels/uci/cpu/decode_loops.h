/* All of decoding but a list's steps, which is compiled for each instruction set. Whoever includes this has defined
 * decode_list(memory, channels, levels, polynomial). */
#ifndef BB_KERNELS_UCI_CPU_DECODE_LOOPS_H
#define BB_KERNELS_UCI_CPU_DECODE_LOOPS_H

#include <string.h>

#include "kernels/uci/cpu/list.h"

struct scratch {
    struct list_memory list;
    uint16_t sent_places[BB_POLAR_MAX_SENT_BITS];
    int16_t sums[BB_POLAR_MAX_SIZE]; /* by place in the circular buffer, as are the next */
    int8_t signs[BB_POLAR_MAX_SIZE];
};
_Static_assert(sizeof(struct scratch) <= BB_UCI_SCRATCH_BYTES, "it fits");

static float energy_of(const int8_t *llrs, int count)
{
    enum { RUN = 1 << 16 }; /* whose sum fits 32 bits */
    int64_t energy = 0;
    for (int first = 0; first < count; first += RUN) {
        int sum = 0, end = bb_min(count, first + RUN);
        for (int i = first; i < end; i++)
            sum += llrs[i] * llrs[i];
        energy += sum;
    }
    return (float)energy;
}

static int64_t rank_few(struct bb_uci_job *job)
{
    int sums[3] = {0};
    int64_t energy = 0;
    for (int i = 0; i < job->code.coded_bits; i++)
        if (bb_uci_placeholder(job->code, i) != BB_UCI_X) {
            sums[bb_uci_short_place(job->code, i)] += job->llrs[i];
            energy += job->llrs[i] * job->llrs[i];
        }
    job->decoded.energy = (float)energy;
    return bb_uci_rank_few(job->code, sums[0], sums[1], sums[2]);
}

/* A Hadamard transform for each of `masks` at once. */
LIST_STEP int64_t rank_under_masks(const int *sums, int rows, int first_mask, int masks)
{
    enum { SIZE = BB_REED_MULLER_BITS, MOST_MASKS = 8 };
    int values[SIZE][MOST_MASKS];
    uint32_t words[MOST_MASKS];
    for (int m = 0; m < masks; m++)
        words[m] = bb_reed_muller((unsigned)(first_mask + m) << 6);
#pragma GCC unroll 32
    for (int i = 0; i < SIZE; i++)
        for (int m = 0; m < masks; m++)
            values[bb_reed_muller_column(i)][m] = words[m] >> i & 1 ? -sums[i] : sums[i];
#pragma GCC unroll 5
    for (int half = 1; half < SIZE; half *= 2)
        for (int first = 0; first < SIZE; first += 2 * half)
            for (int i = first; i < first + half; i++)
                for (int m = 0; m < masks; m++) {
                    int a = values[i][m], b = values[i + half][m];
                    values[i][m] = a + b;
                    values[i + half][m] = a - b;
                }
    int64_t best = INT64_MIN;
    for (int row = 0; row < rows; row++)
        for (int m = 0; m < masks; m++)
            best = bb_max64(best, bb_reed_muller_rank(values[row][m], row, first_mask + m));
    return best;
}

static int64_t rank_reed_muller(struct bb_uci_job *job)
{
    int sums[BB_REED_MULLER_BITS] = {0}, count = job->code.coded_bits, first = 0;
    for (; first + BB_REED_MULLER_BITS <= count; first += BB_REED_MULLER_BITS)
        for (int i = 0; i < BB_REED_MULLER_BITS; i++)
            sums[i] += job->llrs[first + i];
    for (int i = 0; first + i < count; i++)
        sums[i] += job->llrs[first + i];
    job->decoded.energy = energy_of(job->llrs, count);
    int rows = 1 << bb_min(job->code.bits - 1, 5), masks = 1 << bb_max(job->code.bits - 6, 0);
    int64_t best = INT64_MIN;
    for (int mask = 0; mask < masks; mask += masks >= 8 ? 8 : 1)
        best =
            bb_max64(best, masks >= 8 ? rank_under_masks(sums, rows, mask, 8) : rank_under_masks(sums, rows, mask, 1));
    return best;
}

static void decode_short(struct bb_uci_job *job)
{
    int64_t rank = job->code.bits > 2 ? rank_reed_muller(job) : rank_few(job);
    job->words[0] = bb_uci_ranked_bits(rank);
    job->decoded.correlation = bb_uci_ranked_correlation(rank);
    if (!job->signs || job->code.bits <= 2)
        return;
    int8_t signs[BB_REED_MULLER_BITS];
    uint32_t word = bb_reed_muller(job->words[0]);
    for (int i = 0; i < BB_REED_MULLER_BITS; i++)
        signs[i] = (int8_t)(word >> i & 1 ? -1 : 1);
    int first = 0;
    for (; first + BB_REED_MULLER_BITS <= job->code.coded_bits; first += BB_REED_MULLER_BITS)
        memcpy(job->signs + first, signs, sizeof signs);
    memcpy(job->signs + first, signs, (size_t)(job->code.coded_bits - first));
}

static void recover_rate(struct scratch *scratch, const struct bb_polar_code *polar, const int8_t *llrs)
{
    const struct bb_polar_code code = *polar;
    memset(scratch->sums, 0, (size_t)code.size * sizeof *scratch->sums);
    for (int first = 0; first < code.sent_bits; first += code.size)
        for (int k = 0, count = bb_min(code.size, code.sent_bits - first); k < count; k++)
            scratch->sums[code.skipped + k] =
                (int16_t)(scratch->sums[code.skipped + k] + llrs[scratch->sent_places[first + k]]);
    int16_t scaled[BB_POLAR_MAX_SIZE];
    for (int place = 0; place < code.size; place++)
        scaled[place] = (int16_t)bb_polar_channel_llr(&code, place, scratch->sums[place]);
    const struct bb_polar_tables *tables = bb_polar_tables();
    int width = code.size / BB_POLAR_SUB_BLOCKS;
    for (int block = 0; block < BB_POLAR_SUB_BLOCKS; block++) {
        struct paths *to = scratch->list.llrs + code.size + tables->sub_blocks[block] * width;
        for (int i = 0; i < width; i++) {
            int16_t llr = scaled[block * width + i]; /* NOLINT(clang-analyzer-core.uninitialized.Assign): all are set */
            to[i] = (struct paths){{llr, llr, llr, llr, llr, llr, llr, llr}};
        }
    }
}

/* Gives the job a path's codeword, and returns its correlation. */
static int take_codeword(struct scratch *scratch, const struct bb_polar_code *polar, int path, int8_t *signs)
{
    const struct bb_polar_code code = *polar;
    const struct bb_polar_tables *tables = bb_polar_tables();
    int width = code.size / BB_POLAR_SUB_BLOCKS, correlation = 0;
    for (int block = 0; block < BB_POLAR_SUB_BLOCKS; block++) {
        const struct paths *from = scratch->list.signs + tables->sub_blocks[block] * width;
        for (int i = 0; i < width; i++)
            scratch->signs[block * width + i] = (int8_t)from[i].of[path];
    }
    for (int place = 0; place < code.size; place++)
        correlation += scratch->signs[place] * scratch->sums[place];
    for (int k = 0; signs && k < code.sent_bits; k++)
        signs[scratch->sent_places[k]] = scratch->signs[(code.skipped + k) & (code.size - 1)];
    return correlation;
}

static bool decode_segment(struct bb_uci_job *job, struct scratch *scratch, const struct bb_polar_channels *channels,
                           int segment)
{
    struct bb_polar_code polar = bb_uci_polar_code(job->code);
    struct list_memory *memory = &scratch->list;
    recover_rate(scratch, &polar, job->llrs + segment * polar.sent_bits);
    memory->metrics = (struct paths){{0, -1, -1, -1, -1, -1, -1, -1}}; /* one path is alive */
    memory->checks = (struct paths){{0}};
    decode_list(memory, channels, polar.levels, bb_uci_crc_polynomial(job->code.bits));
    int rank = INT32_MAX, least = BB_POLAR_WORST;
    for (int path = 0; path < BB_POLAR_PATHS; path++) {
        rank = bb_min(rank,
                      bb_polar_path_rank(path, (uint16_t)memory->metrics.of[path], (uint16_t)memory->checks.of[path]));
        least = bb_min(least, (uint16_t)memory->metrics.of[path]);
    }
    job->decoded.likeliest &= rank / BB_POLAR_PATHS == least;
    int path = rank % BB_POLAR_PATHS, count = bb_uci_segment_bits(job->code);
    int first = job->code.bits - (bb_uci_segments(job->code) - segment) * count;
    job->decoded.correlation +=
        take_codeword(scratch, &polar, path, job->signs ? job->signs + segment * polar.sent_bits : NULL);
    for (int nth = polar.info_bits - 1; nth >= 0 && first + nth >= 0; nth--) {
        if (nth < count)
            job->words[(first + nth) / 32] |= (uint32_t)(memory->history[nth].of[path] < 0) << (first + nth) % 32;
        path = path_in(&memory->history[nth], path);
    }
    return bb_polar_rank_holds(rank);
}

static void decode_polar(struct bb_uci_job *job, struct scratch *scratch)
{
    struct bb_polar_code polar = bb_uci_polar_code(job->code);
    struct bb_polar_channels channels = {0};
    bb_polar_choose_channels(bb_polar_tables(), &polar, &channels);
    struct bb_polar_triangle triangle = bb_polar_triangle_of(polar.sent_bits);
    for (int k = 0; k < polar.sent_bits; k++)
        scratch->sent_places[k] = (uint16_t)bb_polar_sent_place(triangle, k);
    int segments = bb_uci_segments(job->code);
    job->decoded.energy = energy_of(job->llrs, segments * polar.sent_bits);
    memset(job->words, 0, (size_t)bb_ceil_div(job->code.bits, 32) * sizeof *job->words);
    for (int segment = 0; segment < segments; segment++)
        job->decoded.ok &= decode_segment(job, scratch, &channels, segment);
    if (job->signs && segments * polar.sent_bits < job->code.coded_bits)
        job->signs[job->code.coded_bits - 1] = 1;
}

static void decode(struct bb_uci_job *job, void *scratch)
{
    job->decoded = (struct bb_uci_decoded){.ok = true, .likeliest = true};
    if (bb_uci_is_polar(job->code))
        decode_polar(job, scratch);
    else
        decode_short(job);
    job->decoded.ok &= job->decoded.correlation > 0;
}

#endif
