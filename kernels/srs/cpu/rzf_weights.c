/* `rzf_weights`: weights from soundings; see kernels/srs/rzf_weights.h. They are kept at the region's first PRB: in
 * the uplink as [layer][antenna], and in the downlink as [antenna][max_layers]. */
#include <string.h>

#include "kernels/beams/cpu/bundles.h"
#include "kernels/common/cpu/matmul.h"
#include "kernels/srs/cpu/stages.h"
#include "kernels/srs/rzf_weights.h"

enum { ROW = BB_MAX_ANTENNAS + 8, STEP = 4 }; /* rows are padded to whole vectors */

struct scratch {
    struct bb_complex channel[BB_MAX_LAYERS][ROW], weights[BB_MAX_LAYERS][ROW];
    struct bb_complex matrix[BB_MAX_LAYERS][BB_MAX_LAYERS];
};

_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

static void gather(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_region *region, int layer,
                   struct bb_complex *restrict row)
{
    int antennas = bb_cell_array(&work->cell), source = bb_layer_row(work, region, layer);
    memset(row + antennas, 0, (STEP - 1) * sizeof *row);
    if (source == BB_NO_SRS) {
        memset(row, 0, (size_t)antennas * sizeof *row);
        return;
    }
    const struct bb_complex *sounding =
        work->srs_channel + bb_srs_channel_index(&work->cell, source, region->prb_start);
    bool has_next = region->prb_start + 2 * region->prbs <= work->cell.prbs;
    struct bb_complex share = {1 / (float)region->prbs, 0}, shares[BB_MAX_BEAM_PRBS] = {share, share, share, share};
    cpu->loops->matmul(&(struct bb_matmul_job){.rows = 1,
                                               .length = antennas,
                                               .inner = region->prbs,
                                               .a = shares,
                                               .b = sounding,
                                               .b_inner = (size_t)antennas,
                                               .out = row});
    for (int i = 0, count = region->prbs * antennas; has_next && i < count; i += BB_LINE_VALUES)
        __builtin_prefetch(sounding + count + i, 0, 2);
    for (int antenna = 0; work->cell.direction == BB_DOWNLINK && antenna < antennas; antenna++)
        row[antenna] = bb_cmul(row[antenna], work->plan->calibration[antenna]);
}

void bb_invert_plain(struct bb_complex *matrix, int size, float least_pivot)
{
    for (int k = 0; k < size; k++) {
        struct bb_complex row[BB_MAX_LAYERS], *pivot_row = matrix + k * BB_MAX_LAYERS;
        float scale = 1 / fmaxf(pivot_row[k].re, least_pivot);
        pivot_row[k] = bb_cmake(1, 0);
        for (int j = 0; j < size; j++)
            row[j] = pivot_row[j] = bb_cscale(pivot_row[j], scale);
        for (struct bb_complex *other = matrix; other < matrix + size * BB_MAX_LAYERS; other += BB_MAX_LAYERS) {
            if (other == pivot_row)
                continue;
            struct bb_complex ratio = other[k];
            other[k] = bb_cmake(0, 0);
            for (int j = 0; j < size; j++)
                other[j] = bb_csub(other[j], bb_cmul(ratio, row[j]));
        }
    }
}

/* In partial sums, which a compiler may keep in vectors. `count` is a multiple of their number. */
static float power_of(const float *values, int count)
{
    float sums[2 * STEP] = {0};
    for (int first = 0; first < count; first += 2 * STEP)
        for (int i = 0; i < 2 * STEP; i++)
            sums[i] += values[first + i] * values[first + i];
    return ((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]));
}

