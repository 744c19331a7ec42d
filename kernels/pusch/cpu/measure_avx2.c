/* A snapshot's twelve pilots are three vectors: the first pilots of pairs 0 to 3, their second pilots, and both of
 * pairs 4 and 5. */
#include "kernels/common/cpu/avx2.h"
#include "kernels/pusch/cpu/measure.h"

enum { PILOTS = 2 * BB_MAX_SNAPSHOT_PAIRS, MAX_PAIRS_PER_PRB = 3, AHEAD = 4 };
_Static_assert(PILOTS == PRB_VECTORS * PER_VECTOR, "a probe is three vectors");

static const int pilot_in_place[PILOTS] = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 9, 11};

/* The snapshot's bits of the sequence with its port's OCC, two for each pilot. */
UNROLLED uint32_t snapshot_signs(const struct bb_layer *layer, int type, int length, int nth, int prb, int first_pair)
{
    int per_prb = 2 * bb_dmrs_pilots_per_prb(type), second = nth & (length - 1);
    int last_prb = layer->user->grant.prb_start + layer->user->grant.prbs - 1;
    uint64_t bits = 0;
    for (int i = 0; i * per_prb < 2 * PILOTS + per_prb; i++)
        bits |= (uint64_t)layer->stats->sequence[nth][bb_min(prb + i, last_prb)] << i * per_prb;
    return (uint32_t)(bits >> 4 * first_pair) ^ (bb_dmrs_occ(type, layer->port, 0, second) < 0 ? 0x333333 : 0) ^
           (bb_dmrs_occ(type, layer->port, 1, second) < 0 ? 0xcccccc : 0);
}

UNROLLED __m128 load_two(const struct bb_complex *first, const struct bb_complex *second)
{
    return _mm_loadh_pi(_mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)first)), (const __m64 *)second);
}

UNROLLED void store_one(struct bb_complex *out, __m128 two, bool second)
{
    if (second)
        _mm_storeh_pi((__m64 *)out, two);
    else
        _mm_storel_pi((__m64 *)out, two);
}

UNROLLED void add_symbol(struct sum sums[PRB_VECTORS], const struct bb_complex *row, const int *offsets, uint32_t signs)
{
#pragma GCC unroll 3
    for (int v = 0; v < PRB_VECTORS; v++, offsets += PER_VECTOR) {
        const int *p = pilot_in_place + v * PER_VECTOR;
        __m256i to_top = _mm256_setr_epi32(31 - 2 * p[0], 30 - 2 * p[0], 31 - 2 * p[1], 30 - 2 * p[1], 31 - 2 * p[2],
                                           30 - 2 * p[2], 31 - 2 * p[3], 30 - 2 * p[3]);
        add_product(&sums[v], signs_of(_mm256_set1_epi32((int)signs), to_top),
                    _mm256_set_m128(load_two(row + offsets[2], row + offsets[3]),
                                    load_two(row + offsets[0], row + offsets[1])));
    }
}

/* Of a snapshot. */
struct place {
    const struct bb_layer *layer;
    const struct bb_complex *origin; /* its first PRB's first pilot, in symbol 0 */
    int prb, first_pair;
};

/* As bb_snapshot_at, with each snapshot a step from the last rather than four divisions. */
UNROLLED void find_places(const struct bb_work *work, const struct bb_user *user, const struct bb_layer *layers,
                          const struct bb_snapshots *snapshots, int type, struct place *places)
{
    int pairs_per_prb = bb_dmrs_pilots_per_prb(type) / 2, antennas = work->cell.antennas;
    int place = bb_snapshot_place(snapshots, 0), stride = BB_SNAPSHOT_STRIDE % snapshots->places;
    int path_step = snapshots->paths / snapshots->count, remainder_step = snapshots->paths % snapshots->count;
    for (int index = 0, antenna = 0, remainder = 0; index < snapshots->count; index++) {
        for (; antenna >= antennas; antenna -= antennas)
            layers++;
        int from_start = bb_place_first_pair(snapshots, place);
        int prb = user->grant.prb_start + from_start / pairs_per_prb;
        const struct bb_complex *row = work->grid + bb_grid_index(antennas, prb, bb_sampled_antenna(work, antenna), 0);
        places[index] = (struct place){layers, row + bb_dmrs_subcarrier(type, layers->cdm_group, 0), prb,
                                       from_start % pairs_per_prb};
        place += stride - (place + stride < snapshots->places ? 0 : snapshots->places);
        remainder += remainder_step;
        antenna += path_step + (remainder >= snapshots->count);
        remainder -= remainder >= snapshots->count ? snapshots->count : 0;
    }
}

