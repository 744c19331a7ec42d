/* `estimate`: PUSCH channel estimation from DM-RS (TS 38.211 6.4.1.1), for each layer, stream and subcarrier. A
 * stream is an antenna, or a beam if the cell beamforms. A cell with weights from SRS does not run this stage.
 *
 * The stage `measure` has already found each user's mean delay, delay spread, CFO and SNR: see struct bb_dmrs_stats
 * in kernels/pusch/buffers.h. With those, estimate_layer goes through a layer's PRBs in two steps:
 *
 * 1. LS estimate. Each received pilot is multiplied by the conjugate of the pilot that was sent, OCC included. The same
 *    weight removes the delay and the CFO, and fits a polynomial in time to the DM-RS symbols. That despreads the OCC
 *    in time, and gives up to three coefficients, or terms, on each pilot's subcarrier.
 * 2. Frequency interpolation. A Wiener filter takes each term from the pilots of the PRB and its two neighbours to all
 *    twelve subcarriers. It also despreads the OCC in frequency, since it is designed to reject the other port of the
 *    CDM group (kernels/common/tables.c). The delay is then put back.
 *
 * `weights` and `equalize` evaluate the polynomial at each symbol. On a CPU, a PRB's result is
 * [term][layer][stream][subcarrier], for as many terms and layers as its region has. A region is a run of PRBs that
 * hold the same users. The inner loops are here in plain C and in estimate_avx2.c; kernels/common/cpu/cpu.c chooses. */
#include "kernels/pusch/cpu/estimate.h"

#include <string.h>

#include "kernels/pusch/cpu/stages.h"

