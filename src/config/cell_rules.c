#include "config/rules.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "config/carrier.h"

enum { MAX_BANDWIDTHS = 16 };

static const int64_t FR2_START_HZ = 24250000000;

/* TS 38.104 tables 5.3.2-1 (FR1) and 5.3.2-2 (FR2). */
static const struct bandwidth_row {
    int scs_khz;
    bool fr2;
    int mhz[MAX_BANDWIDTHS], prbs[MAX_BANDWIDTHS];
} bandwidths[] = {
    {15, false, {3, 5, 10, 15, 20, 25, 30, 35, 40, 45, 50}, {15, 25, 52, 79, 106, 133, 160, 188, 216, 242, 270}},
    {30,
     false,
     {5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 60, 70, 80, 90, 100},
     {11, 24, 38, 51, 65, 78, 92, 106, 119, 133, 162, 189, 217, 245, 273}},
    {60,
     false,
     {10, 15, 20, 25, 30, 35, 40, 45, 50, 60, 70, 80, 90, 100},
     {11, 18, 24, 31, 38, 44, 51, 58, 65, 79, 93, 107, 121, 135}},
    {60, true, {50, 100, 200}, {66, 132, 264}},
    {120, true, {50, 100, 200, 400}, {32, 66, 132, 264}},
};

bool bb_is_channel_width(int prbs, int scs_khz)
{
    for (const struct bandwidth_row *row = bandwidths; row < bandwidths + BB_COUNT(bandwidths); row++)
        for (int i = 0; row->prbs[i]; i++)
            if (row->prbs[i] == prbs && (!scs_khz || scs_khz == row->scs_khz))
                return true;
    return false;
}

/* Only 60 kHz is in both ranges. There the carrier decides, if it is given. */
static bool row_applies(const struct bandwidth_row *row, const struct bb_cell *cell)
{
    return row->scs_khz == cell->scs_khz &&
           (cell->scs_khz != 60 || !cell->carrier_hz || row->fr2 == (cell->carrier_hz >= FR2_START_HZ));
}

/* TS 38.133 table 7.1.2-2. The default holds for either duplex, where the band is not shared with LTE. */
int bb_n_ta_offset_tc(const struct bb_cell_config *config)
{
    static const int offsets[] = {[BB_N_TA_13792] = 13792, [BB_N_TA_25600] = 25600, [BB_N_TA_39936] = 39936};
    bool fr2 = config->cell.scs_khz == 120 || config->cell.carrier_hz >= FR2_START_HZ;
    enum bb_n_ta_offset given = config->fronthaul.n_ta_offset;
    return offsets[given != BB_N_TA_AUTO ? given : fr2 ? BB_N_TA_13792 : BB_N_TA_25600];
}

/* T_c is a sample of 4096 at 480 kHz (TS 38.211 4.1). */
int bb_n_ta_offset_samples(const struct bb_cell_config *config)
{
    return (int)lround(bb_n_ta_offset_tc(config) / (4096 * 480.0) * config->cell.fft_size * config->cell.scs_khz);
}

int64_t bb_n_ta_offset_scaled_ns(const struct bb_cell_config *config)
{
    return llround(bb_n_ta_offset_tc(config) * 1e6 / (4096 * 480) * config->fronthaul.time_scale);
}

static bool apply_bandwidth(struct bb_cell *cell, int mhz, struct bb_grant_fault *fault)
{
    char allowed[128] = "";
    int prbs = 0, widest = 0;
    for (const struct bandwidth_row *row = bandwidths; row < bandwidths + BB_COUNT(bandwidths); row++)
        for (int i = 0; row_applies(row, cell) && row->mhz[i]; i++) {
            if (row->mhz[i] == mhz && (!prbs || row->prbs[i] == cell->prbs))
                prbs = row->prbs[i];
            size_t used = strlen(allowed);
            if (row->mhz[i] > widest)
                snprintf(allowed + used, sizeof allowed - used, "%s%d", used ? ", " : "", row->mhz[i]);
            widest = bb_max(widest, row->mhz[i]);
        }
    if (!prbs)
        return bb_refuse(fault, "bandwidth_mhz",
                         "%d MHz is not a channel bandwidth at %d kHz (%s); for another width give prbs", mhz,
                         cell->scs_khz, allowed);
    if (cell->prbs && cell->prbs != prbs)
        return bb_refuse(fault, "bandwidth_mhz",
                         "%d MHz is %d PRBs at %d kHz, but prbs is %d; give only one of the two", mhz, prbs,
                         cell->scs_khz, cell->prbs);
    cell->prbs = prbs;
    return true;
}

