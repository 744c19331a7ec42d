/* The digital beam table of CONFIG.request, for a cell of category B, and what the indices in PDUs then mean. Pure. */
#ifndef BB_MAC_BEAM_TABLE_H
#define BB_MAC_BEAM_TABLE_H

#include "mac/setup.h"

enum { BB_BEAM_TABLE_TAG = 0x1043 }; /* of 222.10.05 */

/* Room for a further beam's weights, one for each of the cell's antennas; or NULL. */
struct bb_complex *bb_setup_add_beam(struct bb_mac_setup *setup, const struct bb_cell *cell, int id);

/* A request's tables together replace the earlier one. Other cells ignore them. */
bool bb_beam_table_take(struct bb_setup_reader *reader, const struct bb_fapi_tlv *tlv, struct bb_error *error);
bool bb_beam_table_finish(const struct bb_setup_reader *reader, struct bb_error *error);

/* Writes its TLVs, and returns how many those are. */
int bb_put_beam_table(struct bb_codec *out, const struct bb_cell *cell, const struct bb_mac_setup *setup);

/* Has the store hold its beams, and no others. */
void bb_beam_table_store(const struct bb_mac_setup *setup, const struct bb_cell *cell, struct bb_beam_store *store);

/* Index 0 is the table's beam 0 if it has one. Otherwise it leaves the choice to the cell: all of it if a PDU has no
 * other index, and else it is that stream's default beam. */
void bb_setup_resolve_beams(const struct bb_mac_setup *setup, const struct bb_cell *cell, struct bb_pdu *pdu);

#endif
