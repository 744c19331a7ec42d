/* The ways of cutting a slot over devices, and the graph that each gives. Pure; one thread. */
#ifndef BB_INSTR_CUT_H
#define BB_INSTR_CUT_H

#include "instr/transfer.h"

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

/* Fills the ledger's graph. False if the slot is too small for the cut or the graph too large. A whole slot never
 * fails. One that is not spreadable must be whole. */
bool bb_cut_build(struct bb_ledger *ledger, const struct bb_fabric *fabric, const struct bb_cut *cut);

#endif
