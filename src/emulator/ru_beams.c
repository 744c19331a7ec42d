#include "emulator/ru_beams.h"

#include <stdlib.h>

#include "kernels/common/cpu/matmul.h"
#include "kernels/ofdm/bfp.h"
#include "slot/sections.h"

enum { MOST_ROWS = BB_MAX_STREAMS, FULL_SCALE = 32768 };

struct bb_cell bb_cell_of_antennas(const struct bb_cell *cell)
{
    struct bb_cell antennas = *cell;
    antennas.antennas = bb_cell_array(cell);
    antennas.array = 0;
    return antennas;
}

void bb_ru_own_beam(const struct bb_cell *cell, const struct bb_beam_table *table, int id, int stream,
                    struct bb_complex *weights)
{
    static const struct bb_beam_table none;
    if (id == 0)
        for (int antenna = 0; antenna < cell->array; antenna++)
            weights[antenna] = bb_cmake(antenna == stream, 0);
    else if (!bb_static_beam(cell, table ? table : &none, id, weights))
        bb_static_beam(cell, &none, 1 + (id - 1) % cell->array, weights);
}

void bb_ru_own_beams(const struct bb_cell *cell, const struct bb_beam_table *table, const struct bb_beam_ids *asked,
                     struct bb_complex *weights)
{
    for (int stream = 0; cell->array && stream < cell->antennas; stream++)
        bb_ru_own_beam(cell, table, bb_beam_of_stream(cell, asked, stream), stream, weights + stream * cell->array);
}

static int add_own_beam(struct bb_ru_slot *slot, const struct bb_beam_table *table, int id, int stream)
{
    struct bb_complex weights[BB_MAX_ANTENNAS];
    bb_ru_own_beam(&slot->cell, table, id, stream, weights);
    return bb_ru_slot_add_beam(slot, weights);
}

static void add_on_each_port(struct bb_ru_slot *slot, const struct bb_beam_table *table, struct bb_ru_section section,
                             const struct bb_beam_ids *beams)
{
    const struct bb_cell *cell = &slot->cell;
    bool srs = section.kind == BB_RU_SRS, has_beams = cell->array && !srs;
    for (section.port = 0; section.port < (srs ? cell->array : cell->antennas); section.port++) {
        int *bundle = bb_ru_slot_add_section(slot, &section, has_beams);
        if (bundle && has_beams)
            *bundle = add_own_beam(slot, table, bb_beam_of_stream(cell, beams, section.port), section.port);
    }
}

void bb_ru_slot_add_carrier(struct bb_ru_slot *slot, const struct bb_beam_table *table, enum bb_ru_kind kind,
                            unsigned symbols, enum bb_all_prbs all_prbs)
{
    struct bb_ru_section section = {kind, .symbol_start = symbols ? __builtin_ctz(symbols) : 0,
                                    .symbols = bb_popcount(symbols), .element_mask = BB_ORAN_ALL_ELEMENTS};
    for (section.id = 1; section.prb_start < slot->cell.prbs; section.id++, section.prb_start += section.prbs) {
        section.prbs = bb_min(slot->cell.prbs - section.prb_start,
                              all_prbs == BB_ALL_PRBS_ZERO ? (int)BB_MAX_PRBS : (int)BB_ORAN_MAX_SECTION);
        add_on_each_port(slot, table, section, &(struct bb_beam_ids){0});
    }
}

void bb_ru_slot_add_occasion(struct bb_ru_slot *slot, const struct bb_beam_table *table, const struct bb_prach *prach)
{
    const struct bb_ru_section section = {BB_RU_PRACH, .prach = bb_prach_section_of(&slot->cell, prach, slot->number)};
    add_on_each_port(slot, table, section, &prach->beams);
}

static int mask_of(unsigned subcarriers)
{
    int mask = 0;
    BB_EACH_BIT (subcarrier, subcarriers)
        mask |= 1 << (BB_SUBCARRIERS - 1 - subcarrier);
    return mask;
}

static int add_packed_beam(struct bb_ru_slot *slot, const uint8_t *vector)
{
    const struct bb_cell *cell = &slot->cell;
    const struct bb_oran_extensions packed = {
        .has_weights = true,
        .format = {cell->array, cell->weight_bits, cell->weight_compression == BB_COMPRESSION_BFP},
        .records = vector};
    struct bb_complex weights[BB_MAX_ANTENNAS];
    bb_oran_bundle_weights(&packed, 0, weights);
    return bb_ru_slot_add_beam(slot, weights);
}

