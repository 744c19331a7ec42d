/* Instructions: their types, and what each type reads, writes and costs. Plain data and pure functions. */
#ifndef BB_INSTR_INSTR_H
#define BB_INSTR_INSTR_H

#include "slot/piece.h"
#include "slot/range.h"

enum bb_instr_type {
    BB_INSTR_LOAD_PLAN, /* the slot's plan to the device */
    BB_INSTR_LOAD,      /* samples, or in the downlink transport blocks, to the device */

    /* The uplink, in order. */
    BB_INSTR_FFT,
    BB_INSTR_UNPACK, /* in place of fft, with split 7.2 */
    BB_INSTR_ANTENNA_NOISE,
    BB_INSTR_MEASURE,
    BB_INSTR_DMRS_BEAM_WEIGHTS,
    BB_INSTR_BEAMFORM,
    BB_INSTR_ESTIMATE,
    BB_INSTR_IRC_COVARIANCE, /* with the detector irc */
    BB_INSTR_WEIGHTS,
    BB_INSTR_EQUALIZE,
    BB_INSTR_DATA_CFO, /* in a slot with a user that has one DM-RS occasion */
    BB_INSTR_DEMAP,    /* of such users, or with weights from sounding of all */
    BB_INSTR_DECODE,

    /* Sounding. With weights from it, the uplink is fft, rzf_weights, beamform, track, demap and decode. */
    BB_INSTR_SRS_ESTIMATE,
    BB_INSTR_RZF_WEIGHTS,
    BB_INSTR_TRACK,

    /* The downlink, in order. Only with weights from sounding has it `rzf_weights` and `precode`. */
    BB_INSTR_ENCODE,
    BB_INSTR_MODULATE,
    BB_INSTR_PRECODE,
    BB_INSTR_IFFT,
    BB_INSTR_PACK, /* in place of ifft, with split 7.2 */

    /* On a GPU, with split 7.2 and weights from sounding, these stand for several of those above. */
    BB_INSTR_UNPACK_BEAMFORM_DMRS,  /* unpack and beamform, on the DM-RS symbols */
    BB_INSTR_UNPACK_BEAMFORM_DEMAP, /* unpack, beamform and demap */
    BB_INSTR_UNPACK_SRS_ESTIMATE,   /* unpack and srs_estimate */
    BB_INSTR_MODULATE_PRECODE_PACK, /* modulate, precode and pack */

    BB_INSTR_STORE, /* results to the host */
    BB_INSTR_COPY,  /* a piece on its way from one device to another, or soundings from the host */
    BB_INSTR_TYPES,
};

/* What `first` and `count` of a range count. The ports are those in the plan's `srs`. */
enum bb_axis { BB_AXIS_NONE, BB_AXIS_ANTENNAS, BB_AXIS_USERS, BB_AXIS_PORTS, BB_AXIS_PRBS, BB_AXIS_BLOCKS };

enum { BB_INSTR_NAME_WIDTH = 21 }; /* of the longest, for columns */

struct bb_instr_traits {
    const char *name;
    enum bb_axis axis;
    bool by_symbol;         /* its tiles are one symbol each */
    bool dmrs_only;         /* it reads only DM-RS symbols of a grid */
    unsigned reads, writes; /* of a kernel: buffers on the device, a bit each */
};

const struct bb_instr_traits *bb_instr_traits(enum bb_instr_type type);

/* Which way a piece goes, as the device that moves it sees it: from the host, to the host, or into another device. */
enum bb_route { BB_ROUTE_IN, BB_ROUTE_OUT, BB_ROUTE_PEER, BB_ROUTES };

struct bb_instr {
    enum bb_instr_type type;
    struct bb_range range; /* of a kernel */
    /* Of the types that move data. */
    struct bb_piece piece;
    enum bb_route route;
    int tiles;
    float work;  /* real operations by textbook counts; for one that moves data, bytes */
    float bytes; /* that it reads and writes */
    /* Of one that moves data: the bytes that a CPU copies. It works on the samples where the host has them. */
    float cpu_bytes;
};

static inline bool bb_instr_moves(enum bb_instr_type type)
{
    return type == BB_INSTR_LOAD_PLAN || type == BB_INSTR_LOAD || type == BB_INSTR_STORE || type == BB_INSTR_COPY;
}

static inline float bb_instr_work_on(const struct bb_instr *instr, bool is_gpu)
{
    return is_gpu || !bb_instr_moves(instr->type) ? instr->work : instr->cpu_bytes;
}

static inline float bb_instr_bytes_on(const struct bb_instr *instr, bool is_gpu)
{
    return is_gpu || !bb_instr_moves(instr->type) ? instr->bytes : instr->cpu_bytes;
}

/* A kernel over a range; or the whole slot's load_plan, store or copy of soundings, or the load of the range's symbols.
 */
struct bb_instr bb_instr_make(const struct bb_cell *cell, const struct bb_plan *plan, enum bb_instr_type type,
                              struct bb_range range);

struct bb_instr bb_instr_move(const struct bb_cell *cell, const struct bb_plan *plan, enum bb_instr_type type,
                              enum bb_route route, struct bb_piece piece);

/* Some of a kernel's items, taken to be like the others. */
struct bb_instr bb_instr_part(const struct bb_instr *whole, int first, int count);

/* Adds the same work on the symbols that follow. */
void bb_instr_merge(struct bb_instr *instr, const struct bb_instr *next);

/* `decode` is costed at this many iterations. */
enum { BB_USUAL_ITERATIONS = 3 };

/* What `load` brings, and what `store` takes to the host of the grants' results. */
enum bb_buffer bb_input_buffer(const struct bb_cell *cell);
unsigned bb_result_buffers(const struct bb_cell *cell, bool dump);

/* The buffers that each slot has on the host too, if its cell uses them. */
unsigned bb_host_buffers(bool dump);

#endif
