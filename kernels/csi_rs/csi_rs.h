/* `csi_rs`: makes the sequence of each resource that is not of zero power, covers it for each port, and precodes those
 * (TS 38.211 7.4.1.5). For CPU and GPU alike. */
#ifndef BB_KERNELS_CSI_RS_CSI_RS_H
#define BB_KERNELS_CSI_RS_CSI_RS_H

#include "kernels/common/control_row.h"
#include "nr/csi_rs_pattern.h"

struct bb_planned_csi_rs {
    struct bb_planned_control control;
    struct bb_csi_rs_pattern pattern;
    uint32_t c_init[BB_CSI_RS_MOST_SYMBOLS]; /* in the pattern's order */
};

BB_INLINE const struct bb_planned_csi_rs *bb_plan_csi_rs(const struct bb_plan *plan)
{
    return (const struct bb_planned_csi_rs *)bb_plan_entries(plan, &plan->lists[BB_CSI_RS]);
}

/* What takes the sequence to an antenna, on subcarrier k of the nth symbol. `weights` are those of the first port that
 * is sent there, on that antenna. */
BB_INLINE struct bb_complex bb_csi_rs_weight(const struct bb_csi_rs_pattern *pattern, const struct bb_complex *weights,
                                             int antennas, int nth, int k)
{
    struct bb_complex sum = {0, 0};
    for (int s = 0; s < bb_csi_rs_group_ports(pattern); s++)
        sum = bb_cadd(sum, bb_cscale(weights[s * antennas], bb_csi_rs_is_negated(s, nth, k) ? -1.0f : 1.0f));
    return sum;
}

#endif
