/* What the PUSCH receiver's stages pass to each other, and where it lies in the buffers of slot/buffers.h. For CPU and
 * GPU alike. A stream is an antenna, or a beam if the cell has beams. */
#ifndef BB_KERNELS_PUSCH_BUFFERS_H
#define BB_KERNELS_PUSCH_BUFFERS_H

#include "kernels/common/work.h"

enum {
    BB_MAX_TERMS = 3,       /* of the channel as a polynomial in time */
    BB_MAX_INTERFERERS = 4, /* directions that IRC rejects on one PRB */
};

/* From `antenna_noise`. Unless `weighted` is set, every weight is 1, and the arrays are not read. */
struct bb_antenna_weights {
    int weighted;
    float weight[BB_MAX_ANTENNAS];       /* from 0 to 1: times this, the antenna's noise is that of the others */
    uint8_t substitute[BB_MAX_ANTENNAS]; /* the antenna itself, or if its weight is 0, one whose weight is not */
};

BB_INLINE float bb_weight_of_antenna(const struct bb_work *work, int antenna)
{
    return work->antenna_weights->weighted ? work->antenna_weights->weight[antenna] : 1;
}

/* Beams have the antennas' weights in them. */
BB_INLINE bool bb_streams_are_weighted(const struct bb_work *work)
{
    return !work->cell.beams && work->antenna_weights->weighted;
}

BB_INLINE float bb_stream_weight(const struct bb_work *work, int stream)
{
    return bb_streams_are_weighted(work) ? work->antenna_weights->weight[stream] : 1;
}

struct bb_prb_mask {
    uint32_t words[(BB_MAX_PRBS + 31) / 32];
};

BB_INLINE bool bb_prb_mask_has(const struct bb_prb_mask *set, int prb)
{
    return set->words[prb / 32] >> prb % 32 & 1;
}

/* From `measure`: what a user's DM-RS shows about the whole of its grant. The channel at a symbol is modelled as
 * cfo_phasor[symbol] (H_0 + t H_1 + t^2 H_2), with t from bb_symbol_time. The H_i are its "terms". */
struct bb_dmrs_stats {
    float noise;                 /* power, of a resource element at one antenna */
    int noise_samples;           /* that it was estimated from */
    float error;                 /* the mean square error of a channel estimate */
    float slope;                 /* of the phase, in radians a subcarrier, from the user's mean delay */
    float cfo;                   /* its carrier frequency offset, in subcarriers */
    float fitted;                /* the share of a DM-RS symbol's dimensions that the terms take up */
    int ici_reach;               /* see kernels/pusch/ici.h */
    int spread_class, snr_class; /* choose the Wiener filter by delay spread and SNR */
    int terms;                   /* that stand out from the noise; the others have no time weights */
    struct bb_complex time_weights[BB_MAX_TERMS][BB_MAX_DMRS_SYMBOLS]; /* of each DM-RS symbol in each term */
    struct bb_complex cfo_phasor[BB_SYMBOLS];
    struct bb_complex ramp[BB_SUBCARRIERS];              /* e^(j slope k) */
    uint16_t sequence[BB_MAX_DMRS_SYMBOLS][BB_MAX_PRBS]; /* a PRB's Gold bits, the first in bit 0 */
    struct bb_prb_mask jammed;                           /* see kernels/pusch/jamming.h */
};

/* From -1 to 1 over the slot. */
BB_INLINE float bb_symbol_time(int symbol)
{
    return (float)(2 * symbol - (BB_SYMBOLS - 1)) * (1.0f / (BB_SYMBOLS - 1));
}

/* The mean over a region's layers of the noise that `measure` found. */
BB_INLINE float bb_region_noise(const struct bb_work *work, const struct bb_region *region)
{
    float noise = 0;
    for (int layer = 0; layer < region->layers; layer++)
        noise += work->dmrs_stats[region->user[layer]].noise;
    return noise / (float)region->layers;
}

/* How many terms in time a region's channel has. With one, a single set of weights serves the whole slot, which
 * users who take turns cannot do with. */
BB_INLINE int bb_region_terms(const struct bb_work *work, const struct bb_region *region)
{
    int terms = 1 + region->takes_turns;
    for (int layer = 0; layer < region->layers; layer++)
        terms = bb_max(terms, work->dmrs_stats[region->user[layer]].terms);
    return terms;
}

/* The most terms in time that any user's channel can have. */
BB_INLINE int bb_plan_terms(const struct bb_plan *plan)
{
    int occasions = 1 + plan->takes_turns;
    for (int user = 0; user < plan->user_count; user++)
        occasions = bb_max(occasions, plan->users[user].occasions);
    return bb_min(occasions, BB_MAX_TERMS);
}

