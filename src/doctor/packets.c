/* Which way of moving frames suits each interface, and whether the threads can carry the cells' packets. */
#include <stdio.h>

#include "config/packet_threads.h"
#include "config/traffic.h"
#include "doctor/checks.h"
#include "fronthaul/transport/xdp.h"

/* What the cells ask of one interface. */
struct use {
    const char *name;
    const struct bb_cell_config *first;
    double socket_cores; /* that receiving would take with io: socket */
};

static struct use use_of(const struct bb_config *config, const char *name)
{
    struct use use = {name, NULL, 0};
    for (const struct bb_cell_config *cell = config->cells; cell < config->cells + config->cell_count; cell++)
        for (int i = 0; i < bb_wire_radios(&cell->fronthaul.wire); i++) {
            struct bb_wire_radio radio = bb_wire_radio(&cell->fronthaul.wire, &cell->cell, i);
            if (strcmp(radio.interface, name) != 0)
                continue;
            use.first = use.first ? use.first : cell;
            use.socket_cores += bb_packet_cores_of(cell, BB_UPLINK, BB_IO_SOCKET).thread / cell->fronthaul.time_scale *
                                radio.antennas[BB_UPLINK] / cell->cell.antennas;
        }
    return use;
}

/* Why the interface cannot take AF_XDP as it is set up, or false. */
static bool find_obstacle(const char *name, const struct bb_xdp_offer *offer, char *why, char *advice, size_t size)
{
    if (offer->queues > BB_XDP_MAX_CARD_QUEUES) {
        snprintf(why, size, "it has %d receive queues, and io: xdp takes up to %d", offer->queues,
                 BB_XDP_MAX_CARD_QUEUES);
        snprintf(advice, size, "run 'ethtool -L %s combined 4'", name);
        return true;
    }
    snprintf(why, size, "its MTU of %d takes multi-buffer XDP, which needs Linux 6.6 and a driver that has it",
             offer->mtu);
    snprintf(advice, size, "lower its MTU and fronthaul.mtu to %d, or use io: socket", bb_xdp_plain_mtu());
    return offer->mtu > bb_xdp_plain_mtu() && (!offer->known || (offer->native && !offer->pieces));
}

static const char *driver_of(const struct bb_xdp_offer *offer)
{
    return !offer->known      ? "this kernel does not tell whether its driver has XDP"
           : offer->zero_copy ? "its driver has XDP with zero copy"
           : offer->native    ? "its driver has XDP, without zero copy"
                              : "its driver has no XDP, so the kernel would copy each frame twice";
}

static void check_xdp(struct bb_doctor *doctor, const struct use *use, const struct bb_xdp_offer *offer)
{
    char why[160], advice[160];
    struct bb_error error;
    if (!bb_xdp_is_allowed(offer->mtu, &error))
        bb_doctor_report(doctor, "xdp", BB_PROBLEM, "run the doctor with the daemon's rights, or use io: socket",
                         "%s: %s", use->name, error.message);
    else if (find_obstacle(use->name, offer, why, advice, sizeof why))
        bb_doctor_report(doctor, "xdp", BB_PROBLEM, advice, "%s: %s", use->name, why);
    else if (offer->taken)
        bb_doctor_report(doctor, "xdp", BB_WARNING, "unless that is the daemon's, take it off",
                         "%s has an XDP program already", use->name);
    else if (offer->known && !offer->native)
        bb_doctor_report(doctor, "xdp", BB_WARNING, "use io: socket", "io: socket suits %s: %s", use->name,
                         driver_of(offer));
    else
        bb_doctor_report(doctor, "xdp", BB_FINE, NULL, "io: xdp suits %s: %s", use->name, driver_of(offer));
}

static void check_socket(struct bb_doctor *doctor, const struct use *use, const struct bb_xdp_offer *offer)
{
    char why[160], advice[160];
    bool busy = bb_packet_threads_needed(BB_UPLINK, use->socket_cores) > 0,
         hindered = find_obstacle(use->name, offer, why, advice, sizeof why);
    if (busy && offer->native)
        bb_doctor_report(doctor, "xdp", BB_WARNING, hindered ? advice : "set fronthaul.io: xdp in each of its cells",
                         "io: xdp suits %s, whose uplink takes %.1f cores by socket: %s%s%s", use->name,
                         use->socket_cores, driver_of(offer), hindered ? ", but " : "", hindered ? why : "");
    else
        bb_doctor_report(doctor, "xdp", BB_FINE, NULL, "io: socket suits %s, whose uplink takes %.2f cores; %s",
                         use->name, use->socket_cores, driver_of(offer));
}

static void check_interfaces(struct bb_doctor *doctor, const struct bb_cell_config *cell)
{
    const struct bb_wire *wire = &cell->fronthaul.wire;
    for (int i = 0; wire->transport == BB_TRANSPORT_ETHERNET && i < bb_wire_radios(wire); i++) {
        struct bb_xdp_offer offer;
        const struct use use = use_of(doctor->config, bb_wire_interface(wire, i));
        if (use.first == cell && bb_wire_is_first_on_interface(wire, i) && bb_xdp_inspect(use.name, &offer))
            (cell->fronthaul.io == BB_IO_XDP ? check_xdp : check_socket)(doctor, &use, &offer);
    }
}

static void check_threads(struct bb_doctor *doctor, enum bb_direction direction)
{
    const struct bb_config *config = doctor->config;
    bool up = direction == BB_UPLINK;
    double loads[BB_MAX_PACKET_THREADS] = {0}, total = 0;
    int busiest = 0, count = up ? config->packets.receive_threads : config->packets.send_threads;
    for (int turn = 0; turn < config->cell_count; turn++) {
        const struct bb_cell_config *cell = &config->cells[turn];
        if (bb_cell_is_lockstep(cell) || !(up || cell->downlink.max_layers))
            continue;
        uint32_t threads = (up ? bb_receive_threads_of : bb_send_threads_of)(&config->packets, cell, turn);
        double cores = bb_packet_cores_of(cell, direction, cell->fronthaul.io).thread / cell->fronthaul.time_scale;
        for (int antenna = 0, antennas = bb_cell_config_antennas(cell, direction); antenna < antennas; antenna++)
            loads[bb_thread_of_antenna(threads, antenna, antennas)] += cores / antennas;
        total += cores;
    }
    for (int i = 0; i < count; i++)
        busiest = loads[i] > loads[busiest] ? i : busiest;
    char advice[160], thread[64] = "the engine's thread";
    snprintf(advice, sizeof advice, "share the cells out over %d packets.%s_threads; or use io: xdp, or a larger MTU",
             bb_packet_threads_needed(direction, total), up ? "receive" : "send");
    if (count)
        snprintf(thread, sizeof thread, "thread %d, the busiest of %d,", busiest, count);
    if (total > 0)
        bb_doctor_report(doctor, up ? "receive_threads" : "send_threads",
                         bb_packet_threads_needed(direction, loads[busiest]) > (count > 0) ? BB_WARNING : BB_FINE,
                         advice, "%s needs %.2f of a core for the %s's packets, by the model", thread, loads[busiest],
                         bb_direction_name(direction));
}

void bb_doctor_check_packets(struct bb_doctor *doctor)
{
    for (int i = 0; i < doctor->config->cell_count; i++)
        check_interfaces(doctor, &doctor->config->cells[i]);
    for (enum bb_direction direction = 0; bb_config_has_addresses(doctor->config) && direction < BB_DIRECTIONS;
         direction++)
        check_threads(doctor, direction);
}
