/* The parts of MAC PDUs that random access uses (TS 38.321 6.1 and 6.2). Pure functions, for bytes of any origin. */
#ifndef BB_NR_MAC_PDU_H
#define BB_NR_MAC_PDU_H

#include "nr/cell.h"

/* Table 7.1-1, and the largest RA-RNTI of an uplink that is not supplementary. */
enum { BB_P_RNTI = 0xFFFE, BB_SI_RNTI = 0xFFFF, BB_LAST_RA_RNTI = 14 * 80 * 8 };

/* The longest ra-ResponseWindow (TS 38.331). */
enum { BB_RAR_WINDOW_MS = 40 };

/* Of an occasion that begins at that symbol of the carrier's slot (5.1.3). A long preamble's counts at 15 kHz. */
static inline int bb_ra_rnti_of(const struct bb_cell *cell, int64_t number, int symbol, int frequency_index,
                                bool is_long)
{
    int slot = bb_cell_slot_in_frame(cell, number), ratio = is_long ? cell->scs_khz / 15 : 1;
    return 1 + (slot * BB_SYMBOLS + symbol) / ratio + BB_SYMBOLS * 80 * frequency_index;
}

/* A random access response (6.2.3), with the fields of its uplink grant (TS 38.213 table 8.2-1). */
struct bb_rar {
    int preamble; /* RAPID */
    int timing_advance;
    int hopping, frequency, time, mcs, power, csi_request;
    int tc_rnti;
};

enum { BB_RAR_BYTES = 8 }; /* with its subheader */

/* Writes a PDU with one response, and pads it to `length`, which is at least BB_RAR_BYTES. */
void bb_rar_write(const struct bb_rar *rar, uint8_t *bytes, int length);

/* Finds the response to a preamble in a PDU for an RA-RNTI. */
bool bb_rar_find(const uint8_t *bytes, int length, int preamble, struct bb_rar *rar);

/* Tables 6.2.1-1 and 6.2.1-2. In the uplink, BB_LCID_CCCH has 64 bits. */
enum {
    BB_LCID_CCCH = 0,
    BB_LCID_REDCAP_CCCH_48 = 35,
    BB_LCID_REDCAP_CCCH = 36,
    BB_LCID_CCCH_48 = 52,
    BB_LCID_C_RNTI = 58,
    BB_LCID_CONTENTION_RESOLUTION = 62, /* of the downlink */
    BB_LCID_PADDING = 63,
};

/* Of the UE Contention Resolution Identity, which repeats the start of Msg3's CCCH SDU (6.1.3.3). */
enum { BB_IDENTITY_BYTES = 6 };

/* The payload of the first subPDU with this LCID in a PDU of DL-SCH or UL-SCH. NULL if there is none before the
 * padding, a subPDU that is cut short, or one of an unknown size. */
const uint8_t *bb_subpdu_find(enum bb_direction direction, const uint8_t *bytes, int length, int lcid);

/* The same for a CCCH SDU of the uplink, of any size. */
const uint8_t *bb_ccch_find(const uint8_t *bytes, int length);

/* Writes a subPDU of up to 255 bytes, and returns where the next begins. */
uint8_t *bb_subpdu_write(enum bb_direction direction, uint8_t *at, int lcid, const uint8_t *payload, int length);

#endif
