#include "bench/packet_cell.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"

static uint8_t *last_slot(const struct bb_packet_cell *cell)
{
    return cell->slots + bb_cell_row_offset(&cell->config.cell, cell->next_slot * BB_SYMBOLS, 0);
}

static enum bb_slot_answer open_slot(void *context, int64_t number, struct bb_slot_buffer *lent)
{
    (void)number;
    struct bb_packet_cell *cell = context;
    cell->next_slot = (cell->next_slot + 1) % BB_PACKET_BUFFERS;
    lent->token = lent->rows = last_slot(cell);
    return BB_SLOT_OPENED;
}

static void ready(void *context, void *token, unsigned symbols, int64_t air_end_ns, int missing_samples)
{
    (void)context, (void)token, (void)symbols, (void)air_end_ns, (void)missing_samples;
}

struct bb_slot_sink bb_packet_cell_sink(struct bb_packet_cell *cell)
{
    return (struct bb_slot_sink){cell, open_slot, ready};
}

bool bb_packet_cell_make(struct bb_packet_cell *cell, const struct bb_bench_case *c, struct bb_error *error)
{
    struct bb_fronthaul_config *fronthaul = &cell->config.fronthaul;
    bb_timed_cell_make(&c->cell, &cell->config);
    bb_timed_cell_pack(&cell->config, 9);
    fronthaul->time_scale = 1;
    fronthaul->wait_us = INT32_MAX;
    fronthaul->wire.mtu = c->mtu;
    for (int antenna = 0; antenna < cell->config.cell.antennas; antenna++)
        fronthaul->wire.eaxc[BB_UPLINK].values[antenna] = antenna;
    size_t symbol_bytes = bb_cell_row_offset(&cell->config.cell, 1, 0);
    if (!(cell->samples = bb_memory_allocate(symbol_bytes, true, error)) ||
        !(cell->slots = bb_memory_allocate((size_t)BB_PACKET_BUFFERS * BB_SYMBOLS * symbol_bytes, true, error)))
        return false;
    struct bb_random random = {1};
    for (size_t i = 0; i < symbol_bytes; i++)
        cell->samples[i] = (uint8_t)bb_random_below(&random, 256);
    return true;
}

void bb_packet_cell_free(struct bb_packet_cell *cell)
{
    free(cell->samples);
    free(cell->slots);
}

bool bb_packet_cell_check(struct bb_packet_cell *cell, struct bb_error *error)
{
    size_t symbol_bytes = bb_cell_row_offset(&cell->config.cell, 1, 0);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        if (memcmp(last_slot(cell) + symbol * symbol_bytes, cell->samples, symbol_bytes) != 0)
            return bb_fail(error, "symbol %d of a slot does not hold what was sent", symbol);
    memset(last_slot(cell), 0, BB_SYMBOLS * symbol_bytes);
    return true;
}
