#include "instr/ledger.h"

#include <string.h>

static bool meet(struct bb_span a, struct bb_span b)
{
    return bb_max(a.first, b.first) < bb_min(a.end, b.end);
}

static bool overlap(unsigned axes, const struct bb_tiles *a, const struct bb_tiles *b)
{
    return (!(axes & BB_BY_SYMBOL) || a->symbols & b->symbols) && (!(axes & BB_BY_PRB) || meet(a->prbs, b->prbs)) &&
           (!(axes & BB_BY_ANTENNA) || meet(a->antennas, b->antennas)) &&
           (!(axes & BB_BY_BLOCK) || meet(a->blocks, b->blocks));
}

void bb_ledger_open(struct bb_ledger *ledger, struct bb_graph *graph, const struct bb_job *job)
{
    bb_graph_clear(graph);
    ledger->graph = graph;
    ledger->job = job;
    ledger->shares = NULL;
    ledger->places = 0;
    ledger->line_count = 0;
}

static void record(struct bb_ledger *ledger, int place, struct bb_piece piece)
{
    BB_EACH_BIT (buffer, piece.buffers) {
        ledger->graph->overflowed |= ledger->line_count == BB_LEDGER_LINES;
        if (ledger->graph->overflowed)
            return;
        int16_t *newest = &ledger->newest[place][buffer];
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
    const struct bb_instr *load_plan = &ledger->job->whole[BB_STAGE_LOAD_PLAN];
    int index = place == BB_HOST ? BB_NONE : bb_graph_add(ledger->graph, load_plan, place);
    if (index == BB_NONE)
        return;
    ledger->graph->nodes[index].after_plan = true;
    record(ledger, place, load_plan->piece);
}

void bb_ledger_await(struct bb_ledger *ledger, int place, struct bb_piece piece)
{
    BB_EACH_BIT (buffer, ledger->graph->overflowed ? 0 : piece.buffers)
        for (int i = ledger->newest[place][buffer]; i != BB_NONE; i = ledger->lines[i].earlier)
            if (overlap(ledger->job->pipeline->buffers[buffer].axes, &ledger->lines[i].tiles, &piece.tiles))
                bb_graph_after(ledger->graph, ledger->lines[i].writer);
}

bool bb_ledger_holds(const struct bb_ledger *ledger, int place, struct bb_piece piece)
{
    BB_EACH_BIT (buffer, ledger->places >> place & 1 ? piece.buffers : 0)
        for (int i = ledger->newest[place][buffer]; i != BB_NONE; i = ledger->lines[i].earlier)
            if (overlap(ledger->job->pipeline->buffers[buffer].axes, &ledger->lines[i].tiles, &piece.tiles))
                return true;
    return false;
}

struct bb_tiles bb_ledger_lacking(const struct bb_ledger *ledger, int place, int buffer, struct bb_tiles tiles)
{
    const struct bb_tiles all = tiles;
    int newest = ledger->places >> place & 1 ? ledger->newest[place][buffer] : BB_NONE;
    for (int i = newest; i != BB_NONE; i = ledger->lines[i].earlier) {
        const struct bb_tiles *line = &ledger->lines[i].tiles;
        if (!overlap(ledger->job->pipeline->buffers[buffer].axes, line, &all))
            continue;
        bool has_first = line->prbs.first <= all.prbs.first;
        tiles.symbols &= has_first ? ~line->symbols : BB_ALL_SYMBOLS;
        tiles.prbs.end = (int16_t)bb_min(tiles.prbs.end, has_first ? line->prbs.end : line->prbs.first);
    }
    return tiles;
}

/* Most instructions follow another that has waited for the plan, and so need no edge of their own. */
static void await_plan(struct bb_ledger *ledger, int index)
{
    const struct bb_node *node = &ledger->graph->nodes[index];
    if (!node->after_plan)
        bb_ledger_await(ledger, node->device, ledger->job->whole[BB_STAGE_LOAD_PLAN].piece);
}

int bb_ledger_kernel(struct bb_ledger *ledger, bb_stage_id id, int device, struct bb_tiles tiles)
{
    const struct bb_job *job = ledger->job;
    const struct bb_stage *stage = &job->pipeline->stages[id];
    struct bb_instr instr = bb_job_kernel(job, id, tiles);
    open_place(ledger, device);
    int index = bb_graph_add(ledger->graph, &instr, device);
    if (index == BB_NONE)
        return BB_NONE;

    struct bb_access access = {stage->reads, stage->writes, .symbols = tiles.symbols};
    if (stage->narrow)
        stage->narrow(job->cell, job->plan, &access);
    struct bb_piece read = {access.reads & ~access.halo, tiles};
    read.tiles.symbols = access.symbols;
    struct bb_piece halo = {access.halo, read.tiles};
    halo.tiles.prbs = bb_span_of(tiles.prbs.first - 1, tiles.prbs.end + 1);
    bb_ledger_await(ledger, device, halo);
    bb_ledger_await(ledger, device, read);
    await_plan(ledger, index);
    record(ledger, device, (struct bb_piece){access.writes, tiles});
    return index;
}

int bb_ledger_move(struct bb_ledger *ledger, bb_stage_id stage, struct bb_piece piece, int from, int to)
{
    enum bb_route route = from == BB_HOST ? BB_ROUTE_IN : to == BB_HOST ? BB_ROUTE_OUT : BB_ROUTE_PEER;
    struct bb_instr instr = bb_job_move(ledger->job, stage, route, piece);
    open_place(ledger, from);
    open_place(ledger, to);
    int index = bb_graph_add(ledger->graph, &instr, route == BB_ROUTE_IN ? to : from);
    if (index == BB_NONE)
        return BB_NONE;
    if (route == BB_ROUTE_PEER)
        ledger->graph->nodes[index].peer = (int8_t)to;
    if (stage == BB_STAGE_LOAD) {
        ledger->graph->nodes[index].needs_symbols = piece.tiles.symbols;
    } else {
        bb_ledger_await(ledger, from, piece);
        await_plan(ledger, index);
    }
    if (stage != BB_STAGE_STORE)
        record(ledger, to, piece);
    return index;
}
