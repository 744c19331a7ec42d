/* The ids of all stages. Each is described in its channel's folder, and src/device binds its kernels. */
#ifndef BB_PHY_STAGES_H
#define BB_PHY_STAGES_H

#include "instr/pipeline.h"

enum {
    /* phy/ofdm */
    BB_STAGE_FFT = BB_FIRST_KERNEL,
    BB_STAGE_UNPACK,

    /* phy/pusch */
    BB_STAGE_ANTENNA_NOISE,
    BB_STAGE_MEASURE,
    BB_STAGE_DMRS_BEAM_WEIGHTS,
    BB_STAGE_BEAMFORM,
    BB_STAGE_ESTIMATE,
    BB_STAGE_IRC_COVARIANCE,
    BB_STAGE_WEIGHTS,
    BB_STAGE_EQUALIZE,
    BB_STAGE_TRACK,
    BB_STAGE_DATA_CFO,
    BB_STAGE_DEMAP,
    BB_STAGE_UNPACK_BEAMFORM_DMRS,
    BB_STAGE_UNPACK_BEAMFORM_DEMAP,
    BB_STAGE_DECODE,
    BB_STAGE_CONVERT_DMRS,
    BB_STAGE_CONVERT_ANTENNA_DMRS,
    BB_STAGE_DEPRECODE,
    BB_STAGE_UCI,

    /* phy/srs */
    BB_STAGE_SRS_ESTIMATE,
    BB_STAGE_UNPACK_SRS_ESTIMATE,
    BB_STAGE_RZF_WEIGHTS,

    /* phy/pdsch */
    BB_STAGE_ENCODE,
    BB_STAGE_MODULATE,
    BB_STAGE_PRECODE,
    BB_STAGE_MODULATE_PRECODE_PACK,
    BB_STAGE_MODULATE_COMPRESS,

    /* phy/ofdm */
    BB_STAGE_IFFT,
    BB_STAGE_PACK,
    BB_STAGE_CLEAR_GRID,

    /* phy/ssb */
    BB_STAGE_SSB,

    /* phy/pdcch */
    BB_STAGE_PDCCH,

    /* phy/csi_rs */
    BB_STAGE_CSI_RS,

    /* phy/pucch */
    BB_STAGE_PUCCH,
    BB_STAGE_UNPACK_PUCCH,

    /* phy/prach */
    BB_STAGE_PRACH_DEMODULATE,
    BB_STAGE_PRACH_DETECT,

    /* phy/sic */
    BB_STAGE_REENCODE,
    BB_STAGE_REPRECODE,
    BB_STAGE_CANCEL,
    BB_STAGE_REDECODE,

    BB_STAGES,
};

enum { BB_STAGE_NAME_WIDTH = 21 }; /* of the longest, for columns */

#endif
