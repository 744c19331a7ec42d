#include "kernels/csi_rs/cpu/stages.h"

#include <string.h>

#include "kernels/common/cpu/control_row.h"
#include "kernels/csi_rs/csi_rs.h"

/* One symbol of a resource. Its weights serve all PRBs that have the same matrix. */
struct symbol {
    struct bb_gold gold;
    int position; /* of that */
    const struct bb_complex *matrix;
    bool has_weights;
    int first_antenna, antennas; /* that send anything */
    struct bb_complex weights[BB_MAX_ANTENNAS][BB_SUBCARRIERS];
};

_Static_assert(BB_CSI_RS_MOST_SYMBOLS * sizeof(struct symbol) <= BB_CPU_SCRATCH_BYTES, "they fit");

static void make_weights(const struct bb_csi_rs_pattern *pattern, int nth, const struct bb_complex *matrix,
                         int antennas, struct symbol *symbol)
{
    int each = bb_csi_rs_group_ports(pattern);
    symbol->has_weights = true;
    symbol->matrix = matrix;
    symbol->first_antenna = matrix ? 0 : bb_csi_rs_first_port(pattern, nth, 0);
    symbol->antennas = matrix ? antennas
                              : bb_csi_rs_first_port(pattern, nth, 31 - __builtin_clz(pattern->subcarriers)) + each -
                                    symbol->first_antenna;
    memset(symbol->weights, 0, (size_t)symbol->antennas * sizeof symbol->weights[0]);
    BB_EACH_BIT (k, pattern->subcarriers) {
        int port = bb_csi_rs_first_port(pattern, nth, k);
        for (int s = 0; !matrix && s < each; s++)
            symbol->weights[port + s - symbol->first_antenna][k].re = bb_csi_rs_is_negated(s, nth, k) ? -1.0f : 1.0f;
        for (int antenna = 0; matrix && antenna < antennas; antenna++)
            symbol->weights[antenna][k] =
                bb_csi_rs_weight(pattern, matrix + port * antennas + antenna, antennas, nth, k);
    }
}

static void send_row(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_planned_csi_rs *csi_rs,
                     int prb, int nth, struct symbol *symbol)
{
    const struct bb_csi_rs_pattern *pattern = &csi_rs->pattern;
    const struct bb_complex *matrix = bb_precoding_weights(work->plan, &csi_rs->control.precoding, prb);
    if (!symbol->has_weights || matrix != symbol->matrix)
        make_weights(pattern, nth, matrix, work->cell.antennas, symbol);
    int position = bb_csi_rs_first_bit(pattern, prb);
    bb_gold_skip(&symbol->gold, position - symbol->position);
    symbol->position = position;
    struct bb_complex values[BB_SUBCARRIERS];
    cpu->loops->modulate_row(bb_csi_rs_row_bits(pattern, (uint32_t)(symbol->gold.x1 ^ symbol->gold.x2)),
                             csi_rs->control.amplitude, values);
    cpu->loops->precode_row(
        &(struct bb_row_job){values, pattern->subcarriers, symbol->antennas, symbol->weights[0], true,
                             bb_control_row_at(work, prb, symbol->first_antenna, pattern->order[nth]),
                             (pattern->density < BB_DENSITY_EVEN ? 1 : 2) * work->cell.antennas * BB_PRB_ELEMENTS});
}

/* A PRB at a time, since its symbols share lines of the cache. */
static void send(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_planned_csi_rs *csi_rs,
                 struct bb_extent box)
{
    const struct bb_csi_rs_pattern *pattern = &csi_rs->pattern;
    struct symbol *symbols = cpu->scratch;
    unsigned wanted = 0;
    for (int nth = 0; nth < bb_popcount(pattern->symbols); nth++)
        wanted |= (box.symbols >> pattern->order[nth] & 1) << nth;
    BB_EACH_BIT (nth, wanted) {
        symbols[nth].position = bb_csi_rs_first_bit(pattern, box.prb_start);
        symbols[nth].gold = bb_gold_seek(&work->tables->gold, csi_rs->c_init[nth], symbols[nth].position);
        symbols[nth].has_weights = false;
    }
    for (int prb = box.prb_start; prb < box.prb_start + box.prbs; prb++)
        BB_EACH_BIT (nth, bb_csi_rs_has_prb(pattern, prb) ? wanted : 0)
            send_row(cpu, work, csi_rs, prb, nth, &symbols[nth]);
}

void bb_cpu_csi_rs(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    const struct bb_planned_csi_rs *all = bb_plan_csi_rs(work->plan);
    for (int i = 0; i < work->plan->lists[BB_CSI_RS].count; i++)
        send(cpu, work, &all[i], bb_control_within(&all[i].control, range));
}
