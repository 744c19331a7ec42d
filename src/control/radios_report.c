#include "control/radios_report.h"

#include <stdio.h>

/* Its MAC address, or where the daemon listens for it. */
static struct bb_address address_of(const struct bb_fronthaul_config *fronthaul, int index)
{
    struct bb_address address = *bb_radio_listen(fronthaul, index);
    if (fronthaul->wire.transport == BB_TRANSPORT_ETHERNET)
        snprintf(address.text, sizeof address.text, "%s",
                 bb_describe_mac(fronthaul->wire.radios[index].mac.bytes).text);
    return address;
}

bool bb_describe_lost_radios(const struct bb_live_cell *cell, char *text, size_t size)
{
    const struct bb_fronthaul_config *fronthaul = &cell->config->fronthaul;
    int first = 0, count = 0, left = cell->config->cell.antennas;
    for (int i = fronthaul->wire.radio_count - 1; i >= 0; i--)
        if (bb_radio_is_lost(cell, i)) {
            first = i;
            count++;
            left -= fronthaul->wire.radios[i].antennas[BB_UPLINK];
        }
    char others[32] = "is";
    if (count > 1)
        snprintf(others, sizeof others, "and %d more are", count - 1);
    if (count)
        snprintf(text, size, "radio %d (%s) %s lost, and it goes on with %d of its %d antennas", first,
                 address_of(fronthaul, first).text, others, left, cell->config->cell.antennas);
    return count > 0;
}

json_t *bb_radios_status(const struct bb_live_cell *cell, const char *cell_state)
{
    const struct bb_fronthaul_config *fronthaul = &cell->config->fronthaul;
    json_t *radios = fronthaul->wire.radio_count ? json_array() : NULL;
    for (int i = 0; i < fronthaul->wire.radio_count; i++) {
        const struct bb_wire_radio *radio = &fronthaul->wire.radios[i];
        const struct bb_radio_counts *counts = &cell->port->rx->radios[i];
        json_array_append_new(radios,
                              json_pack("{ss ss si si sI sI sI}", "address", address_of(fronthaul, i).text, "state",
                                        bb_radio_is_lost(cell, i) ? "lost" : cell_state, "first_antenna",
                                        radio->first[BB_UPLINK], "antennas", radio->antennas[BB_UPLINK], "slots",
                                        (json_int_t)bb_counter_get(&counts->slots), "slots_without",
                                        (json_int_t)bb_counter_get(&counts->slots_without), "losses",
                                        (json_int_t)bb_counter_get(&counts->losses)));
    }
    return radios;
}