/* `places` is by beam id. */
static bool add_engine_section(struct bb_ru_slot *slot, const struct bb_beam_table *table, int stream,
                               const struct bb_beam_section *from, int *places)
{
    struct bb_ru_section section = {BB_RU_DATA,
                                    stream,
                                    from->id,
                                    from->symbol_start,
                                    from->symbols,
                                    from->prb_start,
                                    from->prbs,
                                    mask_of(from->subcarriers),
                                    .bundle_prbs = from->bundle_prbs,
                                    .scales.count = from->scaling_count};
    for (int i = 0; i < from->scaling_count; i++)
        section.scales.sets[i] = (struct bb_oran_scale){mask_of(from->scalings[i].subcarriers),
                                                        from->scalings[i].shifted, from->scalings[i].scaler};
    int count = from->bundle_prbs ? bb_ceil_div(from->prbs, from->bundle_prbs) : 1;
    int *bundles = bb_ru_slot_add_section(slot, &section, count);
    for (int i = 0; bundles && i < count; i++) {
        int *place = &places[(from->beam_id + i) & BB_MAX_BEAM_ID];
        if (!from->bundle_prbs)
            *place = add_own_beam(slot, table, from->beam_id, stream);
        else if (!from->repeats)
            *place = add_packed_beam(slot, from->weights + i * bb_beam_stride(&slot->cell));
        bundles[i] = *place;
    }
    return bundles != NULL;
}

static void add_engine_prbs(struct bb_ru_slot *slot, int stream, const struct bb_beam_section *from,
                            const uint8_t *samples)
{
    const struct bb_cell *cell = &slot->cell;
    struct bb_iq_format format = {cell->compression, .iq_bits = from->scaling_count ? from->iq_bits : cell->iq_bits};
    for (int symbol = from->symbol_start; symbol < from->symbol_start + from->symbols; symbol++)
        bb_ru_slot_add_prbs(slot, stream, symbol, from->prb_start, from->prbs, format,
                            samples + bb_cell_prb_offset(cell, symbol, stream, from->prb_start),
                            bb_cell_prb_bytes(cell));
}

bool bb_ru_slot_by_engine(struct bb_ru_slot *slot, const struct bb_beam_table *table, const struct bb_cell *cell,
                          void *const *host, int64_t number, bool has_weights)
{
    struct {
        struct bb_beam_section sections[BB_MAX_STREAM_SECTIONS];
        int places[BB_MAX_BEAM_ID + 1];
    } *room = calloc(1, sizeof *room);
    bool ok = room != NULL;
    bb_ru_slot_clear(slot, number);
    for (int stream = 0; ok && stream < slot->cell.antennas; stream++) {
        int count = bb_stream_sections(cell, host, number, has_weights, stream, room->sections);
        for (int i = 0; ok && i < count; i++) {
            ok = add_engine_section(slot, table, stream, &room->sections[i], room->places);
            if (cell->direction == BB_DOWNLINK)
                add_engine_prbs(slot, stream, &room->sections[i], host[BB_BUFFER_SAMPLES]);
        }
    }
    free(room);
    return ok;
}

/* BB_RU_NO_BEAM unless it is a section of data that has the PRB. */
static int beam_of(const struct bb_ru_slot *slot, const struct bb_ru_section *section, int prb)
{
    bool has = section->kind == BB_RU_DATA && prb >= section->prb_start && prb < section->prb_start + section->prbs;
    return has ? bb_ru_beam_on(slot, section, prb) : BB_RU_NO_BEAM;
}

static void add_masked(struct bb_complex *to, const struct bb_complex *from, int element_mask, float gain)
{
    for (int k = 0; k < BB_SUBCARRIERS; k++)
        if (element_mask >> (BB_SUBCARRIERS - 1 - k) & 1)
            to[k] = bb_cadd(to[k], bb_cscale(from[k], gain));
}

