/* What is counted of a cell's packets and slots. docs/fronthaul.md explains each. */
#ifndef BB_FRONTHAUL_ASSEMBLY_COUNTERS_H
#define BB_FRONTHAUL_ASSEMBLY_COUNTERS_H

#include "fronthaul/assembly/arrivals.h"
#include "nr/wire.h"

enum bb_rx_counter {
    BB_RX_PACKETS, /* refused ones too */
    BB_RX_BYTES,
    BB_RX_CONTROL,         /* C-plane messages, of which nothing is taken */
    BB_RX_OUT_OF_SEQUENCE, /* O-RAN messages whose id does not follow the last; it decides nothing */
    BB_RX_UNASKED,         /* sections that the C-plane had not asked for, of which nothing is taken */

    /* Packets refused, by reason. */
    BB_REFUSED_SHORT,
    BB_REFUSED_BAD_REVISION,
    BB_REFUSED_BAD_TYPE,
    BB_REFUSED_BAD_SIZE,
    BB_REFUSED_BAD_ANTENNA,
    BB_REFUSED_BAD_POSITION,
    BB_REFUSED_NOT_UPLINK,
    BB_REFUSED_BAD_COMPRESSION,
    BB_REFUSED_BAD_EXTENSION,
    BB_REFUSED_OTHER_RADIO,
    BB_REFUSED_OTHER_VLAN,
    BB_REFUSED_OTHER_CHANNEL,
    BB_REFUSED_DUPLICATE,
    BB_REFUSED_LATE,
    BB_REFUSED_EARLY,
    BB_REFUSED_OTHER_STREAM,
    BB_REFUSED_NO_BUFFER,
    BB_REFUSED_UNWANTED,
    BB_REFUSED_STOPPED,

    BB_SLOTS_COMPLETE,
    BB_SLOTS_INCOMPLETE,
    BB_SLOTS_MISSING, /* whole uplink slots of which nothing came in time */
    BB_SLOTS_NO_BUFFER,
    BB_SLOTS_UNWANTED,
    BB_SLOTS_STOPPED,
    BB_RX_RESTARTS,

    BB_RX_COUNTERS,
    BB_REFUSED_FIRST = BB_REFUSED_SHORT,
    BB_REFUSED_LAST = BB_REFUSED_STOPPED,
    BB_SLOTS_FIRST = BB_SLOTS_COMPLETE,
    BB_SLOTS_LAST = BB_SLOTS_STOPPED,
};

/* The thread that receives writes these; any thread reads. */
struct bb_rx_stats {
    struct bb_counter counts[BB_RX_COUNTERS];
    struct bb_arrivals arrivals; /* with the system's clock, against Ta4, or T1a in the downlink */

    /* Of a cell with several radios. */
    struct bb_counter lost_radios; /* those whose antennas are left out now, a bit each */
    struct bb_radio_counts {
        struct bb_counter slots, slots_without; /* processed with some of its samples, and with none */
        struct bb_counter losses;
    } radios[BB_MAX_RADIOS];
};

static inline uint64_t bb_rx_count(const struct bb_rx_stats *stats, enum bb_rx_counter counter)
{
    return bb_counter_get(&stats->counts[counter]);
}

/* For one that goes on from another's counts. */
void bb_rx_copy_counts(struct bb_rx_stats *to, const struct bb_rx_stats *from);

/* Such as "packets", "refused_late" or "slots_complete". */
const char *bb_rx_counter_name(enum bb_rx_counter counter);

#endif
