/* From a grant to the sizes of its transport block and code blocks (TS 38.214 6.1.4, TS 38.212 5.2.2 and 5.4.2).
 * Plain data and pure functions. */
#ifndef BB_NR_TRANSPORT_H
#define BB_NR_TRANSPORT_H

#include "nr/grant.h"

/* Rates are in 2048ths, since two entries of the standard's 1024ths end in a half. All the arithmetic is then exact. */
enum { BB_RATE_ONE = 2048, BB_LAST_MCS = 31 };

struct bb_transport {
    int bits_per_symbol; /* Q_m */
    int layers;
    int elements;     /* resource elements with data, on one layer */
    int tb_bits;      /* A */
    int tb_crc_bits;  /* 16 or 24 */
    int blocks;       /* C; 0 for a PUSCH without data, which has none of the sizes of a block */
    int block_bits;   /* K': a block's share of the transport block and its CRC, and its own CRC if C > 1 */
    int graph;        /* LDPC base graph 1 or 2 */
    int lifting;      /* Z_c */
    int info_bits;    /* K: K' and the filler bits */
    int buffer_bits;  /* N_cb. The circular buffer begins after the two punctured columns */
    int buffer_start; /* k_0 */
    int first_bit;    /* of the data among the grant's coded bits, once a receiver has moved it past all UCI */
};

/* How many entries a table has. */
int bb_mcs_count(enum bb_mcs_table table);

/* The same for a grant's, which transform precoding changes. Those from there to BB_LAST_MCS are reserved: they give
 * only the modulation of a retransmission. */
int bb_grant_mcs_count(const struct bb_grant *grant);

/* What follows from the grant's MCS, which is not reserved. */
struct bb_tb_format bb_tb_format_of(const struct bb_grant *grant);

/* What follows from a reserved one, for a block that was `first` sent in some format (TS 38.214 6.1.4.2). */
struct bb_tb_format bb_tb_format_resent(const struct bb_grant *grant, struct bb_tb_format first);

/* Whether its `coding` stands in for the MCS. */
static inline bool bb_grant_gives_format(const struct bb_grant *grant)
{
    return grant->uci.without_data ? grant->coding.rate : grant->coding.tb_bytes;
}

/* From the one or the other. */
struct bb_tb_format bb_grant_format(const struct bb_grant *grant);

/* TBS_LBRM of a bandwidth part, for a user with up to so many layers. */
int bb_lbrm_bytes(int bwp_prbs, bool with_qam256, int layers);

struct bb_transport bb_transport_of(const struct bb_grant *grant);

/* G. */
BB_INLINE int bb_transport_coded_bits(const struct bb_transport *transport)
{
    return transport->elements * transport->layers * transport->bits_per_symbol;
}

/* Where a code block begins among the coded bits. Block C gives their end, so E_r is a difference. */
BB_INLINE int bb_code_block_start(const struct bb_transport *transport, int block)
{
    int shorter = transport->blocks - transport->elements % transport->blocks;
    int elements = block * (transport->elements / transport->blocks) + bb_max(block - shorter, 0);
    return transport->first_bit + elements * transport->layers * transport->bits_per_symbol;
}

/* Bytes of the transport block and its CRC that each code block carries. Block sizes are chosen to make this whole. */
BB_INLINE int bb_code_block_bytes(const struct bb_transport *transport)
{
    return (transport->tb_bits + transport->tb_crc_bits) / 8 / transport->blocks;
}

#endif
