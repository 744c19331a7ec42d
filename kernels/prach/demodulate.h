/* `prach_demodulate`: from a slot's samples to the bins of its occasions (TS 38.211 5.3.2). Also for a GPU.
 *
 * A period has up to 393216 samples, and only L_RA of its bins are wanted. So a band-pass filter first decimates it,
 * round the circle, to twice the occasion's `size`. The transform of that has the wanted bins at their numbers modulo
 * its length, each times the filter's response. All of this is linear, so a slot takes the samples that it lacks as
 * zeros, and the slots' results are added. */
#ifndef BB_KERNELS_PRACH_DEMODULATE_H
#define BB_KERNELS_PRACH_DEMODULATE_H

#include "kernels/prach/buffers.h"

enum {
    /* A period is a multiple of 128 samples, so outputs that are this far apart have the same taps. */
    BB_PRACH_PHASES = 16,
    BB_MAX_PRACH_DECIMATION = 48 * BB_MAX_FFT / (2 * BB_PRACH_LONG_SIZE),
    BB_MAX_PRACH_TAPS = 2 * BB_PRACH_SPREAD * BB_MAX_PRACH_DECIMATION + BB_PRACH_PHASES * BB_PRACH_PADDING, /* in all */
};

BB_INLINE const struct bb_prach_tables *bb_prach_tables_of(const struct bb_work *work,
                                                           const struct bb_planned_prach *own)
{
    return &work->tables->prach[own->length == BB_PRACH_LONG];
}

/* How many different sets of taps there are: a power of two. */
BB_INLINE int bb_prach_phases(const struct bb_planned_prach *own)
{
    return bb_max(2 * own->size / (own->period & -own->period), 1);
}

/* In one set, with zeros at the end. */
BB_INLINE int bb_prach_taps(const struct bb_planned_prach *own)
{
    return bb_ceil_div(BB_PRACH_SPREAD * own->period, own->size * BB_PRACH_PADDING) * BB_PRACH_PADDING;
}

/* The sample of the period that an output's first tap takes. It may be before the period's start. */
BB_INLINE int bb_prach_first_tapped(const struct bb_planned_prach *own, int output)
{
    return (output + 2 * own->size - BB_PRACH_SPREAD) * own->period / (2 * own->size) - own->period + 1;
}

BB_INLINE struct bb_complex bb_prach_tap(const struct bb_planned_prach *own, int output, int tap)
{
    int outputs = 2 * own->size, turn = outputs * own->period;
    int distance = (bb_prach_first_tapped(own, output) + tap) * outputs - output * own->period;
    int phase = (int)((int64_t)(own->first_bin + own->length / 2) * distance % turn);
    return bb_cscale(bb_cexpj(-2 * BB_PI * ((float)phase / (float)turn)),
                     bb_prach_filter(own->length, (float)distance / (float)(BB_PRACH_SPREAD * own->period)));
}

/* Of the decimated period's transform. */
BB_INLINE int bb_prach_place_of_bin(const struct bb_planned_prach *own, int bin)
{
    return (own->first_bin + bin) & (2 * own->size - 1);
}

/* With it a bin is the mean of the segment's repetitions, after a transform that keeps the power. */
BB_INLINE float bb_prach_scale(const struct bb_planned_prach *own)
{
    return 1 / (sqrtf((float)own->period) * (float)own->folds);
}

/* Where a segment begins, in samples from the slot's start. */
BB_INLINE int bb_prach_segment_start(const struct bb_planned_prach *own, int segment)
{
    return own->window + segment * own->folds * own->period;
}

/* How many of the slot's samples are in it. */
BB_INLINE int bb_prach_segment_samples(const struct bb_planned_prach *own, int segment)
{
    return bb_max(bb_min(bb_prach_segment_start(own, segment + 1), own->slot_samples) -
                      bb_max(bb_prach_segment_start(own, segment), 0),
                  0);
}

/* Samples that follow each other in memory. Those outside the slot have no `first`. */
struct bb_sample_run {
    const char *first;
    int count;
};

/* The longest, up to `most`, from a sample of a repetition on. That counts round the circle. */
BB_INLINE struct bb_sample_run bb_prach_run(const struct bb_work *work, const struct bb_planned_prach *own, int antenna,
                                            int repetition, int sample, int most)
{
    sample += sample < 0 ? own->period : sample >= own->period ? -own->period : 0;
    int at = own->window + repetition * own->period + sample, symbol = 0;
    struct bb_sample_run run = {NULL, bb_min(most, own->period - sample)};
    if (at < 0 || at >= own->slot_samples) {
        run.count = at < 0 ? bb_min(run.count, -at) : run.count;
        return run;
    }
    for (; at >= work->plan->prefix[symbol] + work->cell.fft_size; symbol++)
        at -= work->plan->prefix[symbol] + work->cell.fft_size;
    run.first =
        work->samples + bb_cell_row_offset(&work->cell, symbol, antenna) + at * bb_cell_sample_bytes(&work->cell);
    run.count = bb_min(run.count, work->plan->prefix[symbol] + work->cell.fft_size - at);
    return run;
}

/* Where a branch's row goes, or NULL if the slot has nothing to do for it. */
BB_INLINE float *bb_prach_destination(const struct bb_work *work, const struct bb_planned_prach *own, int antenna,
                                      int segment)
{
    if (own->ends)
        return bb_prach_bins(work, own, antenna * own->segments + segment);
    return own->later[segment] == BB_NO_PRACH_PAGE ? NULL : bb_prach_page_row(work, own->later[segment], antenna);
}

#endif
