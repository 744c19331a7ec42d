/* A cell as it is licensed: what follows from `band` and `arfcn` or `frequency`, and what must agree with them. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "config/rules.h"
#include "nr/ssb_raster.h"

/* Printed as whole numbers, to keep the locale's separator out. */
#define MHZ "%d.%03d MHz"
#define IN_MHZ(hz) (int)((hz) / 1000000), (int)((hz) / 1000 % 1000)

static bool refuse_band(int number, struct bb_grant_fault *fault)
{
    char known[256] = "";
    for (const struct bb_band *band = bb_bands; band->number; band++)
        snprintf(known + strlen(known), sizeof known - strlen(known), " %d", band->number);
    return bb_refuse(fault, "band", "n%d is not one of%s; for another, leave the key out", number, known);
}

static bool check_carrier(const struct bb_cell_draft *draft, enum bb_direction direction, int64_t hz, const char *key,
                          struct bb_grant_fault *fault)
{
    const struct bb_cell *cell = &draft->config.cell;
    const struct bb_band *band = bb_band_find(draft->config.band);
    int64_t half_hz = draft->bandwidth_mhz ? INT64_C(500000) * draft->bandwidth_mhz
                                           : INT64_C(500) * BB_SUBCARRIERS * cell->prbs * cell->scs_khz;
    int64_t low_hz = llround(1e6 * band->mhz[direction][0]), high_hz = llround(1e6 * band->mhz[direction][1]);
    int step_hz;
    int64_t below_hz = bb_band_raster_below(band, cell->scs_khz, hz, &step_hz);
    /* The raster's outermost channels may pass a band's edge by less than a step. */
    if (hz - half_hz <= low_hz - step_hz || hz + half_hz >= high_hz + step_hz)
        return bb_refuse(fault, key, "a channel of " MHZ " at " MHZ " is not within n%d's %s, " MHZ " to " MHZ,
                         IN_MHZ(2 * half_hz), IN_MHZ(hz), band->number,
                         bb_band_is_paired(band) ? bb_direction_name(direction) : "range", IN_MHZ(low_hz),
                         IN_MHZ(high_hz));
    return below_hz == hz ||
           bb_refuse(fault, key,
                     MHZ " is not on n%d's raster of %d kHz; next to it are ARFCN %d (" MHZ ") and %d (" MHZ ")",
                     IN_MHZ(hz), band->number, step_hz / 1000, bb_arfcn_of(below_hz), IN_MHZ(below_hz),
                     bb_arfcn_of(below_hz + step_hz), IN_MHZ(below_hz + step_hz));
}

/* The key that gives the downlink's carrier, or else the uplink's. */
static const char *carrier_key(const struct bb_cell_draft *draft)
{
    return draft->arfcn ? "arfcn" : draft->frequency_hz ? "frequency" : "carrier_hz";
}

bool bb_band_tune(struct bb_cell_draft *draft, struct bb_grant_fault *fault)
{
    struct bb_cell_config *config = &draft->config;
    const struct bb_band *band = bb_band_find(config->band);
    int64_t *up_hz = &config->cell.carrier_hz, *down_hz = &config->downlink.carrier_hz;
    int64_t given_hz = draft->arfcn ? bb_arfcn_hz(draft->arfcn) : draft->frequency_hz;
    if (config->band && !band)
        return refuse_band(config->band, fault);
    bool paired = band ? bb_band_is_paired(band) : !config->cell.tdd_pattern[0];
    if ((draft->frequency_hz && draft->frequency_hz != given_hz) || (given_hz && *down_hz && *down_hz != given_hz) ||
        (given_hz && !paired && *up_hz && *up_hz != given_hz))
        return bb_refuse(fault, carrier_key(draft), "is " MHZ ", and another key gives another carrier; keep only one",
                         IN_MHZ(given_hz));
    int64_t duplex_hz = band ? bb_band_duplex_hz(band) : 0;
    *down_hz = given_hz ? given_hz : *down_hz;
    if (!*up_hz && *down_hz && (band || given_hz))
        *up_hz = bb_max64(*down_hz - duplex_hz, 1);
    if (!*down_hz && *up_hz && band)
        *down_hz = *up_hz + duplex_hz;
    return !band || *up_hz || bb_refuse(fault, "band", "needs the carrier's centre; give arfcn or frequency");
}

