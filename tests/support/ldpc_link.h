/* One LDPC code over a Gaussian channel, for holding the product's decoder to floating-point belief propagation. Both
 * get the same codewords and noise, and the exact LLRs: the product's rounded and limited, as `equalize` gives them. */
#ifndef BB_TESTS_LDPC_LINK_H
#define BB_TESTS_LDPC_LINK_H

#include "base/util.h"

struct ldpc_link {
    int graph, lifting;
    double rate;
    int bits_per_symbol;
    int iterations;
};

enum ldpc_decoder { LDPC_PRODUCT, LDPC_REFERENCE };

/* How many of `blocks` come out wrong, or are refused. The SNR is a symbol's. The blocks are those from number
 * `first` on, each of which has the same bits and the same noise, but for its scale, in every call. */
int ldpc_link_errors(const struct ldpc_link *link, enum ldpc_decoder decoder, double snr_db, int first, int blocks);

#endif
