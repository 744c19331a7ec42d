/* The sample of a user's pilots that `measure` looks at, for CPU and GPU alike.
 *
 * A pair is two neighbouring pilots, whose sum cancels the other port of the CDM group. A probe is a run of pairs of
 * one antenna and layer, in every occasion. Probes are taken in rounds, of which a strong user needs one. */
#ifndef BB_KERNELS_PROBES_H
#define BB_KERNELS_PROBES_H

#include "kernels/common/pilots.h"

enum {
    BB_MAX_PROBES = 96,
    BB_ENOUGH_PROBES = 32,
    BB_MAX_PROBE_ROUNDS = 8,
    BB_MAX_PROBE_PAIRS = 6,
    BB_MAX_PROBE_VALUES = BB_MAX_OCCASIONS * BB_MAX_PROBE_PAIRS,
};

struct bb_probes {
    int count;  /* in a round */
    int pairs;  /* in a probe */
    int values; /* in a probe: [occasion][pair] */
    int places; /* for a probe along the grant */
    int step;   /* pairs from one place to the next */
    int paths;  /* antennas times layers */
    int round;  /* from 0; each has other places */
};

/* The sum over the probes of conj(value i) times value j. */
struct bb_covariance {
    struct bb_complex sum[BB_MAX_PROBE_VALUES][BB_MAX_PROBE_VALUES];
};

BB_INLINE struct bb_probes bb_choose_probes(const struct bb_cell *cell, const struct bb_user *user)
{
    int pairs = user->grant.prbs * bb_dmrs_pilots_per_prb(user->grant.dmrs.type) / 2;
    int paths = cell->antennas * user->grant.dmrs.layers, length = bb_min(pairs, BB_MAX_PROBE_PAIRS);
    /* A notch fitted to few probes would cancel their noise too, so few probes must be short. */
    int samples_per_tap = user->occasions > 1 ? 4 : 2;
    while (length > 3 && paths * (pairs - length + 1) * user->occasions < samples_per_tap * length)
        length--;
    /* Probes overlap only where there would be too few otherwise. */
    int step = bb_clamp(paths * pairs / BB_ENOUGH_PROBES, 1, length), places = (pairs - length) / step + 1;
    struct bb_probes probes = {
        bb_min(paths * places, BB_MAX_PROBES), length, length * user->occasions, places, step, paths, 0};
    return probes;
}

/* How many of a round's probes one path can have. */
BB_INLINE int bb_probes_per_path(const struct bb_probes *probes)
{
    return bb_ceil_div(probes->count, probes->paths);
}

/* Whether another round should be added to the covariance: there are places left, and the user is so weak that the turn
 * from pair to pair is still in doubt by over 1/40 radian. */
BB_INLINE bool bb_wants_more_probes(const struct bb_probes *probes, const struct bb_covariance *covariance)
{
    int done = probes->round + 1, products = 0;
    if (done == BB_MAX_PROBE_ROUNDS || (done + 1) * bb_probes_per_path(probes) > probes->places)
        return false;
    struct bb_complex next = {0, 0};
    float power = 0;
    for (int first = 0; first < probes->values; first += probes->pairs)
        for (int i = first; i + 1 < first + probes->pairs; i++, products += done * probes->count) {
            next = bb_cadd(next, covariance->sum[i][i + 1]);
            power += covariance->sum[i][i].re;
        }
    float coherence = bb_cpower(bb_cscale(next, 1 / power));
    return coherence * (float)products < 800 * (1 - coherence);
}

/* Over all rounds. */
BB_INLINE int bb_probes_taken(const struct bb_probes *probes)
{
    return (probes->round + 1) * probes->count;
}

struct bb_probe {
    struct bb_layer layer;
    int antenna, first_pair;
};

/* The probes are spread evenly over antennas and layers, and scattered along the grant by a prime. One that would have
 * the DC subcarrier steps aside, if the grant has room. */
BB_INLINE struct bb_probe bb_find_probe(const struct bb_work *work, int user, const struct bb_probes *probes, int index)
{
    int antennas = work->cell.antennas, layers = work->plan->users[user].grant.dmrs.layers;
    int path = index * antennas * layers / probes->count;
    int place = (index + probes->round * bb_probes_per_path(probes)) * 7919 % probes->places;
    struct bb_probe probe = {bb_user_layer(work, user, path / antennas), path % antennas, place * probes->step};
    if (work->trust->weighted)
        probe.antenna = work->trust->stand_in[probe.antenna];
    const struct bb_grant *grant = &probe.layer.user->grant;
    int dc_pair = bb_dc_pilot_from(&probe.layer, grant->prb_start) >> 1;
    if (dc_pair >= probe.first_pair && dc_pair < probe.first_pair + probes->pairs) {
        if (dc_pair >= probes->pairs)
            probe.first_pair = dc_pair - probes->pairs;
        else if (2 * (dc_pair + probes->pairs) < grant->prbs * bb_dmrs_pilots_per_prb(probe.layer.type))
            probe.first_pair = dc_pair + 1;
    }
    return probe;
}

/* The channel as one pair of the `nth` DM-RS symbol shows it. A value is the sum of these over an occasion. */
BB_INLINE struct bb_complex bb_probe_pair(const struct bb_work *work, const struct bb_probe *probe, int nth, int pair)
{
    const struct bb_layer *layer = &probe->layer;
    const struct bb_user *user = layer->user;
    int from_start = probe->first_pair + pair;
    int prbs = layer->type == 1 ? from_start / 3 : from_start / 2, prb = user->grant.prb_start + prbs;
    int first_pilot = 2 * from_start - prbs * bb_dmrs_pilots_per_prb(layer->type);
    const struct bb_complex *row =
        work->grid + bb_grid_index(work->cell.antennas, prb, probe->antenna, user->dmrs_symbol[nth]);
    struct bb_complex sum = {0, 0};
    for (int i = 0; i < 2; i++) {
        int pilot = first_pilot + i;
        if (pilot == bb_dc_pilot_from(layer, prb))
            pilot += pilot < 2 ? 2 : -2; /* the nearest with the same cover */
        sum = bb_cadd(sum, bb_cdot(bb_pilot(layer, nth, prb, pilot),
                                   row[bb_dmrs_subcarrier(layer->type, layer->cdm_group, pilot)]));
    }
    return sum;
}

/* The channel as one pair of one occasion shows it, but for the factor bb_pair_scale. */
BB_INLINE struct bb_complex bb_probe_value(const struct bb_work *work, const struct bb_probe *probe, int occasion,
                                           int pair)
{
    int length = probe->layer.user->grant.dmrs.length;
    struct bb_complex value = bb_probe_pair(work, probe, occasion * length, pair);
    return length == 2 ? bb_cadd(value, bb_probe_pair(work, probe, 2 * occasion + 1, pair)) : value;
}

BB_INLINE float bb_pair_scale(const struct bb_user *user)
{
    return bb_pilot_scale(user) / (float)(2 * user->grant.dmrs.length);
}

#endif
