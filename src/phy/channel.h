/* What a channel says about itself. Each has a folder here, and one under kernels. See docs/adding-a-channel.md. */
#ifndef BB_PHY_CHANNEL_H
#define BB_PHY_CHANNEL_H

#include "instr/builder.h"
#include "instr/operand.h"
#include "phy/results.h"
#include "phy/stages.h"
#include "slot/piece.h"
#include "slot/precoding.h"

/* Both lists end with an entry of zeros, or are NULL. */
struct bb_descriptors {
    const struct bb_stage *stages;
    const struct bb_buffer_type *buffers;
};

/* A channel's part of a slot's work. All zeros if it is not in the slot. */
struct bb_channel_work {
    bb_stage_set stages;
    /* What it runs instead on a device that keeps no grid of the antennas: a GPU, or in the downlink also a CPU. It
     * is 0 if it needs the grid. In the downlink, one channel's fused stage must write the samples. That takes the
     * reserved REs from the grid, so a control channel which writes only those can give its `stages` here. */
    bb_stage_set fused_stages;
    struct bb_tiles tiles; /* whose symbols follow each other */
    /* The samples are in none of these. */
    bb_buffer_set loads;  /* come from the host with the slot */
    bb_buffer_set copies; /* come from the host as earlier slots left them, to a GPU that lacks them */
    bb_buffer_set stores; /* go to the host, for `report` */
    bool fuses_only_on_cpu;
};

struct bb_channel {
    const char *name;
    enum bb_direction direction;
    const struct bb_descriptors *descriptors;
    bool background; /* its results have time. So have those of a slot that has only such channels */

    /* If set: fills in what a line of a file, or the configuration, may leave out of a PDU of zeros. */
    void (*defaults)(struct bb_pdu *pdu, const struct bb_cell *cell);
    /* Whether a PDU is valid, alone and beside those that the request has. Unless the channel reserves REs, this may
     * also book in the request what a valid one takes up. */
    bool (*check)(struct bb_slot_request *request, const struct bb_cell *cell, const struct bb_pdu *pdu,
                  struct bb_grant_fault *fault);
    /* If set: adds the REs of a valid PDU that other channels must avoid. Only for the downlink. */
    void (*reserve)(struct bb_reserved *reserved, const struct bb_cell *cell, const struct bb_pdu *pdu);
    /* If set: whether a PDU that has been added can still be sent, once a later one has reserved more. */
    bool (*fits_round)(const struct bb_reserved *reserved, const struct bb_pdu *pdu, struct bb_grant_fault *fault);
    struct bb_extent (*extent)(const struct bb_pdu *pdu);
    /* If set, `check` calls bb_precoding_check on it, and `plan` calls bb_plan_precoding once. */
    const struct bb_precoding *(*precoding)(const struct bb_pdu *pdu);
    /* Adds a PDU to the slot's plan, which has all reservations by then. */
    void (*plan)(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                 const struct bb_pdu *pdu);

    /* With `plan` NULL, it gives only the stages, and all that any slot of the cell can need. */
    struct bb_channel_work (*work)(const struct bb_cell *cell, const struct bb_plan *plan);
    /* These add its instructions to a slot that has it: in the uplink first those that need no samples, if it has any,
     * and then the rest. */
    void (*chain_early)(struct bb_builder *builder);
    void (*chain)(struct bb_builder *builder);

    /* Adds its results, when a slot that has it is over. */
    void (*report)(struct bb_results *results);
};

/* For costs. */
enum {
    BB_MULTIPLY_ADD = 8, /* real operations in a complex one */
    BB_SECTOR = 32,      /* the fewest bytes that memory gives */
    BB_ROW_BYTES = BB_SUBCARRIERS * sizeof(struct bb_complex),
};

#endif
