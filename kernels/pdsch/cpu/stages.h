/* The PDSCH transmitter's stages on a CPU, and their inner loops. Each is in the file of its name. Any thread. */
#ifndef BB_KERNELS_PDSCH_CPU_STAGES_H
#define BB_KERNELS_PDSCH_CPU_STAGES_H

#include "kernels/common/cpu/cpu.h"

/* The range is of the slot's code blocks. A user's last one reads all of its transport block. */
bb_cpu_stage bb_cpu_encode;

/* `bytes` is the transport block, and the range is of the user's code blocks. `qam_indices` gets a byte for each of the
 * user's modulation symbols, with its Q_m bits from bit 0 on. */
void bb_encode_user(const struct bb_cpu *cpu, const struct bb_user *user, const uint8_t *bytes, struct bb_range range,
                    uint8_t *qam_indices);

/* One of those QAM indices, not scrambled. It needs no scratch, and takes as long as a code block. */
unsigned bb_encode_point(const struct bb_transport *transport, const uint8_t *bytes, int point);

/* The range is of PRBs and symbols. With weights from sounding it fills the rows of the layers' grid that each region
 * has. Without, it fills all of the antennas' grid: port p is antenna p, and the rest is zero. */
bb_cpu_stage bb_cpu_modulate;

/* The same, to a grid that begins with the range's first PRB. */
void bb_modulate_strip(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range,
                       struct bb_complex *grid);

/* From the QAM indices of bb_encode_user to a grid whose streams are the user's layers. The range is of the grant's
 * PRBs, counted on the carrier, and of symbols. Elements that carry nothing become zero. */
void bb_modulate_user(const struct bb_cpu *cpu, const struct bb_plan *plan, const struct bb_user *user,
                      const uint8_t *qam_indices, struct bb_range range, struct bb_complex *grid);

/* Of one axis of a QAM index: each level in steps, by the axis's first, third, second and fourth bit. */
enum { BB_AXIS_CODES = 16 };

struct bb_qam_levels {
    int8_t of_code[BB_AXIS_CODES];
    float step; /* from one level to the next, halved */
};

struct bb_qam_levels bb_qam_levels_of(const struct bb_user *user);

/* From bb_precoding_weights to their conjugates, as [antenna][BB_MAX_USER_LAYERS]. */
void bb_user_adjoint(const struct bb_user *user, const struct bb_complex *weights, int antennas,
                     struct bb_complex *out);

/* One DM-RS symbol of a user. */
struct bb_pilot_symbol {
    int symbol;
    bool has_data; /* which is in its place already, with zeros between */
    int bits;      /* of the sequence, for the PRB */
    /* For bits of 0; and which of them flips each part's sign. Both are 0 between the layer's pilots. */
    struct bb_complex values[BB_MAX_USER_LAYERS][BB_SUBCARRIERS];
    int32_t bit_of[BB_MAX_USER_LAYERS][2 * BB_SUBCARRIERS];
};

/* One PRB of a user: the symbols that its data fills, and its DM-RS. */
struct bb_qam_job {
    const struct bb_complex *points; /* by QAM index */
    struct bb_qam_levels levels;
    int layers;
    unsigned symbols;
    const uint8_t *qam_indices[BB_SYMBOLS];      /* [subcarrier][layer] */
    struct bb_complex *rows[BB_MAX_USER_LAYERS]; /* [symbol][subcarrier] */
    int pilot_count;
    struct bb_pilot_symbol pilots[BB_MAX_DMRS_SYMBOLS];
};

void bb_map_qam_plain(const struct bb_qam_job *job);
void bb_map_qam_avx2(const struct bb_qam_job *job);

/* The range is of PRBs and symbols. PRBs without a user become zero. */
bb_cpu_stage bb_cpu_precode;

/* The same for a range of one PRB, and for some of its antennas. */
struct bb_precoding_job {
    const struct bb_complex *layers; /* [layer][symbol][subcarrier] */
    int first_antenna, antennas;
    struct bb_complex *out; /* [antenna][symbol][subcarrier] */
    struct bb_prefetch prefetch;
};

void bb_precode_prb(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range,
                    const struct bb_precoding_job *job);

/* The range is of PRBs and symbols. The samples are those of `modulate`, `precode` and `pack`, to the bit. */
bb_cpu_stage bb_cpu_modulate_precode_pack;

/* Up to BB_MAX_BEAM_PRBS neighbouring PRBs with one precoding matrix. */
struct bb_prg {
    const struct bb_complex *weights; /* [antenna][layer], whose conjugates the antennas send */
    int prbs;
};

/* One symbol of some PRGs in a row, which one user's QAM indices fill, straight to the samples of all antennas. */
struct bb_sending_job {
    const struct bb_pack_job *pack; /* its grid and its clips are not used */
    int symbol, first_prb;
    const struct bb_prg *prgs;
    int prg_count;
    size_t weights_per_antenna;
    int layers;
    const uint8_t *qam_indices; /* [subcarrier][layer] */
    const struct bb_qam_levels *levels;
    /* For DM-RS, each PRB's bits of the sequence; else NULL. The QAM indices are then those of eight subcarriers, for
     * bits that are all 0. */
    const uint16_t *pilot_bits;
    int dmrs_type;
};

/* False if it must be done again in another way, as some value may be at full scale. There is no plain version. */
bool bb_send_symbol_avx2(const struct bb_sending_job *job);

/* The range is of PRBs and symbols. */
bb_cpu_stage bb_cpu_modulate_compress;

/* Some PRBs of one layer and symbol that data fills. */
struct bb_compression_job {
    const uint8_t *qam_indices; /* the layer's first */
    int layers, bits, prbs;
    uint8_t *out; /* zeros so far */
};

void bb_compress_qam_plain(const struct bb_compression_job *job);
void bb_compress_qam_avx2(const struct bb_compression_job *job);

#endif