static bool finish_carrier(struct bb_cell_draft *draft, struct bb_grant_fault *fault)
{
    struct bb_cell *cell = &draft->config.cell;
    if (draft->bandwidth_mhz && !apply_bandwidth(cell, draft->bandwidth_mhz, fault))
        return false;
    if (!cell->prbs)
        return bb_refuse(fault, "prbs", "missing; a cell needs prbs or bandwidth_mhz");
    draft->config.fft_size_given = cell->fft_size != 0;
    if (!cell->fft_size)
        cell->fft_size = bb_default_fft_size(cell->prbs);
    if (cell->fft_size % BB_FFT_STEP)
        return bb_refuse(fault, "fft_size", "%d is not a multiple of %d", cell->fft_size, BB_FFT_STEP);
    int subcarriers = cell->prbs * BB_SUBCARRIERS;
    if (cell->fft_size < subcarriers)
        return bb_refuse(fault, "fft_size", "%d is too small for the %d subcarriers of %d PRBs (at least %zu)",
                         cell->fft_size, subcarriers, cell->prbs, bb_round_up((size_t)subcarriers, BB_FFT_STEP));
    return true;
}

static bool check_tdd(const struct bb_cell *cell, struct bb_grant_fault *fault)
{
    int period = (int)strlen(cell->tdd_pattern), slots = 2 * bb_cell_slots_per_frame(cell);
    if (period && slots % period)
        return bb_refuse(fault, "tdd_pattern", "%d slots do not divide 20 ms, which is %d slots at %d kHz", period,
                         slots, cell->scs_khz);
    if (cell->special_downlink + cell->special_uplink > BB_SYMBOLS)
        return bb_refuse(fault, "special_slot", "%d downlink and %d uplink symbols do not fit a slot of %d",
                         cell->special_downlink, cell->special_uplink, BB_SYMBOLS);
    return true;
}

static bool finish_receiver(struct bb_cell *cell, struct bb_grant_fault *fault)
{
    int subcarriers = cell->prbs * BB_SUBCARRIERS, half_prefix_ns = 9 * 1000000 / (256 * cell->scs_khz);
    if (cell->dc_subcarrier >= subcarriers)
        return bb_refuse(fault, "uplink.dc_subcarrier", "%d is beyond the carrier (0 to %d); its centre is %d",
                         cell->dc_subcarrier, subcarriers - 1, subcarriers / 2);
    cell->discounts_dc = cell->dc_subcarrier >= 0;
    if (abs(cell->ta_offset_ns) > half_prefix_ns)
        return bb_refuse(fault, "uplink.ta_offset_ns",
                         "%d is more than half a cyclic prefix (-%d to %d); the radio must apply N_TA,offset when it "
                         "cuts its symbols, and this is what remains",
                         cell->ta_offset_ns, half_prefix_ns, half_prefix_ns);
    return true;
}

static bool finish_calibration(struct bb_cell_config *config, struct bb_grant_fault *fault)
{
    const struct bb_reals *gains = &config->downlink.gain_db, *phases = &config->downlink.phase_deg;
    int antennas = config->cell.array ? config->cell.array : bb_cell_config_antennas(config, BB_DOWNLINK);
    const struct bb_reals *wrong = gains->count && gains->count != antennas ? gains : phases;
    const char *key = wrong == gains ? "downlink.calibration.gain_db" : "downlink.calibration.phase_deg";
    if (wrong->count && wrong->count != antennas)
        return bb_refuse(fault, key, "has %d number%s; give one for each of the %d antennas", wrong->count,
                         bb_plural(wrong->count), antennas);
    if (gains->count + phases->count && config->downlink.weighting != BB_WEIGHTS_SOUNDED)
        return bb_refuse(fault, "downlink.calibration", "corrects soundings, so it needs precoding: zf");
    for (int i = 0; i < antennas; i++)
        config->sounding.calibration[i] =
            bb_cscale(bb_cexpj((float)(phases->values[i] * M_PI / 180)), (float)pow(10, gains->values[i] / 20));
    return true;
}

