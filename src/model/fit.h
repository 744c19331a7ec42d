/* Fitting a few costs, none below 0, to measured times. Pure. */
#ifndef BB_MODEL_FIT_H
#define BB_MODEL_FIT_H

enum { BB_FIT_TERMS = 5 };

/* A time above 0, and how much of each term it had. */
struct bb_fit_row {
    double terms[BB_FIT_TERMS];
    double time;
};

/* The costs with the least squared relative error, scaled so as to be right on average. Returns the RMS error. */
double bb_fit(const struct bb_fit_row *rows, int count, double costs[BB_FIT_TERMS]);

#endif
