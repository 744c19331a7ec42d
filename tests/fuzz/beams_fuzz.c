/* An input is a byte that chooses the direction and the compression, and then messages of O-RAN for an emulated radio
 * of category B. Each comes after a byte that holds its length, and gets a payload size that fits.
 *
 * No extension reaches beyond its message, a refused message adds nothing, and any slot's beams can be formed. */
#include "tests/fuzz/fuzz.h"

#include "base/clock.h"
#include "emulator/ru_beams.h"
#include "emulator/ru_cplane.h"
#include "recording/capture_beams.h"
#include "slot/buffers.h"

enum setting { DOWNLINK = 1, MODULATION = 2 };
enum { PRBS = 6, ANTENNAS = 4, SLOTS = 4 };

static const struct bb_cell_config *config_of(int settings)
{
    static struct bb_config *configs[2];
    struct bb_config **config = &configs[!!(settings & MODULATION)];
    char text[512];
    struct bb_error error;
    snprintf(text, sizeof text,
             "cells: [{name: a, pci: 1, scs_khz: 30, prbs: %d, antennas: %d, downlink: {users: [{rnti: 1, mcs: 0}]},"
             " fronthaul: {split: 7.2, category: B, uplink_eaxc: [0, 1], downlink_eaxc: [0, 1], prach_eaxc: [0, 2],"
             " iq_bits: 8, downlink: {compression: %s}, t1a_cp_ul_us: [0, 2000], t1a_cp_dl_us: [0, 2000]}}]",
             PRBS, ANTENNAS, settings & MODULATION ? "modulation" : "bfp");
    if (!*config)
        REQUIRE(*config = bb_config_parse("input", text, strlen(text), BB_CONFIG_OFFLINE, &error));
    return (*config)->cells;
}

/* As a reader does that does not know the radio. */
static void walk(struct bb_oran_message message)
{
    static struct bb_beam_stats stats;
    struct bb_oran_section section;
    while (message.control && bb_oran_next_control(&message, 0, &section)) {
        struct bb_oran_extensions extensions;
        struct bb_complex weights[BB_MAX_ANTENNAS];
        bb_beam_stats_add(&stats, section);
        if (bb_oran_read_extensions(&section, 0, &extensions) != BB_ORAN_SOUND)
            continue;
        REQUIRE(extensions.scales.count <= BB_SUBCARRIERS && extensions.format.antennas <= BB_MAX_ANTENNAS);
        for (int bundle = 0; extensions.has_weights && bundle < extensions.bundles; bundle++)
            bb_oran_bundle_weights(&extensions, bundle, weights);
    }
}

static int64_t total_of(const struct bb_ru_cplane *cplane, bool refusals)
{
    int64_t total = 0;
    for (int i = 0; refusals && i < BB_RU_REFUSALS; i++)
        total += bb_ru_cplane_counts(cplane)->refused[i];
    for (int number = 0; !refusals && number < SLOTS; number++) {
        const struct bb_ru_slot *slot = bb_ru_cplane_find(cplane, number);
        total += slot ? slot->section_count + slot->beam_count : 0;
    }
    return total;
}

static void hear(struct bb_ru_cplane *cplane, const uint8_t *bytes, size_t length)
{
    static const struct bb_ru_time air = {{true, 0, 0, BB_SECOND, 500 * BB_US}, 0};
    uint8_t *packet = malloc(length + !length); /* of its exact size, so that reading past it shows */
    struct bb_oran_message message;
    REQUIRE(packet);
    memcpy(packet, bytes, length);
    if (length >= BB_ORAN_COMMON_BYTES)
        bb_put16(packet + 2, (int)length - BB_ORAN_COMMON_BYTES);
    if (bb_oran_parse(packet, length, &message) == BB_ECPRI_OK) {
        int64_t refusals = total_of(cplane, true), held = total_of(cplane, false);
        walk(message);
        bb_ru_cplane_hear(cplane, message, 0, &air, BB_SECOND - 100 * BB_US);
        REQUIRE(total_of(cplane, true) == refusals || total_of(cplane, false) == held);
    }
    free(packet);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct bb_complex antennas[PRBS * ANTENNAS * BB_PRB_ELEMENTS], streams[PRBS * ANTENNAS * BB_PRB_ELEMENTS];
    if (size == 0)
        return 0;
    struct bb_error error;
    const struct bb_cpu cpu = {.loops = bb_cpu_best_loops()};
    struct bb_ru_cplane *cplane =
        bb_ru_cplane_create(config_of(data[0]), data[0] & DOWNLINK ? BB_DOWNLINK : BB_UPLINK, &error);
    for (size_t at = 1; at < size && at + 1 + data[at] <= size; at += 1 + (size_t)data[at])
        hear(cplane, data + at + 1, data[at]);
    for (struct bb_ru_slot *slot; (slot = bb_ru_cplane_take(cplane, INT64_MAX)); bb_ru_cplane_give_back(cplane, slot))
        if (data[0] & DOWNLINK) {
            bb_ru_slot_is_whole(slot);
            bb_ru_form(&cpu, slot, antennas);
        } else {
            bb_ru_combine(&cpu, slot, 0, BB_SYMBOLS, antennas, streams);
        }
    bb_ru_cplane_destroy(cplane);
    return 0;
}
