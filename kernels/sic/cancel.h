/* `cancel`: decision-directed channel estimation, interference cancellation and MMSE equalisation of one PRB, for CPU
 * and GPU alike. See state.h for how it is shared, prepare.h for its input and detect.h for the equaliser.
 *
 * It begins with the first pass's channel, and takes rounds of expectation maximisation. Known symbols are subtracted,
 * and the others equalised, decided softly and subtracted too. What is left is correlated with both kinds, as with
 * pilots, which gives each layer's error of estimate on each stream. A last round equalises with the corrected channel.
 *
 * It changes neither the grid nor the first pass's channel, so each pass starts afresh, and no PRB needs another. */
#ifndef BB_KERNELS_SIC_CANCEL_H
#define BB_KERNELS_SIC_CANCEL_H

#include "kernels/sic/detect.h"
#include "kernels/sic/prepare.h"

/* In samples of noise on each stream: what a fit is taken to hold by chance, which is under 1 since soft decisions keep
 * some of the noise out of it; and how much more all fits of a PRB must hold for a further round to pay. */
#define BB_CHANCE_FIT 0.8f
#define BB_SETTLED_EXCESS 10.0f

/* `means` become the layer's pilots, and they and `variances` are weighted by each element's noise. */
BB_STEP void weight_pilots(struct bb_cancel *c, int layer)
{
    bb_values total = splat(0), by_frequency = splat(0), by_time = splat(0), by_square = splat(0);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
        unsigned sent = (unsigned)(c->known[layer][symbol] & c->used[symbol]) | c->unknown[layer][symbol];
        bb_values time = splat(bb_symbol_time(symbol));
        for (int k = 0; sent && k < BB_SUBCARRIERS; k += WIDTH) {
            int at = (layer * BB_SYMBOLS + symbol) * BB_SUBCARRIERS + k;
            bb_values weight = ones_where(sent >> k) / noise_at(c, symbol, k), pilot = load(c->at.sent + at);
            if (c->unknown[layer][symbol]) {
                pilot = pilot + load(c->at.means + at);
                store(c->at.variances + at, load(c->at.variances + at) * weight);
            }
            store(c->at.means + at, pilot * weight);
            total = total + weight;
            by_frequency = multiply_add(weight * load(&c->frequencies[k]), load(&c->frequencies[k]), by_frequency);
            by_time = multiply_add(weight, time, by_time);
            by_square = multiply_add(weight * time, time, by_square);
        }
    }
    /* No fit rests on less than a few pilots' worth. */
    float all = add_values(total).re, least = 0.02f * all + 1e-6f;
    float mean_time = c->mean_time[layer] = add_values(by_time).re / (all + 1e-6f);
    c->information[layer][BB_FIT_CONSTANT] = all + least;
    c->information[layer][BB_FIT_FREQUENCY] = add_values(by_frequency).re + least;
    c->information[layer][BB_FIT_TIME] = add_values(by_square).re - all * mean_time * mean_time + least;
}

/* The least-squares fits of one layer's error on one stream. A soft decision follows the noise, and so makes the
 * residual lean towards the channel by its variance; that is taken off. */
BB_STEP void fit_error(const struct bb_cancel *c, int layer, int stream)
{
    const struct bb_complex *residual = c->at.residual + stream * BB_PRB_ELEMENTS;
    const struct bb_complex *pilots = c->at.means + layer * BB_PRB_ELEMENTS;
    const struct bb_complex *variances = c->at.variances + layer * BB_PRB_ELEMENTS;
    bb_values constant = splat(0), by_frequency = splat(0), by_time = splat(0);
    for (int k = 0; k < BB_SUBCARRIERS; k += WIDTH) {
        struct channel channel = channel_of(c, layer, stream, k);
        struct products sums = no_products(), timed = no_products();
        bb_values lean = splat(0), timed_lean = splat(0);
        for (int symbol = 0, at = k; symbol < BB_SYMBOLS; symbol++, at += BB_SUBCARRIERS) {
            if (!(c->known[layer][symbol] & c->used[symbol]) && !c->unknown[layer][symbol])
                continue;
            bb_values time = splat(bb_symbol_time(symbol)), pilot = load(pilots + at), left = load(residual + at);
            add_product(&sums, pilot, left);
            add_product(&timed, pilot * time, left);
            if (c->unknown[layer][symbol]) {
                bb_values own = channel_at(channel, 0, time) * load(variances + at);
                lean = lean + own;
                timed_lean = multiply_add(own, time, timed_lean);
            }
        }
        bb_values sum = dot_sum(sums) - lean;
        constant = constant + sum;
        by_frequency = multiply_add(sum, load(&c->frequencies[k]), by_frequency);
        by_time = by_time + dot_sum(timed) - timed_lean;
    }
    by_time = by_time - constant * splat(c->mean_time[layer]);
    struct bb_complex *fits = c->at.fits + (layer * c->streams + stream) * BB_FITS;
    fits[BB_FIT_CONSTANT] = bb_cscale(add_values(constant), 1 / c->information[layer][BB_FIT_CONSTANT]);
    fits[BB_FIT_FREQUENCY] = bb_cscale(add_values(by_frequency), 1 / c->information[layer][BB_FIT_FREQUENCY]);
    fits[BB_FIT_TIME] = bb_cscale(add_values(by_time), 1 / c->information[layer][BB_FIT_TIME]);
}

