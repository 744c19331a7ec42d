/* The vector LDPC decoder for a pack: code blocks of one graph whose lifting sizes add up to a vector at most.
 *
 * A column is one vector, in which each block has lanes of its own, and an edge permutes it so that each is rotated by
 * its own shift. A row that a block does not decode has zeros for its parity bits, and so sends it only zeros. A
 * block's bits are taken out when it stops, and what its lanes do afterwards does not matter. */
#ifndef BB_KERNELS_SCH_CPU_LDPC_PACK_H
#define BB_KERNELS_SCH_CPU_LDPC_PACK_H

#include "kernels/sch/cpu/ldpc_checks.h"

struct pack {
    int8_t sums[(BB_LDPC_MAX_COLUMNS + 1) * WIDTH];
    struct link links[BB_LDPC_MAX_EDGES];
    lanes messages[BB_LDPC_MAX_EDGES];
    struct offsets offsets;
    int8_t line[BB_LDPC_MAX_COLUMNS * WIDTH];
    const struct bb_ldpc_graph *graph;
    struct bb_ldpc_job *jobs;
    int count, first_lane[BB_LDPC_PACK_BLOCKS];
};
_Static_assert(sizeof(struct pack) <= BB_LDPC_SCRATCH_BYTES && WIDTH / 2 <= (int)BB_LDPC_PACK_BLOCKS, "room");

typedef int8_t byte_lanes __attribute__((vector_size(WIDTH)));
typedef uint16_t word_lanes __attribute__((vector_size(WIDTH)));

/* What each lane needs to know of its block. */
struct geometry {
    byte_lanes first_lane, check, lifting;
    word_lanes picks[2], liftings[2], reciprocals[2]; /* for shifts_of: the even lanes, and the odd ones */
};

/* Lanes that no block has stay where they are, as blocks of one bit. */
static void make_geometry(const struct pack *p, struct geometry *g)
{
    for (int lane = 0, block = 0; lane < WIDTH; block++) {
        int z = block < p->count ? p->jobs[block].lifting : 1, set = bb_max(bb_ldpc_lifting_set(z), 0);
        int reciprocal = z > 1 ? bb_ceil_div(1 << 16, z) : 0;
        for (int check = 0; check < z; check++, lane++) {
            g->first_lane[lane] = (int8_t)(lane - check);
            g->check[lane] = (int8_t)check;
            g->lifting[lane] = (int8_t)z;
            g->picks[lane % 2][lane / 2] = (uint16_t)(z > 1 ? 0x0100 + 0x0202 * set : 0x8080); /* or zeros */
            g->liftings[lane % 2][lane / 2] = (uint16_t)z;
            g->reciprocals[lane % 2][lane / 2] = (uint16_t)reciprocal;
        }
    }
}

/* `ahead` is up to the lifting size. */
UNROLLED lanes rotation(const struct geometry *g, byte_lanes ahead)
{
    byte_lanes place = g->check + ahead;
    return order_of((lanes)(g->first_lane + (place - (g->lifting & (place >= g->lifting)))));
}

static void link_rows(struct pack *p, uint64_t rows)
{
    struct geometry made;
    make_geometry(p, &made);
    const struct geometry g = made;
    const struct bb_ldpc_graph *graph = p->graph;
    BB_EACH_BIT (row, rows)
        for (int e = graph->row_start[row], end = graph->row_start[row + 1] - (row >= BB_LDPC_CORE_ROWS); e < end;
             e++) {
            word_lanes halves[2];
            for (int i = 0; i < 2; i++)
                halves[i] = (word_lanes)shifts_of(&graph->edges[e], (lanes)g.picks[i], (lanes)g.liftings[i],
                                                  (lanes)g.reciprocals[i]);
            byte_lanes shifts = (byte_lanes)(halves[0] | halves[1] << 8);
            p->links[e] = (struct link){rotation(&g, shifts), rotation(&g, g.lifting - shifts)};
            p->messages[e] = (lanes){0};
        }
}

