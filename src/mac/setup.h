/* What a MAC's CONFIG.request adds to the cell's file: its carrier, the parts of its SSB and PRACH that PDUs leave out,
 * its precoding matrices and its table of beams. Plain data and pure functions. */
#ifndef BB_MAC_SETUP_H
#define BB_MAC_SETUP_H

#include "config/carrier.h"
#include "live/request_queue.h"
#include "mac/fapi.h"
#include "nr/prach_config.h"
#include "nr/ssb_burst.h"

enum {
    BB_MOST_MAC_MATRICES = 8192,
    BB_MOST_MAC_WEIGHTS = 1 << 16, /* of all matrices together */
    BB_MOST_MAC_BEAMS = 4096,
    BB_NOT_GIVEN = -1,
};

/* Of one place in frequency. Each may be BB_NOT_GIVEN. */
struct bb_fd_occasion {
    int root_index, prb_start;
};

struct bb_mac_setup {
    struct bb_carrier carrier;
    int ssb_case, l_max; /* may be BB_NOT_GIVEN, and then follow from the band */
    bool has_ssb;        /* its mask has a bit, so the file's SSB stays out */
    int short_prach;     /* prachSequenceLength, or BB_NOT_GIVEN */
    bool short_prefix;   /* as in struct bb_prach */
    int restricted_set, fd_occasions;
    struct bb_fd_occasion occasions[BB_MAX_PRACH_FDM];
    int matrix_count, weight_count;
    int beam_count;
    int beam_0_id; /* that the table's beam 0 has towards the radio, where 0 means no beam; or 0 */
    struct bb_precoding_matrix matrices[BB_MOST_MAC_MATRICES];
    struct bb_complex weights[BB_MOST_MAC_WEIGHTS];
    uint16_t beam_ids[BB_MOST_MAC_BEAMS];
    struct bb_complex beam_weights[BB_MOST_MAC_BEAM_WEIGHTS]; /* [beam][antenna] */
};

/* With what the file says. */
void bb_setup_init(struct bb_mac_setup *setup, const struct bb_cell_config *config);

/* Gives it the occasions of a configuration that has passed its check. */
void bb_setup_take_prach(struct bb_mac_setup *setup, const struct bb_cell *cell, const struct bb_prach_config *prach);

static inline struct bb_codebook bb_setup_codebook(const struct bb_mac_setup *setup)
{
    return (struct bb_codebook){setup->matrix_count, setup->matrices, setup->weights};
}

/* Room for a further matrix's weights, as [layer][antenna]; or NULL. PMIs must rise, unless a reader sorts them. */
struct bb_complex *bb_setup_add_matrix(struct bb_mac_setup *setup, int pmi, int layers, int antennas);

/* For one CONFIG.request. It starts with the first two, and zeros. */
struct bb_setup_reader {
    struct bb_mac_setup *setup;
    const struct bb_cell_config *config;
    int roots, offsets; /* how many have come: the nth of each is of the nth place in frequency */
    int prach_spacing;  /* one more than prachSubCSpacing */
    bool has_matrices, has_beams;
};

/* TLVs that are not the setup's are ignored. */
bool bb_setup_take(struct bb_setup_reader *reader, const struct bb_fapi_tlv *tlv, struct bb_error *error);

/* Checks the TLVs against each other. The file's matrices stay, but for those whose PMI the MAC has taken. */
bool bb_setup_finish(const struct bb_setup_reader *reader, struct bb_error *error);

/* Writes the TLVs that give a setup, and returns how many there are. The file's matrices, its first, are left out. */
int bb_put_setup(struct bb_codec *out, const struct bb_cell_config *config, const struct bb_mac_setup *setup);

#endif
