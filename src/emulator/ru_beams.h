/* The beamformer of an emulated O-RU of category B: between its antennas' grid and the streams, as a slot's sections
 * say. Grids are laid out as in slot/buffers.h. Pure functions. */
#ifndef BB_EMULATOR_RU_BEAMS_H
#define BB_EMULATOR_RU_BEAMS_H

#include "emulator/ru_slot.h"
#include "kernels/common/cpu/cpu.h"

/* The same cell as the air sees it: with a row for each antenna, and with no radio that forms beams. */
struct bb_cell bb_cell_of_antennas(const struct bb_cell *cell);

/* The radio's own weights for a static id, on a stream: those of bb_static_beam, whose built-in beams repeat for
 * further ids. Id 0 is no beam, and gives the stream the antenna of the same number. `table` may be NULL. */
void bb_ru_own_beam(const struct bb_cell *cell, const struct bb_beam_table *table, int id, int stream,
                    struct bb_complex *weights);

/* Those of each of the cell's streams for a PDU, as [stream][antenna]. */
void bb_ru_own_beams(const struct bb_cell *cell, const struct bb_beam_table *table, const struct bb_beam_ids *asked,
                     struct bb_complex *weights);

/* Adds what the antennas send of a value on a stream, through such beams. With category A a stream is an antenna. */
static inline void bb_ru_add_stream(const struct bb_cell *cell, const struct bb_complex *beams, int stream,
                                    struct bb_complex value, struct bb_complex *antennas)
{
    if (!cell->array)
        antennas[stream] = bb_cadd(antennas[stream], value);
    for (int antenna = 0; bb_cpower(value) > 0 && antenna < cell->array; antenna++)
        antennas[antenna] = bb_cadd(antennas[antenna], bb_cmul(beams[stream * cell->array + antenna], value));
}

/* These two add what a radio does unasked, of either category: every PRB of a run of symbols on each port, through its
 * default beam; and an occasion, through the beams that it names. */
void bb_ru_slot_add_carrier(struct bb_ru_slot *slot, const struct bb_beam_table *table, enum bb_ru_kind kind,
                            unsigned symbols, enum bb_all_prbs all_prbs);
void bb_ru_slot_add_occasion(struct bb_ru_slot *slot, const struct bb_beam_table *table, const struct bb_prach *prach);

/* Fills a slot with what the engine has made, as if over the fronthaul; the arguments are those of bb_stream_sections.
 * False if out of memory. */
bool bb_ru_slot_by_engine(struct bb_ru_slot *slot, const struct bb_beam_table *table, const struct bb_cell *cell,
                          void *const *host, int64_t number, bool has_weights);

/* Sets some symbols of the uplink's streams. What no section names is 0. */
void bb_ru_combine(const struct bb_cpu *cpu, const struct bb_ru_slot *slot, int symbol_start, int symbols,
                   const struct bb_complex *antennas, struct bb_complex *streams);

/* Sets the antennas to what they send in a downlink slot, with a full scale of 32768. */
void bb_ru_form(const struct bb_cpu *cpu, const struct bb_ru_slot *slot, struct bb_complex *antennas);

#endif
