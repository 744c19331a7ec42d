#include "phy/pusch/measurements.h"

#include "kernels/pusch/snapshots.h"

/* What a user of whom nothing was heard is reported at, since JSON has no minus infinity. */
static const float LEAST_SINR = 1e-5f;
/* Noise alone gives more evidence than this in under 1 % of grants of any size. */
static const float DETECTION_THRESHOLD = 5;
/* What seems to be a user must be this many times what the others are expected to leak into its pilots. */
static const float LEAK_MARGIN = 2.5f;
/* Of a layer's power, what reaches any other port of its CDM group although the channel seems flat and still. */
static const float LEAST_LEAK = 5e-4f;

/* A sum of layers' powers, and of the same turned as from pair to pair and from occasion to occasion. */
struct sum {
    float power;
    struct bb_complex across, along;
};

struct distances {
    float subcarriers, symbols;
};

static void add(struct sum *sum, float power, const struct bb_track *track, struct distances distances,
                float share_along)
{
    sum->power += power;
    sum->across = bb_cadd(sum->across, bb_cscale(bb_cexpj(track->slope * distances.subcarriers), power));
    sum->along = bb_cadd(sum->along, bb_cscale(bb_cexpj(track->cfo * distances.symbols), share_along * power));
}

/* A channel that changes from one pilot to the next leaves some of its power in their difference. This is that share,
 * for pairs that cancel `null_slope`. It follows from how far the channel changes from pair to pair. */
static float share_in_difference(int type, const struct bb_track *track, float null_slope)
{
    float gap = (float)bb_dmrs_subcarrier(type, 0, 1), spacing = (float)bb_dmrs_subcarrier(type, 0, 2);
    float sine = sinf(0.5f * gap * acosf(track->coherence * cosf((track->slope - null_slope) * spacing)) / spacing);
    return sine * sine;
}

/* With what its own pairs lose of it. */
static float whole_power(int type, const struct bb_track *track)
{
    return bb_cpower(track->gain) / (1 - share_in_difference(type, track, track->null_slope));
}

/* What a layer on `port` leaves in the pairs of `victim`, which is another. */
static float leak_between(int type, int port, int victim, const struct bb_track *track, float null_slope, float least)
{
    if (port == victim || bb_dmrs_cdm_group(type, port) != bb_dmrs_cdm_group(type, victim))
        return 0;
    bool by_frequency = (port ^ victim) & 1, by_time = port / 2 != victim / 2;
    float share = !by_time        ? share_in_difference(type, track, null_slope)
                  : !by_frequency ? track->cfo * track->cfo / 4
                                  : 0;
    return (least + share) * whole_power(type, track);
}

/* The offset is measured on the mean of a snapshot's pairs. This much power is left in it of what turns along them. */
static float share_in_mean(int pairs, float radians)
{
    float one = sinf(radians / 2), all = sinf((float)pairs * radians / 2) / (float)pairs;
    return fabsf(one) < 1e-3f ? 1 : all * all / (one * one);
}

/* The mean over a user's layers of what leaks into them, with `least` of each layer in its CDM groups added. */
static struct sum leaks_into(const struct bb_cell *cell, const struct bb_plan *plan, const struct bb_track *tracks,
                             int user, struct distances distances, float least)
{
    const struct bb_grant *grant = &plan->users[user].grant;
    int pairs = bb_choose_snapshots(cell, &plan->users[user], NULL).pairs;
    const struct bb_track *own = &tracks[user * BB_MAX_USER_LAYERS];
    struct sum sum = {0};
    for (int u = 0; u < plan->user_count; u++) {
        const struct bb_grant *other = &plan->users[u].grant;
        const struct bb_track *track = &tracks[u * BB_MAX_USER_LAYERS];
        int shared = bb_min(grant->prb_start + grant->prbs, other->prb_start + other->prbs) -
                     bb_max(grant->prb_start, other->prb_start);
        bool meets = shared > 0 && bb_grant_symbols(grant) & bb_grant_symbols(other);
        float power = 0;
        for (int from = 0; meets && from < other->dmrs.layers; from++)
            for (int to = 0; to < grant->dmrs.layers; to++)
                power += leak_between(grant->dmrs.type, other->dmrs.ports[from], grant->dmrs.ports[to], track,
                                      own->null_slope, least);
        if (power > 0)
            add(&sum, power * (float)shared / (float)(grant->prbs * grant->dmrs.layers), track, distances,
                share_in_mean(pairs, (track->slope - own->slope) * distances.subcarriers));
    }
    return sum;
}

static int most_iterations(const struct bb_user *user, const struct bb_code_block_status *statuses)
{
    int most = 0;
    for (int i = user->first_block; i < user->first_block + user->transport.blocks; i++)
        most = bb_max(most, statuses[i].iterations);
    return most;
}

