/* A row's checks run 32 at a time. A column stays in the rotation of the row that last wrote it, and its first 32 bytes
 * are repeated after its end, so that any shift is one unaligned load and every store is aligned. Each column has two
 * places, and a row reads one and writes the other. */
#include <string.h>

#include "kernels/cpu/avx2.h"
#include "kernels/cpu/ldpc_decode.h"

enum {
    WIDTH = 32,
    MAX_CHUNKS = BB_LDPC_MAX_LIFTING / WIDTH,
    PLACE = BB_LDPC_MAX_LIFTING + 2 * WIDTH,
    CORE_COLUMNS = 22 + BB_LDPC_CORE_ROWS,
};

struct decoder {
    __m256i messages[BB_LDPC_MAX_EDGES * MAX_CHUNKS]; /* [row][chunk][edge] */
    int8_t sums[2 * CORE_COLUMNS * PLACE];
    int8_t lone[BB_LDPC_MAX_ROWS][BB_LDPC_MAX_LIFTING]; /* the parity bits that only one row checks */
    /* Offsets into `sums` for the current row. */
    uint16_t from[BB_LDPC_MAX_DEGREE][16];
    uint16_t to[BB_LDPC_MAX_DEGREE];
    uint16_t shift[BB_LDPC_MAX_EDGES];
    uint16_t place[CORE_COLUMNS], rotation[CORE_COLUMNS];
    uint8_t excess_of_least[WIDTH], excess_of_gap[WIDTH], excess_of_second[WIDTH]; /* from 0 to 15, twice */
    const struct bb_ldpc_graph *graph;
    int lifting, chunks;
};
_Static_assert(sizeof(struct decoder) <= BB_LDPC_SCRATCH_BYTES, "scratch");

/* Works out where each chunk of an edge's checks finds its bits. */
UNROLLED void aim(struct decoder *d, int edge, int nth)
{
    int column = d->graph->edges[edge].column, ahead = d->shift[edge] - d->rotation[column];
    ahead += ahead < 0 ? d->lifting : 0;
    __m256i starts = _mm256_setr_epi16(0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 0, 0, 0, 0);
    starts = _mm256_add_epi16(starts, _mm256_set1_epi16((short)ahead));
    starts = _mm256_min_epu16(starts, _mm256_sub_epi16(starts, _mm256_set1_epi16((short)d->lifting)));
    store_bytes(d->from[nth], _mm256_add_epi16(starts, _mm256_set1_epi16((short)d->place[column])));
}

UNROLLED __m256i take_off(__m256i size, const uint8_t *excess, __m256i index)
{
    return _mm256_subs_epu8(size,
                            _mm256_shuffle_epi8(load_bytes(excess), _mm256_min_epu8(index, _mm256_set1_epi8(15))));
}

/* `degree` leaves out the lone parity bit, which is NULL in the core. */
UNROLLED void decode_chunk(struct decoder *d, int degree, int chunk, __m256i *messages, const int8_t *lone, bool fresh)
{
    __m256i inputs[BB_LDPC_MAX_DEGREE];
    __m256i signs = lone ? load_bytes(lone + chunk * WIDTH) : _mm256_setzero_si256();
    __m256i second = _mm256_set1_epi8(-1), least = lone ? _mm256_abs_epi8(signs) : second;
#pragma GCC unroll 19
    for (int e = 0; e < degree; e++) {
        inputs[e] = load_bytes(d->sums + d->from[e][chunk]);
        if (!fresh)
            inputs[e] = _mm256_subs_epi8(inputs[e], messages[e]);
        __m256i size = _mm256_abs_epi8(inputs[e]);
        second = _mm256_min_epu8(second, _mm256_max_epu8(least, size));
        least = _mm256_min_epu8(least, size);
        signs ^= inputs[e];
    }
    __m256i one = _mm256_set1_epi8(1), most = _mm256_set1_epi8(BB_LDPC_MAX_MESSAGE);
    __m256i usual =
        take_off(take_off(least, d->excess_of_least, least), d->excess_of_gap, _mm256_sub_epi8(second, least));
    __m256i for_least =
        _mm256_blendv_epi8(take_off(second, d->excess_of_second, second), usual, _mm256_cmpeq_epi8(least, second));
    for_least = _mm256_sign_epi8(_mm256_min_epu8(for_least, most), signs | one);
    usual = _mm256_sign_epi8(_mm256_min_epu8(usual, most), signs | one);
    int8_t *out = d->sums + chunk * WIDTH;
#pragma GCC unroll 19
    for (int e = 0; e < degree; e++) {
        __m256i is_least = _mm256_cmpeq_epi8(_mm256_abs_epi8(inputs[e]), least);
        __m256i message = _mm256_sign_epi8(_mm256_blendv_epi8(usual, for_least, is_least), inputs[e] | one);
        messages[e] = message;
        store_bytes(out + d->to[e], _mm256_adds_epi8(inputs[e], message));
    }
}

UNROLLED void decode_row_of_degree(struct decoder *d, int row, int degree, bool fresh)
{
    int first = d->graph->row_start[row], chunks = d->chunks, z = d->lifting;
    for (int e = 0; e < degree; e++) {
        int column = d->graph->edges[first + e].column;
        aim(d, first + e, e);
        d->to[e] = d->place[column] = (uint16_t)((4 * column + 1) * PLACE - d->place[column]);
        d->rotation[column] = d->shift[first + e];
    }
    __m256i *messages = d->messages + first * chunks;
    const int8_t *lone = row < BB_LDPC_CORE_ROWS ? NULL : d->lone[row];
    for (int chunk = 0; chunk < chunks; chunk++, messages += degree)
        if (fresh)
            decode_chunk(d, degree, chunk, messages, lone, true);
        else
            decode_chunk(d, degree, chunk, messages, lone, false);
    for (int e = 0; e < degree; e++)
        store_bytes(d->sums + d->to[e] + z, load_bytes(d->sums + d->to[e]));
}

