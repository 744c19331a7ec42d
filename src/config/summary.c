#include "config/summary.h"

#include <string.h>

#include "base/log.h"
#include "config/traffic.h"
#include "nr/ssb_raster.h"

static void print_frequency(FILE *file, const char *before, int64_t hz)
{
    fprintf(file, "%s%.10g MHz", before, (double)hz / 1e6);
    if (bb_arfcn_of(hz) >= 0)
        fprintf(file, " (ARFCN %d)", bb_arfcn_of(hz));
}

static void print_carrier(FILE *file, const struct bb_cell_config *config, const struct bb_cell *down)
{
    const struct bb_cell *up = &config->cell;
    fprintf(file, "  Carrier    %d PRBs at %d kHz", up->prbs, up->scs_khz);
    if (config->band)
        fprintf(file, " in n%d", config->band);
    if (down->carrier_hz) {
        print_frequency(file, ", centred on ", down->carrier_hz);
        print_frequency(file, "\n  Point A    ", bb_point_a_hz(down));
    }
    if (up->carrier_hz && up->carrier_hz != down->carrier_hz) {
        print_frequency(file, "\n  Uplink     centred on ", up->carrier_hz);
        print_frequency(file, ", with point A at ", bb_point_a_hz(up));
    }
    fputc('\n', file);
}

/* A period is D slots, an S and U slots, as in tdd-UL-DL-ConfigurationCommon. */
static void print_pattern(FILE *file, const struct bb_cell *cell)
{
    const char *pattern = cell->tdd_pattern;
    if (!*pattern)
        return;
    fprintf(file, "  TDD        %s, in", pattern);
    for (const char *start = pattern, *end; *start; start = end) {
        end = start + strspn(start, "D");
        end += *end == 'S';
        end += strspn(end, "U");
        fprintf(file, "%s %g", start == pattern ? "" : " +", (double)(end - start) * 15 / cell->scs_khz);
    }
    fputs(" ms", file);
    if (strchr(pattern, 'S'))
        fprintf(file, "; S has %d symbols down and %d up", cell->special_downlink, cell->special_uplink);
    fputc('\n', file);
}

/* Without an SSB of its own, a cell is shown the one that its MAC could be given. */
static void print_ssb(FILE *file, const struct bb_cell_config *config, const struct bb_cell *cell)
{
    const struct bb_band *band = bb_band_find(config->band);
    bool is_own = config->control.has_ssb;
    struct bb_ssb_burst burst = is_own ? config->control.ssb : bb_ssb_burst_default(cell);
    if (!is_own && !band)
        return;
    if (!is_own && !(bb_ssb_choose_case(&burst, band, cell) && bb_ssb_choose_place(&burst, band, cell, false))) {
        fputs("  SSB        none fits this carrier, so a UE cannot find the cell by itself\n", file);
        return;
    }
    int prb = burst.subcarrier_start / BB_SUBCARRIERS;
    fprintf(file, "  SSB        %s %c, L_max %d, offsetToPointA %d, k_SSB %d\n",
            is_own ? "case" : "(not configured) case", 'A' + burst.pattern, burst.l_max,
            prb * cell->scs_khz / (cell->scs_khz > 30 ? 60 : 15),
            is_own ? burst.k_ssb : bb_ssb_offset_of(cell, burst.subcarrier_start));
    struct bb_coreset_zero coreset;
    if (!band || !bb_coreset_zero_of(&burst, band, cell, &coreset))
        return;
    int gscn = bb_ssb_gscn_of(bb_sync_raster_of(band, burst.pattern), cell, burst.subcarrier_start);
    fprintf(file, "             GSCN %d", gscn);
    print_frequency(file, ", at ", bb_gscn_hz(gscn));
    fprintf(file, "\n  CORESET 0  index %d: PRBs %d to %d, on %d symbol%s\n", burst.mib.pdcch_config_sib1 / 16,
            coreset.prb_start, coreset.prb_start + coreset.prbs - 1, coreset.symbols, bb_plural(coreset.symbols));
}

static void print_prach(FILE *file, const struct bb_cell *cell, const struct bb_prach_config *config)
{
    enum { MOST_SHOWN = 8 };
    const struct bb_prach_row *row = bb_prach_row(bb_prach_table_of(cell, config->table), config->config_index);
    int frames = bb_max(row->period, 2), count = 0, slots = 0;
    fprintf(file, "  PRACH      index %d: format %s on PRBs %d to %d, in slots", config->config_index,
            bb_prach_shape(row->format)->name, config->prb_start,
            config->prb_start + config->fdm * bb_prach_prbs(cell, row->format) - 1);
    for (int number = 0; number < frames * bb_cell_slots_per_frame(cell); number++) {
        struct bb_prach occasions[BB_MAX_PRACHS];
        int here = bb_prach_occasions(cell, config, number, occasions);
        count += here;
        if (here && ++slots <= MOST_SHOWN + 1)
            fprintf(file, slots > MOST_SHOWN ? " ..." : " %d", number);
    }
    fprintf(file, "; %d occasion%s in %d ms\n", count, bb_plural(count), 10 * frames);
}

void bb_cell_summary_print(FILE *file, const struct bb_cell_config *config)
{
    const struct bb_cell down = bb_downlink_cell(config);
    fprintf(file, "\nCell %s\n", config->name);
    print_carrier(file, config, &down);
    print_pattern(file, &config->cell);
    print_ssb(file, config, &down);
    if (config->control.has_prach)
        print_prach(file, &config->cell, &config->control.prach);
    if (!bb_cell_is_lockstep(config))
        fprintf(file, "  Fronthaul  up to %.3g Gb/s in and %.3g out, in real time\n",
                bb_wire_traffic_of(config, BB_UPLINK).gbps,
                config->downlink.max_layers ? bb_wire_traffic_of(config, BB_DOWNLINK).gbps : 0);
}
