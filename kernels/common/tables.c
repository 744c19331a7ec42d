#include "kernels/common/tables.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "kernels/common/demap.h"

enum { MAX_DISTANCE = BB_FILTER_PRBS * BB_SUBCARRIERS + BB_FILTER_LEAD };

/* The other port may be another user's, with its own delay and more power. */
static const double PARTNER_LEAST_SPREAD = 0.012, PARTNER_POWER = 2;

static struct bb_tables tables;

static double sinc(double x)
{
    return x == 0 ? 1 : sin(x) / x;
}

/* The correlation of subcarriers `distance` apart. Real channels have weak echoes far beyond their RMS spread, so the
 * exponential delay profile gets two flat skirts. The filter opens up for those as the SNR rises. */
static double correlation(double spread, int distance)
{
    double angle = 2 * M_PI * distance, x = angle * spread;
    return 0.969 / (1 + x * x / 2) + 0.03 * sinc(angle * fmin(9 * spread, 0.12)) + 0.001 * sinc(angle * 0.08);
}

/* The covariance of some pilots as a lower triangle, and then its Cholesky factor. */
typedef double triangle[BB_SRS_TAPS][BB_SRS_TAPS];

static void cholesky(triangle matrix, int count)
{
    for (int i = 0; i < count; i++)
        for (int j = 0; j <= i; j++) {
            for (int k = 0; k < j; k++)
                matrix[i][j] -= matrix[i][k] * matrix[j][k];
            matrix[i][j] = i == j ? sqrt(matrix[i][j]) : matrix[i][j] / matrix[j][j];
        }
}

/* Multiplies by the inverse of the covariance. */
static void cholesky_solve(triangle factored, int count, double *x)
{
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < i; k++)
            x[i] -= factored[i][k] * x[k];
        x[i] /= factored[i][i];
    }
    for (int i = count - 1; i >= 0; i--) {
        for (int k = i + 1; k < count; k++)
            x[i] -= factored[k][i] * x[k];
        x[i] /= factored[i][i];
    }
}

/* From the pilots' correlations with an output to its taps, which add up to 1: a flat channel passes unchanged. */
static void solve_for_taps(triangle factored, int count, double *x)
{
    double sum = 0;
    cholesky_solve(factored, count, x);
    for (int i = 0; i < count; i++)
        sum += x[i];
    for (int i = 0; i < count; i++)
        x[i] /= sum;
}

struct window {
    int type, pilots;
    double own[MAX_DISTANCE], partner[MAX_DISTANCE]; /* correlations, by distance */
    triangle factored;
};

/* Of the LS estimates: the port's own channel, the other port's with alternating signs, and noise. */
static void factor_covariance(struct window *window, double noise)
{
    for (int i = 0; i < window->pilots; i++)
        for (int j = 0; j <= i; j++) {
            int distance = bb_dmrs_subcarrier(window->type, 0, i) - bb_dmrs_subcarrier(window->type, 0, j);
            window->factored[i][j] =
                window->own[distance] + ((i - j) % 2 ? -1 : 1) * window->partner[distance] + (i == j ? noise : 0);
        }
    cholesky(window->factored, window->pilots);
}

static void make_predictors(struct bb_wiener_filter *filter, struct window *window)
{
    for (int lost = 0; lost < window->pilots; lost++) {
        double column[BB_FILTER_PILOTS] = {0};
        column[lost] = 1;
        cholesky_solve(window->factored, window->pilots, column);
        for (int i = 0; i < window->pilots; i++)
            filter->predictors[lost][i] = (float)(-column[i] / column[lost]);
    }
}

static void make_filter(struct bb_wiener_filter *filter, struct window *window, int prbs_before)
{
    make_predictors(filter, window);
    for (int output = 0; output < BB_FILTER_OUTPUTS; output++) {
        int subcarrier = prbs_before * BB_SUBCARRIERS + output - BB_FILTER_LEAD;
        double taps[BB_FILTER_PILOTS] = {0};
        for (int i = 0; i < window->pilots; i++)
            taps[i] = window->own[abs(bb_dmrs_subcarrier(window->type, 0, i) - subcarrier)];
        /* Shrinking towards zero is left to the fit in time, which knows the SNR better than its class does. */
        solve_for_taps(window->factored, window->pilots, taps);
        for (int i = 0; i < window->pilots; i++) {
            float tap = filter->taps[i][output] = (float)taps[i];
            if (output >= BB_FILTER_LEAD)
                filter->noise_gain += tap * tap / BB_SUBCARRIERS;
        }
    }
    for (int own = 0, per_prb = bb_dmrs_pilots_per_prb(window->type); own < per_prb; own++)
        for (int i = 0; i < window->pilots; i++) {
            float tap = filter->taps[i][BB_FILTER_LEAD + bb_dmrs_subcarrier(window->type, 0, own)];
            filter->absorbs += (i == prbs_before * per_prb + own ? 2 * tap : 0) - tap * tap;
        }
}

