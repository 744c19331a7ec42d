/* By coordinate descent. The problem is convex and tiny, so that is enough. */
#include "model/fit.h"

#include <math.h>

enum { SWEEPS = 20000 };

static double relative_error(const struct bb_fit_row *row, const double costs[BB_FIT_TERMS])
{
    double time = 0;
    for (int term = 0; term < BB_FIT_TERMS; term++)
        time += costs[term] * row->terms[term];
    return time / row->time - 1;
}

double bb_fit(const struct bb_fit_row *rows, int count, double costs[BB_FIT_TERMS])
{
    for (int term = 0; term < BB_FIT_TERMS; term++)
        costs[term] = 0;
    for (int step = 0; step < SWEEPS * BB_FIT_TERMS; step++) {
        int term = step % BB_FIT_TERMS;
        double slope = 0, curvature = 0;
        for (const struct bb_fit_row *row = rows; row < rows + count; row++) {
            double weight = row->terms[term] / row->time;
            slope += weight * relative_error(row, costs);
            curvature += weight * weight;
        }
        if (curvature > 0)
            costs[term] = fmax(costs[term] - slope / curvature, 0);
    }
    /* What is left of a term that the others have taken over from would only be noise in a file. */
    for (int term = 0; term < BB_FIT_TERMS; term++) {
        double most = 0;
        for (const struct bb_fit_row *row = rows; row < rows + count; row++)
            most = fmax(most, costs[term] * row->terms[term] / row->time);
        costs[term] = most < 0.002 ? 0 : costs[term];
    }
    /* A relative error cannot be below -1, so its least squares lie low. */
    double bias = 0;
    for (const struct bb_fit_row *row = rows; row < rows + count; row++)
        bias += log1p(relative_error(row, costs)) / count;
    for (int term = 0; term < BB_FIT_TERMS; term++)
        costs[term] *= exp(-bias);
    double squares = 0;
    for (const struct bb_fit_row *row = rows; row < rows + count; row++)
        squares += pow(relative_error(row, costs), 2);
    return count ? sqrt(squares / count) : 0;
}
