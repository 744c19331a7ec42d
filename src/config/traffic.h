/* What a cell's samples put on the fronthaul. Pure. */
#ifndef BB_CONFIG_TRAFFIC_H
#define BB_CONFIG_TRAFFIC_H

#include "config/config.h"

/* While its symbols are on the air, at the real pace. A symbol's packets are due within about its own time, so a link
 * must carry this peak, however few slots TDD gives to the direction. With category B, the SRS and the weights come on
 * top. */
struct bb_wire_traffic {
    double gbps; /* with the packets' headers */
    double packets_per_s, sample_bytes_per_s;
};

struct bb_wire_traffic bb_wire_traffic_of(const struct bb_cell_config *config, enum bb_direction direction);

#endif
