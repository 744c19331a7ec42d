/* The vector LDPC decoder for a code block whose lifting size is more than a vector.
 *
 * A row's checks run a vector at a time. A column stays in the rotation of the row that last wrote it, and its first
 * vector is repeated after its end, so that any shift is one unaligned load and every store is aligned. Each column has
 * two places, and a row reads one and writes the other.
 *
 * The two punctured columns begin blank, with no bit decided. A check with two such bits sends only zeros, and one with
 * a single such bit sends zeros to all its others. So the first three rows of the first iteration have little to do. */
#ifndef BB_KERNELS_SCH_CPU_LDPC_LANES_H
#define BB_KERNELS_SCH_CPU_LDPC_LANES_H

#include "kernels/sch/cpu/ldpc_checks.h"

enum {
    MAX_CHUNKS = BB_LDPC_MAX_LIFTING / WIDTH,
    PLACE = BB_LDPC_MAX_LIFTING + WIDTH,
    CORE_COLUMNS = 22 + BB_LDPC_CORE_ROWS,
    LEAST_CORE_DEGREE = 8,
};

struct decoder {
    lanes messages[BB_LDPC_MAX_EDGES * MAX_CHUNKS]; /* [row][chunk][edge] */
    int8_t sums[2 * CORE_COLUMNS * PLACE];
    int8_t lone[BB_LDPC_MAX_ROWS][PLACE]; /* the parity bits that only one row checks */
    struct offsets offsets;
    /* Offsets into `sums` for the current row. */
    uint16_t from[BB_LDPC_MAX_DEGREE][16];
    uint16_t to[BB_LDPC_MAX_DEGREE];
    uint16_t shift[BB_LDPC_MAX_EDGES];
    uint16_t place[CORE_COLUMNS], rotation[CORE_COLUMNS];
    const struct bb_ldpc_graph *graph;
    int lifting, chunks;
    unsigned blank_columns; /* a bit each */
    uint64_t quiet_rows;    /* that have sent messages on their first two edges at most */
};
_Static_assert(sizeof(struct decoder) <= BB_LDPC_SCRATCH_BYTES, "scratch");

/* Works out where each chunk of an edge's checks finds its bits. */
UNROLLED void locate_edge(struct decoder *d, int edge, int nth)
{
    int column = d->graph->edges[edge].column, ahead = d->shift[edge] - d->rotation[column];
    ahead += ahead < 0 ? d->lifting : 0;
    __m256i starts = _mm256_mullo_epi16(_mm256_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0, 0, 0, 0),
                                        _mm256_set1_epi16(WIDTH));
    starts = _mm256_add_epi16(starts, _mm256_set1_epi16((short)ahead));
    starts = _mm256_min_epu16(starts, _mm256_sub_epi16(starts, _mm256_set1_epi16((short)d->lifting)));
    store_bytes(d->from[nth], _mm256_add_epi16(starts, _mm256_set1_epi16((short)d->place[column])));
}

UNROLLED struct edges edges_of(struct decoder *d, int chunk)
{
    return (struct edges){.sums = d->sums, .chunk = chunk, .from = d->from, .to = d->to};
}

UNROLLED void decode_chunks(struct decoder *d, int row, int degree, int sent, bool last)
{
    lanes *messages = d->messages + d->graph->row_start[row] * d->chunks;
    const int8_t *lone = degree == BB_LDPC_MAX_DEGREE || row < BB_LDPC_CORE_ROWS ? NULL : d->lone[row];
    for (int chunk = 0, chunks = d->chunks; chunk < chunks; chunk++, messages += degree)
        decode_checks(&d->offsets, edges_of(d, chunk), degree, messages, lone, sent, last);
}

UNROLLED void repeat_start(int8_t *column, int lifting)
{
    store_lanes(column + lifting, load_lanes(column));
}