bool bb_band_check(const struct bb_cell_draft *draft, struct bb_grant_fault *fault)
{
    const struct bb_cell_config *config = &draft->config;
    const struct bb_cell *cell = &config->cell;
    const struct bb_band *band = bb_band_find(config->band);
    if (!band)
        return true;
    if (bb_band_is_fr2(band) ? cell->scs_khz < 60 : cell->scs_khz > 60)
        return bb_refuse(fault, "scs_khz", "n%d has no carriers at %d kHz", band->number, cell->scs_khz);
    if (bb_band_is_paired(band) && cell->tdd_pattern[0])
        return bb_refuse(fault, "tdd_pattern", "n%d is a band for FDD; remove the pattern", band->number);
    if (!bb_band_is_paired(band) && !cell->tdd_pattern[0] && !bb_mac_place(&config->mac)[0])
        return bb_refuse(fault, "band", "n%d is a band for TDD; give a tdd_pattern, such as 7D1S2U", band->number);
    if (!bb_band_is_paired(band) && cell->carrier_hz != config->downlink.carrier_hz)
        return bb_refuse(fault, "downlink.carrier_hz", "n%d has one carrier for both directions", band->number);
    if (!check_carrier(draft, BB_DOWNLINK, config->downlink.carrier_hz, carrier_key(draft), fault))
        return false;
    if (check_carrier(draft, BB_UPLINK, cell->carrier_hz, "carrier_hz", fault))
        return true;
    snprintf(fault->reason + strlen(fault->reason), sizeof fault->reason - strlen(fault->reason),
             "; give the uplink's centre as carrier_hz");
    return false;
}

bool bb_band_default_ssb(struct bb_cell_config *config, const struct bb_cell *cell, struct bb_grant_fault *fault)
{
    const struct bb_band *band = bb_band_find(config->band);
    return !band || bb_ssb_choose_case(&config->control.ssb, band, cell) ||
           bb_refuse(fault, "", "n%d has its SSBs at %d kHz, which a carrier of %d kHz cannot send", band->number,
                     bb_ssb_case_scs_khz(band->sync[0].pattern), cell->scs_khz);
}

static bool refuse_place(struct bb_ssb_burst burst, const struct bb_band *band, const struct bb_cell *cell,
                         const char *key, const char *what, struct bb_grant_fault *fault)
{
    if (!bb_ssb_choose_place(&burst, band, cell, false))
        return bb_refuse(fault, key,
                         "no GSCN of n%d lies on this carrier's subcarriers with room for CORESET 0; widen "
                         "or move the carrier",
                         band->number);
    return bb_refuse(fault, key, "%s; leave it out, for GSCN %d with CORESET 0's index %d", what,
                     bb_ssb_gscn_of(bb_sync_raster_of(band, burst.pattern), cell, burst.subcarrier_start),
                     burst.mib.pdcch_config_sib1 / 16);
}

bool bb_band_place_ssb(const struct bb_place *place, struct bb_cell_draft *draft, const struct bb_cell *cell,
                       struct bb_grant_fault *fault)
{
    struct bb_ssb_burst *burst = &draft->config.control.ssb;
    const struct bb_band *band = bb_band_find(draft->config.band);
    bool has_start = bb_node_get(place->node, "subcarrier_start"),
         has_index = bb_node_get(place->node, "mib.pdcch_config_sib1");
    if (!band)
        return !draft->gscn || bb_refuse(fault, "gscn", "needs the cell's band");
    const struct bb_sync_raster *raster = bb_sync_raster_of(band, burst->pattern);
    if (!raster || (bb_ssb_case_scs_khz(burst->pattern) != cell->scs_khz &&
                    bb_ssb_case_scs_khz(burst->pattern) != 2 * cell->scs_khz))
        return bb_refuse(fault, "case", "%c is not for this carrier in n%d; leave it out", 'A' + burst->pattern,
                         band->number);
    if (draft->gscn && has_start)
        return bb_refuse(fault, "gscn", "and subcarrier_start say the same; give only one");
    if (!draft->gscn && !has_start)
        return bb_ssb_choose_place(burst, band, cell, has_index) ||
               refuse_place(*burst, band, cell, has_index ? "mib.pdcch_config_sib1" : "", "its CORESET 0 fits nowhere",
                            fault);
    const char *key = has_start ? "subcarrier_start" : "gscn";
    if (!has_start)
        burst->subcarrier_start = bb_ssb_start_at(raster, cell, draft->gscn);
    if (burst->subcarrier_start < 0 || !bb_ssb_gscn_of(raster, cell, burst->subcarrier_start))
        return refuse_place(*burst, band, cell, key, "is not where the band's raster meets the carrier's subcarriers",
                            fault);
    struct bb_coreset_zero coreset;
    return (has_index ? bb_coreset_zero_of(burst, band, cell, &coreset) : bb_coreset_zero_choose(burst, band, cell)) ||
           refuse_place(*burst, band, cell, has_index ? "mib.pdcch_config_sib1" : key, "CORESET 0 does not fit there",
                        fault);
}
