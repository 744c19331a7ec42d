#include "nr/ssb_raster.h"

#include <stdlib.h>

enum { INDICES = 16, USUAL_PRBS = 48 };

/* The rows of multiplexing pattern 1. */
static const struct table {
    int ssb_khz, khz;
    bool is_for_wide_bands; /* whose channels have at least 40 MHz, and n79 and n104 */
    struct row {
        uint8_t prbs, symbols, offset;
    } rows[INDICES];
} tables[] = {
    // clang-format off
    {15, 15, false, /* 13-1 */
     {{24, 2, 0}, {24, 2, 2}, {24, 2, 4}, {24, 3, 0}, {24, 3, 2}, {24, 3, 4}, {48, 1, 12}, {48, 1, 16},
      {48, 2, 12}, {48, 2, 16}, {48, 3, 12}, {48, 3, 16}, {96, 1, 38}, {96, 2, 38}, {96, 3, 38}}},
    {30, 15, false, /* 13-3 */
     {{48, 1, 2}, {48, 1, 6}, {48, 2, 2}, {48, 2, 6}, {48, 3, 2}, {48, 3, 6}, {96, 1, 28}, {96, 2, 28}, {96, 3, 28}}},
    {30, 30, false, /* 13-4 */
     {{24, 2, 0}, {24, 2, 1}, {24, 2, 2}, {24, 2, 3}, {24, 2, 4}, {24, 3, 0}, {24, 3, 1}, {24, 3, 2},
      {24, 3, 3}, {24, 3, 4}, {48, 1, 12}, {48, 1, 14}, {48, 1, 16}, {48, 2, 12}, {48, 2, 14}, {48, 2, 16}}},
    {30, 15, true, /* 13-5 */
     {{48, 1, 4}, {48, 2, 4}, {48, 3, 4}, {96, 1, 0}, {96, 1, 56}, {96, 2, 0}, {96, 2, 56}, {96, 3, 0}, {96, 3, 56}}},
    {30, 30, true, /* 13-6 */
     {{24, 2, 0}, {24, 2, 4}, {24, 3, 0}, {24, 3, 4}, {48, 1, 0}, {48, 1, 28}, {48, 2, 0}, {48, 2, 28},
      {48, 3, 0}, {48, 3, 28}}},
    {120, 60, false, /* 13-7 */
     {{48, 1, 0}, {48, 1, 8}, {48, 2, 0}, {48, 2, 8}, {48, 3, 0}, {48, 3, 8}, {96, 1, 28}, {96, 2, 28}}},
    {120, 120, false, /* 13-8 */
     {{24, 2, 0}, {24, 2, 4}, {48, 1, 14}, {48, 2, 14}}},
    // clang-format on
};

int64_t bb_point_a_hz(const struct bb_cell *cell)
{
    return cell->carrier_hz - INT64_C(500) * BB_SUBCARRIERS * cell->prbs * cell->scs_khz;
}

const struct bb_sync_raster *bb_sync_raster_of(const struct bb_band *band, enum bb_ssb_case pattern)
{
    for (const struct bb_sync_raster *raster = band->sync; raster < band->sync + BB_COUNT(band->sync); raster++)
        if (raster->step && raster->pattern == pattern)
            return raster;
    return NULL;
}

/* TS 38.213 4.1. A band lists the lower spacing first. */
bool bb_ssb_choose_case(struct bb_ssb_burst *burst, const struct bb_band *band, const struct bb_cell *cell)
{
    for (const struct bb_sync_raster *raster = band->sync; raster < band->sync + BB_COUNT(band->sync); raster++) {
        int khz = bb_ssb_case_scs_khz(raster->pattern);
        if (!raster->step || (khz != cell->scs_khz && khz != 2 * cell->scs_khz))
            continue;
        bool sooner = raster->pattern == BB_SSB_CASE_C && !bb_band_is_paired(band);
        bool has_eight = sooner ? cell->carrier_hz >= 1880000000 : cell->carrier_hz > INT64_C(3000000000);
        burst->pattern = raster->pattern;
        burst->l_max = bb_band_is_fr2(band) ? BB_MOST_L_MAX : has_eight ? 8 : 4;
        return true;
    }
    return false;
}