/* Snapshots are scattered, so each is fetched some snapshots ahead: a pilot of every pair. */
UNROLLED void fetch(const struct bb_complex *row, const int *offsets)
{
    for (int i = 0; i < PER_VECTOR; i++)
        __builtin_prefetch(row + offsets[i]);
    __builtin_prefetch(row + offsets[PILOTS - 2]);
    __builtin_prefetch(row + offsets[PILOTS - 1]);
}

UNROLLED void gather(const struct bb_work *work, int u, const struct bb_snapshots *snapshots, int type, int length,
                     struct bb_complex *values)
{
    const struct bb_user *user = &work->plan->users[u];
    int per_prb = bb_dmrs_pilots_per_prb(type), antennas = work->cell.antennas;
    /* From the first pilot of the snapshot's first PRB, by where in that PRB it begins. Unused pairs repeat the first.
     */
    int offsets[MAX_PAIRS_PER_PRB][PILOTS];
    for (int first_pair = 0; first_pair < per_prb / 2; first_pair++)
        for (int i = 0; i < PILOTS; i++) {
            int pilot = 2 * first_pair + pilot_in_place[i] % (2 * snapshots->pairs);
            offsets[first_pair][i] =
                (int)bb_grid_index(antennas, pilot / per_prb, 0, 0) + bb_dmrs_subcarrier(type, 0, pilot % per_prb);
        }
    int pairs = snapshots->pairs;
    bool nulls = snapshots->null_phasor.re != 1 || snapshots->null_phasor.im != 0;
    struct bb_complex conjugate = bb_conj(snapshots->null_phasor);
    __m256 phasor = broadcast(&snapshots->null_phasor), back = broadcast(&conjugate);
    __m256 both_phasors = _mm256_blend_ps(phasor, back, 0xf0);
    struct bb_layer layers[BB_MAX_USER_LAYERS];
    for (int l = 0; l < user->grant.dmrs.layers; l++)
        layers[l] = bb_user_layer(work, u, l);
    struct place places[BB_MAX_SNAPSHOTS];
    find_places(work, user, layers, snapshots, type, places);
    for (int index = 0; index < snapshots->count; index++) {
        const struct place *at = &places[index];
        for (int nth = 0; index + AHEAD < snapshots->count && nth < user->occasions * length; nth++)
            fetch(at[AHEAD].origin + user->dmrs_symbol[nth] * BB_SUBCARRIERS, offsets[at[AHEAD].first_pair]);
        for (int occasion = 0; occasion < user->occasions; occasion++) {
            struct sum sums[PRB_VECTORS] = {0};
            for (int nth = occasion * length; nth < (occasion + 1) * length; nth++)
                add_symbol(sums, at->origin + user->dmrs_symbol[nth] * BB_SUBCARRIERS, offsets[at->first_pair],
                           snapshot_signs(at->layer, type, length, nth, at->prb, at->first_pair));
            __m256 firsts = conjugate_total(sums[0]), seconds = conjugate_total(sums[1]);
            __m256 last = conjugate_total(sums[2]);
            if (nulls) {
                firsts = multiply(phasor, firsts);
                seconds = multiply(back, seconds);
                last = multiply(both_phasors, last);
            }
            __m256 front = firsts + seconds;
            const __m128 twos[] = {_mm256_castps256_ps128(front), _mm256_extractf128_ps(front, 1),
                                   _mm256_castps256_ps128(last) + _mm256_extractf128_ps(last, 1)};
            struct bb_complex *out = values + occasion * pairs * BB_MAX_SNAPSHOTS + index;
            EACH (pair, BB_MAX_SNAPSHOT_PAIRS)
                if (pair < pairs)
                    store_one(out + pair * BB_MAX_SNAPSHOTS, twos[pair / 2], pair % 2);
        }
    }
}

