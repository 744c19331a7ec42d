#include "instr/ledger.h"

#include <string.h>

/* The buffers that each axis cuts. */
enum {
    BY_ANTENNA = BB_ON(SAMPLES) | BB_ON(CLIPS) | BB_ON(GRID),
    BY_SYMBOL = BY_ANTENNA | BB_ON(BEAM_GRID) | BB_ON(POINTS) | BB_ON(LLRS) | BB_ON(LABELS),
    BY_PRB = BY_SYMBOL | BB_ON(BEAMS) | BB_ON(CHANNEL) | BB_ON(WEIGHTS) | BB_ON(SINR) | BB_ON(SOUNDING) |
             BB_ON(INTERFERENCE),
    BY_BLOCK = BB_ON(LLRS) | BB_ON(LABELS) | BB_ON(BLOCK_STATUS) | BB_ON(BYTES) | BB_ON(SOFT),
};

static bool meet(struct bb_span a, struct bb_span b)
{
    return bb_max(a.first, b.first) < bb_min(a.end, b.end);
}

static bool overlap(unsigned buffer_bit, const struct bb_tiles *a, const struct bb_tiles *b)
{
    return (!(buffer_bit & BY_SYMBOL) || a->symbols & b->symbols) &&
           (!(buffer_bit & BY_PRB) || meet(a->prbs, b->prbs)) &&
           (!(buffer_bit & BY_ANTENNA) || meet(a->antennas, b->antennas)) &&
           (!(buffer_bit & BY_BLOCK) || meet(a->blocks, b->blocks));
}

void bb_ledger_open(struct bb_ledger *ledger, struct bb_graph *graph, const struct bb_job *job)
{
    bb_graph_clear(graph);
    ledger->graph = graph;
    ledger->job = job;
    ledger->places = 0;
    ledger->line_count = 0;
}

static void record(struct bb_ledger *ledger, int place, struct bb_piece piece)
{
    for (unsigned left = piece.buffers; left; left &= left - 1) {
        ledger->graph->overflowed |= ledger->line_count == BB_LEDGER_LINES;
        if (ledger->graph->overflowed)
            return;
        int16_t *newest = &ledger->newest[place][__builtin_ctz(left)];
        ledger->lines[ledger->line_count] =
            (struct bb_ledger_line){piece.tiles, (int16_t)(ledger->graph->count - 1), *newest};
        *newest = (int16_t)ledger->line_count++;
    }
}

static void open_place(struct bb_ledger *ledger, int place)
{
    if (ledger->places >> place & 1)
        return;
    ledger->places |= 1u << place;
    memset(ledger->newest[place], BB_NONE, sizeof ledger->newest[place]);
    const struct bb_instr *describe = &ledger->job->stages[BB_INSTR_LOAD_PLAN];
    int index = place == BB_HOST ? BB_NONE : bb_graph_add(ledger->graph, describe, place);
    if (index == BB_NONE)
        return;
    ledger->graph->nodes[index].after_plan = true;
    record(ledger, place, describe->piece);
}

void bb_ledger_await(struct bb_ledger *ledger, int place, struct bb_piece piece)
{
    for (unsigned left = ledger->graph->overflowed ? 0 : piece.buffers; left; left &= left - 1)
        for (int i = ledger->newest[place][__builtin_ctz(left)]; i != BB_NONE; i = ledger->lines[i].earlier)
            if (overlap(left & -left, &ledger->lines[i].tiles, &piece.tiles))
                bb_graph_after(ledger->graph, ledger->lines[i].writer);
}

bool bb_ledger_holds(const struct bb_ledger *ledger, int place, struct bb_piece piece)
{
    for (unsigned left = ledger->places >> place & 1 ? piece.buffers : 0; left; left &= left - 1)
        for (int i = ledger->newest[place][__builtin_ctz(left)]; i != BB_NONE; i = ledger->lines[i].earlier)
            if (overlap(left & -left, &ledger->lines[i].tiles, &piece.tiles))
                return true;
    return false;
}

/* Most instructions follow another that has waited for the plan, and so need no edge of their own. */
static void await_plan(struct bb_ledger *ledger, int index)
{
    const struct bb_node *node = &ledger->graph->nodes[index];
    if (!node->after_plan)
        bb_ledger_await(ledger, node->device, (struct bb_piece){.buffers = BB_ON(PLAN)});
}

/* A stage that names both grids works on the cell's streams. */
static unsigned one_grid(const struct bb_cell *cell, unsigned buffers)
{
    if (!(buffers & BB_ON(GRID)) || !(buffers & BB_ON(BEAM_GRID)))
        return buffers;
    return buffers & ~(bb_cell_beams(cell) ? BB_ON(GRID) : BB_ON(BEAM_GRID));
}

int bb_ledger_kernel(struct bb_ledger *ledger, enum bb_instr_type type, int device, struct bb_tiles tiles)
{
    const struct bb_job *job = ledger->job;
    const struct bb_instr_traits *traits = bb_instr_traits(type);
    struct bb_instr instr = bb_job_kernel(job, type, tiles);
    open_place(ledger, device);
    int index = bb_graph_add(ledger->graph, &instr, device);
    if (index == BB_NONE)
        return BB_NONE;

    struct bb_piece read = {one_grid(job->cell, traits->reads), tiles};
    if (traits->dmrs_only)
        read.tiles.symbols = (uint16_t)job->plan->dmrs_symbols;
    /* The halo stays within a region, and with beams no cut divides one. */
    if ((type == BB_INSTR_ESTIMATE || type == BB_INSTR_EQUALIZE) && !job->cell->beams) {
        struct bb_piece halo = {BB_ON(GRID), read.tiles};
        halo.tiles.prbs = bb_span_of(tiles.prbs.first - 1, tiles.prbs.end + 1);
        bb_ledger_await(ledger, device, halo);
        read.buffers &= ~BB_ON(GRID);
    }
    bb_ledger_await(ledger, device, read);
    await_plan(ledger, index);
    unsigned unused = job->plan->needs_data_cfo ? 0 : BB_ON(POINTS);
    record(ledger, device, (struct bb_piece){one_grid(job->cell, traits->writes) & ~unused, tiles});
    return index;
}

int bb_ledger_move(struct bb_ledger *ledger, enum bb_instr_type type, struct bb_piece piece, int from, int to)
{
    enum bb_route route = from == BB_HOST ? BB_ROUTE_IN : to == BB_HOST ? BB_ROUTE_OUT : BB_ROUTE_PEER;
    struct bb_instr instr = bb_instr_move(ledger->job->cell, ledger->job->plan, type, route, piece);
    open_place(ledger, from);
    open_place(ledger, to);
    int index = bb_graph_add(ledger->graph, &instr, route == BB_ROUTE_IN ? to : from);
    if (index == BB_NONE)
        return BB_NONE;
    if (route == BB_ROUTE_PEER)
        ledger->graph->nodes[index].peer = (int8_t)to;
    if (type == BB_INSTR_LOAD) {
        ledger->graph->nodes[index].needs_symbols = piece.tiles.symbols;
    } else {
        bb_ledger_await(ledger, from, piece);
        await_plan(ledger, index);
    }
    if (type != BB_INSTR_STORE)
        record(ledger, to, piece);
    return index;
}