/* Soundings tell the downlink's channel only if both directions have the same carrier and antennas. */
static bool check_directions(const struct bb_cell_config *config, struct bb_grant_fault *fault)
{
    const struct bb_cell *up = &config->cell, down = bb_downlink_cell(config);
    bool fdd = up->carrier_hz && down.carrier_hz != up->carrier_hz;
    if (fdd && up->tdd_pattern[0])
        return bb_refuse(fault, "downlink.carrier_hz",
                         "differs from carrier_hz, but a cell with a tdd_pattern has one carrier; for FDD, "
                         "remove tdd_pattern");
    if (bb_cell_uses_soundings(&down) && fdd)
        return bb_refuse(fault, "downlink.precoding",
                         "zf takes the channel from soundings on the uplink's carrier, which do not hold on "
                         "downlink.carrier_hz; use identity");
    if (bb_cell_is_sounded(&down) && down.antennas != up->antennas)
        return bb_refuse(fault, "downlink.precoding",
                         "zf takes the channel from soundings, so the same antennas must send and receive, but "
                         "downlink.antennas is %d and antennas is %d; use identity",
                         down.antennas, up->antennas);
    return !bb_cell_compensates_phase(up) || down.carrier_hz || bb_mac_place(&config->mac)[0] ||
           bb_refuse(fault, "fronthaul.phase_compensation",
                     "du needs the carrier's frequency for the phase term; give the cell's carrier_hz");
}

static bool finish_level(struct bb_cell_config *config, struct bb_grant_fault *fault)
{
    struct bb_downlink_config *downlink = &config->downlink;
    downlink->default_level = isnan(downlink->level_dbfs);
    downlink->default_limit = isnan(downlink->limit_dbfs);
    struct bb_cell cell = bb_downlink_cell(config);
    if (downlink->limit_dbfs < cell.level_dbfs)
        return bb_refuse(fault, "downlink.limit_dbfs", "is below level_dbfs, %.1f; lower that instead",
                         cell.level_dbfs);
    downlink->level_dbfs = cell.level_dbfs;
    downlink->limit_dbfs = cell.limit_dbfs;
    return true;
}

static bool finish_downlink(struct bb_cell_config *config, int slot_us, struct bb_grant_fault *fault)
{
    struct bb_downlink_config *downlink = &config->downlink;
    if (!check_directions(config, fault) || !finish_level(config, fault))
        return false;
    /* With O-RAN, a slot is announced once it is ready. */
    const struct bb_wire *wire = &config->fronthaul.wire;
    int least_us = config->cell.split == BB_SPLIT_7_2 ? bb_max(wire->t1a_cp_dl.max_us, wire->t1a_up.max_us) : 0;
    if (!downlink->deadline_us)
        downlink->deadline_us = bb_max(slot_us / 2, least_us);
    if (downlink->deadline_us < least_us)
        return bb_refuse(fault, "downlink.deadline_us", "%d is after the transmit windows open (at least %d)",
                         downlink->deadline_us, least_us);
    if (!downlink->lead_us)
        downlink->lead_us = downlink->deadline_us + 3 * slot_us - slot_us / 2;
    if (downlink->lead_us <= downlink->deadline_us)
        return bb_refuse(
            fault, "downlink.lead_us",
            "%d leaves no time for the work: both it and deadline_us, %d, count back from the slot's start on the air",
            downlink->lead_us, downlink->deadline_us);
    if (downlink->lead_us > BB_MAX_LEAD_SLOTS * slot_us)
        return bb_refuse(fault, "downlink.lead_us", "%d is more than %d slots (at most %d)", downlink->lead_us,
                         BB_MAX_LEAD_SLOTS, BB_MAX_LEAD_SLOTS * slot_us);
    return finish_calibration(config, fault);
}

