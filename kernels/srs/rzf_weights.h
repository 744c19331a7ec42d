/* The arithmetic of `rzf_weights`, for CPU and GPU alike: regularised zero forcing for a region, from soundings.
 *
 * Column l of H is the mean of layer l's sounding over the region's PRBs, in the downlink times the calibration, and
 * zero for a user without one. With M = H^H H + loading I, the weights are the columns w of H M^-1, each scaled:
 *
 *     uplink     w^H y is the layer's symbol, at unit gain
 *     downlink   the antennas send conj(w) times the symbol. The layers get equal power, and the antennas a mean of 1;
 *                then all is scaled down until no antenna is above the limit, with the users' power offsets counted
 *
 * Later slots use them again. So whatever they come to depend on must be added to their key, in phy/srs/soundings.c. */
#ifndef BB_KERNELS_SRS_RZF_WEIGHTS_H
#define BB_KERNELS_SRS_RZF_WEIGHTS_H

#include "kernels/common/work.h"
#include "kernels/srs/buffers.h"

/* Never 0, so that single precision can invert M. No pivot is taken to be smaller. */
BB_INLINE float bb_rzf_loading(const struct bb_cell *cell, int layers)
{
    return (float)cell->regularization * (float)layers + 1e-5f * (float)bb_cell_array(cell);
}

/* The row of the soundings that a layer's channel is, or BB_NO_SRS. */
BB_INLINE int bb_layer_row(const struct bb_work *work, const struct bb_region *region, int layer)
{
    int first = work->plan->users[region->user[layer]].srs_port, port = first + region->user_layer[layer];
    return first == BB_NO_SRS ? BB_NO_SRS : bb_srs_row(&work->cell, work->plan->banks[port], port);
}

/* Downlink: the amplitude that `modulate` gives the layer. */
BB_INLINE float bb_layer_amplitude(const struct bb_plan *plan, const struct bb_region *region, int layer)
{
    return plan->users[region->user[layer]].amplitude;
}

/* Uplink. `inverse` is the layer's entry on the diagonal of M^-1. */
BB_INLINE float bb_unbiasing(float loading, float inverse)
{
    return 1 / fmaxf(1 - loading * inverse, 1e-3f);
}

/* Downlink. `power` is that of a column, and `active` counts the columns that have any. */
BB_INLINE float bb_equal_power(const struct bb_cell *cell, float power, int active)
{
    return bb_has_signal(power) ? sqrtf((float)bb_cell_array(cell) / ((float)active * power)) : 0;
}

/* Downlink: the most power that an antenna may have. */
BB_INLINE float bb_antenna_limit(const struct bb_cell *cell)
{
    return powf(10, (float)(cell->limit_dbfs - cell->level_dbfs) / 10);
}

/* Downlink. `most` is the power of the strongest antenna. */
BB_INLINE float bb_power_limit(const struct bb_cell *cell, float most)
{
    float limit = bb_antenna_limit(cell);
    return most > limit ? sqrtf(limit / most) : 1;
}

#endif
