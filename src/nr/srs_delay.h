/* A user's delay from its SRS. The kernels find the autocorrelation across frequency of what is left once the sequence
 * is divided out, and its transform is the power at each delay. The filtered channel would not do: it keeps only the
 * delays near zero. Pure functions; the inline ones also run on a GPU. */
#ifndef BB_NR_SRS_DELAY_H
#define BB_NR_SRS_DELAY_H

#include "nr/srs.h"

enum {
    BB_SRS_LAGS = 32,         /* enough to tell apart neighbouring cyclic shifts on comb 4 */
    BB_SRS_CORRELATED = 3264, /* values in all, which bounds the work */
};

/* The values that are correlated: those in the middle of the SRS, on antennas that are spread over the array. */
struct bb_srs_excerpt {
    int first, length;
    int antennas, antenna_step;
};

BB_INLINE struct bb_srs_excerpt bb_srs_excerpt_of(const struct bb_cell *cell, const struct bb_srs_port *port)
{
    enum { LEAST_ANTENNAS = 4 };
    int length = bb_min(bb_srs_length(port), BB_SRS_CORRELATED / bb_min(cell->antennas, LEAST_ANTENNAS));
    int antennas = bb_min(cell->antennas, BB_SRS_CORRELATED / length);
    struct bb_srs_excerpt excerpt = {(bb_srs_length(port) - length) / 2, length, antennas, cell->antennas / antennas};
    return excerpt;
}

/* How much later than a user who is on time, in nanoseconds; NaN if no SRS stands out from the noise. `lags[m]` is the
 * sum, over the excerpts of the user's ports, of conj(a value) times the one m further on. Delays are looked for up to
 * half way to the nearest other port's cyclic shift. */
float bb_srs_delay_ns(const struct bb_cell *cell, const struct bb_srs_port *port,
                      const struct bb_complex lags[BB_SRS_LAGS]);

#endif
