#include "phy/pdcch/pdcch.h"

static bool check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault)
{
    (void)request, (void)cell, (void)pdu;
    return bb_refuse(fault, "channel", "pdcch is not supported yet");
}

static struct bb_channel_work work(const struct bb_cell *cell, const struct bb_plan *plan)
{
    (void)cell, (void)plan;
    return (struct bb_channel_work){0};
}

static const struct bb_stage stages[] = {
    {BB_STAGE_PDCCH, "pdcch", BB_AXIS_PRBS, .stand_in = BB_STAGE_UNPACK},
    {0},
};

static const struct bb_buffer_type buffers[] = {
    {0},
};

static const struct bb_descriptors descriptors = {stages, buffers};

const struct bb_channel bb_pdcch = {
    .name = "pdcch", .direction = BB_DOWNLINK, .descriptors = &descriptors, .check = check, .work = work};
