/* Which of this host's network links the cells' fronthaul takes, and how much of each. It sends nothing. */
#ifndef BB_DOCTOR_LINKS_H
#define BB_DOCTOR_LINKS_H

#include <net/if.h>

#include "config/config.h"

struct bb_link_load {
    char name[IFNAMSIZ];
    double speed_gbps; /* 0 if it does not say */
    /* While all its cells' symbols are on the air, with the headers of their packets. */
    double gbps[BB_DIRECTIONS];
    int cells[BB_DIRECTIONS];
    uint32_t threads[BB_DIRECTIONS]; /* that receive and send on it, a bit each */
};

/* Returns how many links there are. Loopback is left out, and so is a cell whose addresses do not show its link. */
int bb_link_loads(const struct bb_config *config, struct bb_link_load links[BB_DIRECTIONS * BB_MAX_CELLS]);

#endif
