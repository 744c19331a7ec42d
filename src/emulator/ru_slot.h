/* What an emulated O-RU has been told of one slot and direction: the sections of the C-plane with their beams, and with
 * category B the downlink's PRBs. Its lists grow as they are needed, and are kept for the next slot. One thread at a
 * time. */
#ifndef BB_EMULATOR_RU_SLOT_H
#define BB_EMULATOR_RU_SLOT_H

#include "fronthaul/assembly/prb_set.h"
#include "fronthaul/wire/oran_extensions.h"

enum bb_ru_kind { BB_RU_DATA, BB_RU_SRS, BB_RU_PRACH, BB_RU_KINDS };

enum {
    BB_RU_NO_BEAM = -1,
    BB_RU_MOST_PRACH_PRBS = 4 * BB_PRACH_MOST_ROW_PRBS, /* of one port's rows of a section */
};

struct bb_ru_section {
    enum bb_ru_kind kind;
    int port; /* the stream, or with category A or SRS the antenna */
    int id;
    int symbol_start, symbols, prb_start, prbs;
    int element_mask;               /* with subcarrier 0 in bit 11 */
    int first_bundle;               /* in the slot's `bundles`, if it has beams */
    int bundle_prbs, bundle_offset; /* as in struct bb_oran_extensions */
    struct bb_oran_scales scales;
    struct bb_prach_section prach; /* whose number is not set */
};

struct bb_ru_slot {
    struct bb_cell cell;
    int64_t number;
    int section_count, bundle_count, beam_count;
    struct bb_ru_section *sections;
    int *bundles;             /* each one's place in `beams`, or BB_RU_NO_BEAM for silence */
    struct bb_complex *beams; /* [beam][antenna], as the conjugates that the matrix product wants */
    int section_room, bundle_room, beam_room;

    /* Of a downlink. */
    uint8_t *rows;   /* as in nr/cell.h, but a modulation-compressed PRB may not fill its place */
    uint8_t *widths; /* [symbol][stream][PRB]: the bits of an I or Q, or 0 if the PRB has not come */
};

/* NULL if out of memory. */
struct bb_ru_slot *bb_ru_slot_create(const struct bb_cell *cell);

/* Accepts NULL. */
void bb_ru_slot_destroy(struct bb_ru_slot *slot);

void bb_ru_slot_clear(struct bb_ru_slot *slot, int64_t number);

/* Returns its bundles, for the caller to fill in; or NULL, with nothing added, if the slot is full. */
int *bb_ru_slot_add_section(struct bb_ru_slot *slot, const struct bb_ru_section *section, int bundles);

/* Returns its place, or BB_RU_NO_BEAM if the slot is full. */
int bb_ru_slot_add_beam(struct bb_ru_slot *slot, const struct bb_complex *weights);

/* PRBs of the downlink, `stride` bytes apart. */
void bb_ru_slot_add_prbs(struct bb_ru_slot *slot, int stream, int symbol, int first_prb, int prbs,
                         struct bb_iq_format format, const uint8_t *bytes, size_t stride);

/* Whether each PRB that a section names has come, and no other. */
bool bb_ru_slot_is_whole(const struct bb_ru_slot *slot);

/* The place in `beams` of a section's beam on a PRB of the carrier. */
static inline int bb_ru_beam_on(const struct bb_ru_slot *slot, const struct bb_ru_section *section, int prb)
{
    int from_start = prb - section->prb_start + section->bundle_offset;
    return slot->bundles[section->first_bundle + (section->bundle_prbs ? from_start / section->bundle_prbs : 0)];
}

static inline const struct bb_complex *bb_ru_beam(const struct bb_ru_slot *slot, int beam)
{
    return slot->beams + (size_t)beam * (size_t)slot->cell.array;
}

static inline uint8_t *bb_ru_widths(const struct bb_ru_slot *slot, int symbol, int stream)
{
    return slot->widths + ((size_t)symbol * slot->cell.antennas + stream) * slot->cell.prbs;
}

#define BB_EACH_RU_SECTION(section, slot)                                                                              \
    for (const struct bb_ru_section *(section) = (slot)->sections;                                                     \
         (section) && (section) < (slot)->sections + (slot)->section_count; (section)++)

#endif
