#include "engine/control_stats.h"

#include "kernels/prach/buffers.h"

const struct bb_control_names bb_control_names[BB_CONTROL_FAMILIES] = {
    [BB_COUNT_PUCCH] = {BB_UPLINK,
                        "pucch",
                        "PUCCHs; undetected is DTX or a failed CRC.",
                        {"detected", "undetected", "given_up"}},
    [BB_COUNT_PUSCH_UCI] = {BB_UPLINK,
                            "pusch_uci",
                            "PUSCHs with UCI; ok if all of its fields were decoded.",
                            {"ok", "failed", "given_up"}},
    [BB_COUNT_PRACH] = {BB_UPLINK, "prach", "PRACH occasions.", {"searched", NULL, "given_up"}},
    [BB_COUNT_SSB] = {BB_DOWNLINK,
                      "ssb",
                      "SS/PBCH blocks; ok if they were ready to send in time.",
                      {"ok", "late", "given_up"}},
    [BB_COUNT_PDCCH] = {BB_DOWNLINK,
                        "pdcch",
                        "DCIs; ok if they were ready to send in time.",
                        {"ok", "late", "given_up"}},
    [BB_COUNT_CSI_RS] = {BB_DOWNLINK,
                         "csi_rs",
                         "CSI-RS resources; ok if they were ready to send in time.",
                         {"ok", "late", "given_up"}},
};

static void add(struct bb_control_stats *stats, enum bb_control_family family, const struct bb_results *results,
                bool good, int count)
{
    enum bb_control_result result = results->common.outcome == BB_GIVEN_UP ? BB_CONTROL_GIVEN_UP
                                    : good                                 ? BB_CONTROL_GOOD
                                                                           : BB_CONTROL_BAD;
    bb_counter_add(&stats->counts[family][result], (uint64_t)count);
}

static bool is_whole(const struct bb_uci *uci)
{
    for (const struct bb_uci_field *field = uci->fields; field < uci->fields + BB_UCI_KINDS; field++)
        if (field->count && !field->ok)
            return false;
    return true;
}

static int occasions_ending(const struct bb_plan *plan)
{
    int count = 0;
    for (int i = 0; i < plan->lists[BB_PRACH].count; i++)
        count += bb_plan_prachs(plan)[i].ends;
    return count;
}

void bb_control_stats_count(struct bb_control_stats *stats, const struct bb_results *results,
                            const int pdus[BB_CHANNELS])
{
    if (results->cell->direction == BB_DOWNLINK) {
        bool in_time = results->common.outcome == BB_ON_TIME;
        add(stats, BB_COUNT_SSB, results, in_time, pdus[BB_SSB]);
        add(stats, BB_COUNT_PDCCH, results, in_time, pdus[BB_PDCCH]);
        add(stats, BB_COUNT_CSI_RS, results, in_time, pdus[BB_CSI_RS]);
        return;
    }
    for (int i = 0; i < results->pucch_count; i++)
        add(stats, BB_COUNT_PUCCH, results, results->pucchs[i].detected, 1);
    for (const struct bb_block *block = results->blocks; block < results->blocks + results->block_count; block++)
        if (block->uci)
            add(stats, BB_COUNT_PUSCH_UCI, results, is_whole(block->uci), 1);
    bb_counter_add(&stats->counts[BB_COUNT_PRACH][BB_CONTROL_GOOD], (uint64_t)results->occasions);
    bb_counter_add(&stats->counts[BB_COUNT_PRACH][BB_CONTROL_GIVEN_UP],
                   (uint64_t)(occasions_ending(results->host[BB_BUFFER_PLAN]) - results->occasions));
    bb_counter_add(&stats->preambles, (uint64_t)results->preamble_count);
}
