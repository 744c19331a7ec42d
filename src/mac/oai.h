/* Where OpenAirInterface's nFAPI (2026.w11) departs from the specifications, as docs/nfapi.md lists it. Its requests
 * are rewritten into plain FAPI before a session reads them, and the session's messages before they are sent. All are
 * big-endian. Pure. */
#ifndef BB_MAC_OAI_H
#define BB_MAC_OAI_H

#include "mac/stream.h"

/* These two change a body where it lies, or write another to the start of `scratch`. */

/* One that is malformed stays so, for the session to refuse. */
void bb_oai_read(struct bb_message *message, struct bb_codec scratch);

/* `ports` is CONFIG.request's numRxAnt, or 0. */
void bb_oai_write(struct bb_message *message, int ports, struct bb_codec scratch);

/* The value to send as the PNF's P7 port. */
int bb_oai_pnf_port(int port);

/* Whether a cell's UEs are OpenAirInterface's, whose short preambles do not get a longer prefix where they cross the
 * middle of a subframe (TS 38.211 5.3.2). Taken for a phone's, one from nearby would seem to come before its time. */
bool bb_oai_shortens_prach_prefix(const struct bb_cell_config *config);

/* The first slot to tell a MAC of that starts when `number` is next. It grants no uplink from a start in the second
 * half of the frame numbers until they wrap, so a simulated radio hurries on to there. */
int64_t bb_oai_first_slot(const struct bb_cell_config *config, int64_t number);

#endif