bool bb_cell_draft_finish(struct bb_cell_draft *draft, struct bb_grant_fault *fault)
{
    struct bb_cell_config *config = &draft->config;
    struct bb_cell *cell = &config->cell;
    if (!bb_band_tune(draft, fault) || !finish_carrier(draft, fault) || !bb_band_check(draft, fault) ||
        !check_tdd(cell, fault) || !finish_receiver(cell, fault))
        return false;
    if (cell->beams > cell->antennas)
        return bb_refuse(fault, "uplink.beams", "%d is more than the cell has antennas (1 to %d)", cell->beams,
                         cell->antennas);
    if (cell->beams && bb_cell_is_sounded(cell))
        return bb_refuse(
            fault, "uplink.beams",
            "does not go with channel_from: srs, whose weights reduce the antennas to the layers; remove it");
    int slot_us = (int)(bb_cell_slot_ns(cell) / 1000);
    if (!config->deadline_us)
        config->deadline_us = 4 * slot_us;
    cell->sample_format = BB_SAMPLES_CI16;
    cell->max_layers = bb_cell_layer_room(cell);
    return bb_fronthaul_finish(config, fault) && finish_downlink(config, slot_us, fault);
}

struct bb_carrier bb_carrier_of(const struct bb_cell_config *config)
{
    struct bb_carrier carrier = {{[BB_UPLINK] = config->cell.carrier_hz, [BB_DOWNLINK] = config->downlink.carrier_hz},
                                 .special_downlink = config->cell.special_downlink,
                                 .special_uplink = config->cell.special_uplink};
    memcpy(carrier.tdd_pattern, config->cell.tdd_pattern, sizeof carrier.tdd_pattern);
    return carrier;
}

bool bb_carrier_equal(const struct bb_carrier *a, const struct bb_carrier *b)
{
    return memcmp(a->hz, b->hz, sizeof a->hz) == 0 && strcmp(a->tdd_pattern, b->tdd_pattern) == 0 &&
           a->special_downlink == b->special_downlink && a->special_uplink == b->special_uplink;
}

void bb_carrier_tune(struct bb_cell *cell, const struct bb_carrier *carrier)
{
    cell->carrier_hz = carrier->hz[cell->direction] ? carrier->hz[cell->direction] : carrier->hz[BB_UPLINK];
    memcpy(cell->tdd_pattern, carrier->tdd_pattern, sizeof carrier->tdd_pattern);
    cell->special_downlink = carrier->special_downlink;
    cell->special_uplink = carrier->special_uplink;
}

void bb_carrier_apply(struct bb_cell_config *config, const struct bb_carrier *carrier)
{
    bb_carrier_tune(&config->cell, carrier);
    config->downlink.carrier_hz = carrier->hz[BB_DOWNLINK];
}

bool bb_carrier_check(const struct bb_cell_config *config, const struct bb_carrier *carrier,
                      struct bb_grant_fault *fault)
{
    struct bb_cell_config changed = *config;
    bb_carrier_apply(&changed, carrier);
    struct bb_cell downlink = bb_downlink_cell(&changed);
    return check_tdd(&changed.cell, fault) && check_directions(&changed, fault) &&
           bb_fronthaul_has_time(&changed, fault) &&
           (!config->control.has_ssb || bb_ssb_burst_check(&config->control.ssb, &downlink, fault));
}

bool bb_cell_fits_in(const struct bb_config *config, int index, enum bb_config_use use, struct bb_grant_fault *fault)
{
    for (int i = 0; i < index; i++)
        if (strcmp(config->cells[i].name, config->cells[index].name) == 0)
            return bb_refuse(fault, "name", "%s is also the name of cells[%d]; each cell needs its own",
                             config->cells[i].name, i);
    return bb_mac_fits_in(config, index, fault) && bb_fronthaul_fits_in(config, index, use, fault);
}
