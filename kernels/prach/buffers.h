/* PRACH occasions in a slot's plan, and the layouts of their buffers. Plain data and pure functions, also for a GPU.
 *
 * An occasion's repetitions are added up in segments that are short enough to stay in phase. One segment of one antenna
 * is a branch. A row has a branch's L_RA bins: real parts, imaginary parts, and a trailer, each padded with zeros. */
#ifndef BB_KERNELS_PRACH_BUFFERS_H
#define BB_KERNELS_PRACH_BUFFERS_H

#include "kernels/common/work.h"

enum {
    BB_PRACH_PADDING = 16,
    BB_PRACH_LONG_HALF = 848, /* of a row: the real or the imaginary parts */
    BB_PRACH_SHORT_HALF = 144,
    BB_PRACH_LONG_ROW = 2 * BB_PRACH_LONG_HALF + BB_PRACH_PADDING,
    BB_PRACH_LONG_BEAMS = 64, /* the most that are correlated */
    BB_PRACH_SHORT_BEAMS = 16,
    BB_MAX_PRACH_SEGMENTS = 4,
    BB_MAX_PRACH_FOLDS = 6,  /* repetitions in one */
    BB_MAX_PRACH_PARTS = 18, /* of one occasion's segments, that earlier slots have */
    BB_MAX_PRACH_PAGES = 144,
    BB_NO_PRACH_PAGE = 255,
    BB_MAX_PLANNED_PRACHS = BB_MAX_PRACHS + 3 * BB_MAX_PRACH_FDM,
};

/* What a slot has of an occasion. */
struct bb_planned_prach {
    struct bb_prach prach;
    int64_t number; /* of the slot in which it began */
    bool ends;      /* in this slot, and so is detected */
    bool lost;      /* a part of it is missing, so its results mean nothing */

    int length, half, size; /* L_RA, that with its padding, and the transform over it */
    int segments, folds;    /* a segment has that many repetitions */
    int period, first_bin;  /* as in struct bb_prach_place */
    int window;             /* where the first repetition is taken from, in samples from this slot's start */
    int slot_samples;
    unsigned symbols; /* that it takes of this slot */

    /* The parts of a segment in different slots add up. Until the last, each is in a page: a row for each antenna. */
    uint8_t later[BB_MAX_PRACH_SEGMENTS]; /* the page that the slot writes for each segment, or BB_NO_PRACH_PAGE */
    int earlier_count;
    struct bb_prach_part {
        uint8_t page, segment;
    } earlier[BB_MAX_PRACH_PARTS];

    int first_prb; /* with split 7.2, of its rows among an antenna's (nr/prach_section.h) */
    int guard;     /* subcarriers of a row that come before the sequence */
    int row_prbs;

    int first_value; /* in BB_BUFFER_PRACH_BINS, of rows for [antenna][segment], and then for the beams */
    int branches, beams;
    float origin; /* the lag of no delay, in chips: L_RA-ths of a period */

    /* The rest is set only if it ends, and does not depend on where it lies. */
    float threshold, gate; /* see detect.h */
    int early, reach;      /* chips that are searched before no delay, and from there on */
    int aliases;           /* whole bins of frequency offset that are searched, on each side */
    float most_offset;     /* the frequency offset that may be left then, in bins */
    int roots;
    uint8_t first_of_root[BB_PREAMBLES + 1];
    struct bb_prach_sequence sequences[BB_PREAMBLES];
};

/* BB_BUFFER_PREAMBLES has these for [planned occasion][preamble]. */
struct bb_prach_peak {
    float share;  /* the statistic, or 0 if the preamble is not there */
    float delay;  /* in chips */
    float energy; /* of its strongest path, on all branches */
    float noise;  /* what they have at a lag without a path */
};

BB_INLINE const struct bb_planned_prach *bb_plan_prachs(const struct bb_plan *plan)
{
    return (const struct bb_planned_prach *)bb_plan_entries(plan, &plan->lists[BB_PRACH]);
}

/* With split 7.2, the PRB after its rows. */
BB_INLINE int bb_prach_rows_end(const struct bb_planned_prach *own)
{
    return own->first_prb + (own->ends ? own->segments * own->folds * own->row_prbs : 0);
}

/* In floats. */
BB_INLINE int bb_prach_row_values(int half)
{
    return 2 * half + BB_PRACH_PADDING;
}

/* A branch's trailer begins with the energy of all the samples that it was made from, at the scale of its bins. */
BB_INLINE float *bb_prach_bins(const struct bb_work *work, const struct bb_planned_prach *own, int row)
{
    return (float *)work->prach_bins + own->first_value + (size_t)row * bb_prach_row_values(own->half);
}

BB_INLINE size_t bb_prach_page_index(const struct bb_cell *cell, int page, int antenna)
{
    return ((size_t)page * cell->antennas + antenna) * BB_PRACH_LONG_ROW;
}

BB_INLINE float *bb_prach_page_row(const struct bb_work *work, int page, int antenna)
{
    return (float *)work->prach_earlier + bb_prach_page_index(&work->cell, page, antenna);
}

BB_INLINE struct bb_prach_peak *bb_prach_peaks(void *buffer, int occasion)
{
    return (struct bb_prach_peak *)buffer + (size_t)occasion * BB_PREAMBLES;
}

#endif