void bb_gather_snapshots_avx2(const struct bb_work *work, int user, const struct bb_snapshots *snapshots,
                              struct bb_complex *values)
{
    const struct bb_dmrs *dmrs = &work->plan->users[user].grant.dmrs;
    if (snapshots->dc_pair >= 0)
        bb_gather_snapshots_plain(work, user, snapshots, values);
    else if (dmrs->type == 1 && dmrs->length == 1)
        gather(work, user, snapshots, 1, 1, values);
    else if (dmrs->type == 1)
        gather(work, user, snapshots, 1, 2, values);
    else
        gather(work, user, snapshots, 2, dmrs->length, values);
}

/* A vector has both rows of two PRBs, which may be the same. */
UNROLLED void correlate_pairs(const struct bb_work *work, int user, int type, struct bb_pair_sums *sums)
{
    const struct bb_grant *grant = &work->plan->users[user].grant;
    const struct bb_pilot_row rows[2] = {bb_pilot_row_of(work, user, 0), bb_pilot_row_of(work, user, 1)};
    const int occs[2] = {rows[0].occ < 0 ? 0xccc : 0, rows[1].occ < 0 ? 0xccc : 0};
    for (int i = 0; i < grant->prbs; i += 2) {
        int prbs[2] = {grant->prb_start + i, grant->prb_start + bb_min(i + 1, grant->prbs - 1)}, all[PER_VECTOR];
        const struct bb_complex *from[PER_VECTOR];
        for (int j = 0; j < PER_VECTOR; j++) {
            from[j] = rows[j % 2].first + bb_grid_index(work->cell.antennas, prbs[j / 2], 0, 0);
            all[j] = rows[j % 2].bits[prbs[j / 2]] ^ occs[j % 2];
        }
        __m256i bits = _mm256_setr_epi32(all[0], all[0], all[1], all[1], all[2], all[2], all[3], all[3]);
        __m256 before = _mm256_setzero_ps(), power = before;
        struct sum phasor = empty_sum();
        for (int first = 0; first < bb_dmrs_pilots_per_prb(type); first += 2) {
            struct sum sum = empty_sum();
            for (int pilot = first; pilot < first + 2; pilot++) {
                int k = bb_dmrs_subcarrier(type, 0, pilot);
                add_product(&sum,
                            signs_of(bits, _mm256_set1_epi64x((int64_t)(30 - 2 * pilot) << 32 | (31 - 2 * pilot))),
                            _mm256_set_m128(load_two(from[2] + k, from[3] + k), load_two(from[0] + k, from[1] + k)));
            }
            __m256 pair = conjugate_total(sum);
            if (first) {
                add_product(&phasor, before, pair);
                power += before * before + pair * pair;
            }
            before = pair;
        }
        __m256 phasors = conjugate_total(phasor);
        phasors += _mm256_permute_ps(phasors, 0x4e);
        power += _mm256_permute_ps(power, 0x4e);
        power = 0.5f * (power + swapped(power));
        sums[i] = (struct bb_pair_sums){{phasors[0], phasors[1]}, power[0]};
        sums[prbs[1] - grant->prb_start] = (struct bb_pair_sums){{phasors[4], phasors[5]}, power[4]};
    }
}

void bb_correlate_pairs_avx2(const struct bb_work *work, int user, struct bb_pair_sums *sums)
{
    if (work->plan->users[user].grant.dmrs.type == 1)
        correlate_pairs(work, user, 1, sums);
    else
        correlate_pairs(work, user, 2, sums);
}
