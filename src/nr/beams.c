#include "nr/beams.h"

#include <string.h>

int bb_beam_of_stream(const struct bb_cell *cell, const struct bb_beam_ids *asked, int stream)
{
    if (stream < asked->count)
        return asked->ids[stream];
    for (int round = 0; round < asked->count; round++) {
        int taken = 0;
        while (taken < asked->count && asked->ids[taken] != cell->default_beams[stream])
            taken++;
        if (taken == asked->count)
            break;
        stream = taken;
    }
    return cell->default_beams[stream];
}

/* A chirp spreads its power over all directions, and shifts of its frequency by whole bins are orthogonal. */
static void make_chirp(int antennas, int shift, struct bb_complex *weights)
{
    for (int antenna = 0; antenna < antennas; antenna++) {
        int half_turns = antenna * (antenna + antennas % 2 + 2 * shift) % (2 * antennas);
        weights[antenna] = bb_cscale(bb_cexpj(BB_PI * (float)half_turns / (float)antennas), 1 / sqrtf((float)antennas));
    }
}

bool bb_static_beam(const struct bb_cell *cell, const struct bb_beam_table *table, int id, struct bb_complex *weights)
{
    for (int i = 0; i < table->count; i++)
        if (table->ids[i] == id) {
            memcpy(weights, table->weights + i * cell->array, (size_t)cell->array * sizeof *weights);
            return true;
        }
    if (id < 1 || id > cell->array)
        return false;
    make_chirp(cell->array, id - 1, weights);
    return true;
}
