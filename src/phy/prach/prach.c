#include "phy/prach/prach.h"

static bool check(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault)
{
    (void)request, (void)cell, (void)pdu;
    return bb_refuse(fault, "channel", "prach is not supported yet");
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
    {BB_STAGE_PRACH_DEMODULATE, "prach_demodulate", BB_AXIS_PRBS, .stand_in = BB_STAGE_UNPACK},
    {BB_STAGE_PRACH_DETECT, "prach_detect", BB_AXIS_PRBS, .stand_in = BB_STAGE_UNPACK},
    {0},
};

static const struct bb_buffer_type buffers[] = {
    {BB_BUFFER_PRACH_BINS, .bytes = no_bytes},
    {BB_BUFFER_PRACH_EARLIER, .bytes = no_bytes},
    {BB_BUFFER_PREAMBLES, .bytes = no_bytes},
    {0},
};

static const struct bb_descriptors descriptors = {stages, buffers};

const struct bb_channel bb_prach = {
    .name = "prach", .direction = BB_UPLINK, .descriptors = &descriptors, .check = check, .work = work};
