#include "propagation/noise.h"

void bb_noise_make(struct bb_noise *noise, struct bb_random *random, double power)
{
    for (int i = 0; i < BB_COUNT(noise->values); i += 2) {
        noise->values[i] = (float)(bb_random_normal(random) * sqrt(power / 2));
        noise->values[i + 1] = -noise->values[i];
    }
}

void bb_noise_draw(const struct bb_noise *noise, struct bb_random *random, struct bb_complex *out, size_t count)
{
    struct bb_random own = *random; /* a copy cannot alias the output */
    for (size_t i = 0; i < count; i += 2) {
        uint64_t picks = bb_random_next(&own);
        out[i] = bb_cmake(noise->values[(uint16_t)picks], noise->values[(uint16_t)(picks >> 16)]);
        out[i + 1] = bb_cmake(noise->values[(uint16_t)(picks >> 32)], noise->values[picks >> 48]);
    }
    *random = own;
}