/* Between the occasions that were used, on average; 0 with only one. */
static float occasion_distance(const struct bb_user *user)
{
    int last = (user->occasions - 1) * user->grant.dmrs.length;
    return last ? (float)(user->dmrs_symbol[last] - user->dmrs_symbol[0]) / (float)(user->occasions - 1) : 0;
}

struct sinr {
    float linear;
    bool is_directional; /* it is held down by errors from the user's own direction */
};

/* Both count samples of noise. */
static bool is_clearly_more(float error, float expected)
{
    return error > expected + 2.5f * sqrtf(expected);
}

/* The weights take the noise to be alike from every direction. Where the pilots clearly show more error than that would
 * leave, as from the user's own transmitter, the SINR is lower by as much. */
static struct sinr equalized_sinr(const struct bb_cell *cell, void *const host[BB_BUFFERS], int user)
{
    const struct bb_plan *plan = host[BB_BUFFER_PLAN];
    const struct bb_grant *grant = &plan->users[user].grant;
    struct bb_prb_sinr sum = {0};
    for (int prb = grant->prb_start; prb < grant->prb_start + grant->prbs; prb++) {
        const struct bb_prb_sinr *own = (const struct bb_prb_sinr *)host[BB_BUFFER_SINR] + prb * cell->max_layers +
                                        bb_region_first_layer(&plan->regions[plan->region_of_prb[prb]], user);
        for (int layer = 0; layer < grant->dmrs.layers; layer++, own++)
            sum =
                (struct bb_prb_sinr){sum.mean + own->mean, sum.error + own->error,
                                     sum.expected_error + own->expected_error, sum.assumed_error + own->assumed_error};
    }
    float least = fminf(sum.expected_error, sum.assumed_error);
    return (struct sinr){sum.mean / (float)(grant->prbs * grant->dmrs.layers) *
                             (is_clearly_more(sum.error, least) ? least / sum.error : 1),
                         is_clearly_more(sum.error, sum.expected_error)};
}

static float segment_sinr(const struct bb_cell *cell, void *const host[BB_BUFFERS], int user)
{
    const struct bb_track *tracks = (const struct bb_track *)host[BB_BUFFER_TRACKS] + user * BB_MAX_USER_LAYERS;
    const struct bb_plan *plan = host[BB_BUFFER_PLAN];
    int layers = plan->users[user].transport.layers;
    float sinr = bb_plan_is_tracked(cell, plan) ? 0 : equalized_sinr(cell, host, user).linear;
    for (int layer = 0; bb_plan_is_tracked(cell, plan) && layer < layers; layer++)
        sinr += tracks[layer].sinr / (float)layers;
    return sinr;
}

float bb_sinr_db_of(const struct bb_cell *cell, void *const host[BB_BUFFERS], int user)
{
    const struct bb_plan *plan = host[BB_BUFFER_PLAN];
    float sum = 0, elements = 0;
    BB_EACH_SEGMENT (segment, plan, &plan->users[user]) {
        float own = (float)(segment->grant.prbs * segment->map.all_per_prb);
        sum += own * segment_sinr(cell, host, (int)(segment - plan->users));
        elements += own;
    }
    return 10 * log10f(fmaxf(sum / elements, LEAST_SINR));
}

/* The snapshots' evidence settles it where they are long. Where they have few values, another cell's symbols fit them
 * by chance too often and a real user hardly stands out, so the SINR decides, which rests on all of a PRB's
 * subcarriers.
 */
static bool has_sent_pilots(const struct bb_cell *cell, void *const host[BB_BUFFERS], int user, float detection_llr)
{
    const struct bb_plan *plan = host[BB_BUFFER_PLAN];
    const struct bb_user *own = &plan->users[user];
    if (bb_plan_is_tracked(cell, plan))
        return detection_llr > DETECTION_THRESHOLD;
    struct sinr sinr = equalized_sinr(cell, host, user);
    float probed = ((const struct bb_track *)host[BB_BUFFER_TRACKS])[user * BB_MAX_USER_LAYERS].sinr;
    if (bb_choose_snapshots(cell, own, NULL).values <= 4) {
        if (sinr.linear >= 10 && probed >= 10)
            return true;
        if (sinr.linear < 10 && sinr.is_directional)
            return false;
    }
    /* One PRB that fits makes the others seem jammed, and the snapshots then show a far cleaner signal than the grant
     * has. Other layers would lower the SINR too. */
    bool is_too_clean = own->occasions == 1 && plan->regions[plan->region_of_prb[own->grant.prb_start]].layers == 1 &&
                        sinr.linear < 4 && probed * (float)cell->antennas > 100 * sinr.linear;
    return detection_llr > DETECTION_THRESHOLD && !is_too_clean;
}