/* From `estimate`, in complex values. */
BB_INLINE size_t bb_channel_per_prb(const struct bb_cell *cell)
{
    return (size_t)BB_MAX_TERMS * bb_cell_dmrs_layers(cell) * bb_cell_streams(cell) * BB_SUBCARRIERS;
}

BB_INLINE struct bb_complex *bb_channel_on(const struct bb_work *work, int prb)
{
    return work->channel + prb * bb_channel_per_prb(&work->cell);
}

/* From `irc_covariance`. The covariance of a PRB's weighted streams without its users is noise (I + the sum of
 * strength u u^H), for orthonormal directions u. */
struct bb_interference {
    int count;
    float noise_ratio; /* to the noise that `measure` found, if `count` is not 0 */
    float strength[BB_MAX_INTERFERERS];
};

BB_INLINE size_t bb_interference_bytes_per_prb(const struct bb_cell *cell)
{
    return sizeof(struct bb_interference) + sizeof(struct bb_complex) * BB_MAX_INTERFERERS * bb_cell_streams(cell);
}

BB_INLINE struct bb_interference *bb_interference_on(const struct bb_work *work, int prb)
{
    return (struct bb_interference *)(work->interference + prb * bb_interference_bytes_per_prb(&work->cell));
}

BB_INLINE int bb_interferers_on(const struct bb_work *work, int prb)
{
    /* A slot whose copies failed runs on with whatever its buffers held. */
    return work->cell.detector == BB_DETECTOR_IRC
               ? bb_clamp(bb_interference_on(work, prb)->count, 0, BB_MAX_INTERFERERS)
               : 0;
}

BB_INLINE struct bb_complex *bb_interferer_direction(const struct bb_work *work, int prb, int interferer)
{
    return (struct bb_complex *)(bb_interference_on(work, prb) + 1) + interferer * bb_cell_streams(&work->cell);
}

/* From `weights`: what a PRB's weights were made for. It takes a cache line, which keeps them aligned. */
struct bb_prb_noise {
    float noise_ratio; /* to the noise that `measure` found */
    int ici_reach;     /* see kernels/pusch/ici.h; 0 if nothing is cancelled */
    char padding[BB_CACHE_LINE - 8];
};

/* Of a packed lower triangle. */
BB_INLINE int bb_triangle_index(int row, int column)
{
    return row * (row + 1) / 2 + column;
}

/* The inverse of the Cholesky factor, then each layer's gain and SINR. */
BB_INLINE int bb_weight_entries(int layers)
{
    return bb_triangle_index(layers, 0) + layers;
}

/* In complex values. */
BB_INLINE size_t bb_weights_per_prb(int layers)
{
    return sizeof(struct bb_prb_noise) / sizeof(struct bb_complex) +
           (size_t)bb_weight_entries(layers) * BB_PRB_ELEMENTS;
}

BB_INLINE struct bb_prb_noise *bb_prb_noise_on(const struct bb_work *work, int prb)
{
    return (struct bb_prb_noise *)(work->weights + prb * bb_weights_per_prb(bb_cell_dmrs_layers(&work->cell)));
}

BB_INLINE struct bb_complex *bb_weights_on(const struct bb_work *work, int prb)
{
    return (struct bb_complex *)(bb_prb_noise_on(work, prb) + 1);
}

/* Of a layer in a PRB. */
struct bb_prb_sinr {
    float mean; /* linear, over its data elements, if the noise is spatially white */
    /* The error that the equaliser leaves on the layer's pilots, and what white noise would leave, both in samples of
     * that noise. */
    float error, expected_error;
    float assumed_error; /* the same for the noise that the weights were made for, which may be less than the pilots' */
};

/* For each layer. */
BB_INLINE struct bb_prb_sinr *bb_sinr_on(const struct bb_work *work, int prb)
{
    return work->sinr + prb * work->cell.max_layers;
}

/* Of BB_BUFFER_POINTS, seen as a grid. */
BB_INLINE int bb_point_streams(const struct bb_cell *cell)
{
    return 2 * bb_cell_dmrs_layers(cell);
}

/* A layer's elements in a PRB as they wait for `demap`: in the beams' grid, or with weights from DM-RS in
 * BB_BUFFER_POINTS. There they are not yet scaled, and each element's gain and SINR is BB_PRB_ELEMENTS further on. */
BB_INLINE struct bb_complex *bb_layer_points(const struct bb_work *work, int prb, int layer)
{
    return bb_work_is_tracked(work) ? work->streams + bb_grid_index(bb_cell_streams(&work->cell), prb, layer, 0)
                                    : work->points + bb_grid_index(bb_point_streams(&work->cell), prb, 2 * layer, 0);
}

/* From `track`: what is left of a layer's channel after weights from SRS, as gain e^(j (slope k + cfo t)). k counts
 * subcarriers from the grant's first, and t is bb_track_time. With weights from DM-RS, `measure` fills it in for the
 * MAC's measurements and for `data_cfo`, and the gain is the channel's RMS. */
