#include "phy/pucch/pucch.h"

static bool check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault)
{
    (void)request, (void)cell, (void)pdu;
    return bb_refuse(fault, "channel", "pucch is not supported yet");
}

static struct bb_channel_work work(const struct bb_cell *cell, const struct bb_plan *plan)
{
    (void)cell, (void)plan;
    return (struct bb_channel_work){0};
}

static size_t no_bytes(const struct bb_cell *cell)
{
    (void)cell;
    return 0;
}

static const struct bb_stage stages[] = {
    {BB_STAGE_PUCCH, "pucch", BB_AXIS_PRBS, .stand_in = BB_STAGE_UNPACK},
    {BB_STAGE_UNPACK_PUCCH, "unpack_pucch", BB_AXIS_PRBS, .stand_in = BB_STAGE_UNPACK},
    {0},
};

static const struct bb_buffer_type buffers[] = {
    {BB_BUFFER_PUCCH_RESULTS, .bytes = no_bytes},
    {0},
};

static const struct bb_descriptors descriptors = {stages, buffers};

const struct bb_channel bb_pucch = {
    .name = "pucch", .direction = BB_UPLINK, .descriptors = &descriptors, .check = check, .work = work};