UNROLLED void decode_row_of_degree(struct decoder *d, int row, bool first_iteration, bool last, int degree)
{
    int first = d->graph->row_start[row], z = d->lifting;
    for (int e = 0; e < degree; e++) {
        int column = d->graph->edges[first + e].column;
        locate_edge(d, first + e, e);
        d->to[e] = d->place[column] = (uint16_t)((4 * column + 1) * PLACE - d->place[column]);
        d->rotation[column] = d->shift[first + e];
    }
    bool quiet = degree >= LEAST_CORE_DEGREE && d->quiet_rows >> row & 1;
    bool forgets = last && degree == BB_LDPC_MAX_DEGREE;
    if (first_iteration)
        decode_chunks(d, row, degree, 0, false);
    else if (quiet && forgets)
        decode_chunks(d, row, degree, BB_LDPC_PUNCTURED_COLUMNS, true);
    else if (quiet)
        decode_chunks(d, row, degree, BB_LDPC_PUNCTURED_COLUMNS, false);
    else if (forgets)
        decode_chunks(d, row, degree, degree, true);
    else
        decode_chunks(d, row, degree, degree, false);
    for (int e = 0; e < degree; e++)
        repeat_start(d->sums + d->to[e], z);
}

static void decode_row(struct decoder *d, int row, bool first_iteration, bool last)
{
    WITH_DEGREE(d->graph, row, decode_row_of_degree, d, row, first_iteration, last)
    d->quiet_rows &= ~(UINT64_C(1) << row);
}

/* The row's `blank`th edge is its only one to a blank column. */
UNROLLED void fill_blank_column(struct decoder *d, int row, int blank, int degree)
{
    int first = d->graph->row_start[row], column = d->graph->edges[first + blank].column;
    for (int e = 0; e < degree - 1; e++)
        locate_edge(d, first + e + (e >= blank), e);
    lanes *messages = d->messages + first * d->chunks + blank;
    int8_t *sums = d->sums + d->place[column];
    for (int chunk = 0, chunks = d->chunks; chunk < chunks; chunk++, messages += degree) {
        *messages = message_to_undecided(&d->offsets, edges_of(d, chunk), degree - 1);
        store_lanes(sums + chunk * WIDTH, *messages);
    }
    repeat_start(sums, d->lifting);
    d->rotation[column] = d->shift[first + blank];
    d->blank_columns &= ~(1u << column);
}

/* The first iteration of a row of the core. False, with nothing done, if it has no blank column. */
static bool decode_quiet_row(struct decoder *d, int row)
{
    int first = d->graph->row_start[row], degree = d->graph->row_start[row + 1] - first;
    bool first_blank = d->blank_columns >> d->graph->edges[first].column & 1;
    bool second_blank = d->blank_columns >> d->graph->edges[first + 1].column & 1;
    if (!first_blank && !second_blank)
        return false;
    lanes *messages = d->messages + first * d->chunks;
    for (int chunk = 0, chunks = d->chunks; chunk < chunks; chunk++, messages += degree)
        messages[0] = messages[1] = (lanes){0};
    d->quiet_rows |= 1u << row;
    if (first_blank && second_blank)
        return true;
    if (degree == BB_LDPC_MAX_DEGREE)
        fill_blank_column(d, row, second_blank, BB_LDPC_MAX_DEGREE);
    else
        fill_blank_column(d, row, second_blank, degree);
    return true;
}

static bool core_checks_pass(struct decoder *d, int tolerated)
{
    for (int row = 0; row < BB_LDPC_CORE_ROWS; row++) {
        int first = d->graph->row_start[row], degree = d->graph->row_start[row + 1] - first;
        for (int e = 0; e < degree; e++)
            locate_edge(d, first + e, e);
        for (int chunk = 0; chunk < d->chunks; chunk++) {
            uint64_t failing = failing_checks(edges_of(d, chunk), degree);
            if (!failing)
                continue;
            /* Lanes beyond the lifting size repeat the first checks. */
            tolerated -= __builtin_popcountll(failing << (64 - WIDTH) << bb_max((chunk + 1) * WIDTH - d->lifting, 0));
            if (tolerated < 0)
                return false;
        }
    }
    return true;
}

