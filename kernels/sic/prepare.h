/* The first steps of `cancel` on a PRB: what each layer is known to have sent, and the streams and the first pass's
 * channel in a form that is the same for weights from DM-RS and from SRS. See state.h. */
#ifndef BB_KERNELS_SIC_PREPARE_H
#define BB_KERNELS_SIC_PREPARE_H

#include "kernels/pusch/track.h"
#include "kernels/pusch/weights.h"
#include "kernels/sic/state.h"

/* Without the DC subcarrier, and with nothing if all streams were lost. */
BB_STEP unsigned arrived_subcarriers(const struct bb_work *work, const struct bb_cancel *c, int symbol)
{
    int dc = bb_cell_dc(&work->cell) - c->prb * BB_SUBCARRIERS, all = bb_cell_streams(&work->cell);
    for (int stream = 0; stream < c->streams; stream++)
        if (!bb_is_erasure(work->streams + bb_grid_index(all, c->prb, stream, symbol)))
            return BB_ALL_SUBCARRIERS & ~(dc >= 0 && dc < BB_SUBCARRIERS ? 1u << dc : 0);
    return 0;
}

/* Only elements with data are used, since the first pass has had all that the pilots show. A pilot that falls on
 * another layer's data counts as unknown. */
BB_STEP void list_layers(const struct bb_work *work, struct bb_cancel *c, int symbol)
{
    const struct bb_user *users = work->plan->users;
    unsigned data = 0;
    uint32_t unknown_layers = 0;
    int known_count = 0, unknown_count = 0;
    for (int layer = 0; layer < c->layers; layer++)
        data |= bb_user_data_subcarriers(work->plan, &users[c->region->user[layer]], c->prb, symbol);
    unsigned used = data ? data & arrived_subcarriers(work, c, symbol) : 0;
    for (int layer = 0; layer < c->layers; layer++) {
        bool sends = bb_grant_symbols(&users[c->region->user[layer]].grant) >> symbol & 1;
        unsigned unknown = sends ? data & ~(unsigned)c->known[layer][symbol] : 0;
        c->unknown[layer][symbol] = (uint16_t)(unknown & used);
        if (c->known[layer][symbol])
            c->known_in[symbol].layers[known_count++] = (uint8_t)layer;
        if (unknown)
            c->unknown_in[symbol].layers[unknown_count++] = (uint8_t)layer;
        unknown_layers |= (uint32_t)(unknown != 0) << layer;
    }
    c->known_in[symbol].count = (uint8_t)known_count;
    c->unknown_in[symbol].count = (uint8_t)unknown_count;
    c->unknown_layers[symbol] = unknown_layers;
    c->used[symbol] = (uint16_t)used;
}

BB_STEP void find_phasors(const struct bb_work *work, struct bb_cancel *c, int layer)
{
    int u = c->region->user[layer];
    const struct bb_user *user = &work->plan->users[u];
    const struct bb_track *track = bb_track_of(work, c->region, layer);
    bool tracked = bb_work_is_tracked(work);
    struct bb_complex ramp = {1, 0}, step = {1, 0};
    if (tracked) {
        ramp = bb_cexpj(track->slope * (float)(BB_SUBCARRIERS * (c->prb - user->grant.prb_start)));
        step = bb_cexpj(track->slope);
    }
    for (int k = 0; k < BB_SUBCARRIERS; k++, ramp = bb_cmul(ramp, step))
        c->ramps[layer][k] = tracked ? ramp : work->dmrs_stats[u].ramp[k];
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        c->turns[layer][symbol] = tracked || bb_user_waits_for_phase(user) ? bb_track_phasor(user, track, symbol)
                                                                           : work->dmrs_stats[u].cfo_phasor[symbol];
}

BB_STEP void find_known(const struct bb_work *work, struct bb_cancel *c)
{
    BB_EACH_TASK(layer, c->layers)
    find_phasors(work, c, layer);
    BB_EACH_TASK(row, c->layers * BB_SYMBOLS)
    c->known[row / BB_SYMBOLS][row % BB_SYMBOLS] = (uint16_t)bb_fill_known_row(
        work, c->region, row / BB_SYMBOLS, c->prb, row % BB_SYMBOLS, c->at.sent + row * BB_SUBCARRIERS);
    team_wait();
    BB_EACH_TASK(symbol, BB_SYMBOLS)
    list_layers(work, c, symbol);
    BB_EACH_VECTOR(at, c->layers * BB_PRB_ELEMENTS)
    {
        bb_values phasor = phasor_at(c, at / BB_PRB_ELEMENTS, at / BB_SUBCARRIERS % BB_SYMBOLS, at % BB_SUBCARRIERS);
        store(c->at.sent + at, product(load(c->at.sent + at), phasor));
    }
    team_wait();
}

/* The beams' noise has the covariance of their weights. Its diagonal grows a little, for users whose channels are
 * nearly alike. */
