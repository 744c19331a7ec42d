/* The channels. Each is described in its folder of src/phy. */
#ifndef BB_SLOT_CHANNEL_ID_H
#define BB_SLOT_CHANNEL_ID_H

/* A slot is planned, and its instructions are added, in this order. */
enum bb_channel_id {
    BB_PUSCH,
    BB_SRS,
    BB_PUCCH,
    BB_PRACH,
    BB_PDSCH,
    BB_SSB,
    BB_PDCCH,
    BB_CSI_RS,
    BB_RATE_MATCH,
    BB_CHANNELS,
};

#endif
