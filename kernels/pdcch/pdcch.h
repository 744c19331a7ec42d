/* `pdcch`: codes, scrambles, modulates and precodes each DCI, and adds its DM-RS (TS 38.211 7.3.2 and 7.4.1.3). For CPU
 * and GPU alike. */
#ifndef BB_KERNELS_PDCCH_PDCCH_H
#define BB_KERNELS_PDCCH_PDCCH_H

#include "kernels/common/control_row.h"
#include "nr/coreset.h"

/* Sequences are kept in steps of the generator that hold whole REGs. */
enum {
    BB_REG_BITS = BB_CCE_BITS / BB_CCE_REGS,
    BB_REG_PILOT_BITS = 6,
    BB_REGS_PER_STEP = BB_GOLD_STEP / BB_REG_BITS,
    BB_PILOT_PRBS_PER_STEP = BB_GOLD_STEP / BB_REG_PILOT_BITS,
    BB_SCRAMBLING_STEPS = BB_MOST_CCES * BB_CCE_REGS / BB_REGS_PER_STEP,
    BB_PILOT_STEPS = BB_CORESET_GROUPS * BB_CORESET_GROUP_PRBS / BB_PILOT_PRBS_PER_STEP,
};

struct bb_planned_pdcch {
    struct bb_planned_control control; /* its box is the CORESET's */
    int cce;
    struct bb_cce_map map;
    /* If `wideband`, it sends DM-RS in all of these groups and nowhere else. An earlier DCI may send the rest. */
    uint64_t pilot_groups;
    bool wideband;
    int first_pilot_bit; /* of the CORESET's lowest PRB */
    uint32_t c_init, dmrs_c_init[BB_CORESET_SYMBOLS];
    struct bb_dci dci;
};

/* What a kernel works out first. Pilots count from the CORESET's lowest PRB. */
struct bb_pdcch_bits {
    uint64_t scrambling[BB_SCRAMBLING_STEPS], pilots[BB_CORESET_SYMBOLS][BB_PILOT_STEPS];
    uint32_t buffer[BB_DCI_BUFFER_WORDS];
    struct bb_prb_bits prbs; /* of its CCEs */
};

BB_INLINE const struct bb_planned_pdcch *bb_plan_pdcchs(const struct bb_plan *plan)
{
    return (const struct bb_planned_pdcch *)bb_plan_entries(plan, &plan->lists[BB_PDCCH]);
}

BB_INLINE int bb_pdcch_prbs(const struct bb_planned_pdcch *pdcch)
{
    return pdcch->dci.level * BB_CCE_REGS / pdcch->map.symbols;
}

/* What it writes in a PRB of its box, a bit each. */
BB_INLINE unsigned bb_pdcch_subcarriers(const struct bb_planned_pdcch *pdcch, int prb, bool has_data)
{
    bool has_pilots =
        pdcch->wideband ? pdcch->pilot_groups >> (prb - pdcch->map.prb_start) / BB_CORESET_GROUP_PRBS & 1 : has_data;
    return (has_data ? BB_ALL_SUBCARRIERS & ~BB_PDCCH_DMRS_SUBCARRIERS : 0) |
           (has_pilots ? BB_PDCCH_DMRS_SUBCARRIERS : 0);
}

/* The scrambled bits of a REG. They are counted by PRB first, and then by symbol (7.3.2.5). */
BB_INLINE uint32_t bb_pdcch_data(const struct bb_tables *tables, const struct bb_planned_pdcch *pdcch,
                                 const struct bb_pdcch_bits *bits, int reg)
{
    return bb_dci_sent_bits(&tables->dci, &pdcch->dci, bits->buffer, reg * BB_REG_BITS) ^
           (uint32_t)(bits->scrambling[reg / BB_REGS_PER_STEP] >> reg % BB_REGS_PER_STEP * BB_REG_BITS);
}

/* Those between the pilots of a PRB in the CORESET's nth symbol, for bb_row_value. */
BB_INLINE uint32_t bb_pdcch_row(const struct bb_planned_pdcch *pdcch, const struct bb_pdcch_bits *bits, int prb,
                                int nth, uint32_t data)
{
    unsigned place = (unsigned)(prb - pdcch->map.prb_start);
    uint32_t pilots = (uint32_t)(bits->pilots[nth][place / BB_PILOT_PRBS_PER_STEP] >>
                                 place % BB_PILOT_PRBS_PER_STEP * BB_REG_PILOT_BITS);
    return (data & 3) | (data & 0xfc) << 2 | (data & 0x3f00) << 4 | (data & 0x3c000) << 6 | (pilots & 3) << 2 |
           (pilots & 0xc) << 8 | (pilots & 0x30) << 14;
}

#endif
