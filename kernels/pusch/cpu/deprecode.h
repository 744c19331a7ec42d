/* The inner loops of the two stages of transform precoding, `convert_dmrs` and `deprecode`. Each is written once, in
 * NAME_lanes.h, which the compiler puts in vectors. Any thread. */
#ifndef BB_KERNELS_PUSCH_CPU_DEPRECODE_H
#define BB_KERNELS_PUSCH_CPU_DEPRECODE_H

#include "kernels/common/cpu/cpu.h"

/* Converts a user's `nth` DM-RS symbol on some of the carrier's PRBs and antennas. */
struct bb_conversion_job {
    const struct bb_work *work;
    const struct bb_user *user;
    int nth;
    struct bb_span prbs, antennas;
};

void bb_convert_dmrs_plain(const struct bb_conversion_job *job, void *scratch);
void bb_convert_dmrs_avx2(const struct bb_conversion_job *job, void *scratch);

/* All of one user, as far as its LLRs. */
void bb_deprecode_plain(const struct bb_cpu *cpu, const struct bb_work *work, int user);
void bb_deprecode_avx2(const struct bb_cpu *cpu, const struct bb_work *work, int user);
void bb_deprecode_avx512(const struct bb_cpu *cpu, const struct bb_work *work, int user);

/* The first `count` powers of e^(j radians). Each doubling takes one sine and cosine, and adds one rounding. */
static inline void bb_make_powers(float radians, int count, struct bb_complex *powers)
{
    powers[0] = bb_cmake(1, 0);
    for (int known = 1; known < count; known *= 2) {
        struct bb_complex factor = bb_cexpj(radians * (float)known), *restrict next = powers + known;
        for (int i = 0, more = bb_min(known, count - known); i < more; i++)
            next[i] = bb_cmul(powers[i], factor);
    }
}

/* The low-PAPR sequence of a user's `nth` DM-RS symbol. `spare` has as much room as `values`. */
void bb_cpu_low_papr_dmrs(const struct bb_user *user, int nth, struct bb_complex *values, struct bb_complex *spare);

#endif
