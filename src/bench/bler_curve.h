/* Counts of blocks at each SNR, and what follows from them: rates, their confidence intervals, and the SNR at which a
 * rate is reached. Plain data and pure functions. */
#ifndef BB_BENCH_BLER_CURVE_H
#define BB_BENCH_BLER_CURVE_H

#include "base/util.h"

enum { BB_MAX_TRANSMISSIONS = 16, BB_MAX_CURVE_POINTS = 200 };

struct bb_point {
    double snr_db;
    int64_t blocks, transmissions;
    int64_t decoded[BB_MAX_TRANSMISSIONS]; /* at their first transmission, their second, ... */
    int64_t saved;                         /* of those decoded at their first, by SIC */
    int64_t wrong;                         /* passed their CRCs and were not what was sent; they count as lost */
    int64_t uncombined;                    /* retransmissions that the engine did not combine with all before them */
    double sinr_sum;                       /* linear, over the transmissions */
};

struct bb_curve {
    int most_transmissions;
    int count;
    struct bb_point points[BB_MAX_CURVE_POINTS]; /* by rising SNR */
};

enum bb_share {
    BB_SHARE_ERRORS,      /* blocks whose first transmission failed */
    BB_SHARE_RESIDUAL,    /* blocks that were never decoded */
    BB_SHARE_THROUGHPUT,  /* blocks decoded, over transmissions */
    BB_SHARE_WITHOUT_SIC, /* as the first, but before SIC */
};

/* With a 95 % confidence interval. */
struct bb_estimate {
    double value, low, high;
};

int64_t bb_point_errors(const struct bb_point *point);
int64_t bb_point_lost(const struct bb_point *point);
double bb_point_sinr_db(const struct bb_point *point);

/* The point has at least one block. */
struct bb_estimate bb_curve_rate(const struct bb_curve *curve, const struct bb_point *point, enum bb_share rate);

/* Keeps the order. The curve has room. */
void bb_curve_add(struct bb_curve *curve, const struct bb_point *point);

/* The SNR from which on a rate is `level` or better, and the same for the ends of its intervals. Each is NAN unless it
 * lies between two points. */
struct bb_estimate bb_curve_crossing(const struct bb_curve *curve, enum bb_share rate, double level);

#endif