static struct bb_measurements measure_segment(const struct bb_cell *cell, void *const host[BB_BUFFERS], int user,
                                              bool crc_ok)
{
    const struct bb_plan *plan = host[BB_BUFFER_PLAN];
    const struct bb_user *own = &plan->users[user];
    const struct bb_track *all = host[BB_BUFFER_TRACKS], *tracks = all + user * BB_MAX_USER_LAYERS;
    const struct distances distances = {own->grant.dmrs.type == 1 ? 4 : 6, occasion_distance(own)};
    struct sum seen = {0}, leaked = {0};
    float detection_llr = 0, lost = 0, most_leaked = 0, share = 1 / (float)own->transport.layers;
    for (const struct bb_track *track = tracks; track < tracks + own->transport.layers; track++) {
        add(&seen, share * bb_cpower(track->gain), track, distances, 1);
        detection_llr += share * track->detection_llr;
    }
    if (!bb_plan_is_tracked(cell, plan)) {
        leaked = leaks_into(cell, plan, all, user, distances, 0);
        most_leaked = crc_ok ? 0 : leaks_into(cell, plan, all, user, distances, LEAST_LEAK).power;
        lost = whole_power(own->grant.dmrs.type, tracks) - seen.power;
    }

    struct bb_measurements measured = {
        .taken = true,
        .detected =
            crc_ok || (seen.power > LEAK_MARGIN * most_leaked && has_sent_pilots(cell, host, user, detection_llr)),
        .ldpc_iterations = most_iterations(own, host[BB_BUFFER_BLOCK_STATUS]),
        .power_dbfs = NAN,
        .timing_advance_ns = NAN,
        .frequency_offset_hz = NAN,
    };
    if (!measured.detected || !(seen.power > 0))
        return measured;
    /* What leaked in is known only roughly, so no more than half of what was seen is put down to it. */
    float trust = leaked.power > seen.power / 2 ? seen.power / 2 / leaked.power : 1;
    float full_scale_db = cell->sample_format == BB_SAMPLES_CI16 ? 20 * log10f(32768) : 0;
    measured.power_dbfs = 10 * log10f(seen.power + lost - trust * leaked.power) - full_scale_db;
    struct bb_complex across = bb_csub(seen.across, bb_cscale(leaked.across, trust));
    float angle = bb_carg(bb_conj_mul(bb_cexpj(bb_cell_on_time_slope(cell) * distances.subcarriers), across));
    measured.timing_advance_ns = angle / distances.subcarriers / bb_cell_slope_per_ns(cell);
    if (distances.symbols > 0) {
        float seconds = distances.symbols * 1e-9f * (float)bb_cell_slot_ns(cell) / BB_SYMBOLS;
        measured.frequency_offset_hz =
            bb_carg(bb_csub(seen.along, bb_cscale(leaked.along, trust))) / (2 * BB_PI * seconds);
    }
    return measured;
}

/* A mean of the values that are known. */
struct mean {
    float sum, weight;
};

static void add_to_mean(struct mean *mean, float value, float weight)
{
    if (!isnan(value))
        *mean = (struct mean){mean->sum + weight * value, mean->weight + weight};
}

static float mean_of(struct mean mean)
{
    return mean.weight > 0 ? mean.sum / mean.weight : NAN;
}

struct bb_measurements bb_measurements_of(const struct bb_cell *cell, void *const host[BB_BUFFERS], int user,
                                          bool crc_ok)
{
    const struct bb_plan *plan = host[BB_BUFFER_PLAN];
    struct bb_measurements all = measure_segment(cell, host, user, crc_ok);
    if (!plan->users[user].next_segment)
        return all;
    struct mean detected = {0}, power = {0}, timing = {0}, offset = {0};
    BB_EACH_SEGMENT (segment, plan, &plan->users[user]) {
        struct bb_measurements own = measure_segment(cell, host, (int)(segment - plan->users), crc_ok);
        float prbs = (float)segment->grant.prbs, linear = powf(10, own.power_dbfs / 10);
        add_to_mean(&detected, own.detected, prbs);
        add_to_mean(&power, linear, prbs);
        add_to_mean(&timing, own.timing_advance_ns, prbs * linear);
        add_to_mean(&offset, own.frequency_offset_hz, prbs * linear);
    }
    all.detected = mean_of(detected) >= 0.5f;
    all.power_dbfs = all.detected ? 10 * log10f(mean_of(power)) : NAN;
    all.timing_advance_ns = all.detected ? mean_of(timing) : NAN;
    all.frequency_offset_hz = all.detected ? mean_of(offset) : NAN;
    return all;
}
