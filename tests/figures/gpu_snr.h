/* The SNR at which the GPU check times a cell. */
#ifndef BB_TESTS_GPU_SNR_H
#define BB_TESTS_GPU_SNR_H

#include "config/config.h"

/* 256QAM needs more if every block is to decode in a fading channel. */
static inline int gpu_snr_db(const struct bb_cell_config *cell)
{
    return cell->user_count && cell->users[0].mcs_table == BB_MCS_QAM256 ? 35 : 25;
}

#endif
