#include "kernels/pusch/cpu/residual.h"

#include <string.h>

static struct bb_complex sent_on(const struct bb_residual_job *job, int l, int k)
{
    const struct bb_pilot_pattern *pattern = &job->patterns[l];
    struct bb_complex sent =
        bb_cmul(pattern->gains[k], bb_qpsk(pattern->bits[job->prb] >> (31 - pattern->shifts[2 * k])));
    return job->ici ? bb_cadd(sent, job->ici[l * BB_SUBCARRIERS + k]) : sent;
}

void bb_subtract_dmrs_plain(const struct bb_residual_job *job)
{
    for (int k = 0; k < BB_SUBCARRIERS; k++) {
        struct bb_complex sent[BB_MAX_DMRS_LAYERS];
        float energy = 0;
        for (int l = 0; l < job->layers; l++)
            sent[l] = sent_on(job, l, k);
        for (int s = 0; s < job->streams; s++) {
            const struct bb_complex *channel = job->channel + s * BB_SUBCARRIERS + k;
            struct bb_complex sum = {0};
            for (int term = job->terms - 1; term >= 0; term--) {
                sum = bb_cscale(sum, job->time);
                for (int l = 0; l < job->layers; l++)
                    sum = bb_cadd(sum, bb_cmul(sent[l], channel[(term * job->layers + l) * job->channel_row]));
            }
            float weight = job->weights ? job->weights[s] : 1;
            job->out->rest[s][k] = bb_csub(job->received[s * BB_PRB_ELEMENTS + k], sum);
            energy += weight * weight * bb_cpower(job->out->rest[s][k]);
        }
        job->out->energy[k] = job->known >> k & 1 ? energy : 0;
        job->out->sums.energy[k] += job->out->energy[k];
        job->out->sums.samples[k] += (float)(job->known >> k & 1);
    }
}

void bb_region_pilots_begin(struct bb_region_pilots *pilots, const struct bb_work *work, const struct bb_region *region)
{
    pilots->region = region;
    pilots->terms = bb_region_terms(work, region);
    pilots->made = 0;
}

static void make_pattern(const struct bb_layer *layer, int symbol, struct bb_pilot_pattern *pattern)
{
    int nth = bb_nth_dmrs(layer->user, symbol);
    memset(pattern->gains, 0, sizeof pattern->gains);
    for (int i = 0; i < 2 * BB_SUBCARRIERS; i++)
        pattern->shifts[i] = 31;
    pattern->bits = layer->stats->sequence[bb_max(nth, 0)];
    for (int pilot = 0; nth >= 0 && pilot < bb_dmrs_pilots_per_prb(layer->type); pilot++) {
        int k = bb_pilot_subcarrier(layer, pilot);
        pattern->gains[k] = bb_cscale(bb_pilot_gain(layer, symbol), (float)bb_pilot_occ(layer, nth, pilot));
        pattern->shifts[2 * k] = 31 - 2 * pilot;
        pattern->shifts[2 * k + 1] = 30 - 2 * pilot;
    }
}

static float absorbed_in(const struct bb_work *work, const struct bb_region *region, int prb, int symbol)
{
    float absorbed = 0;
    for (int l = 0; l < region->layers; l++) {
        struct bb_layer layer = bb_region_layer(work, region, l);
        absorbed += bb_nth_dmrs(layer.user, symbol) < 0 ? 0 : bb_noise_absorbed(work, region, &layer, prb);
    }
    return absorbed;
}

static bool uses_both_neighbours(const struct bb_work *work, const struct bb_region *region, int prb)
{
    bool both = bb_region_has(region, prb - 1) && bb_region_has(region, prb + 1);
    for (int l = 0; both && l < region->layers; l++) {
        const struct bb_prb_mask *jammed = &work->dmrs_stats[region->user[l]].jammed;
        both = !bb_prb_mask_has(jammed, prb - 1) && !bb_prb_mask_has(jammed, prb + 1);
    }
    return both;
}

static struct bb_symbol_pilots *pilots_for(const struct bb_work *work, struct bb_region_pilots *pilots, int prb,
                                           int index)
{
    const struct bb_region *region = pilots->region;
    int nth = bb_residual_nth_dmrs(work, region, prb, index);
    struct bb_symbol_pilots *own = &pilots->symbols[nth];
    if (pilots->made >> nth & 1)
        return own;
    pilots->made |= 1u << nth;
    own->symbol = bb_residual_symbol(work, region, prb, index);
    own->known = bb_pilot_subcarriers(work, region, own->symbol);
    own->absorbed = 0;
    for (int l = 0; own->known && l < region->layers; l++) {
        struct bb_layer layer = bb_region_layer(work, region, l);
        make_pattern(&layer, own->symbol, &own->patterns[l]);
    }
    return own;
}

static void predict_pilots_ici(const struct bb_work *work, const struct bb_region *region, int prb, int symbol,
                               int reach, struct bb_complex *ici)
{
    for (int l = 0; l < region->layers; l++) {
        struct bb_layer layer = bb_region_layer(work, region, l);
        for (int k = 0, nth = bb_nth_dmrs(layer.user, symbol); k < BB_SUBCARRIERS; k++)
            *ici++ = bb_cmul(bb_pilot_gain(&layer, symbol), bb_pilots_ici(work, region, &layer, nth, prb, k, reach));
    }
}

void bb_cpu_residual(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_region_pilots *pilots, int prb,
                     int ici_reach, struct bb_cpu_residual *out)
{
    const struct bb_region *region = pilots->region;
    struct bb_complex ici[BB_MAX_DMRS_LAYERS * BB_SUBCARRIERS];
    int streams = bb_cell_streams(&work->cell);
    int turn = bb_user_dmrs_symbols(&work->plan->users[region->user[0]]); /* in PRBs, until a symbol is sampled again */
    bool is_usual = uses_both_neighbours(work, region, prb);
    memset(out->sums.energy, 0, sizeof out->sums.energy);
    memset(out->sums.samples, 0, sizeof out->sums.samples);
    out->sums.absorbed = 0;
    for (int i = out->sample.symbols - 1; i >= 0; i--) { /* the first is what stays */
        struct bb_symbol_pilots *own = pilots_for(work, pilots, prb, i);
        out->symbol = own->symbol;
        out->known = own->known & ~bb_dc_bit(&work->cell, prb);
        if (!out->known)
            continue;
        if (is_usual && own->absorbed == 0)
            own->absorbed = absorbed_in(work, region, prb, own->symbol);
        out->sums.absorbed += is_usual ? own->absorbed : absorbed_in(work, region, prb, own->symbol);
        if (ici_reach)
            predict_pilots_ici(work, region, prb, own->symbol, ici_reach, ici);
        cpu->loops->subtract_dmrs(&(struct bb_residual_job){
            .streams = out->sample.streams,
            .terms = pilots->terms,
            .layers = region->layers,
            .prb = prb,
            .known = out->known,
            .time = bb_symbol_time(own->symbol),
            .received = work->streams + bb_grid_index(streams, prb, 0, own->symbol),
            .later = work->streams + bb_grid_index(streams, prb + turn, 0, own->symbol),
            .patterns = own->patterns,
            .ici = ici_reach ? ici : NULL,
            .channel = bb_channel_on(work, prb),
            .channel_row = (size_t)streams * BB_SUBCARRIERS,
            .weights = bb_streams_are_weighted(work) ? work->antenna_weights->weight : NULL,
            .out = out,
        });
    }
}
