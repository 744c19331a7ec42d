#include "emulator/ru_cplane.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "emulator/ru_beams.h"
#include "fronthaul/port.h"

enum {
    NO_SLOT = -1,
    TAKEN = BB_RU_REFUSALS,
    SILENT_FRAMES = 4,
};

struct known_beam {
    bool has_weights;
    int64_t slot_after; /* the slot that has it at `place`, plus 1; or 0 */
    int place;
};

struct bb_ru_cplane {
    const struct bb_cell_config *config;
    struct bb_cell cell;
    int64_t first_asked, last_asked; /* NO_SLOT at first */
    int64_t first_held;
    struct bb_ru_slot *slots[BB_RU_HELD_SLOTS], *spares[BB_RU_HELD_SLOTS];
    int spare_count;
    struct known_beam *beams;   /* by id */
    struct bb_complex *weights; /* [id][antenna] */
    struct bb_ru_counts counts;
};

/* A message in hand. */
struct hearing {
    enum bb_ru_kind kind;
    int port;
    int64_t number;
};

const char *bb_ru_refusal_name(enum bb_ru_refusal refusal)
{
    static const char *const names[BB_RU_REFUSALS] = {
        [BB_RU_EARLY] = "early",
        [BB_RU_LATE] = "late",
        [BB_RU_BAD_SIZE] = "of a wrong length",
        [BB_RU_BAD_TYPE] = "of a wrong section type",
        [BB_RU_BAD_POSITION] = "outside the grid",
        [BB_RU_BAD_COMPRESSION] = "of another compression",
        [BB_RU_BAD_EXTENSION] = "with a bad extension",
    };
    return names[refusal];
}

struct bb_ru_cplane *bb_ru_cplane_create(const struct bb_cell_config *config, enum bb_direction direction,
                                         struct bb_error *error)
{
    struct bb_ru_cplane *cplane = bb_memory_zeros(sizeof *cplane, error);
    if (!cplane)
        return NULL;
    cplane->config = config;
    cplane->cell = direction == BB_UPLINK ? config->cell : bb_downlink_cell(config);
    cplane->first_asked = cplane->last_asked = NO_SLOT;
    size_t ids = BB_MAX_BEAM_ID + 1, antennas = (size_t)config->cell.array;
    if (!antennas || ((cplane->beams = bb_memory_zeros(ids * sizeof *cplane->beams, error)) &&
                      (cplane->weights = bb_memory_zeros(ids * antennas * sizeof *cplane->weights, error))))
        return cplane;
    bb_ru_cplane_destroy(cplane);
    return NULL;
}

void bb_ru_cplane_destroy(struct bb_ru_cplane *cplane)
{
    if (!cplane)
        return;
    for (int i = 0; i < BB_RU_HELD_SLOTS; i++)
        bb_ru_slot_destroy(cplane->slots[i]);
    while (cplane->spare_count)
        bb_ru_slot_destroy(cplane->spares[--cplane->spare_count]);
    free(cplane->beams);
    free(cplane->weights);
    free(cplane);
}

const struct bb_ru_slot *bb_ru_cplane_find(const struct bb_ru_cplane *cplane, int64_t number)
{
    const struct bb_ru_slot *slot = number < 0 ? NULL : cplane->slots[number % BB_RU_HELD_SLOTS];
    return slot && slot->number == number ? slot : NULL;
}

struct bb_ru_slot *bb_ru_cplane_take(struct bb_ru_cplane *cplane, int64_t end)
{
    struct bb_ru_slot **oldest = NULL, *slot = NULL;
    for (struct bb_ru_slot **held = cplane->slots; held < cplane->slots + BB_RU_HELD_SLOTS; held++)
        if (*held && (*held)->number < (oldest ? (*oldest)->number : end))
            oldest = held;
    if (oldest) {
        slot = *oldest;
        *oldest = NULL;
    }
    cplane->first_held = bb_max64(cplane->first_held, slot ? slot->number + 1 : end);
    return slot;
}

void bb_ru_cplane_give_back(struct bb_ru_cplane *cplane, struct bb_ru_slot *slot)
{
    if (cplane->spare_count < BB_RU_HELD_SLOTS)
        cplane->spares[cplane->spare_count++] = slot;
    else
        bb_ru_slot_destroy(slot);
}

/* One that has not been taken gives way, as happens before the radio's first slot. NULL if out of memory. */
static struct bb_ru_slot *open_slot(struct bb_ru_cplane *cplane, int64_t number)
{
    struct bb_ru_slot **held = &cplane->slots[number % BB_RU_HELD_SLOTS];
    if (*held && (*held)->number == number)
        return *held;
    if (!*held)
        *held = cplane->spare_count ? cplane->spares[--cplane->spare_count] : bb_ru_slot_create(&cplane->cell);
    if (*held)
        bb_ru_slot_clear(*held, number);
    return *held;
}

