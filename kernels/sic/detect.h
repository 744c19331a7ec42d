/* The steps of `cancel` that subtract what is known, equalise the rest, and measure the noise that is left. Each
 * element has an MMSE equaliser of its own, for just the layers that are unknown there. See state.h. */
#ifndef BB_KERNELS_SIC_DETECT_H
#define BB_KERNELS_SIC_DETECT_H

#include "kernels/pusch/weights.h"
#include "kernels/sic/state.h"

/* Some neighbouring elements of one symbol. */
struct element {
    int index, symbol, k;
    int count; /* of unknown layers */
    const uint8_t *layers;
    struct bb_complex *matrix, *open, *matched, *column; /* `open` is 1 where a layer is unknown, and else 0 */
};

/* H^H H of the layers that are unknown anywhere, as a polynomial in time. */
BB_STEP void make_grams(const struct bb_cancel *c)
{
    BB_EACH_TASK(task, c->layers * c->layers * ROW_VECTORS)
    {
        int row = task / ROW_VECTORS / c->layers, column = task / ROW_VECTORS % c->layers;
        int k = task % ROW_VECTORS * WIDTH;
        if (column > row || !(c->ever_unknown >> row & c->ever_unknown >> column & 1))
            continue;
        struct channel a = channel_of(c, row, 0, k), b = channel_of(c, column, 0, k);
        struct bb_complex *out = c->at.grams + bb_triangle_index(row, column) * BB_GRAM_POWERS * BB_SUBCARRIERS + k;
        for (int power = 0; power < 2 * a.terms - 1; power++) {
            struct products sums = no_products();
            for (int term = bb_max(power - a.terms + 1, 0); term <= bb_min(power, a.terms - 1); term++)
                for (int at = 0; at < c->streams * BB_SUBCARRIERS; at += BB_SUBCARRIERS)
                    add_product(&sums, load(a.first + term * a.step + at),
                                load(b.first + (power - term) * b.step + at));
            store(out + power * BB_SUBCARRIERS, dot_sum(sums));
        }
    }
    team_wait();
}

/* The residual becomes `from` less what some layers' `symbols` add to it. Returns its energy, in two parts. */
BB_STEP bb_values subtract(const struct bb_cancel *c, const struct element *e, const struct bb_layer_list *list,
                           const struct bb_complex *symbols, const struct bb_complex *from)
{
    struct channel channel = channel_of(c, 0, 0, e->k);
    bb_values time = splat(bb_symbol_time(e->symbol)), energy = splat(0);
    int streams = c->streams, count = list->count;
    struct bb_complex *residual = c->at.residual;
    /* Two streams at a time share the loads of a symbol. An odd last one is done twice. */
    for (int stream = 0; stream < streams; stream += 2) {
        int other = bb_min(stream + 1, streams - 1);
        struct products sums = no_products(), others = no_products();
        for (int i = 0; i < count; i++) {
            int layer = list->layers[i];
            bb_values symbol = load(symbols + layer * BB_PRB_ELEMENTS + e->index);
            add_product(&sums, channel_at(channel, (layer * streams + stream) * BB_SUBCARRIERS, time), symbol);
            add_product(&others, channel_at(channel, (layer * streams + other) * BB_SUBCARRIERS, time), symbol);
        }
        bb_values left = load(from + stream * BB_PRB_ELEMENTS + e->index) - product_sum(sums);
        bb_values other_left = load(from + other * BB_PRB_ELEMENTS + e->index) - product_sum(others);
        store(residual + stream * BB_PRB_ELEMENTS + e->index, left);
        store(residual + other * BB_PRB_ELEMENTS + e->index, other_left);
        energy = multiply_add(left, left, other > stream ? multiply_add(other_left, other_left, energy) : energy);
    }
    return energy;
}

/* The matched filter, and the lower triangle of H^H H + noise I. */
BB_STEP void make_system(const struct bb_cancel *c, const struct element *e, bb_values noise)
{
    bb_values time = splat(bb_symbol_time(e->symbol));
    const struct bb_complex *residual = c->at.residual + e->index;
    for (int i = 0; i < e->count; i++) {
        struct channel channel = channel_of(c, e->layers[i], 0, e->k);
        struct products sums = no_products();
        for (int stream = 0, streams = c->streams; stream < streams; stream++)
            add_product(&sums, channel_at(channel, stream * BB_SUBCARRIERS, time),
                        load(residual + stream * BB_PRB_ELEMENTS));
        bb_values open = ones_where(c->unknown[e->layers[i]][e->symbol] >> e->k);
        store(e->open + i * OWN, open);
        store(e->matched + i * OWN, dot_sum(sums) * open);
        for (int j = 0; j <= i; j++) {
            const struct bb_complex *powers =
                c->at.grams + bb_triangle_index(e->layers[i], e->layers[j]) * BB_GRAM_POWERS * BB_SUBCARRIERS + e->k;
            bb_values gram = splat(0);
            for (int power = 2 * channel.terms - 2; power >= 0; power--)
                gram = multiply_add(gram, time, load(powers + power * BB_SUBCARRIERS));
            gram = gram * open * load(e->open + j * OWN);
            store(e->matrix + bb_triangle_index(i, j) * OWN,
                  j < i ? gram : multiply_add(gram, splat(1 + BB_DIAGONAL_GUARD), noise));
        }
    }
}