/* The LS estimates and delay phasors of the PRBs under the filter; PRB p is at p % BB_FILTER_PRBS. */
struct scratch {
    struct bb_complex ls[BB_FILTER_PRBS][BB_MAX_TERMS * BB_MAX_ANTENNAS * BB_SUBCARRIERS];
    struct bb_complex phasors[BB_FILTER_PRBS];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

/* Step 1. All of a pilot's weight that is the same in every PRB: the OCC, the delay within a PRB, and the fit in time,
 * which has the CFO and the DM-RS level in it. */
void bb_ls_job_begin(struct bb_ls_job *job, const struct bb_layer *layer, int streams, int terms)
{
    job->layer = layer;
    job->streams = streams;
    job->terms = terms;
    job->coarse_prb = -1;
    job->fine_made = 0;
    memset(job->weights, 0, (size_t)terms * sizeof job->weights[0]);
    memset(job->bit_of, 0, sizeof job->bit_of);
    for (int pilot = 0; pilot < bb_dmrs_pilots_per_prb(layer->type); pilot++) {
        int k = bb_pilot_subcarrier(layer, pilot);
        job->bit_of[2 * k] = 1 << 2 * pilot;
        job->bit_of[2 * k + 1] = 2 << 2 * pilot;
        for (int nth = 0; nth < bb_user_dmrs_symbols(layer->user); nth++) {
            int occ = bb_pilot_occ(layer, nth, pilot);
            for (int term = 0; term < terms; term++)
                job->weights[term][nth][k] =
                    bb_conj_mul(bb_cscale(layer->stats->ramp[k], (float)occ), layer->stats->time_weights[term][nth]);
        }
    }
}

/* bb_prb_delay_phasor, as a product of two that are each computed once for many PRBs. */
static struct bb_complex delay_phasor(struct bb_ls_job *job, int prb)
{
    int first = job->layer->user->grant.prb_start, rest = (int)((unsigned)(prb - first) % BB_FINE_PHASORS);
    if (job->coarse_prb != prb - rest) {
        job->coarse_prb = prb - rest;
        job->coarse = job->coarse_prb == first ? bb_cmake(1, 0) : bb_prb_delay_phasor(job->layer, job->coarse_prb);
    }
    if (!(job->fine_made >> rest & 1)) {
        job->fine_made |= 1u << rest;
        job->fine[rest] = bb_prb_delay_phasor(job->layer, first + rest);
    }
    return bb_cmul(job->coarse, job->fine[rest]);
}

void bb_cpu_ls_estimate(const struct bb_cpu *cpu, struct bb_ls_job *job, const struct bb_complex *grid, int prb,
                        struct bb_complex *out)
{
    const struct bb_layer *layer = job->layer;
    int dc_pilot = bb_dc_pilot_from(layer, prb);
    job->prb = prb;
    job->dc_subcarrier = dc_pilot >= 0 && dc_pilot < bb_dmrs_pilots_per_prb(layer->type)
                             ? bb_pilot_subcarrier(layer, dc_pilot)
                             : BB_NO_DC;
    job->phasor = delay_phasor(job, prb);
    job->rows = grid + bb_grid_index(job->streams, prb, 0, 0);
    job->out = out;
    cpu->loops->ls_estimate(job);
}

void bb_ls_estimate_plain(const struct bb_ls_job *job)
{
    const struct bb_user *user = job->layer->user;
    int symbols = bb_user_dmrs_symbols(user);
    struct bb_complex weights[BB_MAX_DMRS_SYMBOLS][BB_SUBCARRIERS], *out = job->out;
    for (int term = 0; term < job->terms; term++) {
        for (int nth = 0; nth < symbols; nth++)
            for (int k = 0, bits = job->layer->stats->sequence[nth][job->prb]; k < BB_SUBCARRIERS; k++) {
                struct bb_complex sent = {bits & job->bit_of[2 * k] ? -1 : 1, bits & job->bit_of[2 * k + 1] ? -1 : 1};
                weights[nth][k] = k == job->dc_subcarrier
                                      ? bb_cmake(0, 0)
                                      : bb_conj_mul(bb_cmul(job->phasor, sent), job->weights[term][nth][k]);
            }
        for (int stream = 0; stream < job->streams; stream++)
            for (int k = 0; k < BB_SUBCARRIERS; k++) {
                struct bb_complex sum = {0};
                for (int nth = 0; nth < symbols; nth++)
                    sum = bb_cadd(sum, bb_cmul(weights[nth][k],
                                               job->rows[bb_grid_index(0, 0, stream, user->dmrs_symbol[nth]) + k]));
                *out++ = sum;
            }
    }
}

/* Step 2. */
void bb_interpolate_plain(const struct bb_interpolation_job *job)
{
    for (int stream = 0; stream < job->streams; stream++) {
        struct bb_complex sum[BB_SUBCARRIERS] = {0};
        const float *taps = job->taps;
        for (int p = 0; p < job->prb_count; p++)
            for (int pilot = 0; pilot < bb_dmrs_pilots_per_prb(job->type); pilot++, taps += BB_FILTER_OUTPUTS) {
                struct bb_complex value =
                    job->prbs[p][stream * BB_SUBCARRIERS + bb_dmrs_subcarrier(job->type, 0, pilot)];
                for (int k = 0; k < BB_SUBCARRIERS; k++)
                    sum[k] = bb_cadd(sum[k], bb_cscale(value, taps[k]));
            }
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            job->out[stream * BB_SUBCARRIERS + k] = bb_cmul(bb_cmul(job->phasor, job->ramp[k]), sum[k]);
    }
}

/* Chooses the filter for a PRB, and runs it on each term. */
static void interpolate(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_region *region,
                        const struct bb_layer *layer, int prb, struct bb_complex *out)
{
    const struct scratch *scratch = cpu->scratch;
    const struct bb_dmrs_stats *stats = layer->stats;
    int before = bb_uses_neighbour(layer, region, prb, prb - 1), after = bb_uses_neighbour(layer, region, prb, prb + 1);
    const struct bb_wiener_filter *filter = bb_layer_filter(work, layer, before, after);
    struct bb_interpolation_job job;
    int first_output = BB_FILTER_LEAD - bb_pilot_subcarrier(layer, 0);
    int pilots = (before + 1 + after) * bb_dmrs_pilots_per_prb(layer->type),
        dc_pilot = bb_dc_pilot_from(layer, prb - before);
    float taps_without_dc[BB_FILTER_PILOTS][BB_FILTER_OUTPUTS];
    job.taps = &filter->taps[0][first_output];
    /* A pilot on the DC subcarrier is left out, and the others make up for it. */
    if (dc_pilot >= 0 && dc_pilot < pilots) {
        for (int pilot = 0; pilot < pilots; pilot++)
            for (int output = 0; output < BB_FILTER_OUTPUTS; output++)
                taps_without_dc[pilot][output] = bb_tap_without(filter, dc_pilot, pilot, output);
        job.taps = &taps_without_dc[0][first_output];
    }
    job.streams = bb_cell_streams(&work->cell);
    job.type = layer->type;
    job.prb_count = before + 1 + after;
    job.phasor = scratch->phasors[prb % BB_FILTER_PRBS];
    job.ramp = stats->ramp;
    /* The estimate of the DC subcarrier is zero, and with it the SINR and the LLRs of its data. */
    struct bb_complex ramp[BB_SUBCARRIERS];
    int dc = bb_cell_dc(&work->cell) - prb * BB_SUBCARRIERS;
    if (dc >= 0 && dc < BB_SUBCARRIERS) {
        job.ramp = memcpy(ramp, stats->ramp, sizeof ramp);
        ramp[dc] = bb_cmake(0, 0);
    }
    for (int term = 0; term < stats->terms; term++) {
        for (int i = 0; i < job.prb_count; i++)
            job.prbs[i] = scratch->ls[(prb - before + i) % BB_FILTER_PRBS] + term * job.streams * BB_SUBCARRIERS +
                          bb_pilot_subcarrier(layer, 0);
        job.out = out + term * region->layers * job.streams * BB_SUBCARRIERS;
        cpu->loops->interpolate(&job);
    }
}

/* The first term is the channel at the middle of the slot. */
static void dump(const struct bb_work *work, int prb, int layer, const struct bb_complex *channel)
{
    int streams = bb_cell_streams(&work->cell);
    for (int stream = 0; stream < streams; stream++)
        memcpy(work->dump_channel + (((size_t)layer * streams + stream) * work->cell.prbs + prb) * BB_SUBCARRIERS,
               channel + stream * BB_SUBCARRIERS, BB_SUBCARRIERS * sizeof *channel);
}

static void estimate_layer(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_region *region, int l,
                           int first, int end)
{
    struct scratch *scratch = cpu->scratch;
    struct bb_layer layer = bb_region_layer(work, region, l);
    int streams = bb_cell_streams(&work->cell), terms = layer.stats->terms, all_terms = bb_region_terms(work, region);
    int next = bb_max(first - 1, region->prb_start), row = streams * BB_SUBCARRIERS;
    struct bb_ls_job job;
    bb_ls_job_begin(&job, &layer, streams, terms);
    for (int prb = first; prb < end; prb++) {
        /* Step 1 keeps one PRB ahead of step 2. */
        for (; next <= prb + 1 && next < region->prb_start + region->prbs; next++) {
            bb_cpu_ls_estimate(cpu, &job, work->streams, next, scratch->ls[next % BB_FILTER_PRBS]);
            scratch->phasors[next % BB_FILTER_PRBS] = job.phasor;
        }
        struct bb_complex *out = bb_channel_on(work, prb) + l * row;
        interpolate(cpu, work, region, &layer, prb, out);
        /* Another layer of the region may have more terms. */
        for (int term = terms; term < all_terms; term++)
            memset(out + term * region->layers * row, 0, (size_t)row * sizeof *out);
        if (work->dump_channel)
            dump(work, prb, l, out);
    }
}

void bb_cpu_estimate(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    /* Few enough PRBs at a time that their DM-RS stays in the cache from one layer to the next. */
    int batch = bb_max(1024 / bb_cell_streams(&work->cell), 8);
    for (int prb = range.first, end; prb < range.first + range.count; prb = end) {
        const struct bb_region *region = bb_work_region(work, prb);
        end = region ? bb_min(region->prb_start + region->prbs, prb + batch) : prb + 1;
        end = bb_min(end, range.first + range.count);
        for (int layer = 0; region && layer < region->layers; layer++)
            estimate_layer(cpu, work, region, layer, prb, end);
    }
}
