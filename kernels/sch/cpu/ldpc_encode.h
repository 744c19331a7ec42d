/* LDPC encoding, rate matching and bit interleaving of a code block (TS 38.212 5.3.2, 5.4.2). Any thread. */
#ifndef BB_KERNELS_SCH_CPU_LDPC_ENCODE_H
#define BB_KERNELS_SCH_CPU_LDPC_ENCODE_H

#include "nr/gold.h"
#include "nr/ldpc_graph.h"
#include "nr/transport.h"

/* A byte a bit. `codeword` begins with the information bits, filler as zeros. Adds the parity of the first `rows` rows,
 * at least the core's, after them. */
void bb_ldpc_encode(const struct bb_ldpc_graph *graph, int lifting, int rows, uint8_t *codeword);

/* One code block, from its bits to QAM indices that are not yet scrambled. */
struct bb_code_block_job {
    const struct bb_transport *transport;
    const uint8_t *bytes; /* K' bits, the first on top; with 31 bytes to spare */
    int symbols;
    uint8_t *qam_indices;
};

enum { BB_ENCODER_SCRATCH_BYTES = BB_GOLD_MAX_BITS / 8 + (32 << 10) };

void bb_encode_code_block_plain(const struct bb_code_block_job *job, void *scratch);
void bb_encode_code_block_avx2(const struct bb_code_block_job *job, void *scratch);

/* Only one of those indices, which it returns. */
unsigned bb_encode_code_block_symbol(const struct bb_code_block_job *job, int symbol);

/* Encodes several code blocks of one length, whose QAM indices follow each other. A byte has a bit of each, so all
 * take as long as one. There is no plain version. */
enum { BB_BATCH_BLOCKS = 8, BB_LEAST_BATCH_BLOCKS = 3, BB_LEAST_BATCH_SYMBOLS = 32 };

struct bb_code_batch_job {
    struct bb_code_block_job first;
    int blocks;
    size_t bytes_apart;
    /* Each block's CRC, in place of the last three of its bytes. */
    uint8_t crcs[BB_BATCH_BLOCKS][32];
};

void bb_encode_code_batch_avx2(const struct bb_code_batch_job *job, void *scratch);

#endif
