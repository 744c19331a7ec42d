/* What the translations between FAPI's PDUs and ours have in common. Each channel's is in its own *_pdu.h. Pure. */
#ifndef BB_MAC_TRANSLATE_H
#define BB_MAC_TRANSLATE_H

#include "live/request_queue.h"
#include "mac/fapi.h"

/* Why a PDU was refused. */
struct bb_pdu_fault {
    enum bb_mac_refusal kind;
    struct bb_grant_fault fault;
};

/* mu. */
static inline int bb_numerology(const struct bb_cell *cell)
{
    return __builtin_ctz((unsigned)cell->scs_khz / 15);
}

static inline struct bb_fapi_slot bb_fapi_slot_of(const struct bb_cell *cell, int64_t number, int pdus)
{
    return (struct bb_fapi_slot){bb_cell_sfn(cell, number), bb_cell_slot_in_frame(cell, number), .pdus = pdus};
}

/* The number of that slot which is nearest to another's, and not negative; -1 if there is no such sfn or slot. */
int64_t bb_fapi_number(const struct bb_cell *cell, const struct bb_fapi_slot *slot, int64_t near);

/* What a field must be, and what to say if it is not. */
struct bb_demand {
    bool met;
    const char *field;
    int value;
    const char *reason;
};

/* If all are met, the fault's kind is left as `invalid`, for the checks that follow. */
bool bb_check_demands(const struct bb_demand *demands, int count, enum bb_mac_refusal kind, struct bb_pdu_fault *fault);

#define BB_CHECK_DEMANDS(demands, kind, fault) bb_check_demands(demands, BB_COUNT(demands), kind, fault)

bool bb_check_bwp(const struct bb_cell *cell, const struct bb_fapi_bwp *bwp, struct bb_pdu_fault *fault);

static inline struct bb_fapi_bwp bb_carrier_bwp(const struct bb_cell *cell)
{
    return (struct bb_fapi_bwp){cell->prbs, .numerology = bb_numerology(cell)};
}

/* Only a cell of category B takes any. An index may still be 0; see bb_setup_resolve_beams. */
bool bb_beams_from_pdu(const struct bb_cell *cell, const struct bb_fapi_beams *pdu, struct bb_beam_ids *beams,
                       struct bb_pdu_fault *fault);
struct bb_fapi_beams bb_pdu_from_beams(const struct bb_beam_ids *beams);

bool bb_precoding_from_pdu(const struct bb_cell *cell, const struct bb_fapi_precoding *pdu,
                           struct bb_precoding *precoding, struct bb_pdu_fault *fault);

/* The reverse, for a PDU that spans so many PRBs. */
struct bb_fapi_precoding bb_pdu_from_precoding(const struct bb_precoding *precoding, int prbs);

/* powerControlOffsetSS goes in steps of 3 dB, over the SSB's power, which is the cell's level. */
enum { BB_POWER_SS_STEP_DB = 3 };

static inline int bb_power_ss_db(int offset)
{
    return BB_POWER_SS_STEP_DB * (offset - BB_FAPI_POWER_SS_0_DB);
}

static inline struct bb_demand bb_power_ss_demand(int offset)
{
    return (struct bb_demand){offset <= 3, "powerControlOffsetSS", offset, "use 0 to 3, for -3 to 6 dB"};
}

/* In a table of rising values. */
int bb_nearest_index(const double *values, int count, double value);

/* Rounded, and within 0 to `most`; or `none` for NAN. */
int bb_fapi_scaled(float value, int most, int none);

/* The fields of indications, each from a measurement that may be NAN. */
int bb_fapi_cqi(float sinr_db);
int bb_fapi_rssi(float power_dbfs);
int bb_fapi_timing_advance(const struct bb_cell *cell, float late_ns);

/* A step of timing advance is 16 x 64 T_c at 15 kHz (TS 38.213 4.2). */
static inline float bb_advance_step_ns(const struct bb_cell *cell)
{
    return 1e9f / 128 / 1000 / (float)cell->scs_khz;
}

#endif