void bb_ru_combine(const struct bb_cpu *cpu, const struct bb_ru_slot *slot, int symbol_start, int symbols,
                   const struct bb_complex *antennas, struct bb_complex *streams)
{
    const struct bb_cell *cell = &slot->cell;
    for (int prb = 0; prb < cell->prbs; prb++) {
        for (int stream = 0; stream < cell->antennas; stream++)
            memset(streams + bb_grid_index(cell->antennas, prb, stream, symbol_start), 0,
                   (size_t)symbols * BB_SUBCARRIERS * sizeof *streams);
        BB_EACH_RU_SECTION (section, slot) {
            int beam = beam_of(slot, section, prb), first = bb_max(symbol_start, section->symbol_start);
            int end = bb_min(symbol_start + symbols, section->symbol_start + section->symbols);
            if (beam == BB_RU_NO_BEAM || first >= end)
                continue;
            struct bb_complex sums[BB_SYMBOLS][BB_SUBCARRIERS];
            cpu->loops->matmul(&(struct bb_matmul_job){.rows = 1,
                                                       .length = (end - first) * BB_SUBCARRIERS,
                                                       .inner = cell->array,
                                                       .a = bb_ru_beam(slot, beam),
                                                       .b = antennas + bb_grid_index(cell->array, prb, 0, first),
                                                       .b_inner = BB_PRB_ELEMENTS,
                                                       .out = (struct bb_complex *)sums + first * BB_SUBCARRIERS});
            for (int symbol = first; symbol < end; symbol++)
                add_masked(streams + bb_grid_index(cell->antennas, prb, section->port, symbol), sums[symbol],
                           section->element_mask, 1);
        }
    }
}

/* What the beams of one PRB carry. They go to the antennas together, in one product. */
struct beam_rows {
    int count;
    int beams[MOST_ROWS];
    struct bb_complex elements[MOST_ROWS][BB_PRB_ELEMENTS];
};

static void radiate(const struct bb_cpu *cpu, const struct bb_ru_slot *slot, struct beam_rows *rows,
                    struct bb_complex *antennas)
{
    struct bb_complex matrix[BB_MAX_ANTENNAS * MOST_ROWS];
    for (int row = 0; row < rows->count; row++)
        for (int antenna = 0; antenna < slot->cell.array; antenna++)
            matrix[antenna * rows->count + row] = bb_ru_beam(slot, rows->beams[row])[antenna];
    if (rows->count)
        cpu->loops->matmul(&(struct bb_matmul_job){.rows = slot->cell.array,
                                                   .length = BB_PRB_ELEMENTS,
                                                   .inner = rows->count,
                                                   .a = matrix,
                                                   .a_row = (size_t)rows->count,
                                                   .b = rows->elements[0],
                                                   .b_inner = BB_PRB_ELEMENTS,
                                                   .out = antennas,
                                                   .out_row = BB_PRB_ELEMENTS,
                                                   .add = true});
    rows->count = 0;
}

static void add_section_prb(const struct bb_ru_slot *slot, const struct bb_ru_section *section, int prb,
                            struct bb_complex *row)
{
    const struct bb_cell *cell = &slot->cell;
    bool modulated = cell->compression == BB_COMPRESSION_MODULATION;
    for (int symbol = section->symbol_start; symbol < section->symbol_start + section->symbols; symbol++) {
        const uint8_t *bytes = slot->rows + bb_cell_prb_offset(cell, symbol, section->port, prb);
        int bits = bb_ru_widths(slot, symbol, section->port)[prb];
        struct bb_complex elements[BB_SUBCARRIERS] = {0};
        if (bits && modulated)
            bb_oran_unpack_modulation(bits, &section->scales, bytes, elements);
        for (int k = 0; bits && !modulated && k < BB_SUBCARRIERS; k++)
            elements[k] = bb_prb_element(bb_prb_format_of(cell), bytes, k);
        add_masked(row + symbol * BB_SUBCARRIERS, elements, section->element_mask, modulated ? FULL_SCALE : 1);
    }
}

void bb_ru_form(const struct bb_cpu *cpu, const struct bb_ru_slot *slot, struct bb_complex *antennas)
{
    struct beam_rows rows = {0};
    size_t prb_elements = bb_grid_index(slot->cell.array, 1, 0, 0);
    for (int prb = 0; prb < slot->cell.prbs; prb++, antennas += prb_elements) {
        memset(antennas, 0, prb_elements * sizeof *antennas);
        BB_EACH_RU_SECTION (section, slot) {
            int beam = beam_of(slot, section, prb), row = 0;
            if (beam == BB_RU_NO_BEAM)
                continue;
            if (rows.count == MOST_ROWS)
                radiate(cpu, slot, &rows, antennas);
            while (row < rows.count && rows.beams[row] != beam)
                row++;
            if (row == rows.count) {
                rows.beams[rows.count++] = beam;
                memset(rows.elements[row], 0, sizeof rows.elements[row]);
            }
            add_section_prb(slot, section, prb, rows.elements[row]);
        }
        radiate(cpu, slot, &rows, antennas);
    }
}
