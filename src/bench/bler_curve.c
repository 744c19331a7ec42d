#include "bench/bler_curve.h"

#include <math.h>

static const double Z_95 = 1.959964;

int64_t bb_point_errors(const struct bb_point *point)
{
    return point->blocks - point->decoded[0];
}

int64_t bb_point_lost(const struct bb_point *point)
{
    int64_t lost = point->blocks;
    for (int i = 0; i < BB_MAX_TRANSMISSIONS; i++)
        lost -= point->decoded[i];
    return lost;
}

double bb_point_sinr_db(const struct bb_point *point)
{
    return 10 * log10(fmax(point->sinr_sum / (double)point->transmissions, 1e-5));
}

/* Wilson's score interval, which unlike the normal one also holds for no errors and for few. */
static struct bb_estimate score_interval(double share, double trials)
{
    double pull = Z_95 * Z_95 / trials, middle = (share + pull / 2) / (1 + pull);
    double half = sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull);
    return (struct bb_estimate){share, share > 0 ? middle - half : 0, share < 1 ? middle + half : 1};
}

/* A block's transmissions are not independent trials. They count as the number of those that would have the variance
 * that this ratio of two sums over blocks has. Blocks that all fared alike show none, so they count as more trials than
 * were sent only as far as they would with a lost block among them. */
static struct bb_estimate throughput(const struct bb_point *point, int most_transmissions)
{
    double blocks = (double)point->blocks, lost = (double)bb_point_lost(point), sent = (double)point->transmissions;
    double share = (blocks - lost) / sent, of_lost = pow(share * most_transmissions, 2), squares = lost * of_lost;
    if (share == 0 || share == 1)
        return score_interval(share, blocks);
    for (int i = 0; i < most_transmissions; i++)
        squares += (double)point->decoded[i] * pow(1 - share * (i + 1), 2);
    double spread = share * (1 - share) * sent * sent;
    return score_interval(share, fmin(spread / fmax(squares, 1e-9), fmax(sent, spread / (squares + of_lost))));
}

struct bb_estimate bb_curve_rate(const struct bb_curve *curve, const struct bb_point *point, enum bb_share rate)
{
    if (rate == BB_SHARE_THROUGHPUT)
        return throughput(point, curve->most_transmissions);
    int64_t count = rate == BB_SHARE_RESIDUAL ? bb_point_lost(point) : bb_point_errors(point);
    count += rate == BB_SHARE_WITHOUT_SIC ? point->saved : 0;
    return score_interval((double)count / (double)point->blocks, (double)point->blocks);
}

void bb_curve_add(struct bb_curve *curve, const struct bb_point *point)
{
    int place = curve->count++;
    for (; place > 0 && curve->points[place - 1].snr_db > point->snr_db; place--)
        curve->points[place] = curve->points[place - 1];
    curve->points[place] = *point;
}

/* `excess` is how much worse than the level each point is. */
static double last_crossing(const struct bb_curve *curve, const double *excess)
{
    int i = curve->count - 1;
    while (i >= 0 && excess[i] <= 0)
        i--;
    if (i < 0 || i == curve->count - 1)
        return NAN;
    double from = curve->points[i].snr_db, to = curve->points[i + 1].snr_db;
    return from + (to - from) * excess[i] / (excess[i] - excess[i + 1]);
}

/* Error rates fall about straight on a logarithmic scale. There, no error stands for half of one. */
static double excess_of(const struct bb_point *point, enum bb_share rate, double share, double level)
{
    if (rate == BB_SHARE_THROUGHPUT)
        return level - share;
    return log((share > 0 ? share : fmin(0.5 / (double)point->blocks, level)) / level);
}

struct bb_estimate bb_curve_crossing(const struct bb_curve *curve, enum bb_share rate, double level)
{
    double measured[BB_MAX_CURVE_POINTS] = {0}, best[BB_MAX_CURVE_POINTS] = {0}, worst[BB_MAX_CURVE_POINTS] = {0};
    for (int i = 0; i < curve->count; i++) {
        const struct bb_point *point = &curve->points[i];
        struct bb_estimate share = bb_curve_rate(curve, point, rate);
        double low = excess_of(point, rate, share.low, level), high = excess_of(point, rate, share.high, level);
        measured[i] = excess_of(point, rate, share.value, level);
        best[i] = fmin(low, high);
        worst[i] = fmax(low, high);
    }
    return (struct bb_estimate){last_crossing(curve, measured), last_crossing(curve, best),
                                last_crossing(curve, worst)};
}
