/* Where a carrier's SS/PBCH blocks can lie so that a UE finds them, and the CORESET 0 that goes with them (TS 38.213
 * 13). The carrier has the common spacing, and begins at point A. `cell` is the downlink. Pure functions. */
#ifndef BB_NR_SSB_RASTER_H
#define BB_NR_SSB_RASTER_H

#include "nr/band.h"

struct bb_coreset_zero {
    int prb_start, prbs, symbols;
};

int64_t bb_point_a_hz(const struct bb_cell *cell);

/* The band's raster for a case, or NULL. */
const struct bb_sync_raster *bb_sync_raster_of(const struct bb_band *band, enum bb_ssb_case pattern);

/* Gives a burst the band's case for the carrier, and its L_max. False if it has none that the carrier can send. */
bool bb_ssb_choose_case(struct bb_ssb_burst *burst, const struct bb_band *band, const struct bb_cell *cell);

/* The first subcarrier of a block at a GSCN; -1 unless it is on the raster, in the carrier and on its subcarriers. */
int bb_ssb_start_at(const struct bb_sync_raster *raster, const struct bb_cell *cell, int gscn);

/* The reverse; 0 if there is none. */
int bb_ssb_gscn_of(const struct bb_sync_raster *raster, const struct bb_cell *cell, int subcarrier_start);

/* Where a burst's controlResourceSetZero puts it. False unless that is an index of pattern 1, and lies in the carrier.
 */
bool bb_coreset_zero_of(const struct bb_ssb_burst *burst, const struct bb_band *band, const struct bb_cell *cell,
                        struct bb_coreset_zero *coreset);

/* Sets the index of the best that fits: 48 PRBs if it can, with the fewest symbols. False if none does. */
bool bb_coreset_zero_choose(struct bb_ssb_burst *burst, const struct bb_band *band, const struct bb_cell *cell);

/* Moves a burst to the GSCN nearest the carrier's centre that has a CORESET 0: the burst's own if `keeps_coreset`.
 * False if there is none. */
bool bb_ssb_choose_place(struct bb_ssb_burst *burst, const struct bb_band *band, const struct bb_cell *cell,
                         bool keeps_coreset);

#endif
