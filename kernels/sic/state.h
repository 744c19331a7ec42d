/* What `cancel` keeps while it works on a PRB, and the arithmetic that its steps share.
 *
 * The steps are written once, for a team that shares out each loop: a GPU's block of threads, or one CPU thread that
 * takes several subcarriers at a time. The file that includes them first defines:
 *
 *     bb_values        WIDTH complex values, with + - * / on each of their parts; and the functions on them
 *     BB_STEP          how a function is declared
 *     team_rank(), team_size(), team_wait()
 *     OWN              how far apart the entries are of an array that each element has for itself, and own_offset()
 *
 * An element is a resource element of the PRB, counted by subcarrier and then by symbol. */
#ifndef BB_KERNELS_SIC_STATE_H
#define BB_KERNELS_SIC_STATE_H

#include "kernels/sic/sic.h"

/* An error of a channel estimate is fitted by a constant, a slope in frequency and a slope in time. */
enum { BB_FIT_CONSTANT, BB_FIT_FREQUENCY, BB_FIT_TIME, BB_FITS };

enum { BB_GRAM_POWERS = 2 * BB_MAX_TERMS - 1 };

/* The arrays' places in the scratch. All streams are whitened, and scaled so that the first pass found a noise of 1.
 * A layer's delay and frequency offset are taken out of its channel, and go with its symbols instead. */
struct bb_cancel_arrays {
    struct bb_complex *received, *residual; /* [stream][element] */
    struct bb_complex *channel;             /* [term][layer][stream][subcarrier] */
    struct bb_complex *grams;               /* [pair of layers][power of time][subcarrier] */
    struct bb_complex *sent;                /* [layer][element]: what is known, and else 0 */
    /* [layer][element]: the mean and variance of what is unknown; in the end the demapper's points and gains. */
    struct bb_complex *means, *variances;
    struct bb_complex *own;    /* an element's matrix, and three vectors */
    struct bb_complex *fits;   /* [layer][stream][fit] */
    struct bb_complex *factor; /* with weights from SRS: the Cholesky factor of the beams' noise */
};

/* Returns how many values they take. With `scratch` NULL it only measures. */
BB_INLINE size_t bb_cancel_place(int layers, int streams, int own, struct bb_complex *scratch,
                                 struct bb_cancel_arrays *arrays)
{
    size_t total = 0;
    int pairs = bb_triangle_index(layers, 0);
#define BB_PLACE(array, count)                                                                                         \
    (arrays->array = scratch ? scratch + total : NULL, total += bb_round_up((size_t)(count), BB_CACHE_LINE / 8))
    BB_PLACE(received, streams * BB_PRB_ELEMENTS);
    BB_PLACE(residual, streams * BB_PRB_ELEMENTS);
    BB_PLACE(channel, BB_MAX_TERMS * layers * streams * BB_SUBCARRIERS);
    BB_PLACE(grams, pairs * BB_GRAM_POWERS * BB_SUBCARRIERS);
    BB_PLACE(sent, layers * BB_PRB_ELEMENTS);
    BB_PLACE(means, layers * BB_PRB_ELEMENTS);
    BB_PLACE(variances, layers * BB_PRB_ELEMENTS);
    BB_PLACE(own, (pairs + 3 * layers) * own);
    BB_PLACE(fits, layers * streams * BB_FITS);
    BB_PLACE(factor, pairs);
#undef BB_PLACE
    return total;
}

struct bb_layer_list {
    uint8_t count, layers[BB_MAX_LAYERS];
};

/* How a device keeps the first pass's results. */
struct bb_first_pass {
    int term_step, layer_step, stream_step, subcarrier_step; /* in a PRB's channel */
    int beams_prb;                                           /* where its beams are */
    bool beams_are_conjugated;
};

