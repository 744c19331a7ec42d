/* The physical downlink control channel: the host only checks and lists its DCIs, and `pdcch` codes and maps them. Its
 * kernels are in kernels/pdcch. */
#ifndef BB_PHY_PDCCH_PDCCH_H
#define BB_PHY_PDCCH_PDCCH_H

#include "phy/channel.h"

extern const struct bb_channel bb_pdcch;

#endif
