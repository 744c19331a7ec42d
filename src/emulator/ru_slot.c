#include "emulator/ru_slot.h"

#include <stdlib.h>

/* Of each list. A section for each PRB, stream and symbol fits. */
enum { LEAST_ROOM = 64, MOST_ROOM = 1 << 17 };

static size_t grid_prbs(const struct bb_cell *cell)
{
    return (size_t)BB_SYMBOLS * cell->antennas * cell->prbs;
}

struct bb_ru_slot *bb_ru_slot_create(const struct bb_cell *cell)
{
    struct bb_ru_slot *slot = calloc(1, sizeof *slot);
    if (!slot)
        return NULL;
    slot->cell = *cell;
    if (cell->direction == BB_UPLINK ||
        ((slot->rows = malloc(bb_cell_row_offset(cell, BB_SYMBOLS, 0))) && (slot->widths = calloc(grid_prbs(cell), 1))))
        return slot;
    bb_ru_slot_destroy(slot);
    return NULL;
}

void bb_ru_slot_destroy(struct bb_ru_slot *slot)
{
    if (!slot)
        return;
    free(slot->sections);
    free(slot->bundles);
    free(slot->beams);
    free(slot->rows);
    free(slot->widths);
    free(slot);
}

void bb_ru_slot_clear(struct bb_ru_slot *slot, int64_t number)
{
    slot->number = number;
    slot->section_count = slot->bundle_count = slot->beam_count = 0;
    if (slot->widths)
        memset(slot->widths, 0, grid_prbs(&slot->cell));
}

/* Returns the list, which stays as it was if it cannot grow beyond `count`. */
static void *grow(void *list, int *room, int count, size_t item_bytes)
{
    int wanted = bb_clamp(2 * count, LEAST_ROOM, MOST_ROOM);
    void *grown = count < *room || wanted <= count ? NULL : realloc(list, (size_t)wanted * item_bytes);
    *room = grown ? wanted : *room;
    return grown ? grown : list;
}

int *bb_ru_slot_add_section(struct bb_ru_slot *slot, const struct bb_ru_section *section, int bundles)
{
    slot->sections = grow(slot->sections, &slot->section_room, slot->section_count, sizeof *section);
    slot->bundles = grow(slot->bundles, &slot->bundle_room, slot->bundle_count + bundles, sizeof *slot->bundles);
    if (slot->section_count >= slot->section_room || slot->bundle_count + bundles >= slot->bundle_room)
        return NULL;
    slot->sections[slot->section_count] = *section;
    slot->sections[slot->section_count++].first_bundle = slot->bundle_count;
    slot->bundle_count += bundles;
    return slot->bundles + slot->bundle_count - bundles;
}

int bb_ru_slot_add_beam(struct bb_ru_slot *slot, const struct bb_complex *weights)
{
    int antennas = slot->cell.array;
    slot->beams = grow(slot->beams, &slot->beam_room, slot->beam_count, (size_t)antennas * sizeof *weights);
    if (slot->beam_count >= slot->beam_room)
        return BB_RU_NO_BEAM;
    for (int antenna = 0; antenna < antennas; antenna++)
        slot->beams[slot->beam_count * antennas + antenna] = bb_conj(weights[antenna]);
    return slot->beam_count++;
}

void bb_ru_slot_add_prbs(struct bb_ru_slot *slot, int stream, int symbol, int first_prb, int prbs,
                         struct bb_iq_format format, const uint8_t *bytes, size_t stride)
{
    memset(bb_ru_widths(slot, symbol, stream) + first_prb, format.iq_bits, (size_t)prbs);
    for (int i = 0; i < prbs; i++)
        memcpy(slot->rows + bb_cell_prb_offset(&slot->cell, symbol, stream, first_prb + i), bytes + i * stride,
               (size_t)bb_iq_prb_bytes(format));
}

bool bb_ru_slot_is_whole(const struct bb_ru_slot *slot)
{
    struct bb_prb_set named[BB_MAX_STREAMS] = {0};
    BB_EACH_RU_SECTION (section, slot)
        bb_prb_set_add(&named[section->port], ((1U << section->symbols) - 1) << section->symbol_start,
                       section->prb_start, section->prbs);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        for (int stream = 0; stream < slot->cell.antennas; stream++) {
            const uint8_t *widths = bb_ru_widths(slot, symbol, stream);
            for (int prb = 0; prb < slot->cell.prbs; prb++)
                if ((named[stream].words[symbol][prb / 64] >> prb % 64 & 1) != (widths[prb] != 0))
                    return false;
        }
    return true;
}
