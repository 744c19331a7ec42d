/* Bits stay packed, the first in bit 0, until they become QAM indices. Each column that a row can read is kept twice in
 * a row, so that any shift of it is a plain read from some bit on. */
#include <string.h>

#include "kernels/sch/cpu/ldpc_encode_avx2.h"
#include "kernels/sch/rate_matching.h"

enum { MARGIN = 2 * WIDTH };

/* Reads and writes run up to MARGIN bytes past their bits, and reads begin up to a byte early. */
struct encoder {
    uint8_t before[MARGIN];
    uint8_t codeword[BB_LDPC_MAX_COLUMNS * BB_LDPC_MAX_LIFTING / 8 + MARGIN];
    uint8_t twice[CORE_COLUMNS + 1][2 * BB_LDPC_MAX_LIFTING / 8 + MARGIN];
    uint8_t sent[BB_GOLD_MAX_BITS / 8 + MARGIN];
};
_Static_assert(sizeof(struct encoder) <= BB_ENCODER_SCRATCH_BYTES, "scratch");

struct column {
    __m256i half[2];
};

UNROLLED __m256i bits_at(const uint8_t *bytes, int bit)
{
    static const int64_t shifts[8][4] = {{0, 0, 64}, {1, 0, 63}, {2, 0, 62}, {3, 0, 61},
                                         {4, 0, 60}, {5, 0, 59}, {6, 0, 58}, {7, 0, 57}};
    const __m128i *shift = (const __m128i *)shifts[bit & 7];
    bytes += bit >> 3;
    return _mm256_srl_epi64(load_bytes(bytes), _mm_loadu_si128(shift)) ^
           _mm256_sll_epi64(load_bytes(bytes + 8), _mm_loadu_si128(shift + 1));
}

/* What follows the last bit in `to` is lost. */
UNROLLED void append(uint8_t *to, int to_bit, const uint8_t *from, int from_bit, int count)
{
    int kept = to_bit & 7;
    to += to_bit >> 3;
    uint8_t old = *to;
    for (int bit = 0; bit < kept + count; bit += BITS)
        store_bytes(to + bit / 8, bits_at(from + bit / 8, from_bit - kept));
    if (kept)
        *to = (uint8_t)((old & ((1 << kept) - 1)) | (*to >> kept << kept));
}

/* Appends a column from registers, where that needs no shift. `spare` has room for one. */
UNROLLED void put_column(uint8_t *to, int to_bit, struct column column, int z, uint8_t *spare)
{
    uint8_t *out = to_bit & 7 ? spare : to + to_bit / 8;
    store_bytes(out, column.half[0]);
    store_bytes(out + WIDTH, column.half[1]);
    if (to_bit & 7)
        append(to, to_bit, spare, 0, z);
}

UNROLLED void put_twice(uint8_t *twice, struct column column, int z, uint8_t *spare)
{
    put_column(twice, 0, column, z, spare);
    put_column(twice, z, column, z, spare);
}

UNROLLED void add_column(struct column *sum, const uint8_t *bytes, int bit)
{
    sum->half[0] ^= bits_at(bytes, bit);
    sum->half[1] ^= bits_at(bytes + WIDTH, bit);
}

/* Adds the edges from `*edge` on that lie before a column, and moves past them. */
UNROLLED void add_edges(struct column *sum, const struct encoder *e, const struct bb_ldpc_edge **edge, int end_column,
                        int set, int z)
{
    for (; (*edge)->column < end_column; ++*edge)
        add_column(sum, e->twice[(*edge)->column], shift_of(*edge, set, z));
}

