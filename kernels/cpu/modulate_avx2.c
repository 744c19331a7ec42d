#include "kernels/cpu/avx2.h"
#include "kernels/cpu/modulate.h"

UNROLLED void map(const struct bb_qam_mapping *job, int layers)
{
    const struct bb_complex *points = job->points;
    BB_EACH_BIT (symbol, job->symbols)
        for (int layer = 0; layer < layers; layer++) {
            const uint8_t *labels = job->labels[symbol] + layer;
            struct bb_complex *out = job->rows[layer] + symbol * BB_SUBCARRIERS;
            for (int v = 0; v < PRB_VECTORS; v++, labels += PER_VECTOR * layers) {
                __m256 low = _mm256_blend_ps(broadcast(points + labels[0]), broadcast(points + labels[layers]), 0x0c);
                __m256 high = _mm256_blend_ps(broadcast(points + labels[2 * layers]),
                                              broadcast(points + labels[3 * layers]), 0xc0);
                store(out, v, _mm256_blend_ps(low, high, 0xf0));
            }
        }
}

void bb_map_avx2(const struct bb_qam_mapping *job)
{
    if (job->layers == 1)
        map(job, 1);
    else if (job->layers == 4)
        map(job, 4);
    else
        map(job, job->layers);
}
