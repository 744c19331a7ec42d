#include "fronthaul/open_slot.h"

#include <string.h>

static int chunks_in(int samples)
{
    return bb_ceil_div(samples, BB_ECPRI_CHUNK_SAMPLES);
}

static int symbol_samples(const struct bb_open_slot *slot, int symbol)
{
    return slot->cell->fft_size + bb_cell_prefix(slot->cell, slot->number, symbol);
}

static size_t first_bit_of_row(const struct bb_cell *cell, int symbol, int antenna)
{
    return ((size_t)symbol * cell->antennas + antenna) * chunks_in(bb_cell_row_samples(cell));
}

static bool has_arrived(const struct bb_open_slot *slot, size_t bit)
{
    return slot->arrivals[bit / 64] >> bit % 64 & 1;
}

/* From when a symbol is due to when the slot's last is. */
static int64_t lead_ns(const struct bb_open_slot *slot, int symbol)
{
    return (BB_SYMBOLS - 1 - symbol) * slot->slot_ns / BB_SYMBOLS;
}

size_t bb_open_slot_words(const struct bb_cell *cell)
{
    return bb_round_up(first_bit_of_row(cell, BB_SYMBOLS, 0), 64) / 64;
}

void bb_open_slot_begin(struct bb_open_slot *slot, int64_t number, void *token, void *rows)
{
    slot->number = number;
    slot->token = token;
    slot->rows = rows;
    slot->ready = BB_ALL_SYMBOLS & ~bb_cell_symbols(slot->cell, number);
    slot->newest_symbol = -1;
    slot->missing_samples = 0;
    memset(slot->arrivals, 0, bb_open_slot_words(slot->cell) * sizeof *slot->arrivals);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        slot->chunks_awaited[symbol] = slot->cell->antennas * chunks_in(symbol_samples(slot, symbol));
}

enum bb_store_result bb_open_slot_store(struct bb_open_slot *slot, const struct bb_ecpri_message *message,
                                        int64_t arrival_ns)
{
    int symbol = message->symbol;
    size_t first =
        first_bit_of_row(slot->cell, symbol, message->antenna) + message->first_sample / BB_ECPRI_CHUNK_SAMPLES;
    size_t end = first + (size_t)chunks_in(message->sample_count);
    int fresh = 0;
    for (size_t bit = first; bit < end; bit++)
        fresh += !has_arrived(slot, bit);
    if (fresh == 0)
        return BB_STORE_DUPLICATE;
    if (slot->ready >> symbol & 1)
        return BB_STORE_LATE;

    for (size_t bit = first; bit < end; bit++)
        slot->arrivals[bit / 64] |= UINT64_C(1) << bit % 64;
    uint8_t *row = slot->rows + bb_cell_row_offset(slot->cell, symbol, message->antenna);
    memcpy(row + (size_t)message->first_sample * BB_ECPRI_SAMPLE_BYTES, message->samples,
           (size_t)message->sample_count * BB_ECPRI_SAMPLE_BYTES);
    if (symbol > slot->newest_symbol) {
        slot->newest_symbol = symbol;
        slot->air_end_ns = arrival_ns + lead_ns(slot, symbol);
    }
    slot->chunks_awaited[symbol] -= fresh;
    if (slot->chunks_awaited[symbol])
        return BB_STORE_STORED;
    slot->ready |= 1U << symbol;
    return BB_STORE_COMPLETED_SYMBOL;
}

static int first_awaited_symbol(const struct bb_open_slot *slot)
{
    return __builtin_ctz(~slot->ready);
}

int64_t bb_open_slot_next_due(const struct bb_open_slot *slot)
{
    return slot->air_end_ns - lead_ns(slot, first_awaited_symbol(slot));
}

static void fill_gaps(struct bb_open_slot *slot, int symbol)
{
    int samples = symbol_samples(slot, symbol);
    for (int antenna = 0; antenna < slot->cell->antennas; antenna++) {
        uint8_t *row = slot->rows + bb_cell_row_offset(slot->cell, symbol, antenna);
        size_t bit = first_bit_of_row(slot->cell, symbol, antenna);
        for (int first = 0; first < samples; first += BB_ECPRI_CHUNK_SAMPLES, bit++) {
            if (has_arrived(slot, bit))
                continue;
            int count = bb_min(BB_ECPRI_CHUNK_SAMPLES, samples - first);
            memset(row + (size_t)first * BB_ECPRI_SAMPLE_BYTES, 0, (size_t)count * BB_ECPRI_SAMPLE_BYTES);
            slot->missing_samples += count;
        }
    }
}

bool bb_open_slot_give_up(struct bb_open_slot *slot, int64_t due_ns)
{
    unsigned before = slot->ready;
    while (slot->ready != BB_ALL_SYMBOLS && bb_open_slot_next_due(slot) <= due_ns) {
        int symbol = first_awaited_symbol(slot);
        fill_gaps(slot, symbol);
        slot->ready |= 1U << symbol;
    }
    return slot->ready != before;
}
