#include "phy/csi_rs/csi_rs.h"

static bool check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault)
{
    (void)request, (void)cell, (void)pdu;
    return bb_refuse(fault, "channel", "csi_rs is not supported yet");
}

static struct bb_channel_work work(const struct bb_cell *cell, const struct bb_plan *plan)
{
    (void)cell, (void)plan;
    return (struct bb_channel_work){0};
}

static const struct bb_stage stages[] = {
    {BB_STAGE_CSI_RS, "csi_rs", BB_AXIS_PRBS, .stand_in = BB_STAGE_UNPACK},
    {0},
};

static const struct bb_buffer_type buffers[] = {
    {0},
};

static const struct bb_descriptors descriptors = {stages, buffers};

const struct bb_channel bb_csi_rs = {
    .name = "csi_rs", .direction = BB_DOWNLINK, .descriptors = &descriptors, .check = check, .work = work};
