#include <string.h>

#include "base/text.h"
#include "phy/prach/prach.h"
#include "phy/state.h"

/* Missing samples give a preamble more aliases than the detector allows for, though all are weaker than this share. */
#define ALIAS_OF_A_HOLE 0.25f

static struct bb_preamble describe(const struct bb_cell *cell, const struct bb_planned_prach *own, int index,
                                   struct bb_prach_peak peak)
{
    float full_scale = cell->sample_format == BB_SAMPLES_CI16 ? 32768.0f * 32768 : 1, length = (float)own->length;
    /* Beside a strong interferer, the noise in the peak may be all of it. */
    float noise = fmaxf(peak.noise, 1e-9f * peak.energy), energy = fmaxf(peak.energy - noise, 0.1f * noise);
    return (struct bb_preamble){.number = own->number,
                                .symbol_start = own->prach.symbol_start,
                                .prb_start = own->prach.prb_start,
                                .frequency_index = own->prach.frequency_index,
                                .index = index,
                                .delay_ns =
                                    1e9f * peak.delay / length / (float)bb_prach_spacing_hz(cell, own->prach.format),
                                .power_dbfs = 10 * log10f(energy / (length * (float)own->branches) / full_scale),
                                .snr_db = 10 * log10f(energy / (length * noise * (float)own->folds))};
}

/* When the list is full, its weakest makes room. */
static void add(struct bb_results *results, struct bb_preamble preamble)
{
    struct bb_preamble *all = results->preambles, *weakest = all;
    if (results->preamble_count == BB_MAX_SLOT_PREAMBLES) {
        for (struct bb_preamble *other = all; other < all + BB_MAX_SLOT_PREAMBLES; other++)
            weakest = other->power_dbfs < weakest->power_dbfs ? other : weakest;
        if (preamble.power_dbfs <= weakest->power_dbfs)
            return;
        memmove(weakest, weakest + 1, (size_t)(all + --results->preamble_count - weakest) * sizeof *all);
    }
    all[results->preamble_count++] = preamble;
}

void bb_prach_report(struct bb_results *results)
{
    const struct bb_plan *plan = results->host[BB_BUFFER_PLAN];
    enum bb_prach_state slot = results->common.outcome == BB_GIVEN_UP ? BB_PRACH_LOST
                               : results->common.missing_samples      ? BB_PRACH_HOLED
                                                                      : BB_PRACH_WHOLE;
    for (int i = 0; i < plan->lists[BB_PRACH].count; i++) {
        const struct bb_planned_prach *own = &bb_plan_prachs(plan)[i];
        enum bb_prach_state state = bb_prach_pages_settle(&results->state->prach_pages, own, slot);
        if (!own->ends || state == BB_PRACH_LOST)
            continue;
        results->occasions++;
        const struct bb_prach_peak *peaks = bb_prach_peaks(results->host[BB_BUFFER_PREAMBLES], i);
        for (int root = 0; root < own->roots; root++) {
            int first = own->first_of_root[root], end = own->first_of_root[root + 1];
            float least = 0;
            for (int index = first; state == BB_PRACH_HOLED && index < end; index++)
                least = fmaxf(least, ALIAS_OF_A_HOLE * peaks[index].energy);
            for (int index = first; index < end; index++)
                if (peaks[index].share > 0 && peaks[index].energy > least)
                    add(results, describe(results->cell, own, index, peaks[index]));
        }
    }
}

void bb_prach_print(FILE *file, const char *cell_name, const struct bb_results *results, float gain_db)
{
    for (int i = 0; i < results->preamble_count; i++) {
        const struct bb_preamble *preamble = &results->preambles[i];
        fputs("{\"channel\": \"prach\", \"cell\": \"", file);
        bb_print_json_text(file, cell_name);
        fprintf(file,
                "\", \"sfn\": %d, \"slot\": %d, \"symbol_start\": %d, \"prb_start\": %d, \"preamble\": %d, "
                "\"delay_ns\": %ld",
                bb_cell_sfn(results->cell, preamble->number), bb_cell_slot_in_frame(results->cell, preamble->number),
                preamble->symbol_start, preamble->prb_start, preamble->index, lroundf(preamble->delay_ns));
        if (isfinite(preamble->power_dbfs))
            fprintf(file, ", \"power_dbfs\": %.1f", preamble->power_dbfs - gain_db);
        if (isfinite(preamble->snr_db))
            fprintf(file, ", \"snr_db\": %.1f", preamble->snr_db);
        fputs("}\n", file);
    }
}
