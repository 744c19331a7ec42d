/* nFAPI as a VNF writes and reads it, laid out here and not by the product's code. */
#ifndef BB_TESTS_MAC_NFAPI_WIRE_H
#define BB_TESTS_MAC_NFAPI_WIRE_H

#include <zlib.h>

#include "tests/mac/known.h"

enum { P5_HEADER = 10, P7_HEADER = 18, MOST_WIRE = 1 << 18 };

/* These are OpenAirInterface 2026.w11's: a SLOT.indication for 179.19, and a UL_TTI.request with a PRACH for PCI 417.
 */
#define RECORDED_SLOT "0001008200000016004ffd8d79120000000000b30013"
#define RECORDED_UL_TTI                                                                                                \
    "000100810000003300c9372a21d200056a1200b3001301010000000000001801a1030500000022000001000c03000000000000"

#define P5_PNF_PARAM "00000100000000000000"
#define P5_PNF_CONFIG "00000102000000150000001003000e00020001000000000000000000000000"
#define P5_PNF_START "00000104000000000000"
#define P5_PARAM "00010000000000000000"
#define P5_START "00010004000000000000"
#define P5_STOP "00000005000000000000"

/* TLVs of CONFIG: one short preamble's occasions; and point A at 3600.48 MHz, with TDD in periods of 2.5 ms. */
#define TLVS_PRACH "1011000101000000101500020001000010170002000000001014000101000000"
#define TLVS_TDD "100200040036f060100700040036f060100d0001010000001026000105000000"

static inline struct bb_codec wire_writer(uint8_t *bytes, size_t room)
{
    return (struct bb_codec){bytes, .end = room, .writing = true, .big_endian = true};
}

static inline struct bb_codec wire_reader(const struct bb_codec *written)
{
    return (struct bb_codec){written->bytes, .end = written->at, .big_endian = true};
}

/* A field of a message, by where it is. */
static inline int wire_at(const uint8_t *bytes, size_t at, size_t size)
{
    return bb_codec_value(&(struct bb_codec){(uint8_t *)bytes, at, at + size, .big_endian = true}, 0, size);
}

static inline uint32_t wire_checksum(const uint8_t *datagram, size_t length)
{
    static uint8_t covered[MOST_WIRE];
    memcpy(covered, datagram, 10);
    memset(covered + 10, 0, 4);
    memcpy(covered + 14, datagram + P7_HEADER, length - P7_HEADER);
    return ~(uint32_t)crc32(0, covered, (uInt)length - 4);
}

/* `segment` has the flag for more, the segment's number and the sequence. It lasts until the next call. */
static inline struct bb_codec wire_datagram(int type, int segment, const uint8_t *body, size_t length)
{
    static uint8_t bytes[MOST_WIRE];
    struct bb_codec wire = wire_writer(bytes, sizeof bytes);
    bb_codec_value(&wire, 1, 2);
    bb_codec_value(&wire, type, 2);
    bb_codec_value(&wire, (int)length + P7_HEADER, 4);
    bb_codec_value(&wire, segment, 2);
    bb_codec_blank(&wire, 8);
    bb_codec_bytes(&wire, &body, length);
    bb_codec_patch(&wire, 10, wire_checksum(bytes, wire.at), 4);
    return (struct bb_codec){bytes, .end = wire.at, .big_endian = true};
}

/* RECORDED_UL_TTI for another slot and cell. */
static inline struct bb_codec wire_prach_request(int sfn, int slot, int pci)
{
    uint8_t bytes[64];
    struct bb_codec wire = wire_writer(bytes, sizeof bytes);
    put_hex(&wire, RECORDED_UL_TTI);
    bb_codec_patch(&wire, P7_HEADER, (size_t)sfn << 16 | (size_t)slot, 4);
    bb_codec_patch(&wire, P7_HEADER + 13, (size_t)pci, 2);
    return wire_datagram(BB_FAPI_UL_TTI_REQUEST, 0, bytes + P7_HEADER, wire.at - P7_HEADER);
}

/* A CONFIG.request with these TLVs, a SlotConfig for each letter of `symbols`, and a P7 port unless that is 0. */
static inline void wire_put_config(struct bb_codec *wire, const char *tlvs, const char *symbols, int port)
{
    put_hex(wire, "0001000200000000000000");
    size_t begun = wire->at - 1;
    put_hex(wire, tlvs);
    for (; *symbols; symbols++)
        bb_fapi_put_tlv(wire, 0x1027, *symbols == 'd' ? 0 : *symbols == 'u' ? 1 : 2, 1);
    if (port)
        bb_fapi_put_tlv(wire, 0x0102, port, 2);
    bb_codec_patch(wire, begun - 6, wire->at - begun, 4);
}

#define SYMBOLS_D "dddddddddddddd"
#define SYMBOLS_U "uuuuuuuuuuuuuu"
#define SYMBOLS_DDDSU SYMBOLS_D SYMBOLS_D SYMBOLS_D "dddddddddd--uu" SYMBOLS_U

#endif
