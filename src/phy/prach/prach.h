#ifndef BB_PHY_PRACH_PRACH_H
#define BB_PHY_PRACH_PRACH_H

#include "phy/channel.h"

extern const struct bb_channel bb_prach;

#endif
