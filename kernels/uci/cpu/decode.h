/* Decoding UCI on a CPU: call `decode_uci` of struct bb_cpu_loops. kernels/uci/decode.h describes the LLRs. */
#ifndef BB_KERNELS_UCI_CPU_DECODE_H
#define BB_KERNELS_UCI_CPU_DECODE_H

#include "kernels/uci/decode.h"

enum { BB_UCI_SCRATCH_BYTES = 112 << 10 }; /* aligned to a cache line */

struct bb_uci_job {
    struct bb_uci_code code; /* a valid one */
    const int8_t *llrs;
    uint32_t *words; /* gets the bits, as in struct bb_bit_string: as many words as they take */
    int8_t *signs; /* or NULL; with 3 bits or more, gets the codeword, as 1 for a 0 and -1 for a 1. It may be `llrs` */
    struct bb_uci_decoded decoded;
};

void bb_decode_uci_plain(struct bb_uci_job *job, void *scratch);
void bb_decode_uci_avx2(struct bb_uci_job *job, void *scratch);

#endif
