/* Complex Gaussian values, picked from a table: computing each would take longer than all the rest of the emulation.
 * Once it is made, any thread. */
#ifndef BB_PROPAGATION_NOISE_H
#define BB_PROPAGATION_NOISE_H

#include "base/complex.h"
#include "base/random.h"

struct bb_noise {
    float values[1 << 16];
};

void bb_noise_make(struct bb_noise *noise, struct bb_random *random, double power);

/* `count` is even. */
void bb_noise_draw(const struct bb_noise *noise, struct bb_random *random, struct bb_complex *out, size_t count);

#endif
