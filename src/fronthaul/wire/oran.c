#include "fronthaul/wire/oran.h"

static bool skip_extension(struct bb_oran_message *message, uint64_t *types, bool *more)
{
    const uint8_t *header = bb_oran_take(message, 4);
    if (!header)
        return false;
    int length = bb_oran_extension_bytes(header);
    *types |= UINT64_C(1) << bb_min(header[0] & 127, 63);
    *more = header[0] >> 7;
    return length > 0 && bb_oran_take(message, (size_t)length - 4);
}

bool bb_oran_next_control(struct bb_oran_message *message, int carrier_prbs, struct bb_oran_section *section)
{
    const uint8_t *bytes = bb_oran_read_section(message, carrier_prbs, section)
                               ? bb_oran_take(message, BB_ORAN_CONTROL_SECTION_BYTES - BB_ORAN_SECTION_BYTES)
                               : NULL;
    if (!bytes)
        return false;
    section->element_mask = bb_get16(bytes) >> 4;
    section->symbols = bytes[1] & 15;
    section->beam = bb_get16(bytes + 2) & 0x7fff;
    if (message->section_type == BB_ORAN_SECTION_TYPE_PRACH) {
        const uint8_t *offset = bb_oran_take(message, BB_ORAN_FREQUENCY_OFFSET_BYTES);
        if (!offset)
            return false;
        section->frequency_offset = (int32_t)bb_get32(offset) >> 8;
    }
    section->first_extension = message->rest;
    for (bool more = bytes[2] >> 7; more; section->extensions++)
        if (!skip_extension(message, &section->extension_types, &more))
            return false;
    return true;
}

int bb_oran_spacing_hz(int frame_structure)
{
    static const int spacings_hz[16] = {15000, 30000, 60000, 120000, [12] = 1250, [14] = 5000};
    return spacings_hz[frame_structure & 15];
}

struct bb_prach_section bb_oran_prach_section(const struct bb_oran_message *message,
                                              const struct bb_oran_section *section)
{
    return (struct bb_prach_section){.id = section->id,
                                     .filter = (enum bb_prach_filter)bb_oran_prach_filter(message->filter),
                                     .symbol = section->symbol,
                                     .repetitions = section->symbols,
                                     .prbs = section->prbs,
                                     .spacing_hz = bb_oran_spacing_hz(message->frame_structure),
                                     .time_offset = message->time_offset,
                                     .frequency_offset = section->frequency_offset};
}
