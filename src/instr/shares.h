/* The ways of cutting a slot over devices, and what each device then has of it. Plain data. */
#ifndef BB_INSTR_SHARES_H
#define BB_INSTR_SHARES_H

#include "instr/graph.h"

/* The downlink is cut in the same ways, and goes through its parts in the other order. */
enum bb_scheme {
    BB_SCHEME_WHOLE,  /* on one device */
    BB_SCHEME_PRB,    /* transforms by antenna, detection by PRB range, decoding by code block */
    BB_SCHEME_SYMBOL, /* transforms and detection by symbol, with the channel and weights gathered everywhere */
    BB_SCHEME_TASK,   /* the transforms, detection and decoding each whole, on two or three devices */
    BB_SCHEMES,
};

struct bb_member {
    int device;
    float share; /* of each axis, against the other members' */
    float grain;
    bool is_gpu;    /* which decides what it fuses */
    bool is_remote; /* as in its profile */
};

struct bb_cut {
    enum bb_scheme scheme;
    /* By PRB or symbol: all members decode, and not the first alone. By task, on two devices: the second also detects.
     */
    bool variant;
    int runs; /* of symbols, that are loaded apart, or in the downlink stored apart */
    /* So many of the last runs end with a transform of all that has been loaded since the one before. */
    int transforms;
    int width;
    /* By symbol they are all of one kind, as their private buffers travel. */
    struct bb_member members[BB_MAX_SPREAD];
};

enum bb_part {
    BB_PART_TRANSFORM, /* between samples and grid */
    BB_PART_WEIGHTS,
    BB_PART_SPATIAL, /* between antennas and layers */
    BB_PART_CODING,
    BB_PARTS,
};

/* What a cut has given each of its members, and so where a slot's data lies once it has run. */
struct bb_shares {
    struct bb_cut cut;
    int leader;
    struct bb_tiles tiles[BB_MAX_SPREAD][BB_PARTS];
};

/* The device that has one of the slot's code blocks. */
static inline int bb_device_of_block(const struct bb_shares *shares, int block)
{
    int m = 0;
    while (!bb_span_length(bb_span_common(shares->tiles[m][BB_PART_CODING].blocks, bb_span_of(block, block + 1))))
        m++;
    return shares->cut.members[m].device;
}

#endif
