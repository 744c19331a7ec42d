#include "bench/reference_cells.h"

#include "bench/timed_control.h"

/* None is a cell of configs/, so that those can check the model. */
static const struct bb_timed_cell references[] = {
    {11, 4, 0, 1, BB_MCS_QAM64, 10},    {38, 16, 0, 2, BB_MCS_QAM64, 24},   {106, 2, 0, 1, BB_MCS_QAM256, 20},
    {217, 8, 0, 2, BB_MCS_QAM256, 24},  {65, 16, 0, 4, BB_MCS_QAM64, 14},   {24, 48, 0, 12, BB_MCS_QAM64, 16},
    {78, 32, 0, 8, BB_MCS_QAM64, 22},   {133, 64, 0, 12, BB_MCS_QAM64, 18}, {245, 48, 0, 10, BB_MCS_QAM64, 22},
    {38, 32, 16, 2, BB_MCS_QAM64, 20},  {106, 64, 32, 4, BB_MCS_QAM64, 24}, {133, 32, 8, 4, BB_MCS_QAM64, 17},
    {217, 64, 16, 6, BB_MCS_QAM64, 19}, {245, 96, 32, 4, BB_MCS_QAM64, 21},
};

/* These are timed in each flow. */
static const struct bb_timed_cell sounded_references[] = {
    {24, 8, 0, 2, BB_MCS_QAM64, 12},   {217, 16, 0, 3, BB_MCS_QAM256, 20}, {38, 48, 0, 16, BB_MCS_QAM64, 16},
    {106, 32, 0, 8, BB_MCS_QAM64, 22}, {65, 160, 0, 28, BB_MCS_QAM64, 18}, {245, 48, 0, 12, BB_MCS_QAM64, 21},
};

/* These have split 7.2 too. They are timed in each flow, which on a GPU has the fused stages; and then without
 * sounding, for the stages that only such cells have; and with category B. */
enum { REJECTING = BB_CATEGORY_A_FLOWS, UNPRECODED, ONE_OCCASION, PLAIN_PACKED, MODULATED, VARIANTS };
static const struct bb_timed_cell packed_references[] = {
    {11, 8, 0, 1, BB_MCS_QAM64, 10},    {217, 4, 0, 1, BB_MCS_QAM64, 10},  {38, 96, 0, 2, BB_MCS_QAM64, 16},
    {189, 48, 0, 12, BB_MCS_QAM64, 16}, {245, 80, 0, 8, BB_MCS_QAM64, 18},
};

/* These have control channels. In the uplink without sounding, their user has UCI and transform precoding. */
enum { FROM_SAMPLES, FROM_PRBS, FROM_PRBS_SOUNDED, TO_PRBS, TO_PRBS_WITHOUT_USERS, CONTROL_VARIANTS };
static const struct control_reference {
    struct bb_timed_cell shape;
    struct bb_timed_control control;
    int harq_bits, csi_bits;
} control_references[] = {
    {{52, 2, 0, 1, BB_MCS_QAM64, 10}, {4, 1, 1, 2, 1}, 2, 0},
    {{65, 32, 0, 1, BB_MCS_QAM64, 16}, {12, 2, 1, 4, 3}, 4, 10},
    {{133, 8, 0, 1, BB_MCS_QAM64, 20}, {48, 4, 1, 8, 2}, 20, 60},
    {{217, 4, 0, 1, BB_MCS_QAM64, 12}, {72, 8, 1, 16, 3}, 1, 200},
    {{162, 96, 0, 1, BB_MCS_QAM64, 18}, {6, 1, 1, 12, 1}, 8, 30},
    {{245, 48, 0, 1, BB_MCS_QAM64, 14}, {36, 2, 1, 20, 3}, 2, 6},
};

enum {
    PLAIN = BB_COUNT(references),
    SOUNDED = BB_COUNT(sounded_references),
    FIRST_PACKED = PLAIN + BB_CATEGORY_A_FLOWS * SOUNDED,
    FIRST_CONTROL = FIRST_PACKED + VARIANTS * BB_COUNT(packed_references),
};

