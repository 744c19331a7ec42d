#include "kernels/cpu/measure.h"

#include <string.h>

#include "kernels/common/report.h"
#include "kernels/cpu/product.h"

struct scratch {
    struct bb_complex values[BB_MAX_PROBE_VALUES][BB_MAX_PROBES];
    struct bb_covariance covariance, round;
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES && BB_MAX_PROBES % 4 == 0, "scratch");

void bb_gather_plain(const struct bb_work *work, int user, const struct bb_probes *probes, struct bb_complex *values)
{
    for (int index = 0; index < probes->count; index++) {
        struct bb_probe probe = bb_find_probe(work, user, probes, index);
        for (int occasion = 0; occasion < work->plan->users[user].occasions; occasion++)
            for (int pair = 0; pair < probes->pairs; pair++)
                values[(occasion * probes->pairs + pair) * BB_MAX_PROBES + index] =
                    bb_probe_value(work, &probe, occasion, pair);
    }
}

static void weigh_probes(const struct bb_work *work, int user, const struct bb_probes *probes, struct scratch *scratch)
{
    for (int index = 0; work->trust->weighted && index < probes->count; index++) {
        float weight = bb_trust_in(work, bb_find_probe(work, user, probes, index).antenna);
        for (int value = 0; value < probes->values; value++)
            scratch->values[value][index] = bb_cscale(scratch->values[value][index], weight);
    }
}

static void covary(const struct bb_cpu *cpu, const struct bb_probes *probes, struct scratch *scratch)
{
    struct bb_covariance *out = probes->round ? &scratch->round : &scratch->covariance;
    cpu->loops->pair(&(struct bb_pairing){probes->values, (int)bb_round_up((size_t)probes->count, 4),
                                          scratch->values[0], BB_MAX_PROBES, out->sum[0], BB_MAX_PROBE_VALUES});
    for (int i = 0; probes->round && i < probes->values; i++)
        for (int j = 0; j < probes->values; j++)
            scratch->covariance.sum[i][j] = bb_cadd(scratch->covariance.sum[i][j], out->sum[i][j]);
}

void bb_cpu_measure(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    struct scratch *scratch = cpu->scratch;
    for (int u = range.first; u < range.first + range.count; u++) {
        const struct bb_user *user = &work->plan->users[u];
        for (int nth = 0; nth < bb_user_dmrs_symbols(user); nth++)
            bb_make_pilots(work->tables, user, nth, user->grant.prb_start, user->grant.prb_start + user->grant.prbs,
                           &work->measures[u]);
        struct bb_probes probes = bb_choose_probes(&work->cell, user);
        memset(scratch->values, 0, (size_t)probes.values * sizeof scratch->values[0]);
        for (;; probes.round++) {
            cpu->loops->gather(work, u, &probes, &scratch->values[0][0]);
            weigh_probes(work, u, &probes, scratch);
            covary(cpu, &probes, scratch);
            if (!bb_wants_more_probes(&probes, &scratch->covariance))
                break;
        }
        struct bb_survey survey;
        bb_survey_begin(&survey, &work->cell, user, &probes, &scratch->covariance);
        struct bb_track track =
            bb_measure_finish(work->tables, &survey, &work->measures[u]) ? bb_survey_report(&survey) : bb_no_track();
        for (int layer = 0; layer < BB_MAX_USER_LAYERS; layer++)
            work->tracks[u * BB_MAX_USER_LAYERS + layer] = track;
    }
}
