#ifndef BB_PHY_PUCCH_PUCCH_H
#define BB_PHY_PUCCH_PUCCH_H

#include "phy/channel.h"

extern const struct bb_channel bb_pucch;

#endif