/* As bb_ldpc_encode. */
static void add_parity(struct encoder *e, const struct bb_ldpc_graph *graph, int z, int rows)
{
    uint8_t room[3 * MARGIN], *spare = room + MARGIN;
    int first_parity = graph->info_columns, set = bb_ldpc_lifting_set(z), shift = 0;
    for (int column = 0; column < first_parity; column++) {
        struct column bits = {0};
        add_column(&bits, e->codeword, column * z);
        put_twice(e->twice[column], bits, z, spare);
    }
    struct column sums[BB_LDPC_CORE_ROWS], all = {0}, parity = {0};
    const struct bb_ldpc_edge *next[BB_LDPC_CORE_ROWS];
    for (int row = 0; row < BB_LDPC_CORE_ROWS; row++) {
        next[row] = graph->edges + graph->row_start[row];
        sums[row] = (struct column){0};
        add_edges(&sums[row], e, &next[row], first_parity, set, z);
        shift ^= next[row]->column == first_parity ? shift_of(next[row], set, z) : 0;
        all.half[0] ^= sums[row].half[0];
        all.half[1] ^= sums[row].half[1];
    }
    put_twice(e->twice[CORE_COLUMNS], all, z, spare);
    add_column(&parity, e->twice[CORE_COLUMNS], z - shift);
    for (int row = 0; row < BB_LDPC_CORE_ROWS; row++) {
        put_twice(e->twice[first_parity + row], parity, z, spare);
        put_column(e->codeword, (first_parity + row) * z, parity, z, spare);
        parity = sums[row];
        if (row + 1 < BB_LDPC_CORE_ROWS)
            add_edges(&parity, e, &next[row], first_parity + row + 1, set, z);
    }
    for (int row = BB_LDPC_CORE_ROWS; row < rows; row++) {
        const struct bb_ldpc_edge *edge = graph->edges + graph->row_start[row];
        parity = (struct column){0};
        add_edges(&parity, e, &edge, first_parity + row, set, z);
        put_column(e->codeword, (first_parity + row) * z, parity, z, spare);
    }
}

static void reverse_bits(const uint8_t *bytes, int count, uint8_t *out)
{
    __m256i low = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15));
    __m256i high = _mm256_slli_epi16(low, 4), nibble = _mm256_set1_epi8(15);
    for (int i = 0; i < count; i += WIDTH) {
        __m256i in = load_bytes(bytes + i);
        store_bytes(out + i, _mm256_shuffle_epi8(high, in & nibble) |
                                 _mm256_shuffle_epi8(low, _mm256_srli_epi16(in, 4) & nibble));
    }
}

static void interleave(const uint8_t *sent, int bits, int symbols, uint8_t *qam_indices)
{
    uint8_t few[BITS];
    for (int done = 0; done < symbols; done += BITS) {
        /* The last round overlaps the one before, so as to end with the QAM indices. */
        int first = bb_max(bb_min(done, symbols - BITS), 0);
        __m256i rows[8];
#pragma GCC unroll 8
        for (int bit = 0; bit < 8; bit++)
            rows[bit] = bit < bits ? bits_at(sent, bit * symbols + first) : _mm256_setzero_si256();
        transpose_bits(rows);
        store_in_turn(rows, symbols < BITS ? few : qam_indices + first);
        if (symbols < BITS)
            memcpy(qam_indices, few, (size_t)symbols);
    }
}

void bb_encode_code_block_avx2(const struct bb_code_block_job *job, void *scratch)
{
    struct encoder *e = scratch;
    const struct bb_transport *transport = job->transport;
    int z = transport->lifting, bytes = transport->block_bits / 8, sent = job->symbols * transport->bits_per_symbol;
    reverse_bits(job->bytes, bytes, e->codeword);
    memset(e->codeword + bytes, 0, (size_t)(bb_ceil_div(transport->info_bits, 8) - bytes));
    add_parity(e, bb_ldpc_graph(transport->graph), z, 64 - __builtin_clzll(bb_ldpc_active_rows(transport, sent)));

    struct bb_circular_buffer buffer = bb_circular_buffer_of(transport);
    for (int done = 0, index = buffer.start, run; done < sent; done += run, index += run) {
        index %= buffer.length;
        run = bb_min(sent - done, bb_contiguous_bits(&buffer, index));
        append(e->sent, done, e->codeword, bb_codeword_position(&buffer, z, index), run);
    }
    interleave(e->sent, transport->bits_per_symbol, job->symbols, job->qam_indices);
}
