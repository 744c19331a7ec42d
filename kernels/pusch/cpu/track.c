/* `track`: what is left of each layer's channel after weights from sounding; see kernels/pusch/track.h. */
#include <string.h>

#include "kernels/common/cpu/matmul.h"
#include "kernels/pusch/cpu/deprecode.h"
#include "kernels/pusch/cpu/stages.h"
#include "kernels/pusch/track.h"

enum { AHEAD_PRBS = 12 };

struct scratch {
    struct bb_complex values[BB_MAX_DMRS_SYMBOLS][BB_MAX_TRACK_VALUES];
    struct bb_complex spare[BB_MAX_TRACK_VALUES];
    float noises[BB_MAX_PRBS];
};

_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

static void ls_estimate(const struct bb_work *work, int u, int layer, int nth, struct bb_complex *values)
{
    const struct bb_user *user = &work->plan->users[u];
    int pilots = bb_dmrs_pilots_per_prb(user->grant.dmrs.type), first = user->grant.prb_start;
    struct bb_complex ls_weights[2][4];
    for (int i = 0; i < 8; i++)
        ls_weights[i / 4][i % 4] = bb_track_ls_weight(user, layer, nth, i / 4, i % 4);
    int subcarriers[6];
    for (int pilot = 0; pilot < pilots; pilot++)
        subcarriers[pilot] = bb_track_subcarrier(user, layer, pilot);
    struct bb_gold gold = bb_gold_seek(&work->tables->gold, user->dmrs_c_init[nth], 2 * pilots * first);
    for (int prb = first; prb < first + user->grant.prbs; prb++) {
        int stream = bb_region_first_layer(bb_work_region(work, prb), u) + layer,
            bits = (int)bb_gold_next(&gold, 2 * pilots);
        const struct bb_complex *row =
            work->streams + bb_grid_index(bb_cell_streams(&work->cell), prb, stream, user->dmrs_symbol[nth]);
        /* PRBs are too far apart for the processor to fetch by itself. */
        __builtin_prefetch(row + bb_grid_index(bb_cell_streams(&work->cell), AHEAD_PRBS, 0, 0), 0, 2);
        __builtin_prefetch(row + bb_grid_index(bb_cell_streams(&work->cell), AHEAD_PRBS, 0, 1) - 1, 0, 2);
        for (int pilot = 0; pilot < pilots; pilot++, bits >>= 2)
            *values++ = bb_cmul(ls_weights[pilot % 2][bits & 3], row[subcarriers[pilot]]);
    }
}

static void low_papr_ls_estimate(const struct bb_work *work, int u, int nth, struct scratch *scratch)
{
    const struct bb_user *user = &work->plan->users[u];
    struct bb_complex *values = scratch->values[nth];
    bb_cpu_low_papr_dmrs(user, nth, values, scratch->spare);
    for (int prb = user->grant.prb_start; prb < user->grant.prb_start + user->grant.prbs; prb++) {
        const struct bb_complex *row = bb_layer_points(work, prb, bb_region_first_layer(bb_work_region(work, prb), u)) +
                                       user->dmrs_symbol[nth] * BB_SUBCARRIERS + bb_track_subcarrier(user, 0, 0);
        for (int pilot = 0; pilot < bb_dmrs_pilots_per_prb(1); pilot++, values++)
            *values = bb_cmul(bb_track_low_papr_weight(user, nth, pilot, *values), row[2 * pilot]);
    }
}

/* The delay, as the phase's slope across frequency. */
static float find_slope(const struct bb_cpu *cpu, const struct bb_cell *cell, const struct bb_user *user,
                        const struct scratch *scratch)
{
    float slope = bb_cell_on_time_slope(cell);
    for (int lag = 0; (lag = bb_track_next_lag(user, lag));) {
        struct bb_complex sum = {0};
        for (int nth = 0; nth < user->dmrs_sent; nth++)
            sum = bb_cadd(
                sum, bb_cpu_dot(cpu, scratch->values[nth], scratch->values[nth] + lag, bb_track_values(user) - lag));
        slope = bb_track_refine(user, slope, lag, sum);
    }
    return slope;
}

