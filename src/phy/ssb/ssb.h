/* The SS/PBCH block: the host codes its bits, and `ssb` maps them to the grid. Its kernels are in kernels/ssb. */
#ifndef BB_PHY_SSB_SSB_H
#define BB_PHY_SSB_SSB_H

#include "phy/channel.h"

extern const struct bb_channel bb_ssb;

#endif
