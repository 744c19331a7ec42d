#include "kernels/common/cpu/control_row.h"

void bb_modulate_row_plain(uint32_t bits, float amplitude, struct bb_complex *values)
{
    for (int k = 0; k < BB_SUBCARRIERS; k++)
        values[k] = bb_row_value(bits, amplitude, k);
}

void bb_precode_row_plain(const struct bb_row_job *job)
{
    for (int antenna = 0; antenna < job->antennas; antenna++)
        BB_EACH_BIT (k, job->subcarriers)
            job->out[antenna * BB_PRB_ELEMENTS + k] =
                bb_cmul(job->weights[job->by_subcarrier ? antenna * BB_SUBCARRIERS + k : antenna], job->values[k]);
}

void bb_cpu_send_row(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_planned_control *control,
                     int prb, int symbol, const struct bb_complex *values, unsigned subcarriers)
{
    static const struct bb_complex one = {1, 0};
    const struct bb_complex *weights = bb_precoding_weights(work->plan, &control->precoding, prb);
    cpu->loops->precode_row(
        &(struct bb_row_job){values, subcarriers, weights ? work->cell.antennas : 1, weights ? weights : &one, false,
                             bb_control_row_at(work, prb, 0, symbol), work->cell.antennas * BB_PRB_ELEMENTS});
}
