#include "kernels/pusch/cpu/convert_dmrs_lanes.h"

void bb_convert_dmrs_avx2(const struct bb_conversion_job *job, void *scratch)
{
    convert_dmrs(job, scratch);
}
