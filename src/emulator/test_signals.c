#include "emulator/test_signals.h"

#include "emulator/ue_pucch.h"

void bb_draw_pusch_uci(struct bb_random *random, const struct bb_grant *grant, struct bb_uci *uci)
{
    const int counts[BB_UCI_KINDS] = {[BB_UCI_HARQ] = grant->uci.harq_bits,
                                      [BB_UCI_CSI1] = grant->uci.csi1_bits,
                                      [BB_UCI_CSI2] = grant->uci.csi2_bits};
    for (int kind = 0; kind < BB_UCI_KINDS; kind++) {
        struct bb_uci_field *field = &uci->fields[kind];
        *field = (struct bb_uci_field){.count = counts[kind], .ok = counts[kind] > 0};
        for (int bit = 0; bit < field->count; bit += 32)
            field->words[bit / 32] = (uint32_t)(bb_random_next(random) >> (64 - bb_min(field->count - bit, 32)));
    }
}

void bb_test_pucch_uci(const struct bb_pucch *pucch, uint32_t handle, struct bb_uci *uci)
{
    bb_draw_pucch_uci(&(struct bb_random){~((uint64_t)pucch->rnti << 32 | handle)}, pucch, uci);
}

void bb_test_pusch_uci(const struct bb_grant *grant, uint32_t handle, struct bb_uci *uci)
{
    bb_draw_pusch_uci(&(struct bb_random){~((uint64_t)grant->rnti << 32 | handle)}, grant, uci);
}

int bb_test_preamble(const struct bb_cell *cell, int64_t number, const struct bb_prach *prach)
{
    /* O-RAN carries only 8 bits of the frame number, so the two ends may differ in the others. */
    uint64_t seed =
        (uint64_t)(bb_cell_sfn(cell, number) % 256) << 32 |
        (uint64_t)(bb_cell_slot_in_frame(cell, number) << 16 | prach->symbol_start << 8 | prach->frequency_index);
    return bb_random_below(&(struct bb_random){seed}, BB_PREAMBLES);
}

bool bb_uci_field_is_right(const struct bb_uci_field *sent, const struct bb_uci_field *received)
{
    if (sent->count && (!received->ok || received->count != sent->count))
        return false;
    for (int bit = 0; bit < sent->count; bit++)
        if (bb_bit_at(sent->words, bit) != bb_bit_at(received->words, bit))
            return false;
    return true;
}
