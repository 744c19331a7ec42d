/* Where DM-RS and data lie in a grant (TS 38.211 6.4.1.1 and 7.4.1.1). Pure functions. */
#ifndef BB_NR_DMRS_H
#define BB_NR_DMRS_H

#include "nr/grant.h"

/* An occasion is one DM-RS symbol, or the two of a double one. */
enum { BB_MAX_OCCASIONS = 4 };

/* The symbols that hold DM-RS, a bit each. */
unsigned bb_dmrs_symbols(const struct bb_grant *grant);

/* Whether such symbols are all in pairs of neighbours. */
bool bb_dmrs_is_double(unsigned symbols);

/* The subcarriers of a PRB that carry data in those symbols, a bit each. */
unsigned bb_dmrs_data_subcarriers(const struct bb_dmrs *dmrs);

/* Resource elements of a PRB that carry data, over the whole slot. */
int bb_grant_data_per_prb(const struct bb_grant *grant);

/* c_init of a symbol's sequence. The sequence counts from `reference_prb`, two bits a pilot. */
uint32_t bb_dmrs_c_init(const struct bb_dmrs *dmrs, int slot_in_frame, int symbol);

BB_INLINE int bb_dmrs_cdm_groups(int type)
{
    return type + 1;
}

BB_INLINE int bb_dmrs_cdm_group(int type, int port)
{
    return port / 2 % bb_dmrs_cdm_groups(type);
}

/* Of one CDM group, in one PRB and symbol. */
BB_INLINE int bb_dmrs_pilots_per_prb(int type)
{
    return type == 1 ? 6 : 4;
}

/* The subcarrier of a CDM group's pilot, both counted from the start of any PRB. */
BB_INLINE int bb_dmrs_subcarrier(int type, int cdm_group, int pilot)
{
    return type == 1 ? 2 * pilot + cdm_group : pilot / 2 * 6 + pilot % 2 + 2 * cdm_group;
}

/* The reverse: which pilot of its own CDM group a subcarrier holds. */
BB_INLINE int bb_dmrs_pilot_at(int type, int k)
{
    return type == 1 ? k / 2 : k / 6 * 2 + k % 2;
}

/* The CDM group's pilot on the DC subcarrier. BB_NO_DC if the cell has no DC subcarrier or the group no pilot there. */
BB_INLINE int bb_dmrs_dc_pilot(const struct bb_cell *cell, int type, int cdm_group)
{
    int k = bb_cell_dc(cell), pilot = bb_dmrs_pilot_at(type, k);
    return k >= 0 && bb_dmrs_subcarrier(type, cdm_group, pilot) == k ? pilot : BB_NO_DC;
}

/* The same for one of a grant's layers, counted from the grant's first pilot; or -1. */
BB_INLINE int bb_grant_dc_pilot(const struct bb_cell *cell, const struct bb_grant *grant, int layer)
{
    int type = grant->dmrs.type, per_prb = bb_dmrs_pilots_per_prb(type);
    int pilot =
        bb_dmrs_dc_pilot(cell, type, bb_dmrs_cdm_group(type, grant->dmrs.ports[layer])) - grant->prb_start * per_prb;
    return pilot >= 0 && pilot < grant->prbs * per_prb ? pilot : -1;
}

/* The OCC, w_f(k') w_t(l'): 1 or -1. `second` is 1 in the second symbol of a double occasion, else 0. */
BB_INLINE int bb_dmrs_occ(int type, int port, int pilot, int second)
{
    return ((port & pilot & 1) ^ (second && port >= 2 * bb_dmrs_cdm_groups(type))) ? -1 : 1;
}

#endif