BB_STEP void correlate_beams(const struct bb_work *work, struct bb_cancel *c, struct bb_first_pass first)
{
    const struct bb_complex *beams = bb_beams_on(work, first.beams_prb);
    int antennas = work->cell.antennas, whole = antennas - antennas % WIDTH;
    BB_EACH_TASK(pair, c->layers * c->layers)
    {
        int row = pair / c->layers, column = pair % c->layers;
        if (column > row)
            continue;
        const struct bb_complex *a = beams + row * antennas, *b = beams + column * antennas;
        struct products sums = no_products();
        for (int antenna = 0; antenna < whole; antenna += WIDTH)
            add_product(&sums, load(a + antenna), load(b + antenna));
        struct bb_complex sum = add_values(dot_sum(sums));
        for (int antenna = whole; antenna < antennas; antenna++)
            sum = bb_cadd(sum, bb_conj_mul(a[antenna], b[antenna]));
        c->at.factor[bb_triangle_index(row, column)] = row == column                ? bb_cmake(1.001f * sum.re, 0)
                                                       : first.beams_are_conjugated ? sum
                                                                                    : bb_conj(sum);
    }
    team_wait();
}

BB_STEP float beam_noise(const struct bb_work *work, const struct bb_cancel *c, int layer)
{
    float noise = bb_cpower(bb_track_of(work, c->region, layer)->gain) / bb_sinr_on(work, c->prb)[layer].mean;
    return bb_has_signal(noise) ? noise : 0;
}

/* A category B radio has applied the weights, so each of its streams is taken to have a noise of its own. */
BB_STEP void keep_beams_apart(const struct bb_work *work, struct bb_cancel *c)
{
    BB_EACH_TASK(row, c->layers)
    for (int column = 0; column <= row; column++)
        c->at.factor[bb_triangle_index(row, column)] = bb_cmake(column == row ? beam_noise(work, c, row) : 0, 0);
    team_wait();
}

/* Of an antenna, as the layers' SINRs imply it on average. It is 0 if none has a signal. */
BB_STEP float tracked_noise(const struct bb_work *work, const struct bb_cancel *c)
{
    float sum = 0, count = 0;
    for (int layer = 0; layer < c->layers; layer++) {
        float noise = beam_noise(work, c, layer) / c->at.factor[bb_triangle_index(layer, layer)].re;
        sum += bb_has_signal(noise) ? logf(noise) : 0;
        count += (float)bb_has_signal(noise);
    }
    return count > 0 ? expf(sum / count) : 0;
}

/* In place, with the diagonal inverted. That is 0 for a layer without weights. */
BB_STEP void factor_beams(struct bb_cancel *c)
{
    struct bb_complex *factor = c->at.factor;
    for (int column = 0; column < c->layers; column++) {
        const struct bb_complex *upper = factor + bb_triangle_index(column, 0);
        float pivot = upper[column].re;
        for (int i = 0; i < column; i++)
            pivot -= bb_cpower(upper[i]);
        float inverse = bb_has_signal(pivot) ? 1 / sqrtf(pivot) : 0;
        team_wait();
        BB_EACH_TASK(below, c->layers - column)
        {
            struct bb_complex *row = factor + bb_triangle_index(column + below, 0), sum = row[column];
            for (int i = 0; below && i < column; i++)
                sum = bb_csub(sum, bb_conj_mul(upper[i], row[i]));
            row[column] = below ? bb_cscale(sum, inverse) : bb_cmake(inverse, 0);
        }
        team_wait();
    }
}

/* Of all streams, which are `step` apart. */
BB_STEP void whiten_beams(const struct bb_cancel *c, struct bb_complex *values, int step)
{
    for (int row = 0; row < c->streams; row++) {
        const struct bb_complex *factors = c->at.factor + bb_triangle_index(row, 0);
        struct products sums = no_products();
        for (int i = 0; i < row; i++)
            add_product(&sums, load(values + i * step), splat_complex(factors[i]));
        store(values + row * step, (load(values + row * step) - product_sum(sums)) * splat(factors[row].re));
    }
}

/* The same for the interferers that IRC has found. */
BB_STEP void whiten_antennas(const struct bb_work *work, const struct bb_cancel *c, struct bb_complex *values, int step)
{
    for (int i = 0; i < bb_interferers_on(work, c->prb); i++) {
        const struct bb_complex *direction = bb_interferer_direction(work, c->prb, i);
        struct products sums = no_products();
        for (int stream = 0; stream < c->streams; stream++)
            add_product(&sums, splat_complex(direction[stream]), load(values + stream * step));
        bb_values along = dot_sum(sums) * splat(1 - sqrtf(1 - bb_null_depth(work, c->prb, i)));
        for (int stream = 0; stream < c->streams; stream++)
            store(values + stream * step,
                  load(values + stream * step) - product(along, splat_complex(direction[stream])));
    }
}

