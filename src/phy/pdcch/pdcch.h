#ifndef BB_PHY_PDCCH_PDCCH_H
#define BB_PHY_PDCCH_PDCCH_H

#include "phy/channel.h"

extern const struct bb_channel bb_pdcch;

#endif
