#include "kernels/common/cuda/stage.cuh"

const bb_cuda_stage bb_cuda_unpack_pucch_stage = {};
