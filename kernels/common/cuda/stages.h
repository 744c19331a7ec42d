/* The stages on a GPU. Each gives what its namesake for the CPU gives, for the same kind of range, and a fused one
 * what those give that it stands for. One thread at a time may use a lane, and the lane's GPU must be its current one.
 */
#ifndef BB_KERNELS_COMMON_CUDA_STAGES_H
#define BB_KERNELS_COMMON_CUDA_STAGES_H

#include "kernels/common/cuda/chain.h"
#include "kernels/common/work.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    BB_CUDA_BATCH_ITEMS = 64,
    BB_CUDA_FFT_PLANS = 16,
    BB_CUDA_PRODUCTS = BB_CUDA_BATCH_ITEMS * BB_MAX_PRBS * BB_SUBCARRIERS, /* of matrices, in one batch */
};

/* A lane's cuFFT plans for one FFT size, and the memory that they transform. Plan i does batches[i] transforms that
 * follow each other; the largest comes first. */
struct bb_cuda_fft_plans {
    int size, count;
    int batches[BB_CUDA_FFT_PLANS];
    cufftHandle plans[BB_CUDA_FFT_PLANS];
    struct bb_complex *scratch;
};

/* A work item, with what its cell and set stand for on this GPU. */
struct bb_cuda_item {
    const struct bb_work *work, *device_work; /* the same, in the host's memory and in the GPU's */
    const struct bb_plan *plan;               /* the host's copy */
    struct bb_range range;
    void *scratch; /* the stage's own in the item's set. Other ranges of the slot may be using it too. */
    const struct bb_cuda_fft_plans *fft;
    bool own_kernel; /* does the work that cuFFT or cuBLAS would */
};

/* Items of one stage, for one lane. */
struct bb_cuda_batch {
    cudaStream_t stream;
    struct bb_cuda_chain *chain; /* or NULL; it must be flushed before a library is called */
    cublasHandle_t blas;
    void **operands; /* on the GPU, for cuBLAS: three arrays of BB_CUDA_PRODUCTS pointers */
    int count;       /* 1 to BB_CUDA_BATCH_ITEMS */
    const struct bb_cuda_item *items;
};

struct bb_cuda_needs {
    float tiles_per_sm;
    size_t scratch_bytes; /* in each set; left alone by a stage that needs none */
    bool has_own_kernel;  /* for this cell, as well as a way through a library */
};

struct bb_cuda_stage {
    /* For start-up. It loads every kernel that the cell can need, which CUDA would leave until its first launch. */
    bool (*prepare)(const struct bb_cell *cell, struct bb_cuda_needs *needs, struct bb_error *error);
    /* Puts the work on the stream, and neither allocates nor waits. */
    bool (*launch)(const struct bb_cuda_batch *batch, struct bb_error *error);
};

extern const struct bb_cuda_stage bb_cuda_fft_stage, bb_cuda_unpack_stage, bb_cuda_antenna_noise_stage,
    bb_cuda_measure_stage, bb_cuda_dmrs_beam_weights_stage, bb_cuda_beamform_stage, bb_cuda_estimate_stage,
    bb_cuda_irc_covariance_stage, bb_cuda_weights_stage, bb_cuda_equalize_stage, bb_cuda_data_cfo_stage,
    bb_cuda_decode_stage, bb_cuda_srs_estimate_stage, bb_cuda_rzf_weights_stage, bb_cuda_track_stage,
    bb_cuda_demap_stage, bb_cuda_encode_stage, bb_cuda_modulate_stage, bb_cuda_precode_stage, bb_cuda_ifft_stage,
    bb_cuda_pack_stage, bb_cuda_unpack_beamform_dmrs_stage, bb_cuda_unpack_beamform_demap_stage,
    bb_cuda_unpack_srs_estimate_stage, bb_cuda_modulate_precode_pack_stage, bb_cuda_clear_grid_stage, bb_cuda_ssb_stage,
    bb_cuda_pdcch_stage, bb_cuda_csi_rs_stage, bb_cuda_pucch_stage, bb_cuda_unpack_pucch_stage,
    bb_cuda_prach_demodulate_stage, bb_cuda_prach_detect_stage;
extern const struct bb_cuda_stage bb_cuda_convert_dmrs_stage, bb_cuda_convert_antenna_dmrs_stage,
    bb_cuda_deprecode_stage, bb_cuda_modulate_compress_stage, bb_cuda_uci_stage;
extern const struct bb_cuda_stage bb_cuda_reencode_stage, bb_cuda_reprecode_stage, bb_cuda_cancel_stage,
    bb_cuda_redecode_stage;

#ifdef __cplusplus
}
#endif

#endif
