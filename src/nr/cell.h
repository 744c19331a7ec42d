/* A cell as the signal processing sees it, and its numerology (TS 38.211 4). Plain data and pure functions. */
#ifndef BB_NR_CELL_H
#define BB_NR_CELL_H

#include "base/symbols.h"

enum {
    BB_SUBCARRIERS = 12, /* in a PRB */
    BB_FRAMES = 1024,    /* before the frame number wraps */
    BB_MAX_PRBS = 275,
    BB_MAX_ANTENNAS = 256,
    BB_MAX_LAYERS = 32,      /* on one PRB */
    BB_MAX_DMRS_LAYERS = 12, /* of those, that DM-RS alone can tell apart */
    BB_MAX_STREAMS = 32,     /* of one direction, between a category B radio and us */
    BB_MAX_USERS = 128,      /* in one slot */
    BB_FFT_STEP = 128,       /* FFT sizes are multiples of this, so that every prefix is whole samples */
    BB_MAX_FFT = 8192,
    BB_MAX_TDD_SLOTS = 160, /* 20 ms at 120 kHz */
    BB_NO_DC = -BB_MAX_FFT, /* far from any subcarrier or pilot */
};

enum { BB_USUAL_CARRIER_DBFS = -12 }; /* with split 7.2. It leaves room for the peaks of OFDM */

enum bb_direction { BB_UPLINK, BB_DOWNLINK, BB_DIRECTIONS };

/* Where the weights for the antennas come from: in the uplink from DM-RS or sounding, and in the downlink from nowhere
 * (port p is antenna p) or sounding. */
enum bb_weighting { BB_WEIGHTS_PLAIN, BB_WEIGHTS_SOUNDED };

enum bb_detector { BB_DETECTOR_MMSE, BB_DETECTOR_ZF, BB_DETECTOR_IRC };

/* I then Q, in the host's byte order. */
enum bb_sample_format { BB_SAMPLES_CI16, BB_SAMPLES_CF32 };

/* Where the fronthaul cuts the receiver. With 7.2 the radio does the transforms. */
enum bb_split { BB_SPLIT_8, BB_SPLIT_7_2 };

/* The values are O-RAN's udCompMeth. Modulation compression takes up to BB_MODULATED_BITS for each I or Q. */
enum bb_compression { BB_COMPRESSION_NONE, BB_COMPRESSION_BFP, BB_COMPRESSION_MODULATION = 4 };
enum { BB_MODULATED_BITS = 4 };

/* If its radio forms the beams, the engine runs an uplink as three cells. One receives the streams. One takes the SRS
 * of all antennas, which come late. One makes the weights, before the slot is on the air. */
enum bb_role { BB_ROLE_DATA, BB_ROLE_SRS, BB_ROLE_WEIGHTS };

/* With split 7.2, who applies the carrier's phase term (TS 38.211 5.4). */
enum bb_phase_compensation { BB_PHASE_BY_RADIO, BB_PHASE_BY_DU };

/* One direction of it. The engine runs a cell with a downlink as two of these. */
struct bb_cell {
    enum bb_direction direction;
    int pci;
    int scs_khz;
    int prbs;
    int antennas; /* that have rows of samples: with category B they are streams, except with BB_ROLE_SRS */
    int fft_size;
    int64_t carrier_hz;
    char tdd_pattern[BB_MAX_TDD_SLOTS + 1]; /* of D, S and U; empty if every slot carries both directions */
    int special_downlink;                   /* symbols at the start of an S slot */
    int special_uplink;                     /* symbols at its end */
    enum bb_sample_format sample_format;
    enum bb_split split;
    enum bb_compression compression; /* with split 7.2, as is iq_bits */
    int iq_bits;
    enum bb_phase_compensation phase_compensation;
    int beams; /* 0 if the antennas are used as they are */
    enum bb_detector detector;
    int max_iterations;
    bool sic;                 /* blocks that fail get further passes, with successive interference cancellation */
    bool never_stops_early;   /* for benchmarks */
    int max_layers;           /* on one PRB; buffers are sized by it */
    bool has_mac;             /* any slot may have grants, an S slot too */
    bool has_control;         /* its configuration has control channels, which an S slot may carry too */
    bool has_prach;           /* it gets buffers for PRACH, as a cell with a MAC does anyway */
    bool prach_guard_omitted; /* the radio's PRACH rows begin with the sequence, without the subcarriers before it */
    int lbrm_layers;          /* that size the limited buffer of a MAC's grants; 0 for the full buffer */
    int harq_blocks;          /* code blocks whose soft bits can be kept; with 0, nothing is combined */

    double fft_advance; /* of the FFT window into the prefix, as a share of a normal one */
    int ta_offset_ns;   /* how long before a symbol's start in the samples a user arrives who is on time */
    bool discounts_dc;
    int dc_subcarrier; /* counted from the carrier's first */

