/* How a cell's samples travel between it and its radio. The configuration writes it and the fronthaul reads it. Plain
 * data. */
#ifndef BB_NR_WIRE_H
#define BB_NR_WIRE_H

#include <string.h>

#include "nr/cell.h"

enum { BB_NO_VLAN = -1, BB_MAC_BYTES = 6, BB_INTERFACE_SIZE = 16, BB_MAX_RADIOS = 16 };

enum bb_transport_kind { BB_TRANSPORT_UDP, BB_TRANSPORT_ETHERNET, BB_TRANSPORT_RFSIM };
enum bb_clock_source { BB_CLOCK_RADIO, BB_CLOCK_SYSTEM };
enum bb_timescale { BB_TIMESCALE_AUTO, BB_TIMESCALE_UTC, BB_TIMESCALE_TAI }; /* that the host's system clock keeps */
enum bb_compression_header { BB_HEADER_STATIC, BB_HEADER_DYNAMIC };

/* How a section of more than 255 PRBs is sent: with numPrbu 0, or as two. */
enum bb_all_prbs { BB_ALL_PRBS_ZERO, BB_ALL_PRBS_SECTIONS };

/* Which of the uplink's PRBs the C-plane asks for. */
enum bb_uplink_prbs { BB_UPLINK_PRBS_GRANTED, BB_UPLINK_PRBS_ALL };

/* Whether the radio is sent the weights of static beams, or has its own. */
enum bb_static_weights { BB_STATIC_SENT, BB_STATIC_IN_RADIO };

struct bb_mac {
    uint16_t given; /* 0 or 1 */
    uint8_t bytes[BB_MAC_BYTES];
};

struct bb_iq_format {
    enum bb_compression compression;
    int iq_bits;
    enum bb_compression_header header;
};

/* Whole numbers from a list. */
struct bb_ints {
    int count;
    int values[BB_MAX_ANTENNAS];
};

/* Before time_scale. */
struct bb_window {
    int min_us, max_us;
};

/* Of a window for sending. Packets are only ever delayed, so they aim near its start. */
static inline double bb_window_aim_us(struct bb_window window)
{
    return window.max_us - (window.max_us - window.min_us) / 8.0;
}

/* One of a cell's radios, which has some of its antennas. */
struct bb_wire_radio {
    int first[BB_DIRECTIONS], antennas[BB_DIRECTIONS];
    char interface[BB_INTERFACE_SIZE];
    struct bb_mac mac;
    int vlan;
};

struct bb_wire {
    enum bb_transport_kind transport;
    int mtu;
    char interface[BB_INTERFACE_SIZE];
    struct bb_mac radio_mac, du_mac;
    int vlan, vlan_priority;

    /* Of O-RAN alone. */
    struct bb_iq_format formats[BB_DIRECTIONS];
    struct bb_ints eaxc[BB_DIRECTIONS]; /* one an antenna, or with category B a stream */
    struct bb_ints prach_eaxc;          /* likewise, if the cell takes PRACH */
    int asks_for_prach;                 /* 1 if the radio sends only the occasions that the C-plane names */
    enum bb_all_prbs all_prbs;
    int ignores_size; /* 1 if an uplink message is as long as its packet, whatever its eCPRI header says */
    enum bb_clock_source clock;
    enum bb_timescale system_timescale;
    int gps_alpha, gps_beta;
    struct bb_window t1a_cp_dl, t1a_cp_ul, t1a_up; /* before a symbol's start on the air */
    struct bb_window ta4;                          /* after it */
    enum bb_uplink_prbs uplink_prbs;

    /* Of category B alone. */
    struct bb_ints srs_eaxc; /* one an antenna */
    struct bb_window ta4_srs;
    int beam_extension; /* 1 or 11 */
    enum bb_static_weights static_weights;

    /* 0 if one radio has all the antennas. Otherwise `interface`, `radio_mac` and `vlan` are those of the first, and
     * an eAxC id is unique only within a radio. */
    int radio_count;
    struct bb_wire_radio radios[BB_MAX_RADIOS];
};

static inline int bb_wire_radios(const struct bb_wire *wire)
{
    return bb_max(wire->radio_count, 1);
}

/* Of a single radio, only the antennas of the cell's own direction are known. */
static inline struct bb_wire_radio bb_wire_radio(const struct bb_wire *wire, const struct bb_cell *cell, int index)
{
    if (wire->radio_count)
        return wire->radios[index];
    struct bb_wire_radio only = {.mac = wire->radio_mac, .vlan = wire->vlan};
    only.antennas[cell->direction] = cell->antennas;
    memcpy(only.interface, wire->interface, sizeof only.interface);
    return only;
}

/* The index of the radio that has an antenna. */
static inline int bb_wire_radio_of(const struct bb_wire *wire, enum bb_direction direction, int antenna)
{
    int index = bb_wire_radios(wire) - 1;
    while (index > 0 && wire->radios[index].first[direction] > antenna)
        index--;
    return index;
}

/* Methods 2 and 3, which only a dynamic header can name, have a byte before the mantissas as BFP does. */
static inline int bb_iq_prb_bytes(struct bb_iq_format format)
{
    return 2 * BB_SUBCARRIERS * format.iq_bits / 8 +
           (format.compression != BB_COMPRESSION_NONE && (int)format.compression <= 3);
}

static inline bool bb_wire_equal(const struct bb_wire *a, const struct bb_wire *b)
{
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): asserted below to have no padding */
    return memcmp(a, b, sizeof *a) == 0;
}

_Static_assert(offsetof(struct bb_wire, vlan) == offsetof(struct bb_wire, radio_mac) + 2 * sizeof(struct bb_mac),
               "padding");

struct bb_mac_text {
    char text[3 * BB_MAC_BYTES];
};

static inline struct bb_mac_text bb_describe_mac(const uint8_t bytes[BB_MAC_BYTES])
{
    struct bb_mac_text mac;
    for (int i = 0; i < BB_MAC_BYTES; i++) {
        mac.text[3 * i] = "0123456789abcdef"[bytes[i] >> 4];
        mac.text[3 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
        mac.text[3 * i + 2] = i + 1 < BB_MAC_BYTES ? ':' : '\0';
    }
    return mac;
}

#endif
