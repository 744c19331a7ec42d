/* What `measure` has to say of a user for its block, for CPU and GPU alike. The estimator draws doubtful angles towards
 * zero, which a loop that corrects them must not be told: these are as measured. */
#ifndef BB_KERNELS_REPORT_H
#define BB_KERNELS_REPORT_H

#include "kernels/common/measure.h"

/* The log-likelihood ratio of a channel that is the same all over a probe, but for the delay and the offset, against
 * noise alone. */
BB_INLINE float bb_survey_evidence(const struct bb_survey *survey, float power)
{
    const struct bb_user *user = survey->user;
    const struct bb_probes *probes = &survey->probes;
    float coherent = 0, values = (float)probes->values;
    for (int p = 0; p < user->occasions; p++)
        for (int q = 0; q < user->occasions; q++)
            coherent += bb_cdot(bb_cdot(survey->turn[p], survey->turn[q]), survey->matched[p][q]).re;
    float share = fminf(fmaxf(coherent / (power * (float)(user->occasions * user->occasions)), 1 / values), 0.999999f);
    /* Probes that overlap count for less. */
    int span = (probes->places - 1) * probes->step + probes->pairs;
    float count = fminf((float)bb_probes_taken(probes), (float)(probes->paths * span) / (float)probes->pairs);
    return -count * (logf(share * values) + (values - 1) * logf((1 - share) * values / (values - 1)));
}

/* A channel that changes from one pilot to the next leaves some of its power in their difference, which is the other
 * port's sum. How much follows from how far it changes from pair to pair. */
BB_INLINE float bb_survey_leak(const struct bb_survey *survey)
{
    float gap = (float)bb_dmrs_subcarrier(survey->user->grant.dmrs.type, 0, 1);
    float likeness = fminf(fmaxf(bb_survey_mean_lag(survey, 1).re / survey->signal, -1), 1);
    float radians = 0.5f * gap * acosf(likeness) / survey->spacing;
    return survey->signal * radians * radians / (1 - 2 * radians * radians / 3); /* times the tangent's square */
}

/* After bb_measure_finish. All of a user's layers get the same. */
BB_INLINE struct bb_track bb_survey_report(const struct bb_survey *survey)
{
    const struct bb_user *user = survey->user;
    struct bb_complex late = bb_cdot(survey->step, bb_survey_mean_lag(survey, 1));
    struct bb_track track = bb_no_track();
    track.gain.re = sqrtf(survey->signal);
    track.slope = survey->slope + bb_carg(late) / survey->spacing;
    for (int p = 1; p < user->occasions; p++)
        track.offset += bb_carg(survey->matched[p - 1][p]) /
                        (bb_occasion_symbol(user, user->occasions - 1) - bb_occasion_symbol(user, 0));
    track.sinr = survey->signal / survey->noise;
    track.evidence = bb_survey_evidence(survey, bb_survey_mean_lag(survey, 0).re);
    track.leak = bb_survey_leak(survey);
    return track;
}

#endif
