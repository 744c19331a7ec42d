/* A UE's PUSCH transmitter, for any grant: coding, UCI, modulation, transform precoding and the reference signals.
 * Allocation-free after creation. One thread. */
#ifndef BB_EMULATOR_UE_PUSCH_H
#define BB_EMULATOR_UE_PUSCH_H

#include "kernels/common/cpu/cpu.h"

struct bb_ue_pusch;

/* For grants of up to so many PRBs. NULL if out of memory. */
struct bb_ue_pusch *bb_ue_pusch_create(int prbs);

/* Accepts NULL. */
void bb_ue_pusch_destroy(struct bb_ue_pusch *ue);

/* `user` is one of the plan's grants, and `bytes` its transport block, if it has one. `uci` has the bits that the grant
 * asks for; one or two of HARQ-ACK whose field has a `count` of 0 are left out, as by a UE that has missed its
 * downlink grants. The grid's streams are the user's layers. All symbols of the PRBs of each of its segments are
 * written, with zeros where nothing is sent. */
void bb_ue_pusch_send(struct bb_ue_pusch *ue, const struct bb_cpu *cpu, const struct bb_plan *plan,
                      const struct bb_user *user, const uint8_t *bytes, const struct bb_uci *uci,
                      struct bb_complex *grid);

#endif