int bb_ru_port_among(const struct bb_wire *wire, enum bb_direction direction, const struct bb_ints *ids, int count,
                     int eaxc, int radio)
{
    for (int port = 0; port < count; port++)
        if (ids->values[port] == eaxc && bb_wire_radio_of(wire, direction, port) == radio)
            return port;
    return BB_RU_NO_PORT;
}

/* PRACH may share the eAxCs of the data. */
static bool find_port(const struct bb_ru_cplane *cplane, const struct bb_oran_message *message, int radio,
                      struct hearing *hearing)
{
    const struct bb_cell *cell = &cplane->cell;
    const struct bb_wire *wire = &cplane->config->fronthaul.wire;
    bool uplink = cell->direction == BB_UPLINK;
    const int ports[BB_RU_KINDS] = {
        [BB_RU_DATA] =
            bb_ru_port_among(wire, cell->direction, &wire->eaxc[cell->direction], cell->antennas, message->eaxc, radio),
        [BB_RU_SRS] =
            bb_ru_port_among(wire, cell->direction, &wire->srs_eaxc, uplink ? cell->array : 0, message->eaxc, radio),
        [BB_RU_PRACH] =
            bb_ru_port_among(wire, cell->direction, &wire->prach_eaxc,
                             uplink && bb_cell_has_prach_rows(cell) ? cell->antennas : 0, message->eaxc, radio)};
    bool prach = ports[BB_RU_PRACH] != BB_RU_NO_PORT &&
                 (ports[BB_RU_DATA] == BB_RU_NO_PORT || message->section_type == BB_ORAN_SECTION_TYPE_PRACH);
    hearing->kind = prach ? BB_RU_PRACH : ports[BB_RU_SRS] != BB_RU_NO_PORT ? BB_RU_SRS : BB_RU_DATA;
    hearing->port = ports[hearing->kind];
    return hearing->port != BB_RU_NO_PORT;
}

static int64_t symbol_start_ns(const struct bb_ru_time *time, int64_t number, int symbol)
{
    return bb_air_clock_start(&time->clock, number) + symbol * time->clock.slot_ns / BB_SYMBOLS;
}

static struct bb_window window_of(const struct bb_ru_cplane *cplane)
{
    const struct bb_wire *wire = &cplane->config->fronthaul.wire;
    return cplane->cell.direction == BB_UPLINK ? wire->t1a_cp_ul : wire->t1a_cp_dl;
}

int64_t bb_ru_cplane_closes_ns(const struct bb_ru_cplane *cplane, const struct bb_ru_time *time, int64_t number,
                               int symbol)
{
    return symbol_start_ns(time, number, symbol) - bb_scaled_ns(cplane->config, window_of(cplane).min_us) +
           time->slack_ns;
}

static bool has_gone_silent(const struct bb_ru_cplane *cplane, int64_t number)
{
    return cplane->config->fronthaul.wire.clock == BB_CLOCK_RADIO &&
           number - cplane->last_asked > SILENT_FRAMES * bb_cell_slots_per_frame(&cplane->cell);
}

/* Of the first slot that was named, the radio may have missed some. */
bool bb_ru_cplane_controls(const struct bb_ru_cplane *cplane, int64_t number)
{
    return cplane->first_asked != NO_SLOT && number > cplane->first_asked && !has_gone_silent(cplane, number);
}

/* All of a slot's messages may come together. A daemon that takes its time from the radio can be a symbol ahead. With a
 * common clock, one that is a little off has still taken control. It may begin to ask for PRACH and SRS sooner than for
 * data. */
static int check_time(struct bb_ru_cplane *cplane, const struct bb_ru_time *time, const struct hearing *hearing,
                      int symbol, int64_t arrival_ns)
{
    int64_t number = hearing->number;
    int64_t early_ns =
        symbol_start_ns(time, number, -1) - bb_scaled_ns(cplane->config, window_of(cplane).max_us) - arrival_ns;
    int64_t late_ns = arrival_ns - bb_ru_cplane_closes_ns(cplane, time, number, symbol);
    bool common_clock = cplane->config->fronthaul.wire.clock == BB_CLOCK_SYSTEM;
    int64_t reach_ns = common_clock ? bb_cell_slots_per_frame(&cplane->cell) * time->clock.slot_ns : 0;
    if (hearing->kind == BB_RU_DATA && early_ns <= reach_ns && late_ns <= reach_ns) {
        if (cplane->first_asked == NO_SLOT || has_gone_silent(cplane, number))
            cplane->first_asked = number;
        cplane->last_asked = bb_max64(cplane->last_asked, number);
    }
    return early_ns > 0 ? BB_RU_EARLY : late_ns > 0 || number < cplane->first_held ? BB_RU_LATE : TAKEN;
}

