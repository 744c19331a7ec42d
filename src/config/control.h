/* A cell's periodic control channels and its precoding matrices, as its configuration gives them. Plain data without
 * pointers, since the engine copies it. config/cell_request.h makes slots of it. */
#ifndef BB_CONFIG_CONTROL_H
#define BB_CONFIG_CONTROL_H

#include "nr/prach_config.h"
#include "nr/ssb_burst.h"
#include "nr/wire.h"
#include "slot/plan.h"
#include "slot/request.h"

enum {
    BB_CYCLE_SLOTS = 2560, /* every TDD pattern and every period divides this */
    BB_MAX_PERIODIC = 192, /* PDUs of one direction */
};

struct bb_period {
    int slots, offset;
};

/* A PDU is in each slot of its period whose direction has all of its symbols. */
struct bb_periodic_list {
    int count;
    struct bb_timetable {
        struct bb_period period;
        unsigned symbols; /* a bit each */
    } times[BB_MAX_PERIODIC];
    struct bb_pdu pdus[BB_MAX_PERIODIC]; /* in the order of their channels */
};

struct bb_control_config {
    bool has_prach, has_ssb;
    struct bb_prach_config prach;
    struct bb_ssb_burst ssb;
    struct bb_ints ssb_pmis, ssb_beam_ids; /* as they were given */
    struct bb_periodic_list lists[BB_DIRECTIONS];
    int matrix_count;
    struct bb_precoding_matrix matrices[BB_MAX_SLOT_MATRICES];
    struct bb_complex weights[BB_MAX_SLOT_WEIGHTS];
};

static inline bool bb_control_has(const struct bb_control_config *control, enum bb_direction direction)
{
    return control->lists[direction].count || (direction == BB_UPLINK ? control->has_prach : control->has_ssb);
}

static inline struct bb_codebook bb_control_codebook(const struct bb_control_config *control)
{
    return (struct bb_codebook){control->matrix_count, control->matrices, control->weights};
}

#endif