struct bb_cancel {
    struct bb_cancel_arrays at;
    const struct bb_region *region;
    int prb, layers, streams, terms;
    float live_streams; /* that carry anything */
    float scale;        /* of the streams */
    /* Subcarriers, a bit each. */
    uint16_t known[BB_MAX_LAYERS][BB_SYMBOLS], unknown[BB_MAX_LAYERS][BB_SYMBOLS];
    uint16_t used[BB_SYMBOLS]; /* any layer has data there, and it has arrived */
    /* The layers that have any such subcarrier in a symbol; and those with an unknown one in any, a bit each. */
    struct bb_layer_list known_in[BB_SYMBOLS], unknown_in[BB_SYMBOLS];
    uint32_t unknown_layers[BB_SYMBOLS], ever_unknown;
    struct bb_complex ramps[BB_MAX_LAYERS][BB_SUBCARRIERS], turns[BB_MAX_LAYERS][BB_SYMBOLS];
    struct bb_complex frequencies[BB_SUBCARRIERS]; /* from the PRB's middle, in both parts */
    /* An element's noise is the product of these two. The second has it in both parts. */
    float symbol_noise[BB_SYMBOLS];
    struct bb_complex subcarrier_noise[BB_SUBCARRIERS];
    /* What the equaliser leaves of each element, and how many samples of noise that is; the same by symbol and then by
     * subcarrier. */
    struct bb_complex errors[BB_PRB_ELEMENTS], error_sums[BB_SYMBOLS + BB_SUBCARRIERS];
    /* Of each layer's pilots: their mean time, how well they determine each fit, and by how many samples of noise that
     * exceeds chance on a stream. */
    float mean_time[BB_MAX_LAYERS], information[BB_MAX_LAYERS][BB_FITS], excess[BB_MAX_LAYERS][BB_FITS];
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is declared */
#define BB_EACH_TASK(task, count) for (int task = team_rank(); (task) < (count); (task) += team_size())

/* Each WIDTH of some values that follow each other. */
#define BB_EACH_VECTOR(first, count)                                                                                   \
    for (int first = WIDTH * team_rank(); (first) < (count); (first) += WIDTH * team_size())
/* NOLINTEND(bugprone-macro-parentheses) */

enum { ROW_VECTORS = (int)BB_SUBCARRIERS / WIDTH };

/* Sums from which follow both the sum of a b and that of conj(a) b, so that no term needs a shuffle of `a`. */
struct products {
    bb_values by_re, by_im;
};

BB_STEP struct products no_products(void)
{
    struct products sums = {splat(0), splat(0)};
    return sums;
}

BB_STEP void add_product(struct products *sums, bb_values a, bb_values b)
{
    sums->by_re = multiply_add(a, real_parts(b), sums->by_re);
    sums->by_im = multiply_add(a, imaginary_parts(b), sums->by_im);
}

BB_STEP bb_values conjugate(bb_values a)
{
    return a * splat_complex(bb_cmake(1, -1));
}

BB_STEP bb_values product_sum(struct products sums)
{
    return multiply_add(swap_parts(sums.by_im), splat_complex(bb_cmake(-1, 1)), sums.by_re);
}

BB_STEP bb_values dot_sum(struct products sums)
{
    return conjugate(sums.by_re) + swap_parts(sums.by_im);
}

BB_STEP bb_values product(bb_values a, bb_values b)
{
    struct products sums = {a * real_parts(b), a * imaginary_parts(b)};
    return product_sum(sums);
}

/* conj(a) b. */
BB_STEP bb_values dot(bb_values a, bb_values b)
{
    struct products sums = {a * real_parts(b), a * imaginary_parts(b)};
    return dot_sum(sums);
}

/* Their sum, in both. */
BB_STEP bb_values add_parts(bb_values a)
{
    return a + swap_parts(a);
}

/* The channel of one layer and stream from a subcarrier on, whose terms are `step` apart. */
struct channel {
    struct bb_complex *first;
    int step, terms;
};

BB_STEP struct channel channel_of(const struct bb_cancel *c, int layer, int stream, int k)
{
    struct channel channel = {c->at.channel + (layer * c->streams + stream) * BB_SUBCARRIERS + k,
                              c->layers * c->streams * BB_SUBCARRIERS, c->terms};
    return channel;
}

/* At some time, and `offset` values further on. */
BB_STEP bb_values channel_at(struct channel channel, int offset, bb_values time)
{
    const struct bb_complex *first = channel.first + offset;
    if (channel.terms == 1)
        return load(first);
    bb_values slope = load(first + channel.step);
    if (channel.terms > 2)
        slope = multiply_add(load(first + 2 * channel.step), time, slope);
    return multiply_add(slope, time, load(first));
}

BB_STEP bb_values phasor_at(const struct bb_cancel *c, int layer, int symbol, int k)
{
    return product(load(&c->ramps[layer][k]), splat_complex(c->turns[layer][symbol]));
}

BB_STEP bb_values noise_at(const struct bb_cancel *c, int symbol, int k)
{
    return load(&c->subcarrier_noise[k]) * splat(c->symbol_noise[symbol]);
}

#endif