_Static_assert(BB_REFERENCE_SHAPES == PLAIN + SOUNDED + BB_COUNT(packed_references) + BB_COUNT(control_references), "");
_Static_assert(BB_REFERENCE_CELLS == FIRST_CONTROL + CONTROL_VARIANTS * BB_COUNT(control_references), "");

static enum bb_flow make_shared(int index, struct bb_cell_config *cell)
{
    if (index < PLAIN) {
        bb_timed_cell_make(&references[index], cell);
        return BB_FLOW_UPLINK;
    }
    bool packed = index >= FIRST_PACKED;
    int variant = packed ? (index - FIRST_PACKED) % VARIANTS : (index - PLAIN) % BB_CATEGORY_A_FLOWS;
    bb_timed_cell_make(packed ? &packed_references[(index - FIRST_PACKED) / VARIANTS]
                              : &sounded_references[(index - PLAIN) / BB_CATEGORY_A_FLOWS],
                       cell);
    if (packed)
        bb_timed_cell_pack(cell, 9);
    if (variant == REJECTING)
        cell->cell.detector = BB_DETECTOR_IRC;
    for (int u = 0; variant == ONE_OCCASION && u < cell->user_count; u++)
        cell->users[u].dmrs.additional_position = 0;
    if (variant == UNPRECODED)
        bb_timed_cell_send(cell);
    if (variant == MODULATED) {
        bb_timed_cell_sound(cell, BB_FLOW_DOWNLINK);
        bb_timed_cell_beamform(cell, BB_COMPRESSION_MODULATION);
        return BB_FLOW_DOWNLINK;
    }
    if (variant >= BB_CATEGORY_A_FLOWS)
        return variant == UNPRECODED ? BB_FLOW_DOWNLINK : BB_FLOW_UPLINK;
    bb_timed_cell_sound(cell, (enum bb_flow)variant);
    return (enum bb_flow)variant;
}

/* TS 38.211 6.3.1.4. */
static bool suits_transform_precoding(int prbs)
{
    for (int factor = 2; factor <= 5; factor++)
        while (prbs % factor == 0)
            prbs /= factor;
    return prbs == 1;
}

static bool make_control(const struct control_reference *reference, int variant, struct bb_cell_config *cell,
                         struct bb_error *error)
{
    enum { BETA = 11 };
    struct bb_timed_control control = reference->control;
    bb_timed_cell_make(&reference->shape, cell);
    if (variant != FROM_SAMPLES) {
        bb_timed_cell_pack(cell, 9);
        control.prachs = 0;
    }
    if (variant == FROM_PRBS_SOUNDED)
        bb_timed_cell_sound(cell, BB_FLOW_UPLINK);
    if (variant >= TO_PRBS)
        bb_timed_cell_send(cell);
    if (!bb_timed_control_add(&control, cell, error))
        return false;
    if (variant == TO_PRBS_WITHOUT_USERS)
        cell->downlink.user_count = 0;
    struct bb_grant *user = cell->users;
    if (variant == FROM_SAMPLES || variant == FROM_PRBS) {
        user->transform_precoding = true;
        while (!suits_transform_precoding(user->prbs))
            user->prbs--;
        user->uci = (struct bb_pusch_uci){reference->harq_bits, reference->csi_bits, 0, BETA, BETA, BETA, .alpha = 1};
    }
    return true;
}

bool bb_reference_cell(int index, struct bb_cell_config *cell, enum bb_flow *flow, struct bb_error *error)
{
    if (index < FIRST_CONTROL) {
        *flow = make_shared(index, cell);
        return true;
    }
    int variant = (index - FIRST_CONTROL) % CONTROL_VARIANTS;
    *flow = variant >= TO_PRBS ? BB_FLOW_DOWNLINK : BB_FLOW_UPLINK;
    return make_control(&control_references[(index - FIRST_CONTROL) / CONTROL_VARIANTS], variant, cell, error);
}