static bool is_possible(const struct bb_prach_section *section)
{
    return section->filter && section->spacing_hz && section->prbs && section->prbs <= BB_PRACH_MOST_ROW_PRBS &&
           section->repetitions * section->prbs <= BB_RU_MOST_PRACH_PRBS;
}

static bool lies_in_grid(const struct bb_cell *cell, int64_t number, const struct bb_oran_section *section, int symbols)
{
    return symbols > 0 && section->symbol + symbols <= BB_SYMBOLS && !section->every_other &&
           section->first_prb + section->prbs <= cell->prbs &&
           !(((1U << symbols) - 1) << section->symbol & ~bb_cell_symbols(cell, number));
}

/* Returns TAKEN or a refusal, as do the others. A radio of category A has no use for extensions. */
static int read_section(const struct bb_ru_cplane *cplane, struct bb_oran_message *message,
                        const struct hearing *hearing, struct bb_ru_section *section,
                        struct bb_oran_extensions *extensions)
{
    const struct bb_cell *cell = &cplane->cell;
    struct bb_oran_section read;
    if (!bb_oran_next_control(message, cell->prbs, &read))
        return BB_RU_BAD_SIZE;
    *section = (struct bb_ru_section){hearing->kind, hearing->port,  read.id,   read.symbol,
                                      read.symbols,  read.first_prb, read.prbs, .element_mask = read.element_mask};
    if (hearing->kind == BB_RU_PRACH)
        section->prach = bb_oran_prach_section(message, &read);
    if (hearing->kind == BB_RU_PRACH ? !is_possible(&section->prach) || read.symbol + read.symbols > BB_SYMBOLS
                                     : !lies_in_grid(cell, hearing->number, &read, read.symbols))
        return BB_RU_BAD_POSITION;
    if (bb_oran_read_extensions(&read, cell->array, extensions) != BB_ORAN_SOUND ||
        (cell->compression == BB_COMPRESSION_MODULATION && !extensions->scales.count))
        return BB_RU_BAD_EXTENSION;
    section->bundle_prbs = extensions->bundle_prbs;
    section->bundle_offset = extensions->bundle_offset;
    section->scales = extensions->scales;
    return TAKEN;
}

/* An id keeps its weights until others come, so a slot whose own were lost may get those of an earlier one. */
static int place_beam(struct bb_ru_cplane *cplane, struct bb_ru_slot *slot, int stream,
                      const struct bb_oran_extensions *extensions, int bundle)
{
    const struct bb_cell *cell = &cplane->cell;
    int id = bb_oran_bundle_beam(extensions, bundle);
    struct known_beam *known = &cplane->beams[id];
    struct bb_complex *weights = cplane->weights + (size_t)id * (size_t)cell->array;
    if (extensions->has_weights) {
        bb_oran_bundle_weights(extensions, bundle, weights);
        *known = (struct known_beam){.has_weights = id != 0};
    } else if (!known->has_weights && id >= cell->first_dynamic_id && id < cell->first_dynamic_id + cell->dynamic_ids) {
        cplane->counts.unknown_beams++;
        return BB_RU_NO_BEAM;
    } else if (!known->has_weights) {
        bb_ru_own_beam(cell, &cplane->config->beamforming.table, id, stream, weights);
    }
    if (!id || known->slot_after != slot->number + 1)
        known->place = bb_ru_slot_add_beam(slot, weights);
    known->slot_after = slot->number + 1;
    return known->place;
}

/* With no `slot` they are only checked. */
static int read_sections(struct bb_ru_cplane *cplane, struct bb_oran_message message, const struct hearing *hearing,
                         struct bb_ru_slot *slot)
{
    if (message.section_type != (hearing->kind == BB_RU_PRACH ? BB_ORAN_SECTION_TYPE_PRACH : 1))
        return BB_RU_BAD_TYPE;
    for (int i = 0; i < message.section_count; i++) {
        struct bb_ru_section section;
        struct bb_oran_extensions extensions;
        int result = read_section(cplane, &message, hearing, &section, &extensions);
        if (result != TAKEN)
            return result;
        int count = cplane->cell.array && hearing->kind != BB_RU_SRS ? extensions.bundles : 0;
        int *bundles = slot ? bb_ru_slot_add_section(slot, &section, count) : NULL;
        for (int bundle = 0; bundles && bundle < count; bundle++)
            bundles[bundle] = place_beam(cplane, slot, hearing->port, &extensions, bundle);
    }
    return TAKEN;
}

