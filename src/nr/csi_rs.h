/* The channel-state information reference signal (TS 38.211 7.4.1.5): one resource. Plain data. */
#ifndef BB_NR_CSI_RS_H
#define BB_NR_CSI_RS_H

#include "nr/precoding.h"

enum { BB_MAX_CSI_RS = 32 }; /* resources in one slot */

/* The last two are 0.5, in the carrier's even or odd PRBs. */
enum bb_csi_rs_density { BB_DENSITY_3, BB_DENSITY_1, BB_DENSITY_EVEN, BB_DENSITY_ODD };

/* One for tracking is of row 1. */
struct bb_csi_rs {
    int row;                   /* of table 7.4.1.5.3-1 */
    int bitmap;                /* frequencyDomainAllocation, with b_0 in bit 0 */
    int symbol, second_symbol; /* l_0 and l_1 */
    enum bb_csi_rs_density density;
    int prb_start, prbs; /* from point A */
    int scrambling_id;
    bool zero_power; /* it only keeps PDSCH away */
    double power_db; /* of an RE, over that of a PDSCH layer at the cell's level */
    struct bb_precoding precoding;
};

#endif
