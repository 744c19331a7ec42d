#define LANES 8

#include "kernels/prach/cpu/demodulate_lanes.h"
#include "kernels/prach/cpu/detect_lanes.h"
#include "kernels/prach/cpu/stages.h"

const struct bb_prach_loops bb_prach_avx2 = {demodulate, detect};
