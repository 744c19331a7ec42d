/* NR's operating bands, and its rasters of channels and of SS/PBCH blocks (TS 38.104 5.2, 5.4.2 and 5.4.3). Pure. */
#ifndef BB_NR_BAND_H
#define BB_NR_BAND_H

#include "nr/ssb_burst.h"

enum { BB_LAST_ARFCN = 3279165, BB_FIRST_GSCN = 2, BB_LAST_GSCN = 26639 };

struct bb_sync_raster {
    enum bb_ssb_case pattern;
    int first, step, last; /* GSCNs; all 0 for none */
};

struct bb_band {
    int number;
    double mhz[BB_DIRECTIONS][2]; /* the edges */
    bool on_subcarriers;          /* channels lie on a raster of the spacing, and not of 100 kHz */
    struct bb_sync_raster sync[2];
};

/* Those with both directions, on licensed spectrum and on the ground. Ended by a number of 0. */
extern const struct bb_band bb_bands[];

/* NULL if there is none. */
const struct bb_band *bb_band_find(int number);

static inline bool bb_band_is_paired(const struct bb_band *band)
{
    return band->mhz[BB_UPLINK][0] != band->mhz[BB_DOWNLINK][0];
}

static inline bool bb_band_is_fr2(const struct bb_band *band)
{
    return band->sync[0].pattern >= BB_SSB_CASE_D;
}

/* The downlink's carrier less the uplink's, by default. */
int64_t bb_band_duplex_hz(const struct bb_band *band);

/* The highest frequency of its channel raster that is not above `hz`, and in `*step_hz` how far the next is. */
int64_t bb_band_raster_below(const struct bb_band *band, int scs_khz, int64_t hz, int *step_hz);

int64_t bb_arfcn_hz(int arfcn);

/* -1 if the frequency has none. */
int bb_arfcn_of(int64_t hz);

/* Of the block's subcarrier 120. */
int64_t bb_gscn_hz(int gscn);

#endif
