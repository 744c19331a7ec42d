#ifndef BB_PHY_CSI_RS_CSI_RS_H
#define BB_PHY_CSI_RS_CSI_RS_H

#include "phy/channel.h"

extern const struct bb_channel bb_csi_rs;

#endif