/* Of the Hermitian matrix. Only the real parts of its diagonal count. */
BB_STEP bb_values entry_at(const struct element *e, int row, int column)
{
    if (row == column)
        return load(e->matrix + bb_triangle_index(row, row) * OWN) * splat_complex(bb_cmake(1, 0));
    return row > column ? load(e->matrix + bb_triangle_index(row, column) * OWN)
                        : conjugate(load(e->matrix + bb_triangle_index(column, row) * OWN));
}

/* Gauss-Jordan elimination in the form that stays Hermitian, which leaves minus the inverse. No pivot can be under the
 * noise. */
BB_STEP void sweep(const struct element *e, bb_values noise)
{
    for (int pivot = 0; pivot < e->count; pivot++) {
        for (int i = 0; i < e->count; i++)
            store(e->column + i * OWN, entry_at(e, i, pivot));
        bb_values inverse = splat(1) / larger(real_parts(load(e->column + pivot * OWN)), noise);
        for (int i = 0; i < e->count; i++) {
            if (i == pivot)
                continue;
            bb_values scaled = load(e->column + i * OWN) * inverse;
            struct bb_complex *row = e->matrix + bb_triangle_index(i, 0) * OWN;
            for (int j = 0; j <= i; j++)
                store(row + j * OWN, load(row + j * OWN) - dot(load(e->column + j * OWN), scaled));
            if (i > pivot)
                store(row + pivot * OWN, scaled);
            else
                store(e->matrix + bb_triangle_index(pivot, i) * OWN, conjugate(scaled));
        }
        store(e->matrix + bb_triangle_index(pivot, pivot) * OWN, splat(0) - inverse);
    }
}

/* e^-x for x >= 0, within 2 % as far as it matters. */
BB_STEP bb_values decay(bb_values x)
{
    bb_values y = smaller(x, splat(64)) * splat(0.25f);
    bb_values rise =
        multiply_add(multiply_add(multiply_add(y, splat(1.0f / 6), splat(0.5f)), y, splat(1)), y, splat(1));
    rise = rise * rise;
    return splat(1) / (rise * rise);
}

/* The mean and variance of a QAM symbol, on each axis. As everywhere, a point is the unbiased value times its SINR. */
BB_STEP bb_values decide_softly(bb_values point, bb_values sinr, int bits, bb_values *variance)
{
    int levels = 1 << bits / 2;
    float step = bb_qam_step(bits), lowest = -step * (float)(levels - 1);
    bb_values best = splat(-BB_MOST_SIGNAL), total = splat(0), sum = splat(0), squares = splat(0);
    for (int i = 0; i < levels; i++) {
        bb_values level = splat(lowest + 2 * step * (float)i);
        best = larger(best, (point + point - sinr * level) * level);
    }
    for (int i = 0; i < levels; i++) {
        bb_values level = splat(lowest + 2 * step * (float)i);
        bb_values weight = decay(larger(best - (point + point - sinr * level) * level, splat(0)));
        total = total + weight;
        sum = multiply_add(weight, level, sum);
        squares = multiply_add(weight * level, level, squares);
    }
    bb_values share = splat(1) / total, mean = sum * share;
    *variance = squares * share - mean * mean;
    return mean;
}

/* From a layer's MMSE estimate and its mean square error to a soft decision; or in the `last` round to its point and
 * SINR as for a noise of 1, since that is still to be measured. The subcarriers of a user with transform precoding are
 * taken to be Gaussian. */
