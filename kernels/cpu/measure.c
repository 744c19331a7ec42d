#include "kernels/cpu/measure.h"

#include <string.h>

#include "kernels/common/report.h"
#include "kernels/cpu/product.h"

/* The probes take the place of subcarriers in the product, twelve at a time. */
struct scratch {
    struct bb_complex values[BB_MAX_PROBE_VALUES][BB_MAX_PROBES];
    struct bb_complex parts[BB_MAX_PROBE_VALUES][BB_MAX_PROBE_VALUES][BB_SUBCARRIERS];
    struct bb_covariance covariance;
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES && BB_MAX_PROBES % BB_SUBCARRIERS == 0, "scratch");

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
    bb_correlate_lower(cpu, (struct bb_product){
                                .rows = probes->values,
                                .inner = bb_ceil_div(probes->count, BB_SUBCARRIERS),
                                .a = &scratch->values[0][0],
                                .a_row = BB_MAX_PROBES,
                                .b = &scratch->values[0][0],
                                .b_column = BB_MAX_PROBES,
                                .b_inner = BB_SUBCARRIERS,
                                .out = &scratch->parts[0][0][0],
                                .out_row = BB_MAX_PROBE_VALUES * BB_SUBCARRIERS,
                                .out_column = BB_SUBCARRIERS,
                            });
    for (int i = 0; i < probes->values; i++)
        for (int j = 0; j <= i; j++) {
            struct bb_complex sum = probes->round ? scratch->covariance.sum[i][j] : bb_cmake(0, 0);
            for (int k = 0; k < BB_SUBCARRIERS; k++)
                sum = bb_cadd(sum, scratch->parts[i][j][k]);
            scratch->covariance.sum[j][i] = bb_conj(sum);
            scratch->covariance.sum[i][j] = sum;
        }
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
