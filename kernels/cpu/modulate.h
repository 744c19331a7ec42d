/* `modulate`: QAM, layer mapping and DM-RS (TS 38.211 7.3.1.2, 7.3.1.3, 7.4.1.1). Any thread. */
#ifndef BB_KERNELS_CPU_MODULATE_H
#define BB_KERNELS_CPU_MODULATE_H

#include "kernels/cpu/cpu.h"

/* The range is of PRBs and symbols. With weights from sounding it fills the rows of the layers' grid that each region
 * has. Without, it fills all of the antennas' grid: port p is antenna p, and the rest is zero. */
void bb_cpu_modulate(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range);

/* From the labels of bb_encode_user to a grid whose streams are the user's layers. The range is of the grant's PRBs,
 * counted on the carrier, and of symbols. Elements that carry nothing become zero. */
void bb_modulate_user(const struct bb_cpu *cpu, const struct bb_user *user, const uint8_t *labels,
                      struct bb_range range, struct bb_complex *grid);

/* One PRB of a user, in symbols that its data fills. */
struct bb_qam_mapping {
    const struct bb_complex *points; /* by label */
    int layers;
    unsigned symbols;
    const uint8_t *labels[BB_SYMBOLS];           /* [subcarrier][layer] */
    struct bb_complex *rows[BB_MAX_USER_LAYERS]; /* [symbol][subcarrier] */
};

void bb_map_plain(const struct bb_qam_mapping *job);
void bb_map_avx2(const struct bb_qam_mapping *job);

#endif