static void make_filters(int type, int spread_class)
{
    double spread = (double)BB_LEAST_SPREAD * (1 << spread_class);
    struct window window = {.type = type};
    for (int distance = 0; distance < MAX_DISTANCE; distance++) {
        window.own[distance] = correlation(spread, distance);
        window.partner[distance] = PARTNER_POWER * correlation(fmax(spread, PARTNER_LEAST_SPREAD), distance);
    }
    for (int snr = 0; snr < BB_SNR_CLASSES; snr++) {
        /* The factor for fewer pilots is the top left of this one. */
        window.pilots = BB_FILTER_PRBS * bb_dmrs_pilots_per_prb(type);
        factor_covariance(&window, pow(10, -snr * BB_SNR_CLASS_DB / 10.0));
        for (int before = 0; before < 2; before++)
            for (int after = 0; after < 2; after++) {
                window.pilots = (before + 1 + after) * bb_dmrs_pilots_per_prb(type);
                make_filter(&tables.dmrs_filters[type - 1][before][after][spread_class][snr], &window, before);
            }
    }
}

/* Of an SRS port's channel, `distance` values apart: most of it has no delay, and the rest any within `reach` cycles a
 * value. The first part makes the filter null the other shifts exactly where their channels are flat. */
static double srs_correlation(double reach, double distance)
{
    return 100 + sinc(2 * M_PI * reach * distance);
}

static void make_srs_filters(int kind, int prbs)
{
    const double noise = 0.003;
    int comb = kind ? 4 : 2, gap = bb_max(kind, 1), shifts = bb_srs_shifts(comb);
    int per_prb = BB_SUBCARRIERS / comb, count = prbs * per_prb;
    double reach = 0.3 * gap / shifts;
    triangle covariance = {{0}};
    if (count > BB_SRS_TAPS)
        return;
    for (int distance = 0; distance < count; distance++) {
        double ports = 1;
        for (int shift = gap; shift <= shifts - gap; shift++)
            ports += cos(2 * M_PI * shift * distance / shifts);
        for (int i = distance; i < count; i++)
            covariance[i][i - distance] = ports * srs_correlation(reach, distance) + (distance ? 0 : noise);
    }
    cholesky(covariance, count);
    for (int prb = 0; prb < prbs; prb++) {
        double taps[BB_SRS_TAPS] = {0};
        for (int i = 0; i < count; i++)
            taps[i] = srs_correlation(reach, i - (prb + 0.5) * per_prb + 0.5);
        solve_for_taps(covariance, count, taps);
        for (int i = 0; i < count; i++)
            tables.srs_filters[kind][prbs / BB_SRS_WINDOW_STEP - 1][prb][i] = (float)taps[i];
    }
}

/* I or Q, from every second bit of a QAM index (TS 38.211 5.1). */
static float level_of(int qam_index, int bits)
{
    int level = 1;
    for (int bit = bits - 2, fold = 2; bit > 0; bit -= 2, fold *= 2)
        level = fold - (qam_index >> bit & 1 ? -level : level);
    return (float)(qam_index & 1 ? -level : level) * bb_qam_step(bits);
}

static void make_tables(void)
{
    bb_gold_make_jumps(&tables.gold);
    bb_dci_make_tables(&tables.dci);
    for (int i = 0; i < 2; i++) {
        tables.graphs[i] = *bb_ldpc_graph(i + 1);
        for (int e = 0; e < BB_LDPC_MAX_EDGES; e++)
            for (int set = 0; set < BB_LIFTING_SETS; set++)
                tables.links[i][set][e] = (uint16_t)(tables.graphs[i].edges[e].column << BB_LINK_SHIFT_BITS |
                                                     tables.graphs[i].edges[e].shift[set]);
    }
    for (enum bb_crc kind = 0; kind < BB_CRC_KINDS; kind++) {
        for (int runs = 0; runs < BB_CRC_RUNS; runs++)
            tables.crc_factors[kind][runs] = bb_crc_factor(kind, runs * BB_CRC_RUN_BYTES);
        for (int stretches = 0; stretches < BB_CRC_STRETCHES; stretches++)
            tables.crc_stretch_factors[kind][stretches] = bb_crc_factor(kind, stretches * BB_CRC_STRETCH_BYTES);
    }
    for (int type = 1; type <= 2; type++)
        for (int spread = 0; spread < BB_SPREAD_CLASSES; spread++)
            make_filters(type, spread);
    for (int kind = 0; kind < BB_SRS_FILTER_KINDS; kind++)
        for (int prbs = BB_SRS_WINDOW_STEP; prbs <= BB_SRS_WINDOW_PRBS; prbs += BB_SRS_WINDOW_STEP)
            make_srs_filters(kind, prbs);
    bb_prach_make_tables(tables.prach);
    tables.low_papr = *bb_low_papr();
    tables.polar = *bb_polar_tables();
    bb_make_pucch_tables(&tables.pucch);
    for (int bits = 2; bits <= 8; bits += 2)
        for (int qam_index = 0; qam_index < 1 << bits; qam_index++)
            tables.points[bits / 2 - 1][qam_index] =
                bb_cmake(level_of(qam_index, bits), level_of(qam_index >> 1, bits));
}

const struct bb_tables *bb_tables(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_tables);
    return &tables;
}