BB_STEP void whiten(const struct bb_work *work, const struct bb_cancel *c, struct bb_complex *values, int step)
{
    if (bb_work_is_tracked(work))
        whiten_beams(c, values, step);
    else
        whiten_antennas(work, c, values, step);
}

BB_STEP float stream_scale(const struct bb_work *work, const struct bb_cancel *c, int stream)
{
    return c->scale * (bb_work_is_tracked(work) ? 1 : bb_stream_weight(work, stream));
}

/* Weights from SRS are meant to leave each layer alone on its own beam. */
BB_STEP void take_channel(const struct bb_work *work, const struct bb_cancel *c, struct bb_first_pass first, int term,
                          int layer, int k)
{
    bool tracked = bb_work_is_tracked(work);
    bool has_term = term < (tracked ? 1 : work->dmrs_stats[c->region->user[layer]].terms);
    struct channel channel = channel_of(c, layer, 0, k);
    struct bb_complex *out = channel.first + term * channel.step;
    for (int stream = 0; stream < c->streams; stream++) {
        bb_values value = splat(0);
        if (has_term && tracked && stream == layer)
            value = splat_complex(bb_track_of(work, c->region, layer)->gain);
        else if (has_term && !tracked)
            value = dot(load(&c->ramps[layer][k]),
                        load(bb_channel_on(work, c->prb) + term * first.term_step + layer * first.layer_step +
                             stream * first.stream_step + k * first.subcarrier_step));
        store(out + stream * BB_SUBCARRIERS, value * splat(stream_scale(work, c, stream)));
    }
    if (has_term)
        whiten(work, c, out, BB_SUBCARRIERS);
}

/* What only one of the team does, once the layers have been listed and any beams factored. */
BB_STEP void start_estimates(const struct bb_work *work, struct bb_cancel *c, float noise)
{
    bool tracked = bb_work_is_tracked(work);
    c->scale = bb_has_signal(noise) ? 1 / sqrtf(noise) : 0;
    c->live_streams = tracked ? 0 : -(float)bb_interferers_on(work, c->prb) / 2;
    for (int stream = 0; stream < c->streams; stream++)
        c->live_streams += (float)((tracked ? c->at.factor[bb_triangle_index(stream, stream)].re
                                            : bb_stream_weight(work, stream)) > 0);
    c->terms = 1;
    for (int layer = 0; !tracked && layer < c->layers; layer++)
        c->terms = bb_clamp(work->dmrs_stats[c->region->user[layer]].terms, c->terms, BB_MAX_TERMS);
    c->ever_unknown = 0;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
        c->ever_unknown |= c->unknown_layers[symbol];
        c->symbol_noise[symbol] = 1;
    }
    for (int k = 0; k < BB_SUBCARRIERS; k++) {
        float frequency = (float)(2 * k - (BB_SUBCARRIERS - 1)) / (BB_SUBCARRIERS - 1);
        c->frequencies[k] = bb_cmake(frequency, frequency);
        c->subcarrier_noise[k] = bb_cmake(1, 1);
    }
}

BB_STEP void prepare_prb(const struct bb_work *work, struct bb_cancel *c, int prb, struct bb_first_pass first,
                         struct bb_complex *scratch)
{
    bool tracked = bb_work_is_tracked(work);
    int all_streams = bb_cell_streams(&work->cell);
    if (team_rank() == 0) {
        c->region = bb_work_region(work, prb);
        c->prb = prb;
        c->layers = c->region->layers;
        c->streams = tracked ? c->layers : all_streams;
        bb_cancel_place(c->layers, c->streams, OWN, scratch, &c->at);
    }
    team_wait();
    find_known(work, c);
    if (tracked && work->cell.array)
        keep_beams_apart(work, c);
    else if (tracked)
        correlate_beams(work, c, first);
    float noise = tracked ? tracked_noise(work, c) : bb_prb_loading(work, prb, 0).noise;
    if (tracked)
        factor_beams(c);
    if (team_rank() == 0)
        start_estimates(work, c, noise);
    team_wait();
    const struct bb_complex *streams = work->streams + bb_grid_index(all_streams, prb, 0, 0);
    BB_EACH_VECTOR(element, BB_PRB_ELEMENTS)
    {
        if (!(c->region->symbols >> element / BB_SUBCARRIERS & 1))
            continue;
        for (int stream = 0, at = element; stream < c->streams; stream++, at += BB_PRB_ELEMENTS)
            store(c->at.received + at, load(streams + at) * splat(stream_scale(work, c, stream)));
        whiten(work, c, c->at.received + element, BB_PRB_ELEMENTS);
    }
    /* The slope in time is estimated again even if the first pass had none. */
    BB_EACH_VECTOR(at, bb_max(c->terms, 2) * c->layers * BB_SUBCARRIERS)
    take_channel(work, c, first, at / BB_SUBCARRIERS / c->layers, at / BB_SUBCARRIERS % c->layers, at % BB_SUBCARRIERS);
    team_wait();
}

#endif
