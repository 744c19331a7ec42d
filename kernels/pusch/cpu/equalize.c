#include "kernels/pusch/cpu/equalize.h"

#include <string.h>

#include "kernels/common/cpu/matmul.h"
#include "kernels/pusch/cpu/demap.h"
#include "kernels/pusch/cpu/erasures.h"
#include "kernels/pusch/cpu/ici.h"
#include "kernels/pusch/cpu/stages.h"
#include "kernels/pusch/cpu/weights.h"
#include "kernels/pusch/erasures.h"

struct scratch {
    struct bb_complex matched[BB_MAX_TERMS * BB_MAX_DMRS_LAYERS * BB_PRB_ELEMENTS];
    struct bb_complex weights[BB_MAX_DMRS_LAYERS * (BB_MAX_DMRS_LAYERS + 3) / 2 * BB_SUBCARRIERS]; /* around erasures */
    struct bb_whitening_scratch whitening;
    /* The ICI, which is D times the streams, and the same as `matched` for that. */
    struct bb_complex ici[BB_MAX_ANTENNAS * BB_PRB_ELEMENTS];
    struct bb_complex matched_ici[BB_MAX_TERMS * BB_MAX_DMRS_LAYERS * BB_PRB_ELEMENTS];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

static void solve_element(const struct bb_solve_job *job, int symbol, int k)
{
    struct bb_complex *matched = job->matched + symbol * BB_SUBCARRIERS + k;
    const struct bb_complex *inverse = job->weights + symbol * job->weights_per_symbol + k;
    struct bb_complex whole[BB_MAX_DMRS_LAYERS] = {0}, half[BB_MAX_DMRS_LAYERS] = {0};
    for (int i = 0; i < job->layers; i++) {
        for (int term = job->terms - 1; term >= 0; term--)
            whole[i] = bb_cadd(bb_cscale(whole[i], bb_symbol_time(symbol)),
                               matched[(term * job->layers + i) * BB_PRB_ELEMENTS]);
        for (int j = 0; j <= i; j++)
            half[i] = bb_cadd(half[i], bb_cmul(inverse[bb_triangle_index(i, j) * BB_SUBCARRIERS], whole[j]));
    }
    for (int j = 0; j < job->layers; j++) {
        struct bb_complex sum = {0};
        for (int i = j; i < job->layers; i++)
            sum = bb_cadd(sum, bb_conj_mul(inverse[bb_triangle_index(i, j) * BB_SUBCARRIERS], half[i]));
        matched[j * BB_PRB_ELEMENTS] = sum;
    }
}

void bb_solve_plain(const struct bb_solve_job *job)
{
    for (unsigned left = job->symbols; left; left &= left - 1)
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            solve_element(job, __builtin_ctz(left), k);
}

/* H^H Q y, for each run of symbols. y is `received`, which is laid out as a PRB's streams. */
static void matched_filter(const struct bb_cpu *cpu, const struct bb_work *work, int prb,
                           const struct bb_complex *whitened, const struct bb_complex *received,
                           const struct bb_solve_job *job)
{
    int streams = bb_cell_streams(&work->cell), symbols = __builtin_popcount(job->symbols);
    /* Each run fetches its share of the next PRB. */
    bool fetches = prb + 1 < work->cell.prbs && 2 * symbols > BB_SYMBOLS;
    int lines = fetches ? streams * BB_PRB_ELEMENTS / BB_LINE_VALUES / symbols : 0;
    const struct bb_complex *ahead = work->streams + bb_grid_index(streams, prb + 1, 0, 0);
    for (unsigned left = job->symbols; left; left &= left + (left & -left)) {
        int first = __builtin_ctz(left), count = __builtin_ctz(~(left >> first));
        cpu->loops->subcarrier_matmul(&(struct bb_subcarrier_matmul_job){
            .rows = job->terms * job->layers,
            .columns = count,
            .inner = streams,
            .a = whitened,
            .a_row = (size_t)streams * BB_SUBCARRIERS,
            .b = received + first * BB_SUBCARRIERS,
            .b_column = BB_SUBCARRIERS,
            .b_inner = BB_PRB_ELEMENTS,
            .out = job->matched + first * BB_SUBCARRIERS,
            .out_row = BB_PRB_ELEMENTS,
            .out_column = BB_SUBCARRIERS,
            .add = false,
            .prefetch = {ahead, count * lines},
        });
        ahead += count * lines * BB_LINE_VALUES;
    }
}

static void demap_layer(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_region *region, int prb,
                        const struct bb_solve_job *solved, int layer)
{
    struct bb_demap_job job;
    job.points = solved->matched + layer * BB_PRB_ELEMENTS;
    job.filter.channel = NULL;
    job.gains = solved->weights + bb_triangle_index(region->layers, layer) * BB_SUBCARRIERS;
    job.weights_per_symbol = solved->weights_per_symbol;
    job.phasors = NULL;
    job.cfo_phasor = work->dmrs_stats[region->user[layer]].cfo_phasor;
    job.symbols = solved->symbols;
    if (!bb_user_keeps_points(&work->plan->users[region->user[layer]])) {
        bb_cpu_demap_layer(cpu, work, prb, layer, &job);
        return;
    }
    BB_EACH_BIT (symbol, job.symbols) {
        struct bb_complex *kept = bb_layer_points(work, prb, layer) + symbol * BB_SUBCARRIERS;
        memcpy(kept, job.points + symbol * BB_SUBCARRIERS, BB_SUBCARRIERS * sizeof *kept);
        memcpy(kept + BB_PRB_ELEMENTS, job.gains + symbol * job.weights_per_symbol, BB_SUBCARRIERS * sizeof *kept);
    }
}

static void cancel_ici(const struct bb_cpu *cpu, const struct bb_work *work, int prb, const struct bb_complex *whitened,
                       const struct bb_solve_job *solved)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_region *region = bb_work_region(work, prb);
    struct bb_ici_job prediction = {.taps = work->plan->ici_taps,
                                    .reach = bb_ici_reach_on(work, prb),
                                    .streams = bb_cell_streams(&work->cell),
                                    .symbols = solved->symbols,
                                    .out = scratch->ici};
    for (int step = -1; step <= 1; step++)
        if (bb_region_has(region, prb + step))
            prediction.prbs[step + 1] = work->streams + bb_grid_index(prediction.streams, prb + step, 0, 0);
    cpu->loops->predict_ici(&prediction);
    struct bb_solve_job job = *solved;
    job.matched = scratch->matched_ici;
    matched_filter(cpu, work, prb, whitened, scratch->ici, &job);
    cpu->loops->solve(&job);
    for (int layer = 0; layer < job.layers; layer++) {
        float cfo = work->dmrs_stats[region->user[layer]].cfo;
        BB_EACH_BIT (symbol, job.symbols) {
            struct bb_complex *restrict points = solved->matched + bb_grid_index(0, 0, layer, symbol);
            const struct bb_complex *restrict ici = job.matched + bb_grid_index(0, 0, layer, symbol);
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                points[k] = bb_without_ici(points[k], ici[k], cfo);
        }
    }
}

