#include "kernels/pusch/cpu/demap.h"

#include <string.h>

#include "kernels/common/demap.h"
#include "kernels/pusch/cpu/stages.h"
#include "kernels/pusch/track.h"

static struct bb_complex point_at(const struct bb_demap_job *job, int symbol, int k)
{
    const struct bb_matched_filter *filter = &job->filter;
    const struct bb_complex *received = job->points + symbol * BB_SUBCARRIERS + k;
    if (!filter->channel)
        return *received;
    struct bb_complex point = {0};
    for (int term = filter->terms - 1; term >= 0; term--) {
        const struct bb_complex *channel = filter->channel + term * filter->streams * BB_SUBCARRIERS + k;
        point = bb_cscale(point, bb_symbol_time(symbol));
        for (int s = 0; s < filter->streams; s++)
            point = bb_cadd(point, bb_conj_mul(channel[s * BB_SUBCARRIERS], received[s * BB_PRB_ELEMENTS]));
    }
    return point;
}

/* The equalised symbol times its SINR. */
static struct bb_complex weighted_point(const struct bb_demap_job *job, int symbol, int k, float *sinr)
{
    struct bb_complex gain = job->gains[symbol * job->weights_per_symbol + k];
    *sinr = gain.im;
    struct bb_complex point = point_at(job, symbol, k);
    return bb_cscale(bb_conj_mul(job->cfo_phasor[symbol], job->phasors ? bb_cmul(job->phasors[k], point) : point),
                     gain.re);
}

void bb_demap_plain(const struct bb_demap_job *job)
{
    for (unsigned left = job->symbols; left; left &= left - 1)
        for (int k = 0, symbol = __builtin_ctz(left); k < BB_SUBCARRIERS; k++) {
            float sinr;
            struct bb_complex point = weighted_point(job, symbol, k, &sinr);
            int8_t *llrs = job->llrs[symbol] + job->skipped + k * job->stride;
            bb_demap_axis(point.re, sinr, job->bits_per_symbol, llrs);
            bb_demap_axis(point.im, sinr, job->bits_per_symbol, llrs + 1);
        }
}

/* For a symbol that data does not fill, copies its LLRs from the spare ones. It also writes the dump. */
static void pick_data(const struct bb_work *work, const struct bb_user *user, const struct bb_demap_job *job, int prb,
                      int symbol, int user_layer)
{
    unsigned data = bb_user_data_subcarriers(work->plan, user, prb, symbol);
    int point = bb_user_first_point(work->plan, user, prb, symbol) + user_layer;
    for (unsigned left = data; left; left &= left - 1, point += user->transport.layers) {
        int k = __builtin_ctz(left);
        if (data != BB_ALL_SUBCARRIERS)
            memcpy(work->llrs + user->first_llr + point * job->bits_per_symbol, job->llrs[symbol] + k * job->stride,
                   (size_t)job->bits_per_symbol);
        if (work->dump_points) {
            float sinr;
            struct bb_complex weighted = weighted_point(job, symbol, k, &sinr);
            work->dump_points[user->first_point + point] = bb_cscale(weighted, sinr > 0 ? 1 / sinr : 0);
        }
    }
}

bool bb_cpu_demap_layer(const struct bb_cpu *cpu, const struct bb_work *work, int prb, int layer,
                        struct bb_demap_job *job)
{
    /* For symbols in which only some subcarriers carry data. */
    int8_t spare[BB_SYMBOLS][BB_SUBCARRIERS * BB_MAX_USER_LAYERS * 8];
    const struct bb_region *region = bb_work_region(work, prb);
    const struct bb_user *user = &work->plan->users[region->user[layer]];
    int bits = user->transport.bits_per_symbol, user_layer = region->user_layer[layer];
    unsigned to_pick = 0;
    bool is_uniform = !(job->symbols & user->map.varying_symbols);
    job->bits_per_symbol = bits;
    job->skipped = 0;
    job->stride = bits * user->transport.layers;
    BB_EACH_BIT (symbol, job->symbols) {
        unsigned data = bb_user_data_subcarriers(work->plan, user, prb, symbol);
        job->llrs[symbol] = data != BB_ALL_SUBCARRIERS
                                ? spare[symbol]
                                : work->llrs + user->first_llr +
                                      (bb_user_first_point(work->plan, user, prb, symbol) + user_layer) * bits;
        if (!data)
            job->symbols &= ~(1u << symbol);
        else if (data != BB_ALL_SUBCARRIERS || work->dump_points)
            to_pick |= 1u << symbol;
    }
    cpu->loops->demap(job);
    BB_EACH_BIT (symbol, to_pick)
        pick_data(work, user, job, prb, symbol, user_layer);
    return is_uniform && !to_pick;
}

