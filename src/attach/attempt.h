/* One UE's attempt at random access (TS 38.321 5.1), as the L1 sees it, and the words for how it stands. Plain data. */
#ifndef BB_ATTACH_ATTEMPT_H
#define BB_ATTACH_ATTEMPT_H

#include "nr/mac_pdu.h"
#include "phy/results.h"

/* The last is Msg4's HARQ-ACK. */
enum bb_attach_step { BB_STEP_PREAMBLE, BB_STEP_MSG2, BB_STEP_MSG3, BB_STEP_MSG4, BB_STEP_ACK, BB_ATTACH_STEPS };

/* Success, or what is wrong with the step that an attempt waits for. `LOST` is the L1's own fault. */
enum bb_attach_result {
    BB_ATTACHED,
    BB_MSG2_MISSING,
    BB_MSG2_OTHER_PREAMBLE,
    BB_MSG2_LOST,
    BB_MSG2_UNSOUNDED,
    BB_MSG3_NOT_SCHEDULED,
    BB_MSG3_NOT_HEARD,
    BB_MSG3_BAD_CRC,
    BB_MSG3_LOST,
    BB_MSG3_UNSOUNDED,
    BB_MSG4_MISSING,
    BB_MSG4_WRONG_IDENTITY,
    BB_MSG4_LOST,
    BB_ACK_NOT_SCHEDULED,
    BB_ACK_NOT_HEARD,
    BB_ACK_NEGATIVE,
    BB_ACK_LOST,
    BB_ATTACH_MAC_GONE,
    BB_ATTACH_UNTRACKED,
    BB_ATTACH_RESULTS,
};

extern const char *const bb_attach_step_names[BB_ATTACH_STEPS], *const bb_attach_result_names[BB_ATTACH_RESULTS];

struct bb_attempt {
    uint64_t id;      /* from 1, in the order of the preambles */
    int64_t began_ns; /* when its preamble was reported */
    bool ended;
    enum bb_attach_step step;     /* that it waits for, or stopped at; the last one if it has succeeded */
    enum bb_attach_result result; /* were it to end now */
    int refusals;                 /* of the MAC's requests, while it has waited for that step */
    struct bb_attach_event {
        int count;      /* how often the step was scheduled; if never, the rest means nothing */
        int64_t number; /* of the last such slot */
        float sinr_db;  /* of the uplink's steps, or NAN */
    } events[BB_ATTACH_STEPS];

    struct bb_preamble preamble;
    int ra_rnti;
    struct bb_rar rar; /* its tc_rnti is 0 until Msg2 */
    int c_rnti;        /* that Msg3 has named, or 0 */
    bool has_identity; /* Msg3 had a CCCH SDU */
    uint8_t identity[BB_IDENTITY_BYTES];
    int64_t resolved; /* the slot of the first Msg4 that went out */
};

enum { BB_ATTACH_REASON_SIZE = 320, BB_IDENTITY_TEXT_SIZE = 2 * BB_IDENTITY_BYTES + 1 };

/* What was seen of a step that has not succeeded, and what that most likely means. */
void bb_attempt_explain(const struct bb_attempt *attempt, char reason[BB_ATTACH_REASON_SIZE]);

/* In hex. Returns `text`. */
const char *bb_attempt_identity(const struct bb_attempt *attempt, char text[BB_IDENTITY_TEXT_SIZE]);

/* The one that the UE goes on with, or 0 before Msg2. */
static inline int bb_attempt_rnti(const struct bb_attempt *attempt)
{
    return attempt->c_rnti ? attempt->c_rnti : attempt->rar.tc_rnti;
}

/* From the preamble's slot to that of its latest step, on the air. */
double bb_attempt_ms(const struct bb_attempt *attempt, const struct bb_cell *cell);

#endif