static struct bb_track fit(const struct bb_cpu *cpu, const struct bb_cell *cell, const struct bb_user *user, int layer,
                           int values, const struct scratch *scratch)
{
    int pilots = bb_dmrs_pilots_per_prb(user->grant.dmrs.type);
    float slope = find_slope(cpu, cell, user, scratch);
    struct bb_complex ramp[6], sums[BB_MAX_DMRS_SYMBOLS] = {0};
    for (int pilot = 0; pilot < pilots; pilot++)
        ramp[pilot] = bb_cexpj(slope * (float)bb_track_subcarrier(user, layer, pilot));
    double energy = 0; /* the noise is a small difference of this and the signal */
    for (int prb = 0; prb < user->grant.prbs; prb++) {
        struct bb_complex phasor = bb_cexpj(slope * (float)(BB_SUBCARRIERS * prb));
        for (int nth = 0; nth < user->dmrs_sent; nth++) {
            struct bb_complex sum = {0};
            float power = 0;
            for (int pilot = 0; pilot < pilots; pilot++) {
                struct bb_complex value = scratch->values[nth][prb * pilots + pilot];
                sum = bb_cadd(sum, bb_conj_mul(ramp[pilot], value));
                power += bb_cpower(value);
            }
            energy += power;
            sums[nth] = bb_cadd(sums[nth], bb_conj_mul(phasor, sum));
        }
    }
    return bb_track_finish(user, values, slope, sums, (float)energy);
}

/* A PRB that is jammed keeps the noise that the first fit left, and its values become zeros. */
static struct bb_track track_layer(const struct bb_cpu *cpu, const struct bb_work *work, int u, int layer)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_user *user = &work->plan->users[u];
    int pilots = bb_dmrs_pilots_per_prb(user->grant.dmrs.type), prbs = user->grant.prbs;
    int values = bb_track_values(user) - (bb_grant_dc_pilot(&work->cell, &user->grant, layer) >= 0);
    bool jammed[BB_MAX_PRBS] = {0};
    struct bb_track_model model = {0};
    struct bb_track track = bb_no_track();
    for (int pass = 0, fitted = 0; pass < 2 && values != fitted; pass++) {
        track = fit(cpu, &work->cell, user, layer, fitted = values, scratch);
        for (int i = 0; i < user->dmrs_sent * pilots; i++)
            bb_track_model_fill(&model, &work->cell, user, layer, &track, i);
        for (int i = 0; i < prbs; i++) {
            if (!jammed[i])
                scratch->noises[i] = bb_track_prb_noise(&model, user, scratch->values[0], BB_MAX_TRACK_VALUES, i);
            if (pass > 0 || !bb_track_is_jammed(&model, user, scratch->noises[i]))
                continue;
            jammed[i] = true;
            values -= bb_track_prb_values(&model, user, i);
            for (int nth = 0; nth < user->dmrs_sent; nth++)
                memset(&scratch->values[nth][i * pilots], 0, (size_t)pilots * sizeof(struct bb_complex));
        }
    }
    float sum = 0;
    for (int i = 0; i < prbs; i++)
        sum += *bb_tracked_sinr(work, u, layer, i) = bb_track_prb_sinr(&model, user, &track, scratch->noises[i]);
    track.sinr = sum / (float)prbs;
    return track;
}

void bb_cpu_track(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    struct scratch *scratch = cpu->scratch;
    for (int u = range.first; u < range.first + range.count; u++) {
        const struct bb_user *user = &work->plan->users[u];
        for (int layer = 0; layer < user->transport.layers; layer++) {
            int dc_value = bb_grant_dc_pilot(&work->cell, &user->grant, layer);
            for (int nth = 0; nth < user->dmrs_sent; nth++) {
                if (user->grant.transform_precoding)
                    low_papr_ls_estimate(work, u, nth, scratch);
                else
                    ls_estimate(work, u, layer, nth, scratch->values[nth]);
                if (dc_value >= 0)
                    scratch->values[nth][dc_value] = bb_cmake(0, 0);
            }
            bb_user_tracks(work, u)[layer] = track_layer(cpu, work, u, layer);
        }
    }
}
