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
        result->sinr_db = result->detected ? reception->sinr_db : NAN;
        result->power_dbfs = result->detected ? reception->power_dbfs : NAN;
        result->timing_advance_ns = result->detected ? reception->timing_advance_ns : NAN;
        for (int kind = 0, first = 0; kind < BB_UCI_KINDS; first += planned->pdu.bits[kind++]) {
            bool second = kind == BB_UCI_CSI2; /* formats 0 and 1 have none, and leave `second_ok` unwritten */
            bool ok = result->detected && planned->pdu.bits[kind] && (!second || reception->second_ok);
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
