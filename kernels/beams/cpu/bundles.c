#include "kernels/beams/cpu/bundles.h"

#include <string.h>

#include "kernels/beams/pack.h"
#include "slot/streams.h"

void bb_pack_bundle_plain(const struct bb_cell *cell, const struct bb_complex *values, uint8_t *bytes)
{
    bb_beam_pack_scaled(cell, values, bb_beam_scale(cell), true, bytes);
}

void bb_pack_bundles(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    const struct bb_cell *cell = &work->cell;
    bool sends = cell->direction == BB_DOWNLINK;
    int per_layer = sends ? 1 : cell->array, per_antenna = sends ? cell->max_layers : 1;
    struct bb_complex values[BB_MAX_ANTENNAS + BB_BEAM_PADDING];
    memset(values + cell->array, 0, BB_BEAM_PADDING * sizeof *values);
    for (int prb = range.first; prb < range.first + range.count; prb++) {
        const struct bb_region *region = bb_work_region(work, prb);
        for (int layer = 0; region && region->prb_start == prb && layer < region->layers; layer++) {
            const struct bb_complex *weights = bb_beams_on(work, prb) + layer * per_layer;
            for (int antenna = 0, antennas = cell->array; antenna < antennas; antenna++)
                values[antenna] = weights[antenna * per_antenna];
            cpu->loops->pack_bundle(cell, values,
                                    work->bundles + bb_bundle_offset(cell, bb_layer_stream(work->plan, region, layer),
                                                                     work->plan->region_of_prb[prb]));
        }
    }
}