static void equalize_prb(const struct bb_cpu *cpu, const struct bb_work *work, int prb,
                         const struct bb_complex *whitened, const struct bb_solve_job *job, bool cancels_ici)
{
    matched_filter(cpu, work, prb, whitened, work->streams + bb_grid_index(bb_cell_streams(&work->cell), prb, 0, 0),
                   job);
    cpu->loops->solve(job);
    if (cancels_ici)
        cancel_ici(cpu, work, prb, whitened, job);
    for (int layer = 0; layer < job->layers; layer++)
        demap_layer(cpu, work, bb_work_region(work, prb), prb, job, layer);
}

/* A single layer that the demapper filters, from one PRB to the next. */
struct single_layer {
    struct bb_demap_job job;
    int next_prb; /* that the job can go on to, or -1 */
};

static bool is_single_layer(const struct bb_work *work, const struct bb_region *region, int prb)
{
    return region->layers == 1 && bb_cell_streams(&work->cell) <= BB_MAX_FILTER_STREAMS &&
           !bb_ici_reach_on(work, prb) && !bb_user_keeps_points(&work->plan->users[region->user[0]]);
}

static void equalize_single_layer(const struct bb_cpu *cpu, const struct bb_work *work, int prb,
                                  const struct bb_complex *whitened, const struct bb_solve_job *solve,
                                  struct single_layer *single)
{
    const struct bb_region *region = bb_work_region(work, prb);
    struct bb_demap_job *job = &single->job;
    int streams = bb_cell_streams(&work->cell);
    job->points = work->streams + bb_grid_index(streams, prb, 0, 0);
    job->filter = (struct bb_matched_filter){whitened, streams, solve->terms};
    job->gains = solve->weights + bb_triangle_index(1, 0) * BB_SUBCARRIERS;
    /* Each PRB's weights are too far from the last's for the processor to fetch them by itself. */
    for (int i = 0; i < 2 * BB_SUBCARRIERS + BB_LINE_VALUES; i += BB_LINE_VALUES)
        __builtin_prefetch((const struct bb_complex *)bb_prb_noise_on(work, prb + 1) + i);
    bool goes_on = prb == single->next_prb;
    if (goes_on) {
        bb_cpu_demap_next_prb(cpu, job);
    } else {
        job->weights_per_symbol = solve->weights_per_symbol;
        job->phasors = NULL;
        job->cfo_phasor = work->dmrs_stats[region->user[0]].cfo_phasor;
        job->symbols = solve->symbols;
        goes_on = bb_cpu_demap_layer(cpu, work, prb, 0, job);
    }
    single->next_prb = goes_on && bb_region_has(region, prb + 1) ? prb + 1 : -1;
}

