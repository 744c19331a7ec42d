/* The PRACH PDU of UL_TTI.request, and RACH.indication. Pure. */
#ifndef BB_MAC_PRACH_PDU_H
#define BB_MAC_PRACH_PDU_H

#include "mac/setup.h"
#include "mac/translate.h"

enum { BB_MOST_TD_OCCASIONS = 7 };

/* Some occasions that follow each other, at one place in frequency. */
struct bb_fapi_prach {
    int pci, occasions, format, frequency_index, symbol_start, shift_step;
    struct bb_fapi_beams beams;
    bool has_beam_each; /* its interfaces stand for its occasions, as OpenAirInterface has them */
};

void bb_fapi_prach(struct bb_codec *codec, struct bb_fapi_prach *pdu);

/* Gives the PDU's number of occasions, which are yet to be checked. `number` is moved on from the PDU's slot if they
 * begin later in its subframe. */
bool bb_prach_from_pdu(const struct bb_cell *cell, const struct bb_mac_setup *setup, const struct bb_fapi_prach *pdu,
                       int64_t *number, struct bb_prach occasions[BB_MOST_TD_OCCASIONS], struct bb_pdu_fault *fault);

/* The reverse, of one occasion. */
struct bb_fapi_prach bb_pdu_from_prach(const struct bb_cell *cell, const struct bb_prach *prach);

/* A PDU of RACH.indication. */
struct bb_fapi_rach {
    int pci, symbol, slot, frequency_index, rssi, snr, count;
    struct bb_fapi_preamble {
        int index, timing_advance, power;
    } preambles[BB_PREAMBLES];
};

void bb_fapi_rach(struct bb_codec *codec, struct bb_fapi_rach *pdu);

/* Writes a RACH.indication for each slot in which some of these preambles' occasions began. They are in the order of
 * their occasions. */
void bb_put_preambles(struct bb_codec *codec, int handle, const struct bb_cell *cell,
                      const struct bb_preamble *preambles, int count);

#endif
