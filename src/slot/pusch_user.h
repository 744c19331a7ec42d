/* What a plan holds of a PUSCH beyond what a PDSCH has. Plain data. */
#ifndef BB_SLOT_PUSCH_USER_H
#define BB_SLOT_PUSCH_USER_H

struct bb_pusch_user {
    bool has_uci;
};

#endif
