#include "fronthaul/tx_group.h"

#include <stdlib.h>

#include "base/memory.h"
#include "config/packet_threads.h"

struct bb_tx_group {
    struct bb_tx_stats *stats;
    int count;
    struct bb_tx_queue *queues[BB_MAX_RADIOS + BB_MAX_PACKET_THREADS];
    struct bb_tx_join joins[BB_TX_JOBS];
};

/* The antennas from `first` on that have the same radio and thread. */
static struct bb_tx_part part_from(const struct bb_tx_group_setup *setup, int first, int antennas)
{
    const struct bb_wire *wire = &setup->port->config->fronthaul.wire;
    int radio = bb_wire_radio_of(wire, setup->direction, first), end = first + 1;
    int thread = bb_thread_of_antenna(setup->threads, first, antennas);
    while (end < antennas && bb_wire_radio_of(wire, setup->direction, end) == radio &&
           bb_thread_of_antenna(setup->threads, end, antennas) == thread)
        end++;
    return (struct bb_tx_part){setup->direction, radio, first, end - first, setup->xdps[radio], thread};
}

struct bb_tx_group *bb_tx_group_create(const struct bb_tx_group_setup *setup, struct bb_error *error)
{
    struct bb_tx_group *group = bb_memory_zeros(sizeof *group, error);
    if (!group)
        return NULL;
    group->stats = &setup->port->tx[setup->direction];
    for (int first = 0, antennas = bb_cell_config_antennas(setup->port->config, setup->direction); first < antennas;) {
        const struct bb_tx_part part = part_from(setup, first, antennas);
        if (!(group->queues[group->count++] =
                  bb_tx_queue_create(setup->transmitters[part.thread], setup->port, &part, error))) {
            bb_tx_group_destroy(group);
            return NULL;
        }
        first += part.antennas;
    }
    return group;
}

void bb_tx_group_destroy(struct bb_tx_group *group)
{
    for (int i = 0; group && i < group->count; i++)
        bb_tx_queue_destroy(group->queues[i]);
    free(group);
}

bool bb_tx_group_is_idle(const struct bb_tx_group *group)
{
    for (int i = 0; group && i < BB_TX_JOBS; i++)
        if (atomic_load(&group->joins[i].in_use))
            return false;
    return true;
}

void bb_tx_group_send(struct bb_tx_group *group, const struct bb_radio_slot *slot)
{
    int place = slot->prach ? BB_MAX_LIVE_DEPTH : 0;
    while (atomic_load(&group->joins[place].in_use))
        if (++place == (slot->prach ? BB_TX_JOBS : BB_MAX_LIVE_DEPTH)) {
            bb_counter_add(&group->stats->unsent[BB_UNSENT_NO_BUFFER], 1);
            return;
        }
    struct bb_tx_join *join = &group->joins[place];
    atomic_store(&join->left, group->count);
    atomic_store(&join->outcomes, 0);
    atomic_store(&join->in_use, true);
    if (slot->lent)
        atomic_store(slot->lent, true);
    for (int i = 0; i < group->count; i++)
        bb_tx_queue_send(group->queues[i], slot, place, join);
}
