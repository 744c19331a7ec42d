#include "phy/channels.h"

#include "phy/csi_rs/csi_rs.h"
#include "phy/pdcch/pdcch.h"
#include "phy/pdsch/pdsch.h"
#include "phy/prach/prach.h"
#include "phy/pucch/pucch.h"
#include "phy/pusch/pusch.h"
#include "phy/rate_match/rate_match.h"
#include "phy/srs/srs.h"
#include "phy/ssb/ssb.h"

const struct bb_channel *const bb_channels[BB_CHANNELS] = {
    [BB_PUSCH] = &bb_pusch, [BB_SRS] = &bb_srs,       [BB_PUCCH] = &bb_pucch,
    [BB_PRACH] = &bb_prach, [BB_PDSCH] = &bb_pdsch,   [BB_SSB] = &bb_ssb,
    [BB_PDCCH] = &bb_pdcch, [BB_CSI_RS] = &bb_csi_rs, [BB_RATE_MATCH] = &bb_rate_match,
};
