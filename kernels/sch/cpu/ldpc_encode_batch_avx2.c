/* The encoder for a batch of code blocks. Byte i holds bit i of each, so a shift of a column is an unaligned load. Each
 * column that a row can read is kept with its start repeated after its end for that. */
#include <string.h>

#include "kernels/sch/cpu/ldpc_encode_avx2.h"
#include "kernels/sch/rate_matching.h"

enum { VECTORS = 4, STEP = VECTORS * WIDTH, PLACE = BB_LDPC_MAX_LIFTING + STEP + 2 * WIDTH };

/* Reads and writes run up to STEP bytes past a column. */
struct encoder {
    uint8_t codeword[BB_LDPC_MAX_COLUMNS * BB_LDPC_MAX_LIFTING + BITS]; /* without the filler */
    uint8_t rings[CORE_COLUMNS + 1][PLACE];
    uint8_t sums[BB_LDPC_CORE_ROWS][BB_LDPC_MAX_LIFTING];
};
_Static_assert(sizeof(struct encoder) <= BB_ENCODER_SCRATCH_BYTES && BB_LDPC_MAX_LIFTING % STEP == 0 &&
                   (int)BB_LEAST_BATCH_SYMBOLS == WIDTH,
               "scratch");

/* A vector of each block's bytes. */
UNROLLED void slice(const uint8_t *bytes, size_t apart, int blocks, uint8_t *out)
{
    __m256i rows[8], top_first[8];
    EACH (block, BB_BATCH_BLOCKS)
        rows[block] = load_bytes(bytes + (size_t)bb_min(block, blocks - 1) * apart);
    transpose_bits(rows);
    EACH (bit, 8)
        top_first[bit] = rows[7 - bit];
    store_in_turn(top_first, out);
}

static void slice_all(const struct bb_code_batch_job *job, uint8_t *codeword)
{
    const struct bb_transport *transport = job->first.transport;
    const uint8_t *bytes = job->first.bytes;
    size_t apart = job->bytes_apart;
    int count = bb_code_block_bytes(transport), blocks = job->blocks;
    for (int done = 0; done < count; done += WIDTH)
        slice(bytes + done, apart, blocks, codeword + 8 * done);
    slice(job->crcs[0], sizeof job->crcs[0], blocks, codeword + 8 * count);
    memset(codeword + transport->block_bits, 0, (size_t)(transport->info_bits - transport->block_bits));
}

/* Several code blocks have a lifting size of more than STEP. */
UNROLLED void make_ring(uint8_t *ring, const uint8_t *column, int z)
{
    for (int done = 0; done < z; done += STEP)
        EACH (v, VECTORS)
            store_bytes(ring + done + v * WIDTH, load_bytes(column + done + v * WIDTH));
    EACH (v, VECTORS)
        store_bytes(ring + z + v * WIDTH, load_bytes(column + v * WIDTH));
}

/* A ring from some bit on; or with a shift of 0, any column. */
struct term {
    const uint8_t *bits;
    int shift;
};

UNROLLED void add_up(uint8_t *sum, const struct term *terms, int count, int z)
{
    for (int done = 0; done < z; done += STEP) {
        __m256i sums[VECTORS];
        EACH (v, VECTORS)
            sums[v] = _mm256_setzero_si256();
        for (const struct term *term = terms; term < terms + count; term++) {
            size_t first = (size_t)term->shift + (size_t)done;
            const uint8_t *bits = term->bits + (first < (size_t)z ? first : first - (size_t)z);
            EACH (v, VECTORS)
                sums[v] ^= load_bytes(bits + v * WIDTH);
        }
        EACH (v, VECTORS)
            store_bytes(sum + done + v * WIDTH, sums[v]);
    }
}

/* Adds up `earlier`, which may be NULL, and the edges from `edge` on that lie before a column. Returns the next. */
static const struct bb_ldpc_edge *add_edges(uint8_t *sum, const struct encoder *e, const uint8_t *earlier,
                                            const struct bb_ldpc_edge *edge, int end_column, int set, int z)
{
    struct term terms[BB_LDPC_MAX_DEGREE];
    int count = earlier != NULL;
    terms[0] = (struct term){earlier, 0};
    for (; edge->column < end_column; edge++)
        terms[count++] = (struct term){e->rings[edge->column], shift_of(edge, set, z)};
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
        make_ring(e->rings[column], e->codeword + column * z, z);
    const struct bb_ldpc_edge *next[BB_LDPC_CORE_ROWS];
    for (int row = 0; row < BB_LDPC_CORE_ROWS; row++) {
        next[row] = add_edges(e->sums[row], e, NULL, graph->edges + graph->row_start[row], first_parity, set, z);
        shift ^= next[row]->column == first_parity ? shift_of(next[row], set, z) : 0;
    }
    add_up(parity, (struct term[]){{e->sums[0], 0}, {e->sums[1], 0}, {e->sums[2], 0}, {e->sums[3], 0}},
           BB_LDPC_CORE_ROWS, z);
    make_ring(e->rings[CORE_COLUMNS], parity, z);
    add_up(parity, &(struct term){e->rings[CORE_COLUMNS], z - shift}, 1, z);
    for (int row = 0; row < BB_LDPC_CORE_ROWS; row++) {
        make_ring(e->rings[first_parity + row], parity + row * z, z);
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
    slice_all(job, e->codeword);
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
