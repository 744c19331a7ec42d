/* The rules for how a live cell's packets are moved: fronthaul.io, and the threads. */
#include <string.h>

#include "config/packet_threads.h"
#include "config/rules.h"

static bool check_threads(const struct bb_ints *named, int count, const char *key, const char *total,
                          struct bb_grant_fault *fault)
{
    uint64_t seen = 0;
    for (int i = 0; i < named->count; i++) {
        if (named->values[i] >= count)
            return bb_refuse(fault, key, "there is no thread %d; they count from 0, and %s is %d", named->values[i],
                             total, count);
        if (seen >> named->values[i] & 1)
            return bb_refuse(fault, key, "%d is given twice", named->values[i]);
        seen |= BB_BIT(named->values[i]);
    }
    return true;
}

/* The name of an interface that both cells use, or NULL. */
static const char *shared_interface(const struct bb_wire *a, const struct bb_wire *b)
{
    for (int i = 0; i < bb_wire_radios(a); i++)
        for (int j = 0; j < bb_wire_radios(b); j++) {
            const char *name = bb_wire_interface(a, i);
            if (name[0] && strcmp(name, bb_wire_interface(b, j)) == 0)
                return name;
        }
    return NULL;
}

bool bb_packets_fit_in(const struct bb_config *config, int index, struct bb_grant_fault *fault)
{
    const struct bb_cell_config *cell = &config->cells[index];
    const struct bb_fronthaul_config *own = &cell->fronthaul;
    if (own->io == BB_IO_XDP && own->wire.transport != BB_TRANSPORT_ETHERNET)
        return bb_refuse(fault, "fronthaul.io", "xdp needs transport: ethernet");
    if (bb_cell_is_lockstep(cell) && (own->receive_threads.count || own->send_threads.count))
        return bb_refuse(fault, own->receive_threads.count ? "fronthaul.receive_threads" : "fronthaul.send_threads",
                         "does not go with transport: rfsim, which the engine's thread serves; remove it");
    int radios = bb_wire_radios(&own->wire);
    for (const struct bb_cell_config *other = config->cells; other < cell; other++) {
        if ((radios += bb_wire_radios(&other->fronthaul.wire)) > BB_MAX_CELLS)
            return bb_refuse(fault, "fronthaul", "the cells up to this one have more than %d radios", BB_MAX_CELLS);
        const char *name = own->io != other->fronthaul.io ? shared_interface(&own->wire, &other->fronthaul.wire) : NULL;
        if (name)
            return bb_refuse(fault, "fronthaul.io", "differs from that of cell %s, and both are on interface %s",
                             other->name, name);
    }
    return check_threads(&own->receive_threads, config->packets.receive_threads, "fronthaul.receive_threads",
                         "packets.receive_threads", fault) &&
           check_threads(&own->send_threads, config->packets.send_threads, "fronthaul.send_threads",
                         "packets.send_threads", fault);
}