struct bb_track {
    struct bb_complex gain;
    float slope, cfo;    /* in radians a subcarrier, and a symbol */
    float sinr;          /* 0 if there is no signal */
    float detection_llr; /* of DM-RS against noise alone, for DTX detection */
    /* With weights from DM-RS, for what leaks between the ports of a CDM group: the channel's correlation from one pair
     * of pilots to the next, and the slope of a channel on the other port that this one's pairs cancel. */
    float coherence, null_slope;
    /* Of a user with PT-RS, from `data_cfo`: each symbol's phase in BB_PHASE_STEPs, which replaces cfo t. */
    uint8_t phases[BB_SYMBOLS + 2]; /* so that it has no padding */
};

#define BB_PHASE_STEP (BB_PI / 128)

BB_INLINE struct bb_track bb_no_track(void)
{
    struct bb_track track = {{0, 0}, 0, 0, 0, 0, 1, 0, {0}};
    return track;
}

/* For each of its layers. */
BB_INLINE struct bb_track *bb_user_tracks(const struct bb_work *work, int user)
{
    return work->tracks + user * BB_MAX_USER_LAYERS;
}

/* Whether the latest transmission carries a code block that was decoded by HARQ combining: see harq_match.h. */
enum bb_harq_match { BB_HARQ_UNCONFIRMED, BB_HARQ_MATCH, BB_HARQ_MISMATCH };

/* From `decode`. */
struct bb_code_block_status {
    uint32_t tb_crc; /* of this block's bytes alone, by the transport block's polynomial */
    uint16_t iterations;
    uint8_t ok; /* the parity checks hold, no bit is undecided, and the code block's own CRC is right if it has one */
    uint8_t harq_match;
};

/* A lone code block has no CRC but the transport block's. */
BB_INLINE bool bb_code_block_status_is_final(const struct bb_transport *transport, struct bb_code_block_status status)
{
    return status.ok && (transport->blocks > 1 || status.tb_crc == 0);
}

enum { BB_DOUBTFUL_LLRS = 8 }; /* the most that one or two bits have, if bb_harq_is_doubtful */

struct bb_decoded_part {
    uint32_t words[(BB_MAX_UCI_BITS + 31) / 32];
    int8_t llrs[BB_DOUBTFUL_LLRS]; /* its first, still scrambled */
    bool holds;                    /* if the UE has sent its PUSCH at all */
    bool stands_out;               /* so far from noise that it must have */
};

/* From `uci`, for each part that the grant has. */
struct bb_decoded_uci {
    struct bb_decoded_part parts[BB_ULSCH_PARTS];
};

/* A code block's HARQ soft buffer. */
struct bb_soft_page {
    uint32_t passed, tb_crc;
    uint32_t padding[14];
    /* The sum of its LLRs for each bit of the codeword, as far as bb_soft_extent; or once it has passed, its bytes. */
    int8_t bits[BB_LDPC_MAX_COLUMNS * BB_LDPC_MAX_LIFTING];
};

/* How much of a codeword some rows reach, in whole words. */
BB_INLINE int bb_soft_extent(const struct bb_transport *transport, uint64_t rows)
{
    int bits = transport->info_bits;
    for (; rows; rows >>= 1)
        bits += transport->lifting;
    return (int)bb_round_up((size_t)bits, sizeof(uint64_t));
}

BB_INLINE size_t bb_soft_bytes(const struct bb_cell *cell)
{
    return (size_t)cell->harq_blocks * sizeof(struct bb_soft_page);
}

/* Of one of a user's code blocks; NULL if nothing is kept of them. */
BB_INLINE struct bb_soft_page *bb_soft_page_of(const struct bb_work *work, const struct bb_user *user, int block)
{
    return user->soft.transmissions ? work->soft + user->soft.first_page + block : NULL;
}

/* A measured noise over the expected one, drawn to 1 as far as chance can explain it with `dof` degrees of freedom. It
 * is continuous in the ratio. */
BB_INLINE float bb_significant_ratio(float ratio, float dof)
{
    float chance = 1 / sqrtf(dof), above = ratio / (1.2f + 3 * chance), below = ratio * (1.3f + 6 * chance);
    if (above > 1)
        return fminf(ratio, above * above * above * above);
    return below < 1 ? fmaxf(ratio * (1 + chance), below * below * below) : 1;
}

/* Whether the twelve subcarriers of a PRB and symbol were lost. The fronthaul leaves zeros for them. */
BB_INLINE bool bb_is_erasure(const struct bb_complex *row)
{
    for (int k = 0; k < BB_SUBCARRIERS; k++)
        if (row[k].re != 0 || row[k].im != 0)
            return false;
    return true;
}

#endif
