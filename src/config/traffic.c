#include "config/traffic.h"

#include <math.h>

#include "base/clock.h"

enum {
    FRAME_BYTES = 38, /* Ethernet's preamble, header, check sequence and gap */
    VLAN_BYTES = 4,
    UDP_IPV4_BYTES = 28,
    UDP_IPV6_BYTES = 48,
    MESSAGE_BYTES = 20, /* the headers before the samples, with either split */
};

static void add_rows(struct bb_wire_traffic *traffic, const struct bb_cell_config *config, double row_bytes,
                     double rows_per_s)
{
    const struct bb_wire *wire = &config->fronthaul.wire;
    int ip_bytes = wire->transport == BB_TRANSPORT_ETHERNET                ? 0
                   : config->fronthaul.listen.socket.ss_family == AF_INET6 ? UDP_IPV6_BYTES
                                                                           : UDP_IPV4_BYTES;
    double packets = ceil(row_bytes / (wire->mtu - ip_bytes - MESSAGE_BYTES));
    double header_bytes = FRAME_BYTES + (wire->vlan == BB_NO_VLAN ? 0 : VLAN_BYTES) + ip_bytes + MESSAGE_BYTES;
    traffic->gbps += 8e-9 * (row_bytes + packets * header_bytes) * rows_per_s;
    traffic->packets_per_s += packets * rows_per_s;
    traffic->sample_bytes_per_s += row_bytes * rows_per_s;
}

/* Both directions' go to the radio, once a slot. With TDD they take turns. */
static void add_weights(struct bb_wire_traffic *traffic, const struct bb_cell_config *config,
                        const struct bb_cell *down, double slots_per_s)
{
    enum { BEAM_ID_BYTES = 2 };
    struct bb_wire_traffic both[BB_DIRECTIONS] = {{0}};
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        const struct bb_cell *cell = direction == BB_UPLINK ? &config->cell : down;
        if (bb_cell_uses_soundings(cell))
            add_rows(&both[direction], config,
                     bb_ceil_div(cell->prbs, cell->prb_group) * (BEAM_ID_BYTES + bb_beam_bytes(cell)),
                     cell->max_layers * slots_per_s);
    }
    enum bb_direction more = both[BB_UPLINK].gbps > both[BB_DOWNLINK].gbps ? BB_UPLINK : BB_DOWNLINK;
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        if (direction != more && down->tdd_pattern[0])
            continue;
        traffic->gbps += both[direction].gbps;
        traffic->packets_per_s += both[direction].packets_per_s;
        traffic->sample_bytes_per_s += both[direction].sample_bytes_per_s;
    }
}

/* The fullest slot's, spread over their window. */
static void add_srs(struct bb_wire_traffic *traffic, const struct bb_cell_config *config, double row_bytes)
{
    struct bb_window window = config->fronthaul.wire.ta4_srs;
    int symbols = 0;
    for (int user = 0; user < config->sounding.user_count; user++)
        symbols = bb_max(
            symbols, bb_popcount(bb_sounding_symbols(&config->sounding, config->sounding.users[user].offset_slots)));
    add_rows(traffic, config, row_bytes, symbols * config->cell.array * 1e6 / (window.max_us - window.min_us));
}

struct bb_wire_traffic bb_wire_traffic_of(const struct bb_cell_config *config, enum bb_direction direction)
{
    const struct bb_cell cell = direction == BB_UPLINK ? config->cell : bb_downlink_cell(config);
    double row_bytes = cell.split == BB_SPLIT_8
                           ? (double)bb_cell_slot_samples(&cell, 0) * (double)bb_cell_sample_bytes(&cell) / BB_SYMBOLS
                           : (double)bb_cell_row_offset(&cell, 0, 1);
    double slots_per_s = (double)BB_SECOND / (double)bb_cell_slot_ns(&cell);
    struct bb_wire_traffic traffic = {0};
    add_rows(&traffic, config, row_bytes, cell.antennas * BB_SYMBOLS * slots_per_s);
    if (cell.array && direction == BB_UPLINK)
        add_srs(&traffic, config, row_bytes);
    if (cell.array && direction == BB_DOWNLINK)
        add_weights(&traffic, config, &cell, slots_per_s);
    return traffic;
}

struct cost {
    double ns_per_packet, ns_per_byte;
};

/* Lines through the slowest rates that `bbpool bench` measured on one core, with 1274 and 7644 bytes of samples in a
 * packet (docs/reports/cpu-benchmarks.md). Over UDP, in packets-1500 and packets-9000, receiving is the daemon's whole
 * path, and sending is what plain recvmmsg takes longer with the sending than without. The rest is from veth-1500 and
 * veth-9000. */
static const struct way {
    struct cost thread[BB_DIRECTIONS], softirq;
} udp = {{{67, 0.149}, {606, 0.123}}, {0, 0}}, ethernet[] = {
                                                   [BB_IO_SOCKET] = {{{1081, 0.240}, {1590, 0.123}}, {813, 0.020}},
                                                   [BB_IO_XDP] = {{{124, 0.086}, {1019, 0.201}}, {1019, 0.170}},
};

static double cores_at(struct bb_wire_traffic traffic, struct cost cost)
{
    return (traffic.packets_per_s * cost.ns_per_packet + traffic.sample_bytes_per_s * cost.ns_per_byte) / BB_SECOND;
}

struct bb_packet_cores bb_packet_cores_of(const struct bb_cell_config *config, enum bb_direction direction,
                                          enum bb_frame_io io)
{
    const struct way *way = config->fronthaul.wire.transport == BB_TRANSPORT_ETHERNET ? &ethernet[io] : &udp;
    struct bb_wire_traffic traffic = bb_wire_traffic_of(config, direction);
    return (struct bb_packet_cores){cores_at(traffic, way->thread[direction]),
                                    direction == BB_UPLINK ? cores_at(traffic, way->softirq) : 0};
}

/* The engine's thread keeps the rest of its core for scheduling. */
int bb_packet_threads_needed(enum bb_direction direction, double cores)
{
    static const double ENGINE_LOAD = 0.5;
    return direction == BB_UPLINK && cores <= ENGINE_LOAD ? 0 : bb_max((int)ceil(cores / BB_PACKET_THREAD_LOAD), 1);
}
