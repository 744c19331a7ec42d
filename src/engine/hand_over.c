/* What a cell that a reload replaces hands on to its successor. */
#include <string.h>

#include "engine/state.h"

/* Whether it is the same antennas of the same radio, on the same PRBs. */
static bool same_channel(const struct bb_cell_config *a, const struct bb_cell_config *b)
{
    const struct bb_wire *first = &a->fronthaul.wire, *second = &b->fronthaul.wire;
    return a->cell.antennas == b->cell.antennas && a->cell.array == b->cell.array && a->cell.prbs == b->cell.prbs &&
           a->cell.scs_khz == b->cell.scs_khz && a->cell.carrier_hz == b->cell.carrier_hz &&
           a->cell.split == b->cell.split && bb_address_equal(&a->fronthaul.listen, &b->fronthaul.listen) &&
           strcmp(first->interface, second->interface) == 0 && first->vlan == second->vlan &&
           memcmp(first->radio_mac.bytes, second->radio_mac.bytes, BB_MAC_BYTES) == 0 &&
           memcmp(first->radios, second->radios, sizeof first->radios) == 0 &&
           memcmp(&first->eaxc[BB_UPLINK], &second->eaxc[BB_UPLINK], sizeof *first->eaxc) == 0;
}

void bb_cell_hand_over(struct bb_engine_cell *cell)
{
    for (; cell->successor; cell = cell->successor)
        if (same_channel(&cell->config, &cell->successor->config))
            bb_state_hand_over(&cell->state, &cell->successor->state);
}
