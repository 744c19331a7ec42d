#include "kernels/cpu/separate.h"

#include <string.h>

#include "kernels/common/separate.h"
#include "kernels/cpu/product.h"

/* Antennas take the place of subcarriers in the products, twelve at a time. */
enum { ROW = (BB_MAX_ANTENNAS / BB_SUBCARRIERS + 1) * BB_SUBCARRIERS };

struct scratch {
    struct bb_complex channel[BB_MAX_LAYERS][ROW], weights[BB_MAX_LAYERS][ROW];
    struct bb_complex parts[BB_MAX_LAYERS][BB_MAX_LAYERS][BB_SUBCARRIERS];
    struct bb_complex matrix[BB_MAX_LAYERS][BB_MAX_LAYERS];
};

_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

static void gather(const struct bb_work *work, const struct bb_region *region, int layer, struct bb_complex *row)
{
    int antennas = work->cell.antennas, port = bb_layer_port(work->plan, region, layer);
    memset(row, 0, bb_round_up((size_t)antennas, BB_SUBCARRIERS) * sizeof *row);
    for (int i = 0; port != BB_NO_SRS && i < region->prbs; i++) {
        const struct bb_complex *sounding =
            work->sounding + bb_sounding_index(&work->cell, port, region->prb_start + i);
        for (int antenna = 0; antenna < antennas; antenna++)
            row[antenna] = bb_cadd(row[antenna], bb_cscale(sounding[antenna], 1 / (float)region->prbs));
    }
    for (int antenna = 0; work->cell.direction == BB_DOWNLINK && antenna < antennas; antenna++)
        row[antenna] = bb_cmul(row[antenna], work->plan->calibration[antenna]);
}

static void make_gram(const struct bb_cpu *cpu, int layers, int antennas, float loading)
{
    struct scratch *scratch = cpu->scratch;
    bb_correlate_lower(cpu, (struct bb_product){
                                .rows = layers,
                                .inner = bb_ceil_div(antennas, BB_SUBCARRIERS),
                                .a = scratch->channel[0],
                                .a_row = ROW,
                                .b = scratch->channel[0],
                                .b_column = ROW,
                                .b_inner = BB_SUBCARRIERS,
                                .out = scratch->parts[0][0],
                                .out_row = BB_MAX_LAYERS * BB_SUBCARRIERS,
                                .out_column = BB_SUBCARRIERS,
                            });
    for (int i = 0; i < layers; i++)
        for (int j = 0; j <= i; j++) {
            struct bb_complex sum = {i == j ? loading : 0, 0};
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                sum = bb_cadd(sum, scratch->parts[i][j][k]);
            scratch->matrix[j][i] = bb_conj(sum);
            scratch->matrix[i][j] = sum;
        }
}

/* Gauss-Jordan, in place. A positive definite matrix needs no search for pivots. */
static void invert(struct bb_complex matrix[BB_MAX_LAYERS][BB_MAX_LAYERS], int size, float least_pivot)
{
    for (int k = 0; k < size; k++) {
        struct bb_complex row[BB_MAX_LAYERS];
        float scale = 1 / fmaxf(matrix[k][k].re, least_pivot);
        matrix[k][k] = bb_cmake(1, 0);
        for (int j = 0; j < size; j++)
            row[j] = matrix[k][j] = bb_cscale(matrix[k][j], scale);
        for (int i = 0; i < size; i++) {
            if (i == k)
                continue;
            struct bb_complex ratio = matrix[i][k];
            matrix[i][k] = bb_cmake(0, 0);
            for (int j = 0; j < size; j++)
                matrix[i][j] = bb_csub(matrix[i][j], bb_cmul(ratio, row[j]));
        }
    }
}

static void share_power(const struct bb_cell *cell, const struct scratch *scratch, int layers, struct bb_complex *out)
{
    float powers[BB_MAX_LAYERS] = {0}, scales[BB_MAX_LAYERS], antenna_powers[BB_MAX_ANTENNAS] = {0}, most = 0;
    int active = 0;
    for (int layer = 0; layer < layers; layer++) {
        for (int antenna = 0; antenna < cell->antennas; antenna++)
            powers[layer] += bb_cpower(scratch->weights[layer][antenna]);
        active += bb_is_audible(powers[layer]);
    }
    for (int layer = 0; layer < layers; layer++) {
        scales[layer] = bb_equal_power(cell, powers[layer], active);
        for (int antenna = 0; antenna < cell->antennas; antenna++)
            antenna_powers[antenna] += bb_cpower(bb_cscale(scratch->weights[layer][antenna], scales[layer]));
    }
    for (int antenna = 0; antenna < cell->antennas; antenna++)
        most = antenna_powers[antenna] > most ? antenna_powers[antenna] : most;
    float limit = bb_power_limit(cell, most);
    for (int antenna = 0; antenna < cell->antennas; antenna++)
        for (int layer = 0; layer < layers; layer++)
            out[antenna * cell->max_layers + layer] =
                bb_cscale(scratch->weights[layer][antenna], scales[layer] * limit);
}

static void separate_region(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_region *region)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_cell *cell = &work->cell;
    int layers = region->layers, antennas = cell->antennas;
    float loading = bb_separation_loading(cell, layers);
    for (int layer = 0; layer < layers; layer++)
        gather(work, region, layer, scratch->channel[layer]);
    make_gram(cpu, layers, antennas, loading);
    invert(scratch->matrix, layers, loading);
    cpu->loops->project(&(struct bb_product){
        .rows = layers,
        .columns = bb_ceil_div(antennas, BB_SUBCARRIERS),
        .inner = layers,
        .a = scratch->matrix[0],
        .a_row = BB_MAX_LAYERS,
        .b = scratch->channel[0],
        .b_column = BB_SUBCARRIERS,
        .b_inner = ROW,
        .out = scratch->weights[0],
        .out_row = ROW,
        .out_column = BB_SUBCARRIERS,
    });
    struct bb_complex *out = work->beams + (size_t)region->prb_start * cell->max_layers * antennas;
    if (cell->direction == BB_DOWNLINK) {
        share_power(cell, scratch, layers, out);
        return;
    }
    for (int layer = 0; layer < layers; layer++) {
        float scale = bb_unbiasing(loading, scratch->matrix[layer][layer].re);
        for (int antenna = 0; antenna < antennas; antenna++)
            *out++ = bb_cscale(scratch->weights[layer][antenna], scale);
    }
}

void bb_cpu_separate(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int prb = range.first; prb < range.first + range.count; prb++) {
        const struct bb_region *region = bb_work_region(work, prb);
        if (region && region->prb_start == prb)
            separate_region(cpu, work, region);
    }
}