/* As much of a fit is taken as stands out from the noise over all streams (James and Stein). */
BB_STEP void measure_fit(struct bb_cancel *c, int layer, int fit)
{
    float power = 0;
    for (int stream = 0; stream < c->streams; stream++)
        power += bb_cpower(c->at.fits[(layer * c->streams + stream) * BB_FITS + fit]);
    c->excess[layer][fit] = fmaxf(power * c->information[layer][fit] / c->live_streams - BB_CHANCE_FIT, 0);
}

BB_STEP struct bb_complex correction_of(const struct bb_cancel *c, int layer, int stream, int fit)
{
    float excess = c->excess[layer][fit];
    return bb_cscale(c->at.fits[(layer * c->streams + stream) * BB_FITS + fit], excess / (excess + BB_CHANCE_FIT));
}

BB_STEP void correct_channel(const struct bb_cancel *c, int layer, int stream)
{
    bb_values slope = splat_complex(correction_of(c, layer, stream, BB_FIT_TIME));
    bb_values tilt = splat_complex(correction_of(c, layer, stream, BB_FIT_FREQUENCY));
    bb_values constant =
        splat_complex(correction_of(c, layer, stream, BB_FIT_CONSTANT)) - slope * splat(c->mean_time[layer]);
    for (int k = 0; k < BB_SUBCARRIERS; k += WIDTH) {
        struct channel channel = channel_of(c, layer, stream, k);
        store(channel.first, load(channel.first) + multiply_add(tilt, load(&c->frequencies[k]), constant));
        store(channel.first + channel.step, load(channel.first + channel.step) + slope);
    }
}

/* Returns whether the channel has changed so little that another round would not pay. */
BB_STEP bool estimate_again(struct bb_cancel *c)
{
    BB_EACH_TASK(layer, c->layers)
    weight_pilots(c, layer);
    team_wait();
    BB_EACH_TASK(task, c->layers * c->streams)
    fit_error(c, task / c->streams, task % c->streams);
    team_wait();
    BB_EACH_TASK(task, c->layers * BB_FITS)
    measure_fit(c, task / BB_FITS, task % BB_FITS);
    team_wait();
    BB_EACH_TASK(task, c->layers * c->streams)
    correct_channel(c, task / c->streams, task % c->streams);
    team_wait();
    if (team_rank() == 0)
        c->terms = bb_max(c->terms, 2);
    float excess = 0;
    for (int i = 0; i < c->layers * BB_FITS; i++)
        excess += c->excess[i / BB_FITS][i % BB_FITS];
    team_wait();
    return excess < BB_SETTLED_EXCESS;
}

/* The symbols in which a layer's LLRs are made again, a bit each; but not by `deprecode`. */
BB_STEP unsigned symbols_to_demap(const struct bb_work *work, const struct bb_cancel *c, int layer)
{
    int u = c->region->user[layer];
    unsigned symbols = 0;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        symbols |= (c->unknown_layers[symbol] >> layer & 1) << symbol;
    return bb_is_deprecoded(work->plan, u) ? 0 : symbols & bb_sic_of(work->plan)->users[u].wanted_symbols;
}

/* Gives some elements their gains. `deprecode` expects its points as `equalize` leaves them, with the frequency offset.
 */
BB_STEP void finish_element(const struct bb_work *work, const struct bb_cancel *c, int element)
{
    int symbol = element / BB_SUBCARRIERS;
    bb_values gain = splat(1) / noise_at(c, symbol, element % BB_SUBCARRIERS);
    for (int i = 0; i < c->unknown_in[symbol].count; i++) {
        int layer = c->unknown_in[symbol].layers[i], at = layer * BB_PRB_ELEMENTS + element;
        bb_values gains = gain * multiply_add(load(c->at.variances + at), splat_complex(bb_cmake(0, 1)),
                                              splat_complex(bb_cmake(1, 0)));
        store(c->at.variances + at, gains);
        if (!bb_is_deprecoded(work->plan, c->region->user[layer]))
            continue;
        struct bb_complex *kept = bb_layer_points(work, c->prb, layer) + element;
        store(kept, product(load(c->at.means + at), splat_complex(c->turns[layer][symbol])));
        store(kept + BB_PRB_ELEMENTS, gains);
    }
}

/* For the whole team, and a PRB with any bb_sic_wanted_symbols. It leaves the demapper's points in `means`, and their
 * gains and SINRs in `variances`. */
BB_STEP void cancel_prb(const struct bb_work *work, struct bb_cancel *c, int prb, struct bb_first_pass first,
                        struct bb_complex *scratch)
{
    prepare_prb(work, c, prb, first, scratch);
    for (int left = BB_SIC_MOST_ROUNDS;; left = estimate_again(c) ? 0 : left - 1) {
        detect(work, c, left == 0);
        measure_noise(c);
        if (left == 0)
            break;
    }
    BB_EACH_VECTOR(element, BB_PRB_ELEMENTS)
    finish_element(work, c, element);
    team_wait();
}

#endif