    enum bb_weighting weighting;
    int srs_ports;         /* of all its users */
    int prb_group;         /* PRBs that share weights from sounding */
    double regularization; /* of those weights, for each layer, against a channel of unit power */
    double level_dbfs;     /* of the downlink: an antenna's mean power on a full carrier; with 7.2, an element's */
    double limit_dbfs;     /* and what no antenna's may exceed */

    /* With category B; see nr/beams.h. */
    int array; /* the radio's antennas; 0 with category A */
    enum bb_role role;
    enum bb_compression weight_compression;
    int weight_bits;
    int first_dynamic_id, dynamic_ids, ids_per_slot; /* the last are those of both directions */
    uint16_t default_beams[BB_MAX_STREAMS];          /* of each stream */
};

/* A slot's `number` counts from slot 0 of frame 0, and does not wrap. */

BB_INLINE int bb_cell_slots_per_frame(const struct bb_cell *cell)
{
    return 10 * cell->scs_khz / 15;
}

BB_INLINE int bb_cell_sfn(const struct bb_cell *cell, int64_t number)
{
    return (int)(number / bb_cell_slots_per_frame(cell) % BB_FRAMES);
}

BB_INLINE int bb_cell_slot_in_frame(const struct bb_cell *cell, int64_t number)
{
    return (int)(number % bb_cell_slots_per_frame(cell));
}

/* The mean length of a slot. */
BB_INLINE int64_t bb_cell_slot_ns(const struct bb_cell *cell)
{
    return 15000000 / cell->scs_khz;
}

/* Whether its users get weights from sounding, whoever applies them. */
BB_INLINE bool bb_cell_uses_soundings(const struct bb_cell *cell)
{
    return cell->weighting == BB_WEIGHTS_SOUNDED;
}

/* Whether it applies them itself. */
BB_INLINE bool bb_cell_is_sounded(const struct bb_cell *cell)
{
    return bb_cell_uses_soundings(cell) && !cell->array;
}

/* Whether it makes them. */
BB_INLINE bool bb_cell_makes_weights(const struct bb_cell *cell)
{
    return bb_cell_uses_soundings(cell) &&
           (!cell->array || cell->direction == BB_DOWNLINK || cell->role == BB_ROLE_WEIGHTS);
}

BB_INLINE bool bb_cell_takes_srs(const struct bb_cell *cell)
{
    return cell->direction == BB_UPLINK && (!cell->array || cell->role == BB_ROLE_SRS);
}

/* The antennas that soundings and weights are of. */
BB_INLINE int bb_cell_array(const struct bb_cell *cell)
{
    return cell->array ? cell->array : cell->antennas;
}

BB_INLINE bool bb_cell_rejects_interference(const struct bb_cell *cell)
{
    return cell->detector == BB_DETECTOR_IRC && cell->direction == BB_UPLINK && !bb_cell_is_sounded(cell);
}

BB_INLINE bool bb_cell_cancels(const struct bb_cell *cell)
{
    return cell->sic && cell->direction == BB_UPLINK && cell->role == BB_ROLE_DATA;
}

/* Whether the PRBs on the fronthaul have the carrier's phase term in them. */
BB_INLINE bool bb_cell_compensates_phase(const struct bb_cell *cell)
{
    return cell->split == BB_SPLIT_7_2 && cell->phase_compensation == BB_PHASE_BY_DU;
}

/* The rows of the matrices between antennas and beams, or 0. With weights from sounding, each layer is a beam. */
BB_INLINE int bb_cell_beams(const struct bb_cell *cell)
{
    return bb_cell_is_sounded(cell) ? cell->max_layers : cell->beams;
}

/* The rows of those that it makes, for itself or for the radio. */
BB_INLINE int bb_cell_weight_rows(const struct bb_cell *cell)
{
    return bb_cell_makes_weights(cell) ? cell->max_layers : cell->beams;
}

/* What lies between the layers and the antennas: beams, or else the antennas themselves. */
BB_INLINE int bb_cell_streams(const struct bb_cell *cell)
{
    return bb_cell_beams(cell) ? bb_cell_beams(cell) : cell->antennas;
}

/* The most layers that it can keep apart on one resource element. */
BB_INLINE int bb_cell_most_layers(const struct bb_cell *cell)
{
    return bb_min(bb_cell_uses_soundings(cell) ? BB_MAX_LAYERS : BB_MAX_DMRS_LAYERS,
                  cell->beams ? cell->beams : cell->antennas);
}

/* The most that its receiver with weights from DM-RS is given. */
BB_INLINE int bb_cell_dmrs_layers(const struct bb_cell *cell)
{
    return bb_min(cell->max_layers, BB_MAX_DMRS_LAYERS);
}