static void share_power(const struct bb_work *work, const struct bb_region *region, const struct scratch *scratch,
                        struct bb_complex *restrict out)
{
    const struct bb_cell *cell = &work->cell;
    int layers = region->layers;
    int antennas = bb_cell_array(cell), floats = 2 * (int)bb_round_up((size_t)antennas, STEP), active = 0;
    float scales[BB_MAX_LAYERS], squares[2 * BB_MAX_ANTENNAS], most = 0;
    for (int layer = 0; layer < layers; layer++) {
        scales[layer] = power_of(&scratch->weights[layer]->re, floats);
        active += bb_has_signal(scales[layer]);
    }
    memset(squares, 0, (size_t)floats * sizeof *squares);
    for (int layer = 0; layer < layers; layer++) {
        const float *weights = &scratch->weights[layer]->re;
        scales[layer] = bb_equal_power(cell, scales[layer], active);
        float scale = scales[layer] * bb_layer_amplitude(work->plan, region, layer);
        for (int i = 0; i < floats; i++)
            squares[i] += (weights[i] * scale) * (weights[i] * scale);
    }
    for (int i = 0; i < floats; i += 2)
        most = squares[i] + squares[i + 1] > most ? squares[i] + squares[i + 1] : most;
    float limit = bb_power_limit(cell, most);
    for (int layer = 0, stride = cell->max_layers; layer < layers; layer++)
        for (int antenna = 0; antenna < antennas; antenna++)
            out[antenna * stride + layer] = bb_cscale(scratch->weights[layer][antenna], scales[layer] * limit);
}

static void make_weights(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_region *region)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_cell *cell = &work->cell;
    int layers = region->layers, antennas = bb_cell_array(cell), padded = (int)bb_round_up((size_t)antennas, STEP);
    bool sends = cell->direction == BB_DOWNLINK;
    float loading = bb_rzf_loading(cell, layers);
    for (int layer = 0; layer < layers; layer++) {
        gather(cpu, work, region, layer, scratch->channel[layer]);
        memset(&scratch->matrix[layer][(layers - 1) / STEP * STEP], 0, STEP * sizeof scratch->matrix[0][0]);
    }
    cpu->loops->gram(
        &(struct bb_gram_job){layers, padded, scratch->channel[0], ROW, scratch->matrix[0], BB_MAX_LAYERS});
    for (int layer = 0; layer < layers; layer++)
        scratch->matrix[layer][layer].re += loading;
    cpu->loops->invert(scratch->matrix[0], layers, loading);
    for (int layer = 0; !sends && layer < layers; layer++) {
        float scale = bb_unbiasing(loading, scratch->matrix[layer][layer].re);
        for (int j = 0; j < layers; j++)
            scratch->matrix[layer][j] = bb_cscale(scratch->matrix[layer][j], scale);
    }
    struct bb_complex *out = bb_beams_on(work, region->prb_start);
    cpu->loops->matmul(&(struct bb_matmul_job){
        .rows = layers,
        .length = sends ? padded : antennas,
        .inner = layers,
        .a = scratch->matrix[0],
        .a_row = BB_MAX_LAYERS,
        .b = scratch->channel[0],
        .b_inner = ROW,
        .out = sends ? scratch->weights[0] : out,
        .out_row = sends ? ROW : (size_t)antennas,
        .prefetch = {out, layers * antennas / BB_LINE_VALUES},
    });
    if (sends)
        share_power(work, region, scratch, out);
}

void bb_cpu_rzf_weights(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    const struct bb_region *small[BB_SMALL_RZF_LAYERS][BB_SMALL_RZF_REGIONS]; /* by their layers */
    int counts[BB_SMALL_RZF_LAYERS] = {0};
    for (int prb = range.first; prb < range.first + range.count; prb++) {
        const struct bb_region *region = bb_work_region(work, prb);
        if (!region || region->prb_start != prb)
            continue;
        if (!cpu->loops->small_rzf_weights || bb_cell_array(&work->cell) > BB_SMALL_RZF_ANTENNAS ||
            region->layers > BB_SMALL_RZF_LAYERS) {
            make_weights(cpu, work, region);
            continue;
        }
        int kind = region->layers - 1;
        small[kind][counts[kind]] = region;
        counts[kind] = (counts[kind] + 1) % BB_SMALL_RZF_REGIONS;
        if (counts[kind] == 0)
            cpu->loops->small_rzf_weights(work, small[kind], BB_SMALL_RZF_REGIONS);
    }
    for (int kind = 0; kind < BB_SMALL_RZF_LAYERS; kind++)
        if (counts[kind])
            cpu->loops->small_rzf_weights(work, small[kind], counts[kind]);
    if (work->cell.array)
        bb_pack_bundles(cpu, work, range);
}
