/* The inner loops of the SSB, PDCCH and CSI-RS: see kernels/common/control_row.h. Any thread. */
#ifndef BB_KERNELS_COMMON_CPU_CONTROL_ROW_H
#define BB_KERNELS_COMMON_CPU_CONTROL_ROW_H

#include "kernels/common/control_row.h"
#include "kernels/common/cpu/cpu.h"

struct bb_row_job {
    const struct bb_complex *values; /* for all subcarriers */
    unsigned subcarriers;            /* a bit each. The others stay as they are */
    int antennas;
    const struct bb_complex *weights; /* [antenna], or [antenna][subcarrier] */
    bool by_subcarrier;
    struct bb_complex *out; /* the first antenna's row */
    int ahead;              /* from there to the row that is likely to be written next, in values */
};

/* bb_row_value for each subcarrier. */
void bb_modulate_row_plain(uint32_t bits, float amplitude, struct bb_complex *values);
void bb_modulate_row_avx2(uint32_t bits, float amplitude, struct bb_complex *values);

/* Writes the values times each antenna's weights. */
void bb_precode_row_plain(const struct bb_row_job *job);
void bb_precode_row_avx2(const struct bb_row_job *job);

/* A row of a PDU that has one port. */
void bb_cpu_send_row(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_planned_control *control,
                     int prb, int symbol, const struct bb_complex *values, unsigned subcarriers);

#endif
