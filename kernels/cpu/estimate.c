#include "kernels/cpu/estimate.h"

#include <string.h>

/* The despread pilots of the PRBs under the filter; PRB p is at p % BB_FILTER_PRBS. */
struct scratch {
    struct bb_complex window[BB_FILTER_PRBS][BB_MAX_TERMS * BB_MAX_ANTENNAS * BB_SUBCARRIERS];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

void bb_despread_plain(const struct bb_despreading *job)
{
    for (int stream = 0; stream < job->streams; stream++)
        for (int k = 0; k < BB_SUBCARRIERS; k++) {
            struct bb_complex sum = {0};
            for (int nth = 0; nth < job->symbol_count; nth++)
                sum = bb_cadd(
                    sum, bb_cmul(job->weights[nth][k], job->prb[bb_grid_index(0, 0, stream, job->symbols[nth]) + k]));
            job->out[stream * BB_SUBCARRIERS + k] = sum;
        }
}

void bb_smooth_plain(const struct bb_smoothing *job)
{
    for (int stream = 0; stream < job->streams; stream++) {
        struct bb_complex sum[BB_SUBCARRIERS] = {0};
        for (int i = 0; i < job->pilot_count; i++)
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                sum[k] = bb_cadd(
                    sum[k], bb_cscale(job->pilots[i][stream * BB_SUBCARRIERS], job->taps[i * BB_FILTER_OUTPUTS + k]));
        for (int k = 0; k < BB_SUBCARRIERS; k++)
            job->out[stream * BB_SUBCARRIERS + k] = bb_cmul(job->turn[k], sum[k]);
    }
}

void bb_cpu_despread(const struct bb_cpu *cpu, const struct bb_layer *layer, const struct bb_complex *grid, int streams,
                     int prb, int terms, struct bb_complex *out)
{
    struct bb_despreading job = {
        .symbols = layer->user->dmrs_symbol,
        .symbol_count = bb_user_dmrs_symbols(layer->user),
        .streams = streams,
        .prb = grid + bb_grid_index(streams, prb, 0, 0),
    };
    struct bb_complex turn = bb_prb_turn(layer, prb);
    for (int term = 0; term < terms; term++) {
        for (int nth = 0; nth < job.symbol_count; nth++)
            for (int pilot = 0; pilot < bb_dmrs_pilots_per_prb(layer->type); pilot++)
                job.weights[nth][bb_dmrs_subcarrier(layer->type, layer->cdm_group, pilot)] =
                    bb_pilot_weight(layer, term, nth, prb, turn, pilot);
        job.out = out + term * streams * BB_SUBCARRIERS;
        cpu->loops->despread(&job);
    }
}

static void smooth(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_region *region,
                   const struct bb_layer *layer, int prb, struct bb_complex *out)
{
    const struct scratch *scratch = cpu->scratch;
    const struct bb_measure *measure = layer->measure;
    int before = prb > region->prb_start, after = prb + 1 < region->prb_start + region->prbs;
    const struct bb_filter *filter =
        &work->tables->filters[layer->type - 1][before][after][measure->spread][measure->snr];
    struct bb_smoothing job;
    int lead = BB_FILTER_LEAD - bb_dmrs_subcarrier(layer->type, layer->cdm_group, 0);
    int pilots = (before + 1 + after) * bb_dmrs_pilots_per_prb(layer->type),
        lost = bb_dc_pilot_from(layer, prb - before);
    float mended[BB_FILTER_PILOTS][BB_FILTER_OUTPUTS];
    job.taps = &filter->taps[0][lead];
    if (lost >= 0 && lost < pilots) {
        for (int pilot = 0; pilot < pilots; pilot++)
            for (int output = 0; output < BB_FILTER_OUTPUTS; output++)
                mended[pilot][output] = bb_tap_without(filter, lost, pilot, output);
        job.taps = &mended[0][lead];
    }
    job.streams = bb_cell_streams(&work->cell);
    struct bb_complex turn = bb_prb_turn(layer, prb);
    for (int k = 0; k < BB_SUBCARRIERS; k++)
        job.turn[k] = bb_estimate_turn(&work->cell, layer, prb, turn, k);
    for (int term = 0; term < measure->terms; term++) {
        job.pilot_count = 0;
        for (int p = prb - before; p <= prb + after; p++)
            for (int pilot = 0; pilot < bb_dmrs_pilots_per_prb(layer->type); pilot++)
                job.pilots[job.pilot_count++] = scratch->window[p % BB_FILTER_PRBS] +
                                                term * job.streams * BB_SUBCARRIERS +
                                                bb_dmrs_subcarrier(layer->type, layer->cdm_group, pilot);
        job.out = out + term * region->layers * job.streams * BB_SUBCARRIERS;
        cpu->loops->smooth(&job);
    }
}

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
    int streams = bb_cell_streams(&work->cell), terms = layer.measure->terms, all_terms = bb_region_terms(work, region);
    int next = bb_max(first - 1, region->prb_start), row = streams * BB_SUBCARRIERS;
    for (int prb = first; prb < end; prb++) {
        for (; next <= prb + 1 && next < region->prb_start + region->prbs; next++)
            bb_cpu_despread(cpu, &layer, work->streams, streams, next, terms, scratch->window[next % BB_FILTER_PRBS]);
        struct bb_complex *out = work->channel + prb * bb_channel_per_prb(&work->cell) + l * row;
        smooth(cpu, work, region, &layer, prb, out);
        for (int term = terms; term < all_terms; term++)
            memset(out + term * region->layers * row, 0, (size_t)row * sizeof *out);
        if (work->dump_channel)
            dump(work, prb, l, out);
    }
}

void bb_cpu_estimate(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    /* Few enough PRBs at a time that their DM-RS stays in the cache from one layer to the next. */
    int stretch = bb_max(1024 / bb_cell_streams(&work->cell), 8);
    for (int prb = range.first, end; prb < range.first + range.count; prb = end) {
        const struct bb_region *region = bb_work_region(work, prb);
        end = region ? bb_min(region->prb_start + region->prbs, prb + stretch) : prb + 1;
        end = bb_min(end, range.first + range.count);
        for (int layer = 0; region && layer < region->layers; layer++)
            estimate_layer(cpu, work, region, layer, prb, end);
    }
}
