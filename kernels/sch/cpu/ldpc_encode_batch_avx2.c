/* The encoder for a batch of code blocks. Byte i holds bit i of each, so a shift of a column is an unaligned load. Each
 * column that a row can read is kept twice in a row for that. */
#include <string.h>

#include "kernels/sch/cpu/ldpc_encode_avx2.h"
#include "kernels/sch/rate_matching.h"

enum { VECTORS = 4, STEP = VECTORS * WIDTH, PLACE = 2 * BB_LDPC_MAX_LIFTING + 2 * WIDTH };

/* Reads and writes run up to STEP bytes past a column. */
struct encoder {
    uint8_t codeword[BB_LDPC_MAX_COLUMNS * BB_LDPC_MAX_LIFTING + BITS]; /* without the filler */
    uint8_t twice[CORE_COLUMNS + 2][PLACE];
    uint8_t sums[BB_LDPC_CORE_ROWS][BB_LDPC_MAX_LIFTING];
};
_Static_assert(sizeof(struct encoder) <= BB_ENCODER_SCRATCH_BYTES && BB_LDPC_MAX_LIFTING % STEP == 0 &&
                   (int)BB_LEAST_BATCH_SYMBOLS == WIDTH,
               "scratch");

static void slice(const struct bb_code_batch_job *job, uint8_t *codeword)
{
    const struct bb_transport *transport = job->first.transport;
    for (int done = 0; done < transport->block_bits / 8; done += WIDTH) {
        __m256i rows[8], top_first[8];
        EACH (block, BB_BATCH_BLOCKS)
            rows[block] =
                load_bytes(job->first.bytes + (size_t)bb_min(block, job->blocks - 1) * job->bytes_apart + done);
        transpose_bits(rows);
        EACH (bit, 8)
            top_first[bit] = rows[7 - bit];
        store_in_turn(top_first, codeword + 8 * done);
    }
    memset(codeword + transport->block_bits, 0, (size_t)(transport->info_bits - transport->block_bits));
}

UNROLLED void put_twice(uint8_t *twice, const uint8_t *column, int z)
{
    for (int done = 0; done < z; done += WIDTH) {
        int first = bb_min(done, z - WIDTH);
        __m256i bits = load_bytes(column + first);
        store_bytes(twice + first, bits);
        store_bytes(twice + z + first, bits);
    }
}

UNROLLED void add_up(uint8_t *sum, const uint8_t *const *terms, int count, int z)
{
    for (int done = 0; done < z; done += STEP) {
        __m256i sums[VECTORS];
        EACH (v, VECTORS)
            sums[v] = _mm256_setzero_si256();
        for (int i = 0; i < count; i++)
            EACH (v, VECTORS)
                sums[v] ^= load_bytes(terms[i] + done + v * WIDTH);
        EACH (v, VECTORS)
            store_bytes(sum + done + v * WIDTH, sums[v]);
    }
}

/* Adds up `earlier`, which may be NULL, and the edges from `edge` on that lie before a column. Returns the next. */
static const struct bb_ldpc_edge *add_edges(uint8_t *sum, const struct encoder *e, const uint8_t *earlier,
                                            const struct bb_ldpc_edge *edge, int end_column, int set, int z)
{
    const uint8_t *terms[BB_LDPC_MAX_DEGREE];
    int count = earlier != NULL;
    terms[0] = earlier;
    for (; edge->column < end_column; edge++)
        terms[count++] = e->twice[edge->column] + shift_of(edge, set, z);
    add_up(sum, terms, count, z);
    return edge;
}

/* As bb_ldpc_encode. The parity takes the place of the filler. */
static void add_parity(struct encoder *e, const struct bb_transport *transport, int rows)
{
    const struct bb_ldpc_graph *graph = bb_ldpc_graph(transport->graph);
    int z = transport->lifting, first_parity = graph->info_columns, set = bb_ldpc_lifting_set(z), shift = 0;
    uint8_t *parity = e->codeword + transport->block_bits;
    for (int column = 0; column < first_parity; column++)
        put_twice(e->twice[column], e->codeword + column * z, z);
    const struct bb_ldpc_edge *next[BB_LDPC_CORE_ROWS];
    for (int row = 0; row < BB_LDPC_CORE_ROWS; row++) {
        next[row] = add_edges(e->sums[row], e, NULL, graph->edges + graph->row_start[row], first_parity, set, z);
        shift ^= next[row]->column == first_parity ? shift_of(next[row], set, z) : 0;
    }
    add_up(parity, (const uint8_t *[]){e->sums[0], e->sums[1], e->sums[2], e->sums[3]}, BB_LDPC_CORE_ROWS, z);
    put_twice(e->twice[CORE_COLUMNS], parity, z);
    add_up(parity, (const uint8_t *[]){e->twice[CORE_COLUMNS] + z - shift}, 1, z);
    for (int row = 0; row < BB_LDPC_CORE_ROWS; row++) {
        put_twice(e->twice[first_parity + row], parity + row * z, z);
        if (row + 1 < BB_LDPC_CORE_ROWS)
            add_edges(parity + (row + 1) * z, e, e->sums[row], next[row], first_parity + row + 1, set, z);
    }
    for (int row = BB_LDPC_CORE_ROWS; row < rows; row++)
        add_edges(parity + row * z, e, NULL, graph->edges + graph->row_start[row], first_parity + row, set, z);
}

/* The circular buffer repeats its first vector after its end. */
UNROLLED void interleave(const struct bb_code_batch_job *job, const uint8_t *bits, struct bb_circular_buffer buffer,
                         int bits_per_symbol)
{
    int symbols = job->first.symbols, blocks = job->blocks;
    uint8_t *qam_indices = job->first.qam_indices;
    for (int done = 0; done < symbols; done += WIDTH) {
        int first = bb_min(done, symbols - WIDTH); /* the last round overlaps the one before */
        __m256i rows[8];
        EACH (bit, 8)
            rows[bit] = _mm256_setzero_si256();
        EACH (bit, bits_per_symbol) {
            int index = buffer.start + bit * symbols + first;
            rows[bit] = load_bytes(bits + (__builtin_expect(index < buffer.length, 1) ? index : index % buffer.length));
        }
        transpose_bits(rows);
        EACH (block, BB_BATCH_BLOCKS)
            if (block < blocks)
                store_bytes(qam_indices + block * symbols + first, rows[block]);
    }
}

void bb_encode_code_batch_avx2(const struct bb_code_batch_job *job, void *scratch)
{
    struct encoder *e = scratch;
    const struct bb_transport *transport = job->first.transport;
    int bits = transport->bits_per_symbol;
    slice(job, e->codeword);
    add_parity(e, transport, 64 - __builtin_clzll(bb_ldpc_active_rows(transport, job->first.symbols * bits)));
    struct bb_circular_buffer buffer = bb_circular_buffer_of(transport);
    uint8_t *sent = e->codeword + BB_LDPC_PUNCTURED_COLUMNS * transport->lifting;
    store_bytes(sent + buffer.length, load_bytes(sent));
    if (bits == 8)
        interleave(job, sent, buffer, 8);
    else if (bits == 6)
        interleave(job, sent, buffer, 6);
    else if (bits == 4)
        interleave(job, sent, buffer, 4);
    else if (bits == 2)
        interleave(job, sent, buffer, 2);
    else
        interleave(job, sent, buffer, 1);
}