static bool is_own_format(const struct bb_cell *cell, struct bb_iq_format format)
{
    return format.compression == cell->compression &&
           (cell->compression == BB_COMPRESSION_MODULATION ? format.iq_bits <= cell->iq_bits
                                                           : format.iq_bits == cell->iq_bits);
}

/* Likewise. */
static int read_prbs(const struct bb_ru_cplane *cplane, struct bb_oran_message message, const struct hearing *hearing,
                     struct bb_ru_slot *slot)
{
    const struct bb_cell *cell = &cplane->cell;
    do {
        struct bb_oran_section section;
        if (!bb_oran_next_data(&message, cplane->config->fronthaul.wire.formats[BB_DOWNLINK], cell->prbs, &section))
            return BB_RU_BAD_SIZE;
        struct bb_iq_format format = bb_oran_format_of(section.compression_header);
        if (!is_own_format(cell, format))
            return BB_RU_BAD_COMPRESSION;
        if (!lies_in_grid(cell, hearing->number, &section, 1))
            return BB_RU_BAD_POSITION;
        if (slot)
            bb_ru_slot_add_prbs(slot, hearing->port, section.symbol, section.first_prb, section.prbs, format,
                                section.samples, (size_t)bb_iq_prb_bytes(format));
    } while (message.rest_length >= BB_ORAN_SECTION_BYTES);
    return TAKEN;
}

/* PRBs that miss their window are counted, and still sent if their slot is open, as with category A. */
static int time_data(struct bb_ru_cplane *cplane, const struct bb_ru_time *time, int64_t number, int symbol,
                     int64_t arrival_ns)
{
    const struct bb_cell_config *config = cplane->config;
    struct bb_window window = config->fronthaul.wire.t1a_up;
    if (config->fronthaul.wire.clock == BB_CLOCK_SYSTEM)
        bb_arrivals_add(&cplane->counts.data, arrival_ns - symbol_start_ns(time, number, symbol),
                        -bb_scaled_ns(config, window.max_us), -bb_scaled_ns(config, window.min_us));
    bool far = symbol_start_ns(time, number - BB_RU_HELD_SLOTS / 2, 0) > arrival_ns;
    return far ? BB_RU_EARLY : number < cplane->first_held ? BB_RU_LATE : TAKEN;
}

static int hear(struct bb_ru_cplane *cplane, const struct bb_oran_message *message, struct hearing *hearing,
                const struct bb_ru_time *time, int64_t arrival_ns)
{
    if (message->fragment)
        return BB_RU_BAD_SIZE;
    if (message->subframe >= 10 || message->slot >= cplane->cell.scs_khz / 15 || message->symbol >= BB_SYMBOLS)
        return BB_RU_BAD_POSITION;
    const struct bb_air_clock *clock = &time->clock;
    hearing->number =
        bb_oran_slot_near(&cplane->cell, message, clock->number + (arrival_ns - clock->start_ns) / clock->slot_ns);
    if (hearing->number < 0)
        return BB_RU_LATE;
    int result =
        message->control ? read_sections(cplane, *message, hearing, NULL) : read_prbs(cplane, *message, hearing, NULL);
    if (result == TAKEN)
        result = message->control ? check_time(cplane, time, hearing, message->symbol, arrival_ns)
                                  : time_data(cplane, time, hearing->number, message->symbol, arrival_ns);
    if (result != TAKEN)
        return result;
    struct bb_ru_slot *slot = open_slot(cplane, hearing->number);
    return !slot              ? BB_RU_EARLY
           : message->control ? read_sections(cplane, *message, hearing, slot)
                              : read_prbs(cplane, *message, hearing, slot);
}

void bb_ru_cplane_hear(struct bb_ru_cplane *cplane, struct bb_oran_message message, int radio,
                       const struct bb_ru_time *time, int64_t arrival_ns)
{
    struct hearing hearing;
    if ((!message.control && cplane->cell.direction == BB_UPLINK) || !find_port(cplane, &message, radio, &hearing))
        return;
    cplane->counts.messages += message.control;
    int result = hear(cplane, &message, &hearing, time, arrival_ns);
    if (result != TAKEN)
        cplane->counts.refused[result]++;
}

const struct bb_ru_counts *bb_ru_cplane_counts(const struct bb_ru_cplane *cplane)
{
    return &cplane->counts;
}