BB_STEP void put_estimate(const struct bb_work *work, const struct bb_cancel *c, const struct element *e, int i,
                          bb_values estimate, bb_values error, bool last)
{
    int layer = e->layers[i], at = layer * BB_PRB_ELEMENTS + e->index;
    const struct bb_user *user = &work->plan->users[c->region->user[layer]];
    bb_values phasor = phasor_at(c, layer, e->symbol, e->k), open = load(e->open + i * OWN), gain = open / error;
    bb_values point = dot(phasor, estimate) * gain, sinr = gain - open;
    if (!last && !user->grant.transform_precoding) {
        estimate = product(decide_softly(point, sinr, user->transport.bits_per_symbol, &error), phasor);
        error = add_parts(error);
    }
    bb_values noise = noise_at(c, e->symbol, e->k);
    store(c->at.means + at, last ? point * noise : estimate * open);
    store(c->at.variances + at, last ? sinr * noise : error * open);
}

BB_STEP void detect_element(const struct bb_work *work, struct bb_cancel *c, int index, bool last)
{
    int symbol = index / BB_SUBCARRIERS, count = c->unknown_in[symbol].count;
    struct bb_complex *own = c->at.own + own_offset(index);
    struct element e = {index,
                        symbol,
                        index % BB_SUBCARRIERS,
                        count,
                        c->unknown_in[symbol].layers,
                        own + 3 * count * OWN,
                        own,
                        own + count * OWN,
                        own + 2 * count * OWN};
    bb_values noise = noise_at(c, symbol, e.k), samples = splat(c->live_streams);
    bb_values energy = subtract(c, &e, &c->known_in[symbol], c->at.sent, c->at.received);
    make_system(c, &e, noise);
    sweep(&e, noise);
    for (int i = 0; i < count; i++) {
        struct products sums = no_products();
        for (int j = 0; j < count; j++)
            add_product(&sums, entry_at(&e, i, j), load(e.matched + j * OWN));
        bb_values estimate = splat(0) - product_sum(sums);
        bb_values error = larger(splat(0) - noise * real_parts(entry_at(&e, i, i)), splat(1 / BB_MAX_SINR));
        error = smaller(error, splat(1));
        energy = energy - estimate * multiply_add(estimate, noise, load(e.matched + i * OWN));
        samples = samples + error - splat(1);
        put_estimate(work, c, &e, i, estimate, error, last);
    }
    bb_values both = add_parts(energy) * splat_complex(bb_cmake(1, 0)) + samples * splat_complex(bb_cmake(0, 1));
    store(c->errors + index, larger(both, splat(0)) * ones_where(c->used[symbol] >> e.k));
    if (!last && count)
        subtract(c, &e, &c->unknown_in[symbol], c->at.means, c->at.residual);
}

/* Over the whole PRB's, as far as that is beyond chance. */
BB_STEP float noise_ratio(struct bb_complex sum, float noise)
{
    return bb_significant_ratio(fmaxf((sum.re / noise + 1) / (sum.im + 1), 1e-3f), sum.im + 1);
}

/* The PRB's noise, which the first pass's counts towards. A symbol or a subcarrier may stand out from it: by a lost
 * packet, a burst, a spur, or a channel that has moved. */
BB_STEP void measure_noise(struct bb_cancel *c)
{
    const float first_pass_samples = 16;
    BB_EACH_TASK(line, BB_SYMBOLS + BB_SUBCARRIERS)
    {
        bool is_symbol = line < BB_SYMBOLS;
        const struct bb_complex *errors = c->errors + (is_symbol ? line * BB_SUBCARRIERS : line - BB_SYMBOLS);
        struct bb_complex sum = {0, 0};
        for (int i = 0; i < (is_symbol ? (int)BB_SUBCARRIERS : (int)BB_SYMBOLS); i++)
            sum = bb_cadd(sum, errors[is_symbol ? i : i * BB_SUBCARRIERS]);
        c->error_sums[line] = sum;
    }
    team_wait();
    struct bb_complex all = {first_pass_samples, first_pass_samples};
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        all = bb_cadd(all, c->error_sums[symbol]);
    float noise = all.re / all.im;
    BB_EACH_TASK(line, BB_SYMBOLS + BB_SUBCARRIERS)
    {
        float ratio = noise_ratio(c->error_sums[line], noise);
        if (line < BB_SYMBOLS)
            c->symbol_noise[line] = noise * ratio;
        else
            c->subcarrier_noise[line - BB_SYMBOLS] = bb_cmake(ratio, ratio);
    }
    team_wait();
}

BB_STEP void detect(const struct bb_work *work, struct bb_cancel *c, bool last)
{
    make_grams(c);
    BB_EACH_VECTOR(element, BB_PRB_ELEMENTS)
    {
        if (c->region->symbols >> element / BB_SUBCARRIERS & 1)
            detect_element(work, c, element, last);
        else
            store(c->errors + element, splat(0));
    }
    team_wait();
}

#endif
