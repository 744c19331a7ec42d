/* `csi_rs`: a block for a few PRBs of one resource and few antennas, and a thread for each element of its symbols. */
#include "kernels/csi_rs/csi_rs.h"

#include "kernels/common/cuda/control_row.cuh"

enum { PRBS = 4, PER_PRB = BB_CSI_RS_MOST_SYMBOLS * BB_SUBCARRIERS, THREADS = PRBS * PER_PRB };

BB_DEVICE void send(const bb_work &work, const bb_planned_csi_rs *own, int prb, int nth, int k, bb_complex value)
{
    const bb_csi_rs_pattern *pattern = &own->pattern;
    const bb_complex *matrix = bb_precoding_weights(work.plan, &own->control.precoding, prb);
    bb_complex *out = bb_control_row_at(&work, prb, 0, pattern->order[nth]) + k;
    int port = bb_csi_rs_first_port(pattern, nth, k), all = work.cell.antennas;
    if (!matrix) {
        for (int s = 0; blockIdx.y == 0 && s < bb_csi_rs_group_ports(pattern); s++)
            out[(port + s) * BB_PRB_ELEMENTS] = bb_cscale(value, bb_csi_rs_is_negated(s, nth, k) ? -1.0f : 1.0f);
        return;
    }
    bb_span antennas = bb_control_antennas(work);
#pragma unroll 2
    for (int antenna = antennas.first; antenna < antennas.end; antenna++)
        out[antenna * BB_PRB_ELEMENTS] =
            bb_cmul(bb_csi_rs_weight(pattern, matrix + port * all + antenna, all, nth, k), value);
}

BB_KERNEL void csi_rs(const bb_work &work, bb_range range)
{
    __shared__ uint32_t sequences[BB_CSI_RS_MOST_SYMBOLS];
    int count = work.plan->lists[BB_CSI_RS].count, first = range.first + (int)blockIdx.x / count * PRBS;
    const bb_planned_csi_rs *own = &bb_plan_csi_rs(work.plan)[(int)blockIdx.x % count];
    const bb_csi_rs_pattern *pattern = &own->pattern;
    bb_extent box = bb_control_within(&own->control, bb_range_within(range, first, PRBS));
    if (!box.symbols || (blockIdx.y && !own->control.precoding.prg_prbs))
        return;
    int symbols = bb_popcount(pattern->symbols), position = bb_csi_rs_first_bit(pattern, first);
    if (bb_thread() < symbols) {
        bb_gold gold = bb_gold_seek(&work.tables->gold, own->c_init[bb_thread()], position);
        sequences[bb_thread()] = (uint32_t)bb_gold_next(&gold, 32);
    }
    __syncthreads();
    int prb = first + bb_thread() / PER_PRB, nth = bb_thread() % PER_PRB / BB_SUBCARRIERS;
    int k = bb_thread() % BB_SUBCARRIERS;
    if (prb < box.prb_start || prb >= box.prb_start + box.prbs || !bb_csi_rs_has_prb(pattern, prb) || nth >= symbols ||
        !(box.symbols >> pattern->order[nth] & 1) || !(pattern->subcarriers >> k & 1))
        return;
    uint32_t bits = bb_csi_rs_row_bits(pattern, sequences[nth] >> (bb_csi_rs_first_bit(pattern, prb) - position));
    send(work, own, prb, nth, k, bb_row_value(bits, own->control.amplitude, k));
}

static constexpr auto KERNEL = bb_kernel_of<csi_rs, THREADS>;

static auto call(const bb_cuda_item *item)
{
    int columns = bb_ceil_div(item->range.count, PRBS) * item->plan->lists[BB_CSI_RS].count;
    return KERNEL(dim3(columns, bb_control_rows(item)), THREADS, 0, item->range);
}

static bool prepare(const bb_cell *, bb_cuda_needs *needs, bb_error *error)
{
    return bb_prepare_kernel(KERNEL, THREADS, 0, PRBS * BB_CSI_RS_MOST_SYMBOLS, needs, error);
}

const bb_cuda_stage bb_cuda_csi_rs_stage = {prepare, bb_launch_batch<call>};
