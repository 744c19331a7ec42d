/* The control information and the preambles that the test MAC's UEs send, which the MAC can work out for itself. Pure.
 */
#ifndef BB_EMULATOR_TEST_SIGNALS_H
#define BB_EMULATOR_TEST_SIGNALS_H

#include "base/random.h"
#include "nr/prach.h"
#include "nr/pucch.h"

/* Random bits for a PUSCH, in fields that are `ok`. */
void bb_draw_pusch_uci(struct bb_random *random, const struct bb_grant *grant, struct bb_uci *uci);

/* Those of a PDU with this handle. */
void bb_test_pucch_uci(const struct bb_pucch *pucch, uint32_t handle, struct bb_uci *uci);
void bb_test_pusch_uci(const struct bb_grant *grant, uint32_t handle, struct bb_uci *uci);

/* The one preamble of an occasion that begins in this slot. */
int bb_test_preamble(const struct bb_cell *cell, int64_t number, const struct bb_prach *prach);

/* Whether a field has been received as it was sent. One without bits has. */
bool bb_uci_field_is_right(const struct bb_uci_field *sent, const struct bb_uci_field *received);

#endif
