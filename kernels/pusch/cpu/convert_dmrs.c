/* `convert_dmrs`: from low-PAPR pilots to those of a Gold sequence; see kernels/pusch/low_papr_dmrs.h. */
#include "kernels/pusch/cpu/convert_dmrs_lanes.h"
#include "kernels/pusch/cpu/stages.h"

/* The phase of a Zadoff-Chu sequence grows by a step that itself grows evenly, both in whole parts of a turn. */
void bb_cpu_low_papr_dmrs(const struct bb_user *user, int nth, struct bb_complex *values, struct bb_complex *spare)
{
    struct bb_base_sequence sequence = bb_low_papr_dmrs(bb_tables(), user, nth);
    int prime = sequence.prime;
    if (!prime || prime > sequence.length) {
        for (int n = 0; n < sequence.length; n++)
            values[n] = bb_base_sequence_value(&bb_tables()->low_papr, sequence, n);
        return;
    }
    bb_make_powers(-2 * BB_PI / (float)prime, prime, spare);
    for (int n = 0, phase = 0, step = 0; n < sequence.length; n++) {
        values[n] = spare[phase];
        step += sequence.root - (step + sequence.root < prime ? 0 : prime);
        phase += step - (phase + step < prime ? 0 : prime);
    }
}

void bb_convert_dmrs_plain(const struct bb_conversion_job *job, void *scratch)
{
    convert_dmrs(job, scratch);
}

static void convert(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_span prbs, struct bb_span antennas,
                    unsigned symbols)
{
    for (int u = 0; u < work->plan->user_count; u++) {
        const struct bb_user *user = &work->plan->users[u];
        struct bb_span own = bb_span_of(user->grant.prb_start, user->grant.prb_start + user->grant.prbs);
        struct bb_conversion_job job = {work, user, 0, bb_span_common(prbs, own), antennas};
        if (!bb_span_length(job.prbs) || !bb_user_converts_dmrs(work->plan, u))
            continue;
        for (; job.nth < user->dmrs_sent; job.nth++)
            if (symbols >> user->dmrs_symbol[job.nth] & 1)
                cpu->loops->convert_dmrs(&job, cpu->scratch);
    }
}

void bb_cpu_convert_dmrs(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    convert(cpu, work, bb_span_of(range.first, range.first + range.count), bb_span_of(0, work->cell.antennas),
            bb_range_symbols(range));
}

void bb_cpu_convert_antenna_dmrs(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    convert(cpu, work, bb_span_of(0, work->cell.prbs), bb_span_of(range.first, range.first + range.count),
            bb_range_symbols(range));
}
