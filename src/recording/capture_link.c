#include "recording/capture_link.h"

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <pcap/dlt.h>
#include <stdio.h>

#include "fronthaul/wire/bytes.h"
#include "fronthaul/wire/ethernet.h"
#include "fronthaul/wire/oran.h"

enum {
    COOKED_BYTES = 16,
    COOKED_2_BYTES = 20,
    LOOPBACK_BYTES = 4,
    IPV4_BYTES = 20,
    IPV6_BYTES = 40,
    UDP_BYTES = 8,
    ECPRI_BYTES = 4, /* of the common header */
    LAST_ECPRI_TYPE = 11,
    PTP_EVENT_PORT = 319,
    PTP_GENERAL_PORT = 320,
};

bool bb_link_is_known(int link_type)
{
    static const int known[] = {DLT_EN10MB, DLT_LINUX_SLL, DLT_LINUX_SLL2, DLT_RAW,
                                DLT_IPV4,   DLT_IPV6,      DLT_NULL,       DLT_LOOP};
    for (int i = 0; i < BB_COUNT(known); i++)
        if (known[i] == link_type)
            return true;
    return false;
}

/* A cooked header has only the sender's address. Where there is no header to say which IP it is, the packet does. */
static bool read_link(int link_type, const uint8_t *bytes, size_t length, struct bb_frame *frame)
{
    size_t header = link_type == DLT_LINUX_SLL                       ? COOKED_BYTES
                    : link_type == DLT_LINUX_SLL2                    ? COOKED_2_BYTES
                    : link_type == DLT_NULL || link_type == DLT_LOOP ? LOOPBACK_BYTES
                                                                     : 0;
    if (link_type == DLT_EN10MB)
        return bb_frame_parse(bytes, length, frame);
    if (length <= header)
        return false;
    *frame = (struct bb_frame){.vlan = BB_NO_VLAN, .payload = bytes + header, .length = length - header};
    if (link_type == DLT_LINUX_SLL) {
        frame->from = bb_get16(bytes + 4) == BB_MAC_BYTES ? bytes + 6 : NULL;
        frame->ethertype = bb_get16(bytes + 14);
    } else if (link_type == DLT_LINUX_SLL2) {
        frame->from = bytes[11] == BB_MAC_BYTES ? bytes + 12 : NULL;
        frame->ethertype = bb_get16(bytes);
    } else {
        frame->ethertype = bytes[header] >> 4 == 6 ? ETH_P_IPV6 : ETH_P_IP;
    }
    return bb_frame_untag(frame);
}

static bool skip(struct bb_captured *packet, size_t bytes)
{
    if (packet->length < bytes)
        return false;
    packet->bytes += bytes;
    packet->length -= bytes;
    return true;
}

/* These two are true if a UDP header follows. */
static bool read_ipv4(struct bb_captured *packet, bool *fragment)
{
    const uint8_t *header = packet->bytes;
    if (packet->length < IPV4_BYTES || header[0] >> 4 != 4 || (header[0] & 15) < IPV4_BYTES / 4)
        return false;
    packet->flow.family = AF_INET;
    memcpy(packet->flow.from.ip, header + 12, 4);
    memcpy(packet->flow.to.ip, header + 16, 4);
    *fragment = header[6] & 0x20;
    return header[9] == IPPROTO_UDP && !(bb_get16(header + 6) & 0x1fff) && skip(packet, 4 * (size_t)(header[0] & 15));
}

static bool read_ipv6(struct bb_captured *packet, bool *fragment)
{
    const uint8_t *header = packet->bytes;
    if (!skip(packet, IPV6_BYTES) || header[0] >> 4 != 6)
        return false;
    packet->flow.family = AF_INET6;
    memcpy(packet->flow.from.ip, header + 8, 16);
    memcpy(packet->flow.to.ip, header + 24, 16);
    for (int next = header[6]; next != IPPROTO_UDP; next = header[0]) {
        header = packet->bytes;
        if (!skip(packet, 8))
            return false;
        bool has_length = next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS;
        if (has_length ? !skip(packet, 8 * (size_t)header[1]) : next != IPPROTO_FRAGMENT || bb_get16(header + 2) >> 3)
            return false;
        *fragment |= !has_length && header[3] & 1;
    }
    return true;
}

/* Of the message that begins here, or 0 if none does. */
static size_t message_bytes(const uint8_t *bytes, size_t length)
{
    bool plausible = length >= ECPRI_BYTES && (bytes[0] & 0xfe) == 0x10 && bytes[1] <= LAST_ECPRI_TYPE;
    return plausible && bb_get16(bytes + 2) ? ECPRI_BYTES + (size_t)bb_get16(bytes + 2) : 0;
}

size_t bb_link_first_datagram(const uint8_t *bytes, size_t length)
{
    for (size_t start = 0;;) {
        size_t end = start + message_bytes(bytes + start, length - start);
        if (end == start || end > length)
            return 0;
        if (!(bytes[start] & 1) || bb_round_up(end, 4) >= length)
            return end;
        start = bb_round_up(end, 4);
    }
}

/* By its fixed fields, whatever its payload size. */
static bool begins_oran(const uint8_t *bytes, size_t length)
{
    struct bb_oran_message message;
    return bb_oran_parse_as(bytes, length, true, &message) == BB_ECPRI_OK && !(bytes[0] & 0x0e) &&
           (bytes[8] & 0x70) == 0x10 && message.subframe < 10 && message.symbol < BB_SYMBOLS;
}