int bb_ssb_start_at(const struct bb_sync_raster *raster, const struct bb_cell *cell, int gscn)
{
    int spacing_hz = 1000 * cell->scs_khz;
    int subcarriers = BB_SSB_SUBCARRIERS * bb_ssb_case_scs_khz(raster->pattern) / cell->scs_khz;
    int64_t above_hz = bb_gscn_hz(gscn) - bb_point_a_hz(cell), start = above_hz / spacing_hz - subcarriers / 2;
    bool is_on_raster = gscn >= raster->first && gscn <= raster->last && (gscn - raster->first) % raster->step == 0;
    bool fits = above_hz % spacing_hz == 0 && start >= 0 && start + subcarriers <= cell->prbs * BB_SUBCARRIERS;
    return is_on_raster && fits ? (int)start : -1;
}

int bb_ssb_gscn_of(const struct bb_sync_raster *raster, const struct bb_cell *cell, int subcarrier_start)
{
    for (int gscn = raster->first; gscn <= raster->last; gscn += raster->step)
        if (bb_ssb_start_at(raster, cell, gscn) == subcarrier_start)
            return gscn;
    return 0;
}

bool bb_coreset_zero_of(const struct bb_ssb_burst *burst, const struct bb_band *band, const struct bb_cell *cell,
                        struct bb_coreset_zero *coreset)
{
    for (const struct table *table = tables; table < tables + BB_COUNT(tables); table++) {
        if (table->ssb_khz != bb_ssb_case_scs_khz(burst->pattern) || table->khz != cell->scs_khz ||
            table->is_for_wide_bands != (band->number == 79 || band->number == 104))
            continue;
        struct row row = table->rows[(unsigned)burst->mib.pdcch_config_sib1 / INDICES % INDICES];
        *coreset =
            (struct bb_coreset_zero){burst->subcarrier_start / BB_SUBCARRIERS - row.offset, row.prbs, row.symbols};
        return row.prbs && coreset->prb_start >= 0 && coreset->prb_start + row.prbs <= cell->prbs &&
               row.symbols <= burst->mib.type_a_position;
    }
    return false;
}

bool bb_coreset_zero_choose(struct bb_ssb_burst *burst, const struct bb_band *band, const struct bb_cell *cell)
{
    struct bb_ssb_burst tried = *burst;
    int best = -1;
    for (int index = 0; index < INDICES; index++) {
        struct bb_coreset_zero coreset;
        tried.mib.pdcch_config_sib1 = INDICES * index;
        int merit = !bb_coreset_zero_of(&tried, band, cell, &coreset) ? -1
                    : coreset.prbs == USUAL_PRBS                      ? 2 * BB_SYMBOLS - coreset.symbols
                                                                      : BB_SYMBOLS - coreset.symbols;
        if (merit > best)
            burst->mib.pdcch_config_sib1 = tried.mib.pdcch_config_sib1;
        best = bb_max(best, merit);
    }
    return best >= 0;
}

bool bb_ssb_choose_place(struct bb_ssb_burst *burst, const struct bb_band *band, const struct bb_cell *cell,
                         bool keeps_coreset)
{
    const struct bb_sync_raster *raster = bb_sync_raster_of(band, burst->pattern);
    int64_t nearest_hz = INT64_MAX;
    for (int gscn = raster->first; gscn <= raster->last; gscn += raster->step) {
        struct bb_ssb_burst tried = *burst;
        struct bb_coreset_zero coreset;
        int64_t distance_hz = llabs(bb_gscn_hz(gscn) - cell->carrier_hz);
        tried.subcarrier_start = bb_ssb_start_at(raster, cell, gscn);
        if (tried.subcarrier_start < 0 || distance_hz >= nearest_hz ||
            !(keeps_coreset ? bb_coreset_zero_of(&tried, band, cell, &coreset)
                            : bb_coreset_zero_choose(&tried, band, cell)))
            continue;
        *burst = tried;
        nearest_hz = distance_hz;
    }
    return nearest_hz < INT64_MAX;
}
