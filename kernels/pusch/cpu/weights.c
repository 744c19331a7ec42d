#include "kernels/pusch/cpu/weights.h"

#include <string.h>

#include "kernels/common/cpu/matmul.h"
#include "kernels/pusch/cpu/equalize.h"
#include "kernels/pusch/cpu/residual.h"
#include "kernels/pusch/cpu/stages.h"

struct scratch {
    struct bb_whitening_scratch whitening;
    struct bb_region_pilots pilots;
    struct bb_cpu_residual residuals[2]; /* without and with inter-carrier interference */
    struct bb_complex matched[BB_MAX_TERMS * BB_MAX_DMRS_LAYERS * BB_PRB_ELEMENTS];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

static struct bb_complex gram_at(const struct bb_cholesky_job *job, int row, int column, int k)
{
    struct bb_complex sum = {0};
    for (int power = job->powers - 1; power >= 0; power--)
        sum = bb_cadd(bb_cscale(sum, job->time),
                      job->gram[((power * job->layers + row) * job->layers + column) * BB_SUBCARRIERS + k]);
    return sum;
}

static void factor_subcarrier(const struct bb_cholesky_job *job, int k)
{
    struct bb_complex factor[BB_MAX_DMRS_LAYERS][BB_MAX_DMRS_LAYERS], inverse[BB_MAX_DMRS_LAYERS][BB_MAX_DMRS_LAYERS];
    float diagonal[BB_MAX_DMRS_LAYERS] = {0}; /* of M^-1 */
    for (int i = 0; i < job->layers; i++) {
        float whole = gram_at(job, i, i, k).re * (1 + BB_DIAGONAL_GUARD) + job->loading.loading, pivot = whole;
        for (int j = 0; j < i; j++) {
            struct bb_complex sum = gram_at(job, i, j, k);
            for (int m = 0; m < j; m++)
                sum = bb_csub(sum, bb_conj_mul(factor[j][m], factor[i][m]));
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
        float gain = bb_layer_gain(job->loading, diagonal[l]);
        float sinr = bb_sinr_of_gain(job->loading, gain);
        job->out[bb_triangle_index(job->layers, l) * BB_SUBCARRIERS + k] = bb_cmake(gain, sinr);
        job->sinr[l] = (k ? job->sinr[l] : 0) + sinr;
    }
}

static void single_layer(const struct bb_cholesky_job *job)
{
    float gram[BB_SUBCARRIERS] = {0}, sinr[BB_SUBCARRIERS], gains[BB_SUBCARRIERS], gain = 1 / job->loading.noise;
    for (int power = job->powers - 1; power >= 0; power--)
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            gram[k] = gram[k] * job->time + job->gram[power * BB_SUBCARRIERS + k].re;
    float offset = job->loading.loading * gain - job->loading.bias;
#pragma GCC unroll 1
    for (int k = 0; k < BB_SUBCARRIERS; k++) {
        float own = gram[k] * gain + offset;
        own = own > 0 ? own : 0;
        sinr[k] = own < BB_MAX_SINR ? own : BB_MAX_SINR;
        gains[k] = own < BB_MAX_SINR ? gain : gain * (BB_MAX_SINR / own); /* as in bb_layer_gain */
    }
    struct bb_complex *restrict out = job->out;
    for (int k = 0; k < BB_SUBCARRIERS; k++) {
        out[k] = bb_cmake(1, 0);
        out[BB_SUBCARRIERS + k] = bb_cmake(gains[k], sinr[k]);
    }
    *job->sinr = bb_subcarriers_sum(sinr);
}

void bb_cholesky_plain(const struct bb_cholesky_job *job)
{
    if (job->layers == 1)
        single_layer(job);
    for (int k = 0; job->layers > 1 && k < BB_SUBCARRIERS; k++)
        factor_subcarrier(job, k);
}

/* Makes I - the sum of v v^H the inverse of I + the sum of strength u u^H, by Sherman-Morrison. The directions u count
 * only on the streams that are there, and so need not be orthogonal. */
static void make_nulls(const struct bb_work *work, int prb, const float *weights,
                       struct bb_whitening_scratch *whitening)
{
    int streams = bb_cell_streams(&work->cell);
    for (int i = 0; i < bb_interferers_on(work, prb); i++) {
        const struct bb_complex *u = bb_interferer_direction(work, prb, i);
        struct bb_complex *v = whitening->nulls[i];
        for (int s = 0; s < streams; s++)
            v[s] = weights[s] > 0 ? u[s] : bb_cmake(0, 0);
        for (int earlier = 0; earlier < i; earlier++) {
            struct bb_complex share = {0};
            for (int s = 0; s < streams; s++)
                share = bb_cadd(share, bb_conj_mul(whitening->nulls[earlier][s], u[s]));
            for (int s = 0; s < streams; s++)
                v[s] = bb_csub(v[s], bb_cmul(share, whitening->nulls[earlier][s]));
        }
        float along = 0, strength = bb_interference_on(work, prb)->strength[i];
        for (int s = 0; s < streams; s++)
            along += bb_conj_mul(u[s], v[s]).re;
        float scale = sqrtf(strength / (1 + strength * fmaxf(along, 0)));
        for (int s = 0; s < streams; s++)
            v[s] = bb_cscale(v[s], scale);
    }
    for (int i = 0; i < bb_interferers_on(work, prb); i++)
        for (int s = 0; s < streams; s++) {
            whitening->nulls[i][s] = bb_cscale(whitening->nulls[i][s], weights[s]);
            whitening->adjoint[s][i] = bb_cscale(bb_conj(whitening->nulls[i][s]), -1);
        }
}

/* Takes the interferers out of one term of one layer. */
static void apply_nulls(const struct bb_cpu *cpu, const struct bb_whitening_scratch *whitening, int count, int streams,
                        const struct bb_complex *channel, struct bb_complex *whitened)
{
    struct bb_complex along[BB_MAX_INTERFERERS][BB_SUBCARRIERS];
    cpu->loops->matmul(&(struct bb_matmul_job){.rows = count,
                                               .length = BB_SUBCARRIERS,
                                               .inner = streams,
                                               .a = &whitening->nulls[0][0],
                                               .a_row = BB_MAX_ANTENNAS,
                                               .b = channel,
                                               .b_inner = BB_SUBCARRIERS,
                                               .out = &along[0][0],
                                               .out_row = BB_SUBCARRIERS});
    cpu->loops->matmul(&(struct bb_matmul_job){.rows = streams,
                                               .length = BB_SUBCARRIERS,
                                               .inner = count,
                                               .a = &whitening->adjoint[0][0],
                                               .a_row = BB_MAX_INTERFERERS,
                                               .b = &along[0][0],
                                               .b_inner = BB_SUBCARRIERS,
                                               .out = whitened,
                                               .out_row = BB_SUBCARRIERS,
                                               .add = true});
}

const struct bb_complex *bb_cpu_whiten_channel(const struct bb_cpu *cpu, const struct bb_work *work, int prb,
                                               const float *weights, struct bb_whitening_scratch *whitening)
{
    const struct bb_complex *channel = bb_channel_on(work, prb);
    const struct bb_region *region = bb_work_region(work, prb);
    int streams = bb_cell_streams(&work->cell), count = bb_interferers_on(work, prb);
    if (!weights && !count && !bb_streams_are_weighted(work))
        return channel;
    float usual[BB_MAX_ANTENNAS] = {0};
    for (int s = 0; !weights && s < streams; s++)
        usual[s] = bb_stream_weight(work, s);
    weights = weights ? weights : usual;
    make_nulls(work, prb, weights, whitening);
    for (int row = 0, rows = bb_region_terms(work, region) * region->layers; row < rows; row++) {
        const struct bb_complex *from = channel + row * streams * BB_SUBCARRIERS;
        struct bb_complex *to = whitening->whitened + row * streams * BB_SUBCARRIERS;
        for (int s = 0; s < streams; s++) {
            float power = weights[s] * weights[s];
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                to[s * BB_SUBCARRIERS + k] = bb_cscale(from[s * BB_SUBCARRIERS + k], power);
        }
        if (count)
            apply_nulls(cpu, whitening, count, streams, from, to);
    }
    return whitening->whitened;
}

void bb_cpu_gram(const struct bb_cpu *cpu, const struct bb_work *work, int prb, const struct bb_complex *whitened,
                 struct bb_complex *gram)
{
    const struct bb_region *region = bb_work_region(work, prb);
    int layers = region->layers, terms = bb_region_terms(work, region);
    const struct bb_complex *channel = bb_channel_on(work, prb);
    int streams = bb_cell_streams(&work->cell);
    size_t row = (size_t)streams * BB_SUBCARRIERS;
    for (int left = 0; left < terms; left++)
        for (int right = 0; right < terms; right++)
            bb_subcarrier_matmul_lower(cpu, &(struct bb_subcarrier_matmul_job){
                                                .rows = layers,
                                                .columns = layers,
                                                .inner = streams,
                                                .a = whitened + left * layers * row,
                                                .a_row = row,
                                                .b = channel + right * layers * row,
                                                .b_column = row,
                                                .b_inner = BB_SUBCARRIERS,
                                                .out = gram + (left + right) * layers * layers * BB_SUBCARRIERS,
                                                .out_row = (size_t)layers * BB_SUBCARRIERS,
                                                .out_column = BB_SUBCARRIERS,
                                                .add = left > 0 && right < terms - 1,
                                                .prefetch = {NULL, 0},
                                            });
}

void bb_cpu_leave_out_layers(unsigned silent, int layers, int powers, struct bb_complex *gram)
{
    for (int i = 0; silent && i < powers * layers; i++)
        for (int column = 0; column < layers; column++)
            if (bb_product_is_left_out(silent, i % layers, column))
                memset(gram + (i * layers + column) * BB_SUBCARRIERS, 0, BB_SUBCARRIERS * sizeof *gram);
}

static struct bb_cpu_residual *estimate_prb_noise(const struct bb_cpu *cpu, const struct bb_work *work, int prb,
                                                  float spur_weights[BB_SUBCARRIERS])
{
    const struct bb_region *region = bb_work_region(work, prb);
    struct scratch *scratch = cpu->scratch;
    struct bb_cpu_residual *both = scratch->residuals;
    int reach = bb_region_ici_reach(work, region);
    both[0].sample = bb_residual_sample_of(work, region, prb);
    bb_cpu_residual(cpu, work, &scratch->pilots, prb, 0, &both[0]);
    if (reach) {
        both[1].sample = both[0].sample;
        bb_cpu_residual(cpu, work, &scratch->pilots, prb, reach, &both[1]);
    }
    bool leaks =
        reach && bb_ici_is_there(bb_subcarriers_sum(both[1].sums.energy), bb_subcarriers_sum(both[0].sums.energy));
    for (int k = 0; k < BB_SUBCARRIERS; k++)
        spur_weights[k] = 1;
    bb_set_prb_noise(work, prb, both[0].sample, leaks ? reach : 0, &both[leaks].sums, spur_weights);
    return &both[leaks];
}

static void apply_spur_weights(const struct bb_cholesky_job *job, const float *spur_weights)
{
    for (int l = 0; l < job->layers; l++) {
        struct bb_complex *gains = job->out + bb_triangle_index(job->layers, l) * BB_SUBCARRIERS;
        job->sinr[l] = 0;
        for (int k = 0; k < BB_SUBCARRIERS; k++) {
            gains[k] = bb_cscale(gains[k], spur_weights[k]);
            job->sinr[l] += gains[k].im;
        }
    }
}

static void measure_errors(const struct bb_cpu *cpu, const struct bb_work *work, int prb,
                           const struct bb_complex *whitened, struct bb_cpu_residual *residual,
                           const float *spur_weights)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_region *region = bb_work_region(work, prb);
    struct bb_solve_job job = bb_solve_job_of(work, prb, 1u << residual->symbol, scratch->matched);
    struct bb_complex *solved = job.matched + residual->symbol * BB_SUBCARRIERS;
    int streams = residual->sample.streams;
    cpu->loops->subcarrier_matmul(&(struct bb_subcarrier_matmul_job){.rows = job.terms * job.layers,
                                                                     .columns = 1,
                                                                     .inner = streams,
                                                                     .a = whitened,
                                                                     .a_row = (size_t)streams * BB_SUBCARRIERS,
                                                                     .b = residual->rest[0],
                                                                     .b_inner = BB_SUBCARRIERS,
                                                                     .out = solved,
                                                                     .out_row = BB_PRB_ELEMENTS});
    cpu->loops->solve(&job);
    float noise = bb_prb_loading(work, prb, 0).noise;
    int active = bb_active_streams(work, streams);
    for (int k = 0; k < BB_SUBCARRIERS; k++)
        residual->energy[k] =
            bb_white_residual(work, &residual->sums, residual->energy[k] * spur_weights[k], active, noise);
    for (int l = 0; l < job.layers; l++) {
        struct bb_layer layer = bb_region_layer(work, region, l);
        const struct bb_complex *gains =
            job.weights + residual->symbol * job.weights_per_symbol + bb_triangle_index(job.layers, l) * BB_SUBCARRIERS;
        bb_set_pilot_error(&layer, prb, residual->symbol, residual->known, solved + l * BB_PRB_ELEMENTS, gains,
                           residual->energy, residual->sums.kept, &bb_sinr_on(work, prb)[l]);
    }
}

static void make_prb_weights(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_region *region,
                             int prb)
{
    int layers = region->layers, terms = bb_region_terms(work, region);
    struct bb_whitening_scratch *whitening = &((struct scratch *)cpu->scratch)->whitening;
    const struct bb_complex *whitened = bb_cpu_whiten_channel(cpu, work, prb, NULL, whitening);
    float sinr[BB_MAX_DMRS_LAYERS], spur_weights[BB_SUBCARRIERS];
    struct bb_cpu_residual *residual = estimate_prb_noise(cpu, work, prb, spur_weights);
    bb_cpu_gram(cpu, work, prb, whitened, whitening->gram);
    unsigned left_out = 0;
    struct bb_prb_sinr *out = bb_sinr_on(work, prb);
    struct bb_cholesky_job job = {
        .gram = whitening->gram,
        .powers = 2 * terms - 1,
        .layers = layers,
        .loading = bb_prb_loading(work, prb, 0),
        .sinr = sinr,
    };
    bool has_spurs = bb_subcarriers_sum(spur_weights) < BB_SUBCARRIERS;
    for (int l = 0; l < layers; l++)
        out[l] = (struct bb_prb_sinr){0};
    BB_EACH_BIT (symbol,
                 terms > 1 ? bb_weighted_symbols(region, residual->sample.measures_errors, residual->symbol) : 1) {
        unsigned silent = bb_silent_layers(work, region, symbol);
        if (left_out & ~silent)
            bb_cpu_gram(cpu, work, prb, whitened, whitening->gram);
        if (silent != left_out)
            bb_cpu_leave_out_layers(left_out = silent, layers, job.powers, whitening->gram);
        job.time = bb_symbol_time(symbol);
        job.out = bb_weights_on(work, prb) + symbol * bb_weight_entries(layers) * BB_SUBCARRIERS;
        cpu->loops->cholesky(&job);
        if (has_spurs)
            apply_spur_weights(&job, spur_weights);
        for (int l = 0; l < layers; l++)
            out[l].mean += sinr[l] * (terms > 1 ? bb_symbol_share(&work->plan->users[region->user[l]], symbol) : 1) *
                           (1.0f / BB_SUBCARRIERS);
    }
    if (residual->sample.measures_errors && residual->known)
        measure_errors(cpu, work, prb, whitened, residual, spur_weights);
}

void bb_cpu_weights(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int prb = range.first; prb < range.first + range.count; prb++) {
        const struct bb_region *region = bb_work_region(work, prb);
        if (region && (prb == range.first || prb == region->prb_start))
            bb_region_pilots_begin(&((struct scratch *)cpu->scratch)->pilots, work, region);
        if (region)
            make_prb_weights(cpu, work, region, prb);
    }
}
