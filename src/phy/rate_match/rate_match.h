/* A CORESET or a rate-match pattern that PDSCH must leave out. It only reserves REs, and so has no stage. */
#ifndef BB_PHY_RATE_MATCH_RATE_MATCH_H
#define BB_PHY_RATE_MATCH_RATE_MATCH_H

#include "phy/channel.h"

extern const struct bb_channel bb_rate_match;

#endif
