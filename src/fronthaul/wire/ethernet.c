#include "fronthaul/wire/ethernet.h"

#include <linux/if_ether.h>
#include <string.h>

#include "fronthaul/wire/bytes.h"

bool bb_frame_untag(struct bb_frame *frame)
{
    while (frame->ethertype == ETH_P_8021Q || frame->ethertype == ETH_P_8021AD) {
        if (frame->length < BB_ETHERNET_TAG_BYTES)
            return false;
        frame->vlan = bb_get16(frame->payload) & 0xfff;
        frame->ethertype = bb_get16(frame->payload + 2);
        frame->payload += BB_ETHERNET_TAG_BYTES;
        frame->length -= BB_ETHERNET_TAG_BYTES;
    }
    return true;
}

bool bb_frame_parse(const uint8_t *bytes, size_t length, struct bb_frame *frame)
{
    if (length < ETH_HLEN)
        return false;
    *frame = (struct bb_frame){bytes,
                               bytes + BB_MAC_BYTES,
                               BB_NO_VLAN,
                               bb_get16(bytes + BB_ETHERNET_ADDRESS_BYTES),
                               bytes + ETH_HLEN,
                               length - ETH_HLEN};
    return bb_frame_untag(frame);
}

/* The daemon's, and with the last byte counted on, the radios'. */
static const uint8_t MADE_UP[BB_MAC_BYTES] = {2, 0, 0, 0, 0, 1};

int bb_frame_made_up_radio(const uint8_t address[BB_MAC_BYTES])
{
    int radio = address[BB_MAC_BYTES - 1] - MADE_UP[BB_MAC_BYTES - 1] - 1;
    return memcmp(address, MADE_UP, BB_MAC_BYTES - 1) == 0 && radio >= 0 && radio < BB_MAX_RADIOS ? radio : -1;
}

int bb_frame_write_header(const struct bb_wire *wire, bool from_radio, uint8_t header[BB_ETHERNET_MAX_HEADER])
{
    return bb_frame_write_header_of(wire, 0, from_radio, header);
}

int bb_frame_write_header_of(const struct bb_wire *wire, int radio, bool from_radio,
                             uint8_t header[BB_ETHERNET_MAX_HEADER])
{
    uint8_t some_radio[BB_MAC_BYTES];
    memcpy(some_radio, MADE_UP, BB_MAC_BYTES);
    some_radio[BB_MAC_BYTES - 1] += 1 + radio;
    const struct bb_mac *mac = radio ? &wire->radios[radio].mac : &wire->radio_mac;
    int vlan = radio ? wire->radios[radio].vlan : wire->vlan;
    memcpy(header + (from_radio ? 0 : BB_MAC_BYTES), wire->du_mac.given ? wire->du_mac.bytes : MADE_UP, BB_MAC_BYTES);
    memcpy(header + (from_radio ? BB_MAC_BYTES : 0), mac->given ? mac->bytes : some_radio, BB_MAC_BYTES);
    int length = BB_ETHERNET_ADDRESS_BYTES;
    if (vlan != BB_NO_VLAN) {
        bb_put16(header + length, ETH_P_8021Q);
        bb_put16(header + length + 2, wire->vlan_priority << 13 | vlan);
        length += BB_ETHERNET_TAG_BYTES;
    }
    bb_put16(header + length, BB_ETHERTYPE_ECPRI);
    return length + 2;
}