size_t bb_link_split_train(const uint8_t *bytes, size_t length)
{
    enum { REACH = 16 }; /* of a wrong size */
    size_t end = bb_link_first_datagram(bytes, length), stated = message_bytes(bytes, length);
    if (end == length ||
        (end && length - end >= BB_ORAN_HEADER_BYTES && bb_link_first_datagram(bytes + end, length - end)) ||
        !begins_oran(bytes, length))
        return end;
    /* Samples can pass for a header, but hardly for one of the same kind and frame. */
    for (end = stated > 2 * REACH ? stated - REACH : length; end <= stated + REACH && end + 2 * REACH < length; end++)
        if (begins_oran(bytes + end, length - end) && memcmp(bytes, bytes + end, 2) == 0 &&
            memcmp(bytes + 8, bytes + end + 8, 2) == 0)
            return end;
    return length;
}

/* No port is eCPRI's own, so a datagram is known by the lengths in it adding up, or by the header of O-RAN. */
static enum bb_record_kind read_udp(struct bb_captured *packet, bool fragment, bool snapped)
{
    const uint8_t *header = packet->bytes;
    if (!skip(packet, UDP_BYTES) || bb_get16(header + 4) < UDP_BYTES)
        return BB_RECORD_OTHER;
    packet->flow.from.port = bb_get16(header);
    packet->flow.to.port = bb_get16(header + 2);
    size_t full = (size_t)bb_get16(header + 4) - UDP_BYTES, first = message_bytes(packet->bytes, packet->length);
    if ((!first || first > full) && !begins_oran(packet->bytes, packet->length))
        return packet->flow.to.port == PTP_EVENT_PORT || packet->flow.to.port == PTP_GENERAL_PORT ? BB_RECORD_PTP
                                                                                                  : BB_RECORD_OTHER;
    if (fragment || full > packet->length)
        return fragment ? BB_RECORD_FRAGMENT : snapped ? BB_RECORD_SNAPPED : BB_RECORD_OTHER;
    packet->length = full;
    size_t end = 0;
    for (size_t next; (next = bb_link_split_train(packet->bytes + end, full - end));)
        end += next;
    return full - end < ECPRI_BYTES ? BB_RECORD_ECPRI : BB_RECORD_OTHER;
}

/* CRC-32 of IEEE 802.3. With the FCS itself, it leaves a constant. */
bool bb_link_ends_in_fcs(const uint8_t *bytes, size_t length)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < length; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return crc == 0xdebb20e3;
}

static struct bb_mac mac_at(const uint8_t *bytes)
{
    struct bb_mac mac = {.given = bytes != NULL};
    if (bytes)
        memcpy(mac.bytes, bytes, BB_MAC_BYTES);
    return mac;
}

enum bb_record_kind bb_link_unwrap(int link_type, const uint8_t *bytes, size_t length, size_t full_length,
                                   struct bb_captured *packet)
{
    struct bb_frame frame;
    bool fragment = false, snapped = length < full_length;
    if (!read_link(link_type, bytes, length, &frame))
        return BB_RECORD_OTHER;
    *packet = (struct bb_captured){.flow.vlan = frame.vlan, .bytes = frame.payload, .length = frame.length};
    /* The innermost tag's fields come just before the EtherType. */
    packet->flow.priority = frame.vlan == BB_NO_VLAN ? 0 : frame.payload[-4] >> 5;
    if (frame.ethertype == BB_ETHERTYPE_ECPRI) {
        packet->flow.from.mac = mac_at(frame.from);
        packet->flow.to.mac = mac_at(frame.to);
        bool whole = bb_link_first_datagram(frame.payload, frame.length) > 0;
        return snapped && !whole ? BB_RECORD_SNAPPED : BB_RECORD_ECPRI;
    }
    if ((frame.ethertype == ETH_P_IP && read_ipv4(packet, &fragment)) ||
        (frame.ethertype == ETH_P_IPV6 && read_ipv6(packet, &fragment)))
        return read_udp(packet, fragment, snapped);
    return frame.ethertype == ETH_P_1588 ? BB_RECORD_PTP : BB_RECORD_OTHER;
}

static bool same_host(const struct bb_endpoint *a, const struct bb_endpoint *b)
{
    return memcmp(a->mac.bytes, b->mac.bytes, BB_MAC_BYTES) == 0 && memcmp(a->ip, b->ip, sizeof a->ip) == 0;
}

bool bb_packet_flow_equal(const struct bb_packet_flow *a, const struct bb_packet_flow *b)
{
    return a->family == b->family && a->vlan == b->vlan && a->to.port == b->to.port && same_host(&a->from, &b->from) &&
           same_host(&a->to, &b->to);
}

struct bb_endpoint_text bb_describe_endpoint(int family, const struct bb_endpoint *endpoint)
{
    struct bb_endpoint_text name = {"unknown"};
    char ip[INET6_ADDRSTRLEN];
    if (family && inet_ntop(family, endpoint->ip, ip, sizeof ip))
        snprintf(name.text, sizeof name.text, family == AF_INET ? "%s:%d" : "[%s]:%d", ip, endpoint->port);
    else if (endpoint->mac.given)
        snprintf(name.text, sizeof name.text, "%s", bb_describe_mac(endpoint->mac.bytes).text);
    return name;
}
