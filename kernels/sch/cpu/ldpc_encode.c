#include "kernels/sch/cpu/ldpc_encode.h"

#include <endian.h>
#include <string.h>

#include "kernels/sch/rate_matching.h"

static void add_shifted(uint8_t *restrict sum, const uint8_t *restrict column, int lifting, int shift)
{
    for (int i = 0; i < lifting - shift; i++)
        sum[i] ^= column[i + shift];
    for (int i = lifting - shift; i < lifting; i++)
        sum[i] ^= column[i + shift - lifting];
}

/* Adds a row's edges in the columns before `end_column`. */
static void add_row(uint8_t *sum, const struct bb_ldpc_graph *graph, int lifting, int row, int end_column,
                    const uint8_t *codeword)
{
    int set = bb_ldpc_lifting_set(lifting);
    for (int e = graph->row_start[row]; e < graph->row_start[row + 1] && graph->edges[e].column < end_column; e++)
        add_shifted(sum, codeword + graph->edges[e].column * lifting, lifting, graph->edges[e].shift[set] % lifting);
}

void bb_ldpc_encode(const struct bb_ldpc_graph *graph, int lifting, int rows, uint8_t *codeword)
{
    int first_parity = graph->info_columns, set = bb_ldpc_lifting_set(lifting), shift = 0;
    memset(codeword + first_parity * lifting, 0, (size_t)rows * lifting);

    /* In the sum of the core's rows every parity edge meets its twin, but for one of the first parity column. */
    uint8_t sum[BB_LDPC_MAX_LIFTING] = {0};
    for (int row = 0; row < BB_LDPC_CORE_ROWS; row++)
        add_row(sum, graph, lifting, row, first_parity, codeword);
    for (int e = 0; e < graph->row_start[BB_LDPC_CORE_ROWS]; e++)
        if (graph->edges[e].column == first_parity)
            shift ^= graph->edges[e].shift[set] % lifting;
    add_shifted(codeword + first_parity * lifting, sum, lifting, (lifting - shift) % lifting);

    /* Each other row then has one unknown column, its last, and that is not shifted. */
    for (int row = 0; row < rows; row++) {
        int column = first_parity + row + (row < BB_LDPC_CORE_ROWS);
        if (row != BB_LDPC_CORE_ROWS - 1)
            add_row(codeword + column * lifting, graph, lifting, row, column, codeword);
    }
}

/* The interleaver gives each bit of the QAM indices its own stretch of the circular buffer. */
static void match_rate(const uint8_t *restrict codeword, const struct bb_transport *transport, int symbols,
                       uint8_t *restrict qam_indices)
{
    struct bb_circular_buffer buffer = bb_circular_buffer_of(transport);
    memset(qam_indices, 0, (size_t)symbols);
    for (int bit = 0, index = buffer.start; bit < transport->bits_per_symbol; bit++)
        for (int done = 0, run; done < symbols; done += run, index += run) {
            index %= buffer.length;
            run = bb_min(symbols - done, bb_contiguous_bits(&buffer, index));
            const uint8_t *from = codeword + bb_codeword_position(&buffer, transport->lifting, index);
            for (int i = 0; i < run; i++)
                qam_indices[done + i] |= (uint8_t)(-from[i] & 1 << bit);
        }
}

_Static_assert(BB_LDPC_MAX_COLUMNS *BB_LDPC_MAX_LIFTING <= BB_ENCODER_SCRATCH_BYTES, "a byte a bit");

static void make_codeword(const struct bb_code_block_job *job, uint8_t *codeword)
{
    const struct bb_transport *transport = job->transport;
    for (int i = 0; i < transport->block_bits / 8; i++) {
        /* The product has the byte's bits, top one first, in the top bits of its eight bytes. */
        uint64_t bits = htole64(job->bytes[i] * UINT64_C(0x8040201008040201) >> 7 & UINT64_C(0x0101010101010101));
        memcpy(codeword + 8 * i, &bits, sizeof bits);
    }
    memset(codeword + transport->block_bits, 0, (size_t)(transport->info_bits - transport->block_bits));
    uint64_t rows = bb_ldpc_active_rows(transport, job->symbols * transport->bits_per_symbol);
    bb_ldpc_encode(bb_ldpc_graph(transport->graph), transport->lifting, 64 - __builtin_clzll(rows), codeword);
}

void bb_encode_code_block_plain(const struct bb_code_block_job *job, void *scratch)
{
    make_codeword(job, scratch);
    match_rate(scratch, job->transport, job->symbols, job->qam_indices);
}

unsigned bb_encode_code_block_symbol(const struct bb_code_block_job *job, int symbol)
{
    uint8_t codeword[BB_LDPC_MAX_COLUMNS * BB_LDPC_MAX_LIFTING];
    struct bb_circular_buffer buffer = bb_circular_buffer_of(job->transport);
    unsigned qam_index = 0;
    make_codeword(job, codeword);
    for (int bit = 0; bit < job->transport->bits_per_symbol; bit++) {
        int index = (buffer.start + bit * job->symbols + symbol) % buffer.length;
        qam_index |= (unsigned)codeword[bb_codeword_position(&buffer, job->transport->lifting, index)] << bit;
    }
    return qam_index;
}
