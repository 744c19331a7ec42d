/* `precode`: from the layers' grid to the antennas', by the weights of `rzf_weights`. */
#include "kernels/common/cpu/matmul.h"
#include "kernels/ofdm/cpu/clear_grid.h"
#include "kernels/pdsch/cpu/stages.h"

void bb_precode_prb(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range,
                    const struct bb_precoding_job *job)
{
    const struct bb_region *region = bb_work_region(work, range.first);
    size_t streams = (size_t)work->cell.max_layers;
    /* Symbols before the first grant's and after the last's are silent. */
    unsigned used = region ? bb_range_symbols(range) & work->plan->symbols : 0;
    int start = used ? __builtin_ctz(used) : range.symbol_start, end = used ? 32 - __builtin_clz(used) : start;
    bb_clear_strip(job->out, job->antennas, (struct bb_range){0, 1, range.symbol_start, start - range.symbol_start});
    bb_clear_strip(job->out, job->antennas, (struct bb_range){0, 1, end, range.symbol_start + range.symbols - end});
    if (used)
        cpu->loops->matmul(&(struct bb_matmul_job){
            .rows = job->antennas,
            .length = (end - start) * BB_SUBCARRIERS,
            .inner = region->layers,
            .a = bb_beams_on(work, region->prb_start) + (size_t)job->first_antenna * streams,
            .a_row = streams,
            .b = job->layers + start * BB_SUBCARRIERS,
            .b_inner = BB_PRB_ELEMENTS,
            .out = job->out + start * BB_SUBCARRIERS,
            .out_row = BB_PRB_ELEMENTS,
            .add = false,
            .prefetch = job->prefetch,
        });
}

void bb_cpu_precode(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    int antennas = work->cell.antennas;
    for (int prb = range.first; prb < range.first + range.count; prb++) {
        bool fetches = prb + 1 < range.first + range.count && 2 * range.symbols > BB_SYMBOLS;
        bb_precode_prb(cpu, work, bb_range_within(range, prb, 1),
                       &(struct bb_precoding_job){
                           .layers = work->streams + bb_grid_index(work->cell.max_layers, prb, 0, 0),
                           .antennas = antennas,
                           .out = work->grid + bb_grid_index(antennas, prb, 0, 0),
                           .prefetch = {work->grid + bb_grid_index(antennas, prb + 1, 0, 0),
                                        fetches ? antennas * BB_PRB_ELEMENTS / BB_LINE_VALUES : 0},
                       });
    }
}
