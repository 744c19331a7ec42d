/* Messages for slot 513.19, with handle 3. The bytes were laid out by the structs of NVIDIA Aerial 26-1, not by our
 * codec. */
#ifndef BB_TESTS_MAC_KNOWN_H
#define BB_TESTS_MAC_KNOWN_H

#include <stdio.h>
#include <stdlib.h>

#include "config/config.h"
#include "mac/fapi.h"
#include "tests/support/test.h"

#define KNOWN_UL_TTI                                                                                                   \
    "01038100970000000102130002000100000100640001000146d4c3b2a128000a000100a91a0814010109030210020140"                 \
    "9c0000010314000100000000000000000000000000000000000000000000000000000000000000000000000005001e00"                 \
    "00000000000407020b00420900000000000000000003002a000246040302013200010001000101000c0de70302010305"                 \
    "090200030002280013000000000000"
#define KNOWN_DL_TTI                                                                                                   \
    "010380006400000001021300010001005e0000000146070028000a00010001b004020001030500000009030100000c00"                 \
    "00409c010202000100000000000000000000000000000000000000000000000000000000000000000000000005000300"                 \
    "000106010003000000000801"
#define KNOWN_TX_DATA "010384001c000000010213000100050000000700010000000000050068656c6c6f000000"
#define KNOWN_UL_DCI "0103830009000000010213000100000400"
#define KNOWN_SLOT "010382000400000001021300"
#define KNOWN_ERROR "0103070006000000010213008307"
#define KNOWN_RX_DATA "010385001b000000010213000100d4c3b2a101460b05000000a32100170468656c6c6f"
#define KNOWN_CRC "0103860015000000010213000100d4c3b2a101460b000000a321001704"
#define KNOWN_SRS                                                                                                      \
    "010388002d00000001021300000001040302010246ffff00800101000011000000010200010004000100001000000000"                 \
    "00f0000000"
#define KNOWN_CONFIG_PCI_9 "0103020009000000010c10020009000000"
#define KNOWN_CONFIG_REFUSED "010303000d00000002010000000c10020009000000"
#define KNOWN_CONFIG_ACCEPTED "01030300050000000000000000"
#define KNOWN_PARAM_REFUSED "01030100020000000100"
#define KNOWN_PARAM "0103000000000000"
#define KNOWN_START "0103040000000000"
#define KNOWN_STOP "0103050000000000"
#define KNOWN_STOPPED "0103060000000000"

enum { KNOWN_NUMBER = 513 * 20 + 19 };

static inline void put_hex(struct bb_codec *codec, const char *hex)
{
    for (; *hex; hex += 2)
        bb_codec_value(codec, (int)strtol((const char[]){hex[0], hex[1], 0}, NULL, 16), 1);
}

/* That what has been written is this. It is then forgotten. */
static inline void assert_written(struct bb_codec *codec, const char *hex)
{
    char text[1024] = "";
    for (size_t i = 0; i < codec->at && 2 * i + 2 < sizeof text; i++)
        snprintf(text + 2 * i, 3, "%02x", codec->bytes[i]);
    assert_string_equal(text, hex);
    codec->at = 0;
}

/* A live cell of 51 PRBs and 4 antennas, with further keys. It lasts until the next call. */
static inline const struct bb_cell_config *known_cell(const char *keys)
{
    static struct bb_cell_config cell;
    char text[512];
    struct bb_error error;
    snprintf(text, sizeof text,
             "cells: [{name: a, pci: 7, scs_khz: 30, prbs: 51, antennas: 4, mac: {socket: a.fapi, srs_ports: 4},"
             " fronthaul: {listen: '127.0.0.1:1', radio: '127.0.0.1:2'}, %s}]",
             keys);
    struct bb_config *config = bb_config_parse("c.yaml", text, strlen(text), BB_CONFIG_LIVE, &error);
    if (config)
        cell = config->cells[0];
    else
        fail_msg("%s", error.message);
    bb_config_free(config);
    return &cell;
}

#endif