/* Copies a column, and repeats it for a vector more. */
UNROLLED void load_column(int8_t *out, const int8_t *column, int lifting)
{
    for (int done = 0; done < lifting; done += WIDTH)
        store_lanes(out + bb_min(done, lifting - WIDTH), load_lanes(column + bb_min(done, lifting - WIDTH)));
    store_lanes(out + lifting, load_lanes(column));
}

static bool is_blank(const int8_t *column, int chunks)
{
    lanes any = {0};
    for (int chunk = 0; chunk < chunks; chunk++)
        any |= load_lanes(column + chunk * WIDTH);
    long long bits = 0;
    for (int i = 0; i < WIDTH / (int)sizeof bits; i++)
        bits |= any[i];
    return bits == 0;
}

static void start(struct decoder *d, const struct bb_ldpc_job *job)
{
    const struct bb_ldpc_graph *graph = d->graph = job->graph;
    int z = d->lifting = job->lifting, set = bb_ldpc_lifting_set(z);
    d->chunks = bb_ceil_div(z, WIDTH);
    for (int column = 0; column < graph->info_columns + BB_LDPC_CORE_ROWS; column++) {
        d->place[column] = (uint16_t)(2 * column * PLACE);
        d->rotation[column] = 0;
        load_column(d->sums + d->place[column], job->llrs + column * z, z);
    }
    d->quiet_rows = d->blank_columns = 0;
    for (int column = 0; column < BB_LDPC_PUNCTURED_COLUMNS; column++)
        d->blank_columns |= (unsigned)is_blank(d->sums + d->place[column], d->chunks) << column;
    for (uint64_t left = job->rows; left; left &= left - 1) {
        int row = __builtin_ctzll(left);
        if (row >= BB_LDPC_CORE_ROWS)
            load_column(d->lone[row], job->llrs + (graph->info_columns + row) * z, z);
        for (int e = graph->row_start[row]; e < graph->row_start[row + 1]; e++) {
            int shift = graph->edges[e].shift[set];
            d->shift[e] = (uint16_t)(shift < z ? shift : shift % z);
        }
    }
    make_offsets(&d->offsets);
}

static void hard_decide(struct decoder *d, uint8_t *bytes)
{
    int z = d->lifting, bits = d->graph->info_columns * z;
    int8_t *line = (int8_t *)d->messages; /* which have done their job */
    for (int column = 0; column < d->graph->info_columns; column++) {
        const int8_t *sums = d->sums + d->place[column];
        for (int i = 0, from = z - d->rotation[column]; i < z; i += WIDTH, from += WIDTH) {
            from -= from >= z ? z : 0;
            if (z % WIDTH == 0)
                store_signs(bytes + (column * z + i) / 8, load_lanes(sums + from));
            else
                store_lanes(line + column * z + i, load_lanes(sums + from));
        }
    }
    if (z % WIDTH != 0)
        store_line(line, bits, bytes);
}

static bool decode(struct bb_ldpc_job *job, void *scratch)
{
    struct decoder *d = scratch;
    start(d, job);
    bool holds = false;
    for (job->iterations = 0; job->iterations < job->max_iterations && !holds;) {
        bool first_iteration = job->iterations == 0, last = ++job->iterations == job->max_iterations;
        BB_EACH_BIT (row, job->rows)
            if (!first_iteration || row >= BB_LDPC_CORE_ROWS || !decode_quiet_row(d, row))
                decode_row(d, row, first_iteration, last);
        if (last || job->early_stop)
            holds = core_checks_pass(d, last ? bb_ldpc_tolerated_checks(job->lifting) : 0);
    }
    hard_decide(d, job->bytes);
    return holds;
}

#endif
