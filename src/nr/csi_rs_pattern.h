/* Where a CSI-RS has its resource elements, and what each port sends on them (TS 38.211 7.4.1.5). Pure functions; the
 * inline ones also run on a GPU. */
#ifndef BB_NR_CSI_RS_PATTERN_H
#define BB_NR_CSI_RS_PATTERN_H

#include "nr/csi_rs.h"
#include "nr/grant.h"
#include "nr/re_set.h"

enum { BB_CSI_RS_ROWS = 18, BB_CSI_RS_MOST_PORTS = 32, BB_CSI_RS_MOST_SYMBOLS = 4 };

/* Ports are numbered within a CDM group first, then by the groups' subcarriers, and then by their symbols. */
struct bb_csi_rs_pattern {
    uint16_t subcarriers, symbols;         /* a bit each */
    uint8_t order[BB_CSI_RS_MOST_SYMBOLS]; /* those symbols, as the ports take them: l_1 may be before l_0 */
    uint8_t ports;
    uint8_t cdm_symbols; /* of a group */
    uint8_t density;     /* enum bb_csi_rs_density */
};

/* Whether the standard allows its row, bitmap, symbols and density, and the carrier has its PRBs. The functions below
 * need that. */
bool bb_csi_rs_check(const struct bb_csi_rs *csi_rs, const struct bb_cell *cell, struct bb_grant_fault *fault);

struct bb_csi_rs_pattern bb_csi_rs_pattern_of(const struct bb_csi_rs *csi_rs);

/* Of all its ports. */
struct bb_re_set bb_csi_rs_res(const struct bb_csi_rs *csi_rs);

BB_INLINE uint32_t bb_csi_rs_c_init(int scrambling_id, int slot_in_frame, int symbol)
{
    uint32_t id = (uint32_t)scrambling_id;
    return (((uint32_t)(BB_SYMBOLS * slot_in_frame + symbol + 1) * (2 * id + 1) << 10) + id) & 0x7fffffff;
}

BB_INLINE bool bb_csi_rs_has_prb(const struct bb_csi_rs_pattern *pattern, int prb)
{
    return pattern->density < BB_DENSITY_EVEN || prb % 2 == (pattern->density == BB_DENSITY_ODD);
}

/* Where a PRB's bits begin in a symbol's sequence: twice the floor of n alpha. */
BB_INLINE int bb_csi_rs_first_bit(const struct bb_csi_rs_pattern *pattern, int prb)
{
    int halves = pattern->density == BB_DENSITY_3 ? 6 : pattern->density == BB_DENSITY_1 ? 2 : 1;
    return 2 * (prb * halves * (pattern->ports > 1 ? 2 : 1) / 2);
}

/* From the sequence's bits there, two for each of the PRB's subcarriers, before any cover code. */
BB_INLINE uint32_t bb_csi_rs_row_bits(const struct bb_csi_rs_pattern *pattern, uint32_t bits)
{
    if (pattern->density == BB_DENSITY_3)
        return ((bits & 3) | (bits >> 2 & 3) << 8 | (bits >> 4 & 3) << 16) * 0x55;
    return pattern->ports > 1 ? (bits & 15) * 0x111111 : (bits & 3) * 0x555555;
}

BB_INLINE int bb_csi_rs_group_ports(const struct bb_csi_rs_pattern *pattern)
{
    return pattern->ports > 1 ? 2 * pattern->cdm_symbols : 1;
}

/* The first port of the CDM group on one of its subcarriers, in the nth symbol of `order`. */
BB_INLINE int bb_csi_rs_first_port(const struct bb_csi_rs_pattern *pattern, int nth, int k)
{
    if (pattern->ports == 1)
        return 0;
    int across = bb_popcount(pattern->subcarriers) / 2, below = bb_popcount(pattern->subcarriers & ((1u << k) - 1)) / 2;
    return (nth / pattern->cdm_symbols * across + below) * bb_csi_rs_group_ports(pattern);
}

/* Whether w_f(k') w_t(l') is -1 for port s of that group. Tables 7.4.1.5.3-3 to -5 are Walsh codes. */
BB_INLINE bool bb_csi_rs_is_negated(int s, int nth, int k)
{
    return (s & k & 1) ^ (s >> 1 & nth & 1) ^ (s >> 2 & nth >> 1 & 1);
}

#endif
