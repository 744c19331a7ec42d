#include "kernels/pucch/buffers.h"
#include "phy/pucch/pucch.h"

/* Only the words that the bits take are written. Without `words`, they are zeros. */
static void take_field(struct bb_uci_field *field, int count, const uint32_t *words, int first)
{
    field->count = count;
    field->ok = count && words;
    for (int done = 0, shift = first % 32; done < count; done += 32) {
        int bits = bb_min(count - done, 32), from = (first + done) / 32;
        uint64_t both = !words ? 0 : words[from] | (shift + bits > 32 ? (uint64_t)words[from + 1] << 32 : 0);
        field->words[done / 32] = (uint32_t)(both >> shift & (BB_BIT(bits) - 1));
    }
}

static void measure(struct bb_pucch_result *result, const struct bb_cell *cell,
                    const struct bb_pucch_reception *reception)
{
    const float least_sinr = 1e-5f, most_sinr = 1e6f; /* JSON has no infinities */
    float full_scale = cell->sample_format == BB_SAMPLES_CI16 ? 32768.0f * 32768 : 1;
    float sinr = (float)cell->antennas * reception->power / reception->noise;
    result->sinr_db = 10 * log10f(sinr > most_sinr ? most_sinr : sinr > least_sinr ? sinr : least_sinr);
    if (reception->power > 0)
        result->power_dbfs = 10 * log10f(reception->power / full_scale);
    result->timing_advance_ns = reception->slope / bb_cell_slope_per_ns(cell);
}

void bb_pucch_report(struct bb_results *results)
{
    const struct bb_plan *plan = results->host[BB_BUFFER_PLAN];
    void *buffer = results->host[BB_BUFFER_PUCCH_RESULTS];
    results->pucch_count = plan->lists[BB_PUCCH].count;
    for (int i = 0; i < results->pucch_count; i++) {
        const struct bb_planned_pucch *planned = &bb_plan_pucchs(plan)[i];
        const struct bb_pucch_reception *reception = bb_pucch_reception_in(buffer, planned);
        struct bb_pucch_result *result = &results->pucchs[i];
        result->rnti = planned->pdu.rnti;
        result->format = planned->pdu.format;
        result->detected = results->common.outcome != BB_GIVEN_UP && reception->detected;
        result->sinr_db = result->power_dbfs = result->timing_advance_ns = NAN;
        if (result->detected)
            measure(result, results->cell, reception);
        for (int kind = 0, first = 0; kind < BB_UCI_KINDS; first += planned->pdu.bits[kind++]) {
            bool second = kind == BB_UCI_CSI2, ok = result->detected && (!second || reception->second_ok);
            take_field(&result->uci.fields[kind], planned->pdu.bits[kind],
                       ok ? bb_pucch_words_in(buffer, planned, second) : NULL, second ? 0 : first);
        }
    }
}

static void print_one(FILE *file, const struct bb_pucch_result *result, float gain_db)
{
    static const char *const names[BB_UCI_KINDS] = {"harq", "sr", "csi1", "csi2"};
    fprintf(file, ", \"rnti\": %d, \"format\": %d, \"detected\": %s", result->rnti, result->format,
            result->detected ? "true" : "false");
    for (int kind = 0; kind < BB_UCI_KINDS; kind++) {
        const struct bb_uci_field *field = &result->uci.fields[kind];
        if (!field->ok)
            continue;
        fprintf(file, ", \"%s\": \"", names[kind]);
        for (int i = 0; i < field->count; i++)
            putc('0' + bb_bit_at(field->words, i), file);
        putc('"', file);
    }
    if (isfinite(result->sinr_db))
        fprintf(file, ", \"sinr_db\": %.1f", result->sinr_db);
    if (isfinite(result->power_dbfs))
        fprintf(file, ", \"power_dbfs\": %.1f", result->power_dbfs - gain_db);
    if (isfinite(result->timing_advance_ns))
        fprintf(file, ", \"timing_advance_ns\": %ld", lroundf(result->timing_advance_ns));
}

void bb_pucch_print(FILE *file, const char *cell_name, const struct bb_results *results, float gain_db)
{
    for (int i = 0; i < results->pucch_count; i++) {
        fputs("{\"channel\": \"pucch\", \"cell\": \"", file);
        bb_print_json_text(file, cell_name);
        fprintf(file, "\", \"sfn\": %d, \"slot\": %d", bb_cell_sfn(results->cell, results->number),
                bb_cell_slot_in_frame(results->cell, results->number));
        print_one(file, &results->pucchs[i], gain_db);
        fputs("}\n", file);
    }
}
