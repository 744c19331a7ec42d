/* Reserved REs for tests. */
#ifndef BB_TESTS_RESERVED_H
#define BB_TESTS_RESERVED_H

#include "phy/request.h"
#include "tests/support/scene.h"

/* A block of whole PRBs like an SSB or a CORESET, or a comb like a CSI-RS of density 3, 1 or 0.5. */
static inline struct bb_reservation random_reservation(const struct bb_cell *cell, struct bb_random *random)
{
    int kind = bb_random_below(random, 5), symbols = 1 + bb_random_below(random, kind ? 2 : 4);
    uint16_t mask = kind == 0   ? BB_ALL_SUBCARRIERS
                    : kind == 1 ? (uint16_t)(0x111 << bb_random_below(random, 4))
                                : (uint16_t)(3 << 2 * bb_random_below(random, 6));
    struct bb_reservation res = {.subcarriers = {kind == 3 ? 0 : mask, kind == 4 ? 0 : mask}};
    res.symbols = ((1u << symbols) - 1) << bb_random_below(random, BB_SYMBOLS + 1 - symbols);
    res.prbs = 1 + bb_random_below(random, cell->prbs);
    res.prb_start = bb_random_below(random, cell->prbs + 1 - res.prbs);
    return res;
}

/* Adds it to the scene unless one of the grants could not be sent round it. */
static inline bool scene_reserve(struct scene *scene, const struct bb_reservation *res)
{
    struct bb_reserved more = scene->reserved;
    struct bb_grant_fault fault;
    bb_reserve(&more, res);
    bool fits = true;
    for (int u = 0; u < scene->count; u++)
        fits = fits && bb_re_map_check(&more, &scene->grants[u], &fault);
    if (fits)
        scene->reserved = more;
    return fits;
}

static inline void scene_reserve_randomly(struct scene *scene, struct bb_random *random)
{
    for (int i = 0; i < 12; i++) {
        struct bb_reservation res = random_reservation(&scene->cell, random);
        scene_reserve(scene, &res);
    }
}

/* Tries one in each half of the slot, and keeps those that the carrier and the grants leave room for. */
static inline void scene_add_random_ssbs(struct scene *scene, struct bb_random *random)
{
    int room = scene->cell.prbs * BB_SUBCARRIERS - BB_SSB_SUBCARRIERS;
    for (int half = 0; half < 2 && room >= 0; half++) {
        struct bb_ssb ssb = {
            .index = half, .l_max = 8, .symbol_start = 7 * half + bb_random_below(random, 4), .payload = {1}};
        ssb.subcarrier_start = bb_random_below(random, room + 1);
        struct bb_extent box = bb_pdu_extent(&(struct bb_pdu){BB_SSB, .ssb = ssb});
        if (scene_reserve(scene, &(struct bb_reservation){box.symbols, box.prb_start, box.prbs, {0xfff, 0xfff}}))
            scene->ssbs[scene->ssb_count++] = ssb;
    }
}

#endif
