#include "phy/results.h"

#include "phy/channels.h"

void bb_results_collect(struct bb_results *results, unsigned channels)
{
    results->transmits = false;
    results->ports_sounded = results->ports_lost = results->block_count = 0;
    results->pucch_count = results->occasions = results->preamble_count = 0;
    BB_EACH_BIT (id, results->cell->role == BB_ROLE_WEIGHTS ? 0 : channels)
        bb_channels[id]->report(results);
}