/* With weights from SRS, the points still have the gain and the delay that `track` has found. With weights from DM-RS
 * they have only the CFO, and `equalize` has left their gains beside them. */
static void demap_user_layer(const struct bb_cpu *cpu, const struct bb_work *work, int u, int layer,
                             struct bb_range range)
{
    const struct bb_user *user = &work->plan->users[u];
    const struct bb_track *track = &bb_user_tracks(work, u)[layer];
    bool tracked = bb_work_is_tracked(work);
    struct bb_complex ramp[BB_SUBCARRIERS], phasors[BB_SUBCARRIERS], gains[BB_SUBCARRIERS], cfo_phasor[BB_SYMBOLS];
    for (int k = 0; tracked && k < BB_SUBCARRIERS; k++)
        ramp[k] = bb_conj_mul(bb_cexpj(track->slope * (float)k), bb_track_weight(track));
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        cfo_phasor[symbol] = bb_track_phasor(user, track, symbol);
    struct bb_demap_job job = {.weights_per_symbol = tracked ? 0 : BB_SUBCARRIERS,
                               .phasors = tracked ? phasors : NULL,
                               .cfo_phasor = cfo_phasor};
    unsigned symbols = bb_range_symbols(range) & bb_grant_symbols(&user->grant);
    bool goes_on = false;
    for (int prb = range.first; prb < range.first + range.count; prb++) {
        int stream = bb_region_first_layer(bb_work_region(work, prb), u) + layer;
        job.points = bb_layer_points(work, prb, stream);
        job.gains = tracked ? gains : job.points + BB_PRB_ELEMENTS;
        if (tracked) {
            /* The layer's rows of one PRB and the next are too far apart for the processor to fetch them by itself. */
            BB_EACH_BIT (symbol, prb + 1 < range.first + range.count ? symbols : 0) {
                const struct bb_complex *next = job.points + bb_grid_index(bb_cell_streams(&work->cell), 1, 0, symbol);
                __builtin_prefetch(next);
                __builtin_prefetch(next + BB_SUBCARRIERS - 1);
            }
            struct bb_complex phasor = bb_cexpj(track->slope * (float)(BB_SUBCARRIERS * (prb - user->grant.prb_start)));
            for (int k = 0; k < BB_SUBCARRIERS; k++) {
                phasors[k] = bb_conj_mul(phasor, ramp[k]);
                gains[k] = bb_track_gain(&work->cell, bb_sinr_on(work, prb)[stream].mean, prb, k);
            }
        }
        if (goes_on) {
            bb_cpu_demap_next_prb(cpu, &job);
            continue;
        }
        job.symbols = symbols;
        goes_on = bb_cpu_demap_layer(cpu, work, prb, stream, &job);
    }
}

void bb_cpu_demap(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int u = 0; u < work->plan->user_count; u++) {
        const struct bb_user *user = &work->plan->users[u];
        if (bb_work_is_tracked(work) ? user->grant.transform_precoding : !bb_user_waits_for_phase(user))
            continue;
        struct bb_range own = bb_range_within(range, user->grant.prb_start, user->grant.prbs);
        for (int layer = 0; own.count > 0 && layer < user->transport.layers; layer++)
            demap_user_layer(cpu, work, u, layer, own);
    }
}
