/* The errors of uplink control that TS 38.104 8.2.3, 8.3 and 8.4 set limits to, counted from what was sent and what was
 * received. Pure. */
#ifndef BB_BENCH_CONTROL_ERRORS_H
#define BB_BENCH_CONTROL_ERRORS_H

#include "phy/results.h"

enum bb_control_error {
    BB_MISSED_ACK,  /* of ACK bits */
    BB_NACK_TO_ACK, /* of NACK bits */
    BB_UCI_ERROR,   /* of PUCCHs: any bit wrong, or none given */
    BB_CSI1_ERROR,  /* of PUSCHs, likewise */
    BB_CSI2_ERROR,
    BB_MISSED_PREAMBLE, /* of occasions: it is not found, or at the wrong time, or another is found */
    BB_OTHER_PREAMBLE,  /* only the last of those */
    /* Where nothing was sent. */
    BB_DTX_TO_ACK,  /* of HARQ-ACK bits */
    BB_FALSE_UCI,   /* of PUCCHs or PUSCHs: bits of any kind are given */
    BB_FALSE_ALARM, /* of occasions */
    BB_CONTROL_ERRORS,
};

struct bb_control_error_kind {
    const char *key, *name;
    double limit; /* the standard's, or 0 */
};

const struct bb_control_error_kind *bb_control_error_kind(enum bb_control_error error);

struct bb_tally {
    int64_t pdus;
    int64_t trials[BB_CONTROL_ERRORS], errors[BB_CONTROL_ERRORS];
};

/* One PDU of BB_PUCCH or BB_PUSCH. What was not sent has fields that are not `ok`. */
void bb_tally_uci(struct bb_tally *tally, enum bb_channel_id channel, const struct bb_uci *sent,
                  const struct bb_uci *received);

/* The occasions that end in one slot. `sent` is empty, or has one preamble for each, with the delay of its strongest
 * path. */
void bb_tally_preambles(struct bb_tally *tally, int occasions, const struct bb_preamble *sent, int sent_count,
                        const struct bb_results *received, double tolerance_ns);

/* Table 8.4.2.1-1, which ends at 30 kHz; beyond, it goes on in proportion. */
double bb_preamble_tolerance_ns(bool is_long, int scs_khz, bool fading);

#endif
