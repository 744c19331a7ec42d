/* A probe's twelve pilots are three vectors: the first pilots of pairs 0 to 3, their second pilots, and both of pairs 4
 * and 5. */
#include "kernels/cpu/avx2.h"
#include "kernels/cpu/measure.h"

enum { PILOTS = 2 * BB_MAX_PROBE_PAIRS, MAX_PAIRS_PER_PRB = 3 };
_Static_assert(PILOTS == PRB_VECTORS * PER_VECTOR, "a probe is three vectors");

static const int pilot_in_place[PILOTS] = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 9, 11};

/* The probe's bits of the sequence with its port's cover, two for each pilot. */
UNROLLED uint32_t probe_signs(const struct bb_layer *layer, int type, int nth, int prb, int first_pair)
{
    int per_prb = 2 * bb_dmrs_pilots_per_prb(type), second = nth & (layer->user->grant.dmrs.length - 1);
    int last_prb = layer->user->grant.prb_start + layer->user->grant.prbs - 1;
    uint64_t bits = 0;
    for (int i = 0; i * per_prb < 2 * PILOTS + per_prb; i++)
        bits |= (uint64_t)layer->measure->pilots[nth][bb_min(prb + i, last_prb)] << i * per_prb;
    return (uint32_t)(bits >> 4 * first_pair) ^ (bb_dmrs_cover(type, layer->port, 0, second) < 0 ? 0x333333 : 0) ^
           (bb_dmrs_cover(type, layer->port, 1, second) < 0 ? 0xcccccc : 0);
}

UNROLLED __m128 load_two(const struct bb_complex *first, const struct bb_complex *second)
{
    return _mm_loadh_pi(_mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)first)), (const __m64 *)second);
}

UNROLLED void add_symbol(struct sum sums[PRB_VECTORS], const struct bb_complex *row, const int *offsets, uint32_t signs)
{
    for (int v = 0; v < PRB_VECTORS; v++, offsets += PER_VECTOR) {
        const int *p = pilot_in_place + v * PER_VECTOR;
        __m256i to_top = _mm256_setr_epi32(31 - 2 * p[0], 30 - 2 * p[0], 31 - 2 * p[1], 30 - 2 * p[1], 31 - 2 * p[2],
                                           30 - 2 * p[2], 31 - 2 * p[3], 30 - 2 * p[3]);
        __m256 sent = _mm256_blendv_ps(_mm256_set1_ps(1), _mm256_set1_ps(-1),
                                       _mm256_castsi256_ps(_mm256_sllv_epi32(_mm256_set1_epi32((int)signs), to_top)));
        add_product(&sums[v], sent,
                    _mm256_set_m128(load_two(row + offsets[2], row + offsets[3]),
                                    load_two(row + offsets[0], row + offsets[1])));
    }
}

UNROLLED void gather(const struct bb_work *work, int u, const struct bb_probes *probes, int type,
                     struct bb_complex *values)
{
    const struct bb_user *user = &work->plan->users[u];
    int per_prb = bb_dmrs_pilots_per_prb(type), length = user->grant.dmrs.length, antennas = work->cell.antennas;
    /* From the first pilot of the probe's first PRB, by where in that PRB it begins. Unused pairs repeat the first. */
    int offsets[MAX_PAIRS_PER_PRB][PILOTS];
    for (int first_pair = 0; first_pair < per_prb / 2; first_pair++)
        for (int i = 0; i < PILOTS; i++) {
            int pilot = 2 * first_pair + pilot_in_place[i] % (2 * probes->pairs);
            offsets[first_pair][i] =
                (int)bb_grid_index(antennas, pilot / per_prb, 0, 0) + bb_dmrs_subcarrier(type, 0, pilot % per_prb);
        }
    for (int index = 0; index < probes->count; index++) {
        struct bb_probe probe = bb_find_probe(work, u, probes, index);
        int prb = user->grant.prb_start + probe.first_pair / (per_prb / 2),
            first_pair = probe.first_pair % (per_prb / 2);
        const struct bb_complex *origin = work->grid + bb_grid_index(antennas, prb, probe.antenna, 0) +
                                          bb_dmrs_subcarrier(type, probe.layer.cdm_group, 0);
        for (int occasion = 0; occasion < user->occasions; occasion++) {
            struct sum sums[PRB_VECTORS] = {0};
            for (int nth = occasion * length; nth < (occasion + 1) * length; nth++)
                add_symbol(sums, origin + user->dmrs_symbol[nth] * BB_SUBCARRIERS, offsets[first_pair],
                           probe_signs(&probe.layer, type, nth, prb, first_pair));
            struct bb_complex pairs[2 * PER_VECTOR];
            __m256 last = conjugate_total(sums[2]);
            store(pairs, 0, conjugate_total(sums[0]) + conjugate_total(sums[1]));
            store(pairs, 1, last + _mm256_permute2f128_ps(last, last, 1));
            for (int pair = 0; pair < probes->pairs; pair++)
                values[(occasion * probes->pairs + pair) * BB_MAX_PROBES + index] = pairs[pair];
        }
    }
}

void bb_gather_avx2(const struct bb_work *work, int user, const struct bb_probes *probes, struct bb_complex *values)
{
    const struct bb_grant *grant = &work->plan->users[user].grant;
    int dc = bb_cell_dc(&work->cell) - grant->prb_start * BB_SUBCARRIERS;
    if (dc >= 0 && dc < grant->prbs * BB_SUBCARRIERS &&
        grant->prbs * bb_dmrs_pilots_per_prb(grant->dmrs.type) <= 2 * PILOTS)
        bb_gather_plain(work, user, probes, values); /* probes may have no room to step aside */
    else if (grant->dmrs.type == 1)
        gather(work, user, probes, 1, values);
    else
        gather(work, user, probes, 2, values);
}
