/* The channel-state information reference signal. One of zero power only reserves its REs. The kernels are in
 * kernels/csi_rs. */
#ifndef BB_PHY_CSI_RS_CSI_RS_H
#define BB_PHY_CSI_RS_CSI_RS_H

#include "phy/channel.h"

extern const struct bb_channel bb_csi_rs;

#endif