/* In the first iteration the row is `fresh`: it has sent no messages yet. */
static void decode_row(struct decoder *d, int row, bool fresh)
{
#define DEGREE(degree)                                                                                                 \
    case degree:                                                                                                       \
        decode_row_of_degree(d, row, degree, fresh);                                                                   \
        break
    switch (d->graph->row_start[row + 1] - d->graph->row_start[row] - (row >= BB_LDPC_CORE_ROWS)) {
        DEGREE(2);
        DEGREE(3);
        DEGREE(4);
        DEGREE(5);
        DEGREE(6);
        DEGREE(7);
        DEGREE(8);
        DEGREE(9);
        DEGREE(10);
        DEGREE(19);
    }
#undef DEGREE
}

static bool core_holds(struct decoder *d, int excused)
{
    for (int row = 0; row < BB_LDPC_CORE_ROWS; row++) {
        int first = d->graph->row_start[row], degree = d->graph->row_start[row + 1] - first;
        for (int e = 0; e < degree; e++)
            aim(d, first + e, e);
        for (int chunk = 0; chunk < d->chunks; chunk++) {
            __m256i signs = _mm256_setzero_si256(), undecided = signs;
            for (int e = 0; e < degree; e++) {
                __m256i bits = load_bytes(d->sums + d->from[e][chunk]);
                signs ^= bits;
                undecided |= _mm256_cmpeq_epi8(bits, _mm256_setzero_si256());
            }
            unsigned failing = (unsigned)_mm256_movemask_epi8(signs | undecided);
            if (!failing)
                continue;
            /* Lanes beyond the lifting size repeat the first checks. */
            excused -= __builtin_popcount(failing << bb_max((chunk + 1) * WIDTH - d->lifting, 0));
            if (excused < 0)
                return false;
        }
    }
    return true;
}

/* Copies a column, and repeats it until `length` bytes are filled. */
static void fill(int8_t *out, const int8_t *column, int lifting, int length)
{
    for (int done = 0; done < length; done += lifting)
        memcpy(out + done, column, (size_t)bb_min(lifting, length - done));
}

static void start(struct decoder *d, const struct bb_ldpc_job *job)
{
    const struct bb_ldpc_graph *graph = d->graph = job->graph;
    int z = d->lifting = job->lifting, set = bb_ldpc_lifting_set(z);
    d->chunks = bb_ceil_div(z, WIDTH);
    for (int column = 0; column < graph->info_columns + BB_LDPC_CORE_ROWS; column++) {
        d->place[column] = (uint16_t)(2 * column * PLACE);
        d->rotation[column] = 0;
        fill(d->sums + d->place[column], job->llrs + column * z, z, z + WIDTH);
    }
    for (uint64_t left = job->rows; left; left &= left - 1) {
        int row = __builtin_ctzll(left);
        if (row >= BB_LDPC_CORE_ROWS)
            fill(d->lone[row], job->llrs + (graph->info_columns + row) * z, z, d->chunks * WIDTH);
        for (int e = graph->row_start[row]; e < graph->row_start[row + 1]; e++) {
            int shift = graph->edges[e].shift[set];
            d->shift[e] = (uint16_t)(shift < z ? shift : shift % z);
        }
    }
    for (int i = 0; i < WIDTH; i++) {
        d->excess_of_least[i] = (uint8_t)bb_ldpc_excess_of_least(i % 16);
        d->excess_of_gap[i] = (uint8_t)bb_ldpc_excess_of_gap(i % 16);
        d->excess_of_second[i] = (uint8_t)bb_ldpc_excess_of_second(i % 16);
    }
}

static void decide(struct decoder *d, uint8_t *bytes)
{
    int z = d->lifting, bits = d->graph->info_columns * z;
    int8_t *line = (int8_t *)d->messages; /* which have done their job */
    for (int column = 0; column < d->graph->info_columns; column++) {
        const int8_t *sums = d->sums + d->place[column];
        for (int i = 0, from = z - d->rotation[column]; i < z; i += WIDTH, from += WIDTH) {
            from -= from >= z ? z : 0;
            store_bytes(line + column * z + i, load_bytes(sums + from));
        }
    }
    store_bytes(line + bits, _mm256_setzero_si256());
    __m256i reverse = _mm256_broadcastsi128_si256(_mm_setr_epi8(7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8));
    for (int bit = 0; bit < bits; bit += WIDTH) {
        int signs = _mm256_movemask_epi8(_mm256_shuffle_epi8(load_bytes(line + bit), reverse));
        memcpy(bytes + bit / 8, &signs, sizeof signs);
    }
}

bool bb_ldpc_decode_avx2(struct bb_ldpc_job *job, void *scratch)
{
    struct decoder *d = scratch;
    start(d, job);
    bool holds = false;
    for (job->iterations = 0; job->iterations < job->max_iterations && !holds;) {
        for (uint64_t left = job->rows; left; left &= left - 1)
            decode_row(d, __builtin_ctzll(left), job->iterations == 0);
        bool last = ++job->iterations == job->max_iterations;
        if (last || job->early_stop)
            holds = core_holds(d, last ? bb_ldpc_checks_excused(job->lifting) : 0);
    }
    decide(d, job->bytes);
    return holds;
}
