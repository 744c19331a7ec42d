#include "kernels/cpu/weights.h"

#include "kernels/cpu/product.h"

struct scratch {
    struct bb_complex gram[(2 * BB_MAX_TERMS - 1) * BB_MAX_DMRS_LAYERS * BB_MAX_DMRS_LAYERS * BB_SUBCARRIERS];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

static struct bb_complex gram_at(const struct bb_factoring *job, int row, int column, int k)
{
    struct bb_complex sum = {0};
    for (int power = job->powers - 1; power >= 0; power--)
        sum = bb_cadd(bb_cscale(sum, job->time),
                      job->gram[((power * job->layers + row) * job->layers + column) * BB_SUBCARRIERS + k]);
    return sum;
}

static void factor_subcarrier(const struct bb_factoring *job, int k)
{
    struct bb_complex factor[BB_MAX_DMRS_LAYERS][BB_MAX_DMRS_LAYERS], inverse[BB_MAX_DMRS_LAYERS][BB_MAX_DMRS_LAYERS];
    float diagonal[BB_MAX_DMRS_LAYERS] = {0}; /* of M^-1 */
    for (int i = 0; i < job->layers; i++) {
        float whole = gram_at(job, i, i, k).re * (1 + BB_DIAGONAL_GUARD) + job->loading.loading, pivot = whole;
        for (int j = 0; j < i; j++) {
            struct bb_complex sum = gram_at(job, i, j, k);
            for (int m = 0; m < j; m++)
                sum = bb_csub(sum, bb_cdot(factor[j][m], factor[i][m]));
            factor[i][j] = bb_cscale(sum, inverse[j][j].re);
            pivot -= bb_cpower(factor[i][j]);
        }
        float scale = 1 / sqrtf(fmaxf(pivot, BB_DIAGONAL_GUARD * whole));
        for (int j = 0; j <= i; j++) {
            struct bb_complex sum = bb_cmake(j == i ? 1 : 0, 0);
            for (int m = j; m < i; m++)
                sum = bb_csub(sum, bb_cmul(factor[i][m], inverse[m][j]));
            job->out[bb_triangle_index(i, j) * BB_SUBCARRIERS + k] = inverse[i][j] = bb_cscale(sum, scale);
            diagonal[j] += bb_cpower(inverse[i][j]);
        }
    }
    for (int l = 0; l < job->layers; l++) {
        float gain = 1 / (job->loading.noise * diagonal[l]);
        float sinr = fminf(fmaxf(gain - job->loading.bias, 0), BB_MAX_SINR);
        job->out[bb_triangle_index(job->layers, l) * BB_SUBCARRIERS + k] = bb_cmake(gain, sinr);
        job->sinr[l] = (k ? job->sinr[l] : 0) + sinr;
    }
}

void bb_factor_plain(const struct bb_factoring *job)
{
    for (int k = 0; k < BB_SUBCARRIERS; k++)
        factor_subcarrier(job, k);
}

static void make_gram(const struct bb_cpu *cpu, const struct bb_work *work, int prb, int layers, int terms)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_complex *channel = work->channel + prb * bb_channel_per_prb(&work->cell);
    int streams = bb_cell_streams(&work->cell);
    size_t row = (size_t)streams * BB_SUBCARRIERS;
    for (int left = 0; left < terms; left++)
        for (int right = 0; right < terms; right++)
            bb_correlate_lower(cpu, (struct bb_product){
                                        .rows = layers,
                                        .inner = streams,
                                        .a = channel + left * layers * row,
                                        .a_row = row,
                                        .b = channel + right * layers * row,
                                        .b_column = row,
                                        .b_inner = BB_SUBCARRIERS,
                                        .out = scratch->gram + (left + right) * layers * layers * BB_SUBCARRIERS,
                                        .out_row = (size_t)layers * BB_SUBCARRIERS,
                                        .out_column = BB_SUBCARRIERS,
                                        .add = left > 0 && right < terms - 1,
                                    });
}

static void weigh_prb(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_region *region, int prb)
{
    int layers = region->layers, terms = bb_region_terms(work, region);
    make_gram(cpu, work, prb, layers, terms);
    float sinr[BB_MAX_DMRS_LAYERS], *total = work->sinr + prb * work->cell.max_layers;
    struct bb_factoring job = {
        .gram = ((struct scratch *)cpu->scratch)->gram,
        .powers = 2 * terms - 1,
        .layers = layers,
        .loading = bb_region_loading(work, region),
        .out = work->weights + prb * bb_weights_per_prb(&work->cell),
        .sinr = sinr,
    };
    if (terms == 1) {
        cpu->loops->factor(&job);
        for (int l = 0; l < layers; l++) {
            const struct bb_user *user = &work->plan->users[region->user[l]];
            total[l] = sinr[l] * (float)user->transport.elements / (float)(user->grant.prbs * BB_SUBCARRIERS);
        }
        return;
    }
    for (int l = 0; l < layers; l++)
        total[l] = 0;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++, job.out += bb_weight_entries(layers) * BB_SUBCARRIERS) {
        if (!(region->symbols >> symbol & 1))
            continue;
        job.time = bb_symbol_time(symbol);
        cpu->loops->factor(&job);
        for (int l = 0; l < layers; l++)
            total[l] += sinr[l] * (float)work->plan->users[region->user[l]].data_count[symbol] / BB_SUBCARRIERS;
    }
}

void bb_cpu_weights(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int prb = range.first; prb < range.first + range.count; prb++) {
        const struct bb_region *region = bb_work_region(work, prb);
        if (region)
            weigh_prb(cpu, work, region, prb);
    }
}