static unsigned symbols_with_erasures(const struct bb_work *work, int prb, unsigned symbols)
{
    unsigned erased = 0;
    BB_EACH_BIT (symbol, symbols)
        if (bb_may_have_erasures(work, prb, symbol))
            for (int antenna = 0; antenna < work->cell.antennas; antenna++)
                erased |= (unsigned)bb_antenna_has_erasure(work, prb, antenna, symbol) << symbol;
    return erased;
}

/* Equalises one symbol with weights of its own. */
static void equalize_around_erasures(const struct bb_cpu *cpu, const struct bb_work *work, int prb, int symbol,
                                     struct bb_solve_job job)
{
    struct scratch *scratch = cpu->scratch;
    struct bb_erasure_loss loss = bb_erasure_loss_of(work, prb, symbol);
    float weights[BB_MAX_ANTENNAS], sinr[BB_MAX_DMRS_LAYERS];
    for (int stream = 0; stream < bb_cell_streams(&work->cell); stream++)
        weights[stream] = bb_weight_around_erasures(work, loss, prb, stream, symbol);
    const struct bb_complex *whitened = bb_cpu_whiten_channel(cpu, work, prb, weights, &scratch->whitening);
    bb_cpu_gram(cpu, work, prb, whitened, scratch->whitening.gram);
    bb_cpu_leave_out_layers(bb_silent_layers(work, bb_work_region(work, prb), symbol), job.layers, 2 * job.terms - 1,
                            scratch->whitening.gram);
    cpu->loops->cholesky(&(struct bb_cholesky_job){
        .gram = scratch->whitening.gram,
        .powers = 2 * job.terms - 1,
        .layers = job.layers,
        .time = bb_symbol_time(symbol),
        .loading = bb_prb_loading(work, prb, loss.noise),
        .out = scratch->weights,
        .sinr = sinr,
    });
    struct bb_complex *gains = scratch->weights + bb_triangle_index(job.layers, 0) * BB_SUBCARRIERS;
    for (int i = 0; i < job.layers * BB_SUBCARRIERS; i++)
        gains[i].re *= loss.boost;
    job.symbols = 1u << symbol;
    job.weights = scratch->weights;
    job.weights_per_symbol = 0;
    equalize_prb(cpu, work, prb, whitened, &job, false);
}

void bb_cpu_equalize(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    struct scratch *scratch = cpu->scratch;
    int last = range.first + range.count - 1;
    unsigned doubtful = bb_symbols_to_search(work, range.first, last, bb_range_symbols(range) & work->plan->symbols);
    struct single_layer single = {.next_prb = -1};
    for (int prb = range.first; prb <= last; prb++) {
        const struct bb_region *region = bb_work_region(work, prb);
        if (!region)
            continue;
        struct bb_solve_job job =
            bb_solve_job_of(work, prb, region->symbols & bb_range_symbols(range), scratch->matched);
        bool is_whole = doubtful == BB_ALL_SYMBOLS && !bb_prb_may_have_erasures(work, prb);
        unsigned erased = is_whole ? 0 : symbols_with_erasures(work, prb, job.symbols & doubtful);
        job.symbols &= ~erased;
        const struct bb_complex *whitened = bb_cpu_whiten_channel(cpu, work, prb, NULL, &scratch->whitening);
        if (!erased && is_single_layer(work, region, prb))
            equalize_single_layer(cpu, work, prb, whitened, &job, &single);
        else
            equalize_prb(cpu, work, prb, whitened, &job, bb_ici_reach_on(work, prb) > 0);
        BB_EACH_BIT (symbol, erased)
            equalize_around_erasures(cpu, work, prb, symbol, job);
    }
}