/* The most that max_layers can be. That counts all layers on a PRB, also those of users who take turns there. */
BB_INLINE int bb_cell_layer_room(const struct bb_cell *cell)
{
    return cell->beams || cell->array || bb_cell_is_sounded(cell) ? bb_cell_most_layers(cell) : (int)BB_MAX_DMRS_LAYERS;
}

/* Samples in a symbol's cyclic prefix (5.3.1): longer at the start of each half subframe. */
BB_INLINE int bb_cell_prefix(const struct bb_cell *cell, int64_t number, int symbol)
{
    int per_subframe = cell->scs_khz / 15;
    bool longer = ((int)(number % per_subframe) * BB_SYMBOLS + symbol) % (7 * per_subframe) == 0;
    return (9 + (longer ? per_subframe : 0)) * cell->fft_size / 128;
}

/* The subcarrier that the receiver leaves out, or BB_NO_DC. */
BB_INLINE int bb_cell_dc(const struct bb_cell *cell)
{
    return cell->discounts_dc ? cell->dc_subcarrier : BB_NO_DC;
}

/* Radians a subcarrier, for each nanosecond that a user is late. */
BB_INLINE float bb_cell_slope_per_ns(const struct bb_cell *cell)
{
    return -6.2831853e-6f * (float)cell->scs_khz;
}

/* Radians a subcarrier, of a user who is on time. */
BB_INLINE float bb_cell_on_time_slope(const struct bb_cell *cell)
{
    return -bb_cell_slope_per_ns(cell) * (float)cell->ta_offset_ns;
}

/* A slot's samples lie in memory as [symbol][antenna][bb_cell_row_samples]. A row begins with the symbol's prefix; what
 * follows the symbol's last sample is never read. */

BB_INLINE int bb_cell_row_samples(const struct bb_cell *cell)
{
    return (int)bb_round_up((size_t)cell->fft_size + (size_t)bb_cell_prefix(cell, 0, 0), 16);
}

BB_INLINE size_t bb_cell_sample_bytes(const struct bb_cell *cell)
{
    return cell->sample_format == BB_SAMPLES_CI16 ? 4 : 8;
}

/* With split 7.2 a row is instead the carrier's PRBs as they are on the wire (kernels/ofdm/bfp.h), with no padding.
 * Zeros are silence there too. */
BB_INLINE size_t bb_cell_prb_bytes(const struct bb_cell *cell)
{
    return (size_t)(2 * BB_SUBCARRIERS * cell->iq_bits / 8) + (cell->compression == BB_COMPRESSION_BFP);
}

/* In bytes, with either split. Symbol BB_SYMBOLS of antenna 0 gives the size of the whole. */
BB_INLINE size_t bb_cell_row_offset(const struct bb_cell *cell, int symbol, int antenna)
{
    size_t row = (size_t)symbol * cell->antennas + antenna;
    if (cell->split == BB_SPLIT_7_2)
        return row * cell->prbs * bb_cell_prb_bytes(cell);
    return row * bb_cell_row_samples(cell) * bb_cell_sample_bytes(cell);
}

BB_INLINE size_t bb_cell_prb_offset(const struct bb_cell *cell, int symbol, int antenna, int prb)
{
    return bb_cell_row_offset(cell, symbol, antenna) + (size_t)prb * bb_cell_prb_bytes(cell);
}

/* Samples of one antenna in a slot, prefixes included. At 60 and 120 kHz slots differ in length. */
int bb_cell_slot_samples(const struct bb_cell *cell, int64_t number);

/* The symbols of a slot that carry the uplink, a bit each. BB_ALL_SYMBOLS for a whole uplink slot. */
unsigned bb_cell_uplink_symbols(const struct bb_cell *cell, int64_t number);

/* Likewise for the downlink. */
unsigned bb_cell_downlink_symbols(const struct bb_cell *cell, int64_t number);

/* Those of the cell's own direction. */
unsigned bb_cell_symbols(const struct bb_cell *cell, int64_t number);

/* "uplink" or "downlink". */
const char *bb_direction_name(enum bb_direction direction);

/* The phase, in radians, that the transmitter gives a symbol for the carrier frequency (5.4). */
double bb_cell_carrier_phase(const struct bb_cell *cell, int64_t number, int symbol);

/* How many samples before its prefix's end a symbol's FFT window begins. */
int bb_cell_window_advance(const struct bb_cell *cell);

/* The smallest power of two, from 128, that the carrier fills to at most 85 %. */
int bb_default_fft_size(int prbs);

/* With split 7.2: what a symbol's elements sum to, if the whole carrier has this level. */
double bb_cell_carrier_dbfs(const struct bb_cell *cell, double level_dbfs);

/* The level_dbfs that nobody chose, for a downlink's split, PRBs and samples. */
double bb_default_level_dbfs(const struct bb_cell *cell);

#endif