/* Each store runs into the lanes and the column that follow, which are written later. */
static void load_pack(struct pack *p, uint64_t rows)
{
    int info_columns = p->graph->info_columns;
    for (int column = 0, end = info_columns + 64 - __builtin_clzll(rows); column < end; column++)
        for (int block = 0; block < p->count; block++) {
            const struct bb_ldpc_job *job = &p->jobs[block];
            bool used = column < info_columns || job->rows >> (column - info_columns) & 1;
            store_lanes(p->sums + column * WIDTH + p->first_lane[block],
                        used ? load_lanes(job->llrs + column * job->lifting) : (lanes){0});
        }
}

UNROLLED struct edges edges_in_pack(struct pack *p, int row)
{
    int first = p->graph->row_start[row];
    return (struct edges){true, p->sums, .graph = p->graph->edges + first, .links = p->links + first};
}

UNROLLED void decode_pack_row(struct pack *p, int row, int degree)
{
    decode_checks(&p->offsets, edges_in_pack(p, row), degree, p->messages + p->graph->row_start[row],
                  row < BB_LDPC_CORE_ROWS ? NULL : p->sums + (p->graph->info_columns + row) * WIDTH, degree, false);
}

/* Those of some blocks, a bit each, whose cores hold. */
static uint32_t cores_that_hold(struct pack *p, uint32_t blocks, bool last)
{
    int failed[BB_LDPC_PACK_BLOCKS];
    for (int row = 0; row < BB_LDPC_CORE_ROWS && blocks; row++) {
        uint64_t failing =
            failing_checks(edges_in_pack(p, row), p->graph->row_start[row + 1] - p->graph->row_start[row]);
        BB_EACH_BIT (block, blocks) {
            int z = p->jobs[block].lifting;
            failed[block] =
                (row ? failed[block] : 0) + __builtin_popcountll(failing >> p->first_lane[block] << (64 - z));
            blocks &= ~((uint32_t)(failed[block] > (last ? bb_ldpc_tolerated_checks(z) : 0)) << block);
        }
    }
    return blocks;
}

static void take_out(struct pack *p, int block)
{
    const struct bb_ldpc_job *job = &p->jobs[block];
    int columns = p->graph->info_columns, z = job->lifting;
    for (int column = 0; column < columns; column++)
        store_lanes(p->line + column * z, load_lanes(p->sums + column * WIDTH + p->first_lane[block]));
    store_line(p->line, columns * z, job->bytes);
}

static uint64_t rows_of(const struct pack *p, uint32_t blocks)
{
    uint64_t rows = 0;
    BB_EACH_BIT (block, blocks)
        rows |= p->jobs[block].rows;
    return rows;
}

static uint32_t decode_pack(struct bb_ldpc_job *jobs, int count, void *scratch)
{
    struct pack *p = scratch;
    uint32_t running = UINT32_MAX >> (32 - count), held = 0;
    p->graph = jobs->graph;
    p->jobs = jobs;
    p->count = count;
    for (int block = 0, lane = 0; block < count; lane += jobs[block++].lifting)
        p->first_lane[block] = lane;
    load_pack(p, rows_of(p, running));
    link_rows(p, rows_of(p, running));
    make_offsets(&p->offsets);
    for (int iteration = 1; running; iteration++) {
        BB_EACH_BIT (row, rows_of(p, running))
            WITH_DEGREE(p->graph, row, decode_pack_row, p, row)
        bool last = iteration >= jobs->max_iterations;
        uint32_t holding = last || jobs->early_stop ? cores_that_hold(p, running, last) : 0;
        BB_EACH_BIT (block, last ? running : holding) {
            take_out(p, block);
            jobs[block].iterations = iteration;
        }
        held |= holding;
        running = last ? 0 : running & ~holding;
    }
    return held;
}

#endif
